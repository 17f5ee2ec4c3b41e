package socket

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const (
	// closeLinger is how long Close lets queued packets leave.
	closeLinger = 250 * time.Millisecond
	// After errorStreak read errors in a row, the reader pauses between reads,
	// so that a connection that always fails does not take a whole core.
	errorStreak = 64
	errorPause  = 5 * time.Millisecond
)

// PacketConn is a socket over a [net.PacketConn], made by [FromPacketConn]. It
// is safe for use from several goroutines.
//
// Reading and writing a net.PacketConn may wait, so each has a goroutine and a
// queue of 4,096 packets of at most 1,472 bytes. A packet that finds its queue
// full is lost.
type PacketConn struct {
	conn    net.PacketConn
	parse   func(Addr) (net.Addr, error)
	written chan struct{} // closed when the writer has ended
	read    chan struct{} // closed when the reader has ended

	mu                sync.Mutex
	wake              sync.Cond // for the writer
	inbox, outbox     queue
	resolved, heard   cache[Addr, net.Addr] // apart, so that strangers evict no peer
	readErr, writeErr error                 // not yet reported
	ended             bool                  // the connection will bring nothing more
	closed            bool
}

// FromPacketConn makes a socket of conn and takes it over: it clears conn's
// deadlines, and [PacketConn.Close] closes conn. For plain UDP, [ListenUDP] is
// cheaper.
//
// A peer's Addr is the String of its [net.Addr]. parse goes the other way, and
// is not called by SendTo, so it may wait; it must be safe for use from two
// goroutines. It can be nil if conn has UDP or Unix addresses, or if its WriteTo
// uses only an address's Network and String.
func FromPacketConn(conn net.PacketConn, parse func(Addr) (net.Addr, error)) (*PacketConn, error) {
	if conn == nil {
		return nil, errors.New("socket: FromPacketConn needs a connection, not nil")
	}
	if parse == nil {
		parse = parserFor(conn.LocalAddr())
	}
	_ = conn.SetDeadline(time.Time{}) // not every connection has deadlines
	s := &PacketConn{conn: conn, parse: parse, written: make(chan struct{}), read: make(chan struct{})}
	s.wake.L = &s.mu
	go s.readLoop()
	go s.writeLoop()
	return s, nil
}

// LocalAddr returns the connection's own address.
func (s *PacketConn) LocalAddr() Addr { return addrOf(s.conn.LocalAddr()) }

// Resolve parses a peer's address, and returns the spelling that ReceiveFrom
// reports for it.
func (s *PacketConn) Resolve(addr Addr) (Addr, error) {
	peer, err := s.parseAddr(addr)
	if err != nil {
		return "", err
	}
	name := addrOf(peer)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", net.ErrClosed
	}
	s.resolved.put(addr, peer)
	s.resolved.put(name, peer)
	return name, nil
}

// SendTo queues a packet. If an earlier one could not be written, it queues
// this one all the same and returns that error.
func (s *PacketConn) SendTo(packet []byte, to Addr) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed || s.ended:
		return net.ErrClosed
	case len(packet) > maxDatagram:
		return errTooLong
	case s.outbox.push(0, packet, to) == nil:
		return errSendBufferFull
	}
	s.wake.Signal()
	return takeError(&s.writeErr)
}

// ReceiveFrom returns the next packet, or else the latest read error once, or
// else [ErrNoPacket]. If the connection has ended, the packets that it brought
// come before [net.ErrClosed].
func (s *PacketConn) ReceiveFrom(buf []byte) (n int, from Addr, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed, s.ended && s.inbox.size == 0:
		return 0, "", net.ErrClosed
	case s.inbox.size > 0:
		packet, from := s.inbox.pop()
		n, err = deliver(buf, packet)
		return n, from, err
	case s.readErr != nil:
		return 0, "", takeError(&s.readErr)
	}
	return 0, "", ErrNoPacket
}

// Close gives queued packets up to 250 ms to leave, closes the connection, and
// waits for both goroutines to end.
func (s *PacketConn) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	s.wake.Signal()
	s.mu.Unlock()
	if again {
		return net.ErrClosed
	}
	select {
	case <-s.written:
	case <-time.After(closeLinger):
	}
	s.end()
	err := s.conn.Close()
	<-s.written
	<-s.read
	return err
}

// end records that the connection is over, which stops the writer.
func (s *PacketConn) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.wake.Signal()
}

func (s *PacketConn) readLoop() {
	defer close(s.read)
	defer s.end()
	buf := make([]byte, readSize)
	for failures := 0; ; {
		n, peer, err := s.conn.ReadFrom(buf)
		if isEnd(err) || !s.store(buf, n, peer, err) {
			return
		}
		switch {
		case err == nil:
			failures = 0
		case failures < errorStreak:
			failures++
		default:
			time.Sleep(errorPause)
		}
	}
}

// store queues the result of a read, and reports whether to read on.
func (s *PacketConn) store(buf []byte, n int, peer net.Addr, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		s.readErr = err
	case n < 0 || n > maxDatagram:
		s.readErr = errShortBuffer
	default:
		from := addrOf(peer)
		s.inbox.push(0, buf[:n], from)
		if peer != nil {
			s.heard.put(from, peer)
		}
	}
	return !s.ended
}

func (s *PacketConn) writeLoop() {
	defer close(s.written)
	buf := make([]byte, maxDatagram)
	for {
		n, to, ok := s.nextToWrite(buf)
		if !ok {
			return
		}
		peer, err := s.peer(to)
		if err == nil {
			_, err = s.conn.WriteTo(buf[:n], peer)
		}
		if err != nil {
			s.mu.Lock()
			s.writeErr = fmt.Errorf("socket: an earlier send to %q failed: %w", to, err)
			s.mu.Unlock()
		}
	}
}

// nextToWrite waits for a packet and copies it into buf.
func (s *PacketConn) nextToWrite(buf []byte) (n int, to Addr, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.outbox.size == 0 && !s.closed && !s.ended {
		s.wake.Wait()
	}
	if s.ended || s.outbox.size == 0 {
		return 0, "", false
	}
	packet, to := s.outbox.pop()
	return copy(buf, packet), to, true
}

// peer finds the net.Addr to write to. One that the connection itself gave us
// comes first, since it may hold more than its String shows.
func (s *PacketConn) peer(to Addr) (net.Addr, error) {
	s.mu.Lock()
	peer, ok := s.heard.get(to)
	if !ok {
		peer, ok = s.resolved.get(to)
	}
	s.mu.Unlock()
	if ok {
		return peer, nil
	}
	peer, err := s.parseAddr(to)
	if err == nil {
		s.mu.Lock()
		s.heard.put(to, peer)
		s.mu.Unlock()
	}
	return peer, err
}

func (s *PacketConn) parseAddr(addr Addr) (net.Addr, error) {
	peer, err := s.parse(addr)
	if err == nil && peer == nil {
		err = fmt.Errorf("socket: the parse function returned neither an address nor an error for %q", addr)
	}
	return peer, err
}

func isEnd(err error) bool {
	return errors.Is(err, net.ErrClosed) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe)
}

func takeError(slot *error) error {
	err := *slot
	*slot = nil
	return err
}
