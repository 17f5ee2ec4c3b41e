package server

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

// maxReads bounds the work of one Poll, and the reads before the arbiters run.
const maxReads = 4096

// polled is the transport of a relay from New.
type polled struct {
	sock  socket.NonBlockingSocket
	calls []func() // of the operator's code
	buf   [secure.MaxDatagram]byte
}

// New returns a relay on a borrowed socket, such as one of a [socket.Network].
// It starts no goroutine, but for [Config.Record], and works only within [Server.Poll]. It reads the time
// from now; nil means [time.Now].
//
// Limits count a client by its IP address if its [socket.Addr] is "ip:port", and
// otherwise by the whole of it.
func New(sock socket.NonBlockingSocket, now func() time.Time, cfg Config) (*Server, error) {
	if sock == nil {
		return nil, errors.New("relay server: New needs a socket, not nil")
	}
	if now == nil {
		now = time.Now
	}
	s, err := newServer(cfg, now, "")
	if err != nil {
		return nil, err
	}
	s.polled = &polled{sock: sock}
	return s, nil
}

// Poll serves what has arrived and runs the timers of a relay from [New]. Call
// it at least 50 times a second, and for rooms with an arbiter every few
// milliseconds, since their inputs wait for it. It waits for a fleet's directory.
// For a relay from [Listen] it does nothing.
func (s *Server) Poll() {
	if s.polled == nil {
		return
	}
	for _, call := range s.pollSocket() {
		call()
	}
	if s.node != nil {
		_ = s.sync() // it is logged, and the hub has been told
	}
}

func (s *Server) pollSocket() (calls []func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	p, now := s.polled, s.elapsed()
	for range maxReads {
		n, from, err := p.sock.ReceiveFrom(p.buf[:])
		if errors.Is(err, socket.ErrNoPacket) || errors.Is(err, net.ErrClosed) {
			break
		}
		if err == nil && n >= 0 && n <= len(p.buf) {
			s.hub.Handle(now, endpointOf(from), p.buf[:n])
		}
	}
	s.hub.Tick(now)
	s.hub.Arbitrate(now)
	calls, p.calls = p.calls, nil
	return calls
}

func endpointOf(addr socket.Addr) relayhub.Endpoint {
	e := relayhub.Endpoint{Name: string(addr)}
	if strings.Contains(e.Name, ":") { // spares the error's allocation
		e.IP, _ = netip.ParseAddrPort(e.Name)
	}
	return e
}

func (p *polled) send(datagram []byte, to relayhub.Endpoint) error {
	return p.sock.SendTo(datagram, socket.Addr(to.Name))
}
