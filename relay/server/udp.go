package server

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/directory"
	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/internal/relay/udpbatch"
)

const (
	// socketBuffer is asked of the system, which may grant less.
	socketBuffer = 4 << 20
	// After errorStreak read errors in a row the reader pauses between reads, so
	// that a socket that always fails does not take a whole core.
	errorStreak = 64
	errorPause  = 5 * time.Millisecond
)

// Listen starts a relay on a UDP address, and returns once it is listening.
// ":7777" is every interface, for IPv4 and IPv6. Port 0 picks a free port, which
// [Server.Addr] reports. The relay runs until [Server.Close].
func Listen(address string, cfg Config) (*Server, error) {
	var conn *net.UDPConn
	addr, err := net.ResolveUDPAddr("udp", strings.TrimSpace(address))
	if err == nil {
		network := "udp"
		if addr.IP.To4() != nil {
			network = "udp4" // or 0.0.0.0 would take in IPv6 too
		}
		conn, err = net.ListenUDP(network, addr)
	}
	if err != nil {
		return nil, fmt.Errorf("relay server: cannot listen on %q: %w", address, err)
	}
	s, err := newServer(cfg, time.Now, conn.LocalAddr().String())
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	if s.udp = conn; s.node != nil {
		// So that the first client finds a lease. Any other failure may pass.
		if err := s.sync(); errors.Is(err, directory.ErrOtherKey) {
			s.cancel()
			return nil, errors.Join(fmt.Errorf("relay server: %w", err), conn.Close())
		}
		s.work.Go(s.syncLoop)
	}
	_, _ = s.udp.SetReadBuffer(socketBuffer), s.udp.SetWriteBuffer(socketBuffer) // the defaults work too
	s.work.Go(s.readLoop)
	s.work.Go(s.tickLoop)
	return s, nil
}

// Addr returns the UDP address that the relay listens on, which a client on the
// same machine can use. It is empty for a relay from [New].
func (s *Server) Addr() string {
	if s.udp == nil {
		return ""
	}
	return s.udp.LocalAddr().String()
}

func (s *Server) readLoop() {
	buf := make([]byte, secure.MaxDatagram+1) // so that a longer one shows
	batches := udpbatch.New(s.udp, len(buf))
	for failures, reads := 0, 0; ; {
		n, from, err := s.udp.ReadFromUDPAddrPort(buf)
		switch {
		case err == nil:
			failures = 0
			s.handle(relayhub.Endpoint{IP: from}, buf[:n])
			if reads = (reads + 1) % udpbatch.Size; reads == 0 && batches.Behind() {
				s.catchUp(batches)
			}
		case errors.Is(err, net.ErrClosed):
			return
		case failures < errorStreak:
			if failures++; failures == errorStreak {
				s.cfg.Logger.Warn("reads keep failing", "error", err)
			}
		default:
			time.Sleep(errorPause)
		}
	}
}

// catchUp works in batches for as long as they are full. It leaves a read's error
// for the next single read to meet.
func (s *Server) catchUp(batches *udpbatch.Conn) {
	for n := udpbatch.Size; n == udpbatch.Size; {
		n, _ = batches.Read()
		s.ifOpen(func() {
			s.batch = batches
			now := s.elapsed()
			for i := range n {
				datagram, from := batches.Datagram(i)
				s.hub.Handle(now, relayhub.Endpoint{IP: from}, datagram)
			}
			s.batch = nil
			s.sendFailed += uint64(batches.Flush())
		})
	}
}

func (s *Server) handle(from relayhub.Endpoint, datagram []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.hub.Handle(s.elapsed(), from, datagram)
	}
}

func (s *Server) tickLoop() {
	ticker := time.NewTicker(relayhub.TickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		s.mu.Lock()
		if !s.closed {
			s.hub.Tick(s.elapsed())
		}
		s.mu.Unlock()
	}
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }
