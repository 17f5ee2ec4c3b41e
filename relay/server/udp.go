package server

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/internal/relay/udpbatch"
)

const (
	// socketBuffer is asked of the system, which may grant less.
	socketBuffer = 4 << 20
	// readSize holds any UDP datagram. On Windows, one that does not fit is a read error.
	readSize = 1 << 16
	// batchReadSize is such that a datagram that is too long shows. Linux cuts it short.
	batchReadSize = secure.MaxDatagram + 1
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
	s.batches, err = udpbatch.New(conn, batchReadSize)
	if err != nil {
		s.cancel()
		return nil, errors.Join(fmt.Errorf("relay server: %w", err), conn.Close())
	}
	s.udp = conn
	if s.node != nil {
		// So that the first client finds a lease. Any other failure may pass.
		if err := s.sync(); errors.Is(err, directory.ErrOtherKey) {
			s.cancel()
			return nil, errors.Join(fmt.Errorf("relay server: %w", err), s.closeUDP())
		}
		s.work.Go(s.syncLoop)
	}
	_, _ = conn.SetReadBuffer(socketBuffer), conn.SetWriteBuffer(socketBuffer) // the defaults work too
	s.work.Go((&reader{server: s, conn: conn}).run)
	s.work.Go(s.tickLoop)
	return s, nil
}

// Addr returns the UDP address that the relay listens on, which a client on the
// same machine can use. It is empty for a relay from [New].
func (s *Server) Addr() string { return s.bound }

// readFrom is replaced by a test, to read as Windows does.
var readFrom = (*net.UDPConn).ReadFromUDPAddrPort

// reader is the goroutine that reads the UDP socket.
type reader struct {
	server  *Server
	conn    *net.UDPConn // the server's udp, which only the reader changes
	traffic traffic
}

func (r *reader) run() {
	s, buf := r.server, make([]byte, readSize)
	for failures, reads := 0, 0; r.conn != nil; {
		n, from, err := readFrom(r.conn, buf)
		switch {
		case err == nil:
			failures = 0
			s.handle(relayhub.Endpoint{IP: from}, buf[:n])
			reads = (reads + 1) % udpbatch.Size
			if reads == 0 && s.batches.Behind() {
				r.catchUp()
			}
		case errors.Is(err, os.ErrDeadlineExceeded):
			r.handleDeadline()
			r.pollAtIntervals()
		case errors.Is(err, net.ErrClosed):
			return
		case failures < errorStreak:
			failures++
			if failures == errorStreak {
				s.cfg.Logger.Warn("reads keep failing", "error", err)
			}
		default:
			time.Sleep(errorPause)
		}
	}
}

// catchUp works in batches for as long as they are full, and no arbiter is due.
func (r *reader) catchUp() {
	s := r.server
	for more := true; more; {
		more = false
		s.ifOpen(func() {
			now := s.elapsed()
			s.batching = true
			more = r.serveBatch(now) == udpbatch.Size && now < s.readDeadline
		})
	}
}

// serveBatch is called with the lock held, and does not wait. It leaves a read's
// error for the next single read to meet.
func (r *reader) serveBatch(now time.Duration) int {
	s := r.server
	n, _ := s.batches.Read()
	for i := range n {
		datagram, from := s.batches.Datagram(i)
		s.hub.Handle(now, relayhub.Endpoint{IP: from}, datagram)
	}
	return n
}

// flush sends the datagrams that were queued while the lock was held.
func (s *Server) flush() {
	if s.batching {
		s.batching = false
		s.sendFailed += uint64(s.batches.Flush())
	}
}

// closeUDP is for when the reader has been told to stop. It frees the port.
func (s *Server) closeUDP() (err error) {
	if s.udp != nil {
		err = s.udp.Close()
	}
	s.work.Wait()
	return errors.Join(err, s.batches.Close())
}

func (s *Server) handle(from relayhub.Endpoint, datagram []byte) {
	s.mu.Lock()
	defer s.unlock()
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
		s.ifOpen(func() { s.hub.Tick(s.elapsed()) })
	}
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }
