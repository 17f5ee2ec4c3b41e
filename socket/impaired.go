package socket

import (
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"time"
)

// Impaired is a socket whose outgoing packets suffer [Conditions], made by
// [Impair]. Incoming packets are untouched: wrap both ends, and a Delay of
// 50 ms gives a round trip of 100 ms.
//
// It starts no goroutine. A delayed packet leaves in the first SendTo or
// ReceiveFrom after it is due, so keep polling. At most 4,096 are held.
//
// It is safe for use from several goroutines, and calls the wrapped socket's
// SendTo and ReceiveFrom from one at a time.
type Impaired struct {
	sock  NonBlockingSocket
	epoch time.Time

	mu      sync.Mutex
	profile profile
	path    path // one for all peers: a burst of loss hits them together
	uplink  uplink
	held    queue
	closed  error // as the wrapped socket gave it, since that may name a cause
}

// Impair wraps sock in a bad connection, on the real clock. The seed decides
// which packets suffer.
func Impair(sock NonBlockingSocket, c Conditions, seed uint64) (*Impaired, error) {
	if sock == nil {
		return nil, errors.New("socket: Impair needs a socket to wrap, not nil")
	}
	p, err := c.compile()
	if err != nil {
		return nil, err
	}
	return &Impaired{sock: sock, epoch: time.Now(), profile: p, path: path{random: random(seed).fork(0)}}, nil
}

// SetConditions changes the conditions for packets sent from now on. A Loss of
// 1 cuts the connection.
func (s *Impaired) SetConditions(c Conditions) error {
	p, err := c.compile()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.profile = p
	return nil
}

// SendTo takes a packet of at most 1,472 bytes, and sends all that are due. An
// error from the wrapped socket may therefore concern an earlier packet.
func (s *Impaired) SendTo(packet []byte, to Addr) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed != nil {
		return s.closed
	}
	if len(packet) > maxDatagram {
		return errTooLong
	}
	now := time.Since(s.epoch)
	s.path.carry(&s.profile, &s.uplink, &s.held, now, packet, to)
	return s.release(now)
}

// ReceiveFrom sends the packets that are due, then reads the wrapped socket.
func (s *Impaired) ReceiveFrom(buf []byte) (n int, from Addr, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held.size > 0 {
		_ = s.release(time.Since(s.epoch)) // a lost packet is no reason not to read
	}
	if s.closed != nil {
		return 0, "", s.closed
	}
	n, from, err = s.sock.ReceiveFrom(buf)
	return n, from, s.note(err)
}

// note remembers an error that says that the socket is closed, and returns err.
func (s *Impaired) note(err error) error {
	if s.closed == nil && errors.Is(err, net.ErrClosed) {
		s.closed = err
	}
	return err
}

// Resolve asks the wrapped socket if that is a [Resolver], and otherwise
// returns addr.
func (s *Impaired) Resolve(addr Addr) (Addr, error) {
	if r, ok := s.sock.(Resolver); ok {
		return r.Resolve(addr)
	}
	return addr, nil
}

// Flush sends every held packet now. Call it when you stop polling but keep the
// socket, so that a last acknowledgement or goodbye is not held for ever.
func (s *Impaired) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed != nil {
		return s.closed
	}
	return s.release(math.MaxInt64)
}

// Close sends the held packets, then closes the wrapped socket if that is an
// [io.Closer].
func (s *Impaired) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.release(math.MaxInt64) // any packet may be lost
	_ = s.note(net.ErrClosed)
	if c, ok := s.sock.(io.Closer); ok {
		return c.Close()
	}
	return nil
}

// release sends the packets that are due at now, and returns the last error.
func (s *Impaired) release(now time.Duration) (last error) {
	for s.closed == nil && s.held.ready(now) {
		if err := s.sock.SendTo(s.held.pop()); err != nil {
			last = s.note(err)
		}
	}
	return last
}
