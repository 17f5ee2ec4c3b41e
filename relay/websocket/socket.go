// Package websocket lets a relay client use a ws:// or wss:// address: in a
// browser, which has no UDP, or natively on a network that blocks it. Importing
// it is all that it takes:
//
//	import _ "github.com/rollback/rollback/relay/websocket"
//
// [Dial] is for a client that needs other TLS settings, or a socket to wrap.
package websocket

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

const (
	// The pause before another connection doubles from leastPause to mostPause.
	leastPause = 50 * time.Millisecond
	mostPause  = time.Second
	blindPause = 5 * time.Second
	// dialTimeout is how long a connection may take to open.
	dialTimeout = 5 * time.Second
	// A connection is given up when staleSends datagrams, over staleAfter, have
	// had no answer. TCP would take minutes. The count spares a sleeping process.
	staleAfter = 2 * time.Second
	staleSends = 8
)

var (
	errTooLong    = fmt.Errorf("websocket: a datagram may have at most %d bytes", secure.MaxDatagram)
	errConnecting = errors.New("websocket: the connection has not opened")
	errStale      = errors.New("the relay has stopped answering")
)

func init() {
	relaydial.WebSocket = func(address string) (relaydial.Socket, error) { return Dial(address, Config{}) }
}

// Config sets up a [Socket]. The zero value is a good one.
type Config struct {
	// TLS is for a wss:// address, as to trust a private authority. A browser
	// ignores it.
	TLS *tls.Config
}

// Socket carries datagrams to one relay, as the Socket of a relay.Config. It
// connects in the background, and again whenever the connection fails. It is
// safe for use from several goroutines.
type Socket struct {
	address string
	cfg     Config
	in      socket.Inbox
	work    sync.WaitGroup

	mu     sync.Mutex
	conn   *conn // nil between connections
	open   bool
	err    error // why there is no open connection
	dialAt time.Time
	// blindAt is when a browser tries again though no knock has been answered.
	blindAt    time.Time
	failures   int // of connections, since the relay was last heard
	unanswered int
	askedAt    time.Time // of the first of those
	closed     bool
}

// Dial returns a socket for a relay's ws:// or wss:// address. It does not wait,
// and its error is about the address. Natively it honours HTTPS_PROXY.
func Dial(address string, cfg Config) (*Socket, error) {
	if !relaydial.IsWebSocketURL(address) {
		return nil, fmt.Errorf(`websocket: the address is %q; write it like "wss://relay.example.com/play"`, address)
	}
	s := &Socket{address: address, cfg: cfg, err: errConnecting}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dial()
	return s, nil
}

// Authenticated reports whether TLS vouches for the relay: the address is wss://, and its
// certificate is checked. A client then sends its Credential without a pinned key.
func (s *Socket) Authenticated() bool {
	t := s.cfg.TLS
	unchecked := t != nil && t.InsecureSkipVerify && t.VerifyConnection == nil && t.VerifyPeerCertificate == nil
	return relaydial.IsTLS(s.address) && !unchecked
}

// SendTo sends a datagram to the relay, whatever the address. While there is no
// connection the datagram is lost, and the error says why.
func (s *Socket) SendTo(datagram []byte, _ socket.Addr) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch now := time.Now(); {
	case s.closed:
		return net.ErrClosed
	case len(datagram) > secure.MaxDatagram:
		return errTooLong
	case !s.open:
		if s.conn == nil && !now.Before(s.dialAt) {
			s.dial()
		}
		return s.err
	case s.unanswered == 0:
		s.askedAt = now
	case s.unanswered >= staleSends && now.Sub(s.askedAt) >= staleAfter:
		s.drop(errStale)
		return s.err
	}
	s.unanswered++
	s.conn.send(datagram)
	return nil
}

// ReceiveFrom returns the next datagram from the relay. The latest 1,024 wait.
func (s *Socket) ReceiveFrom(buf []byte) (n int, from socket.Addr, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, "", net.ErrClosed
	}
	return s.in.ReceiveFrom(buf)
}

// Close ends the connection. Natively it waits up to 250 ms for the last
// datagrams to leave.
func (s *Socket) Close() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return net.ErrClosed
	}
	s.closed = true
	if s.conn != nil {
		s.drop(net.ErrClosed)
	}
	s.mu.Unlock()
	s.work.Wait()
	return nil
}

// drop ends the connection. Its error must not match net.ErrClosed, which would
// end the client, so only the cause's text is kept.
func (s *Socket) drop(why error) {
	if s.conn != nil {
		s.conn.close()
	}
	pause := min(leastPause<<min(s.failures, 8), mostPause)
	s.failures++
	s.blindAt = time.Now().Add(blindPause)
	s.conn, s.open, s.dialAt = nil, false, time.Now().Add(pause)
	s.err = errors.New("websocket: " + why.Error())
}

// A connection reports with the next three methods, and without the lock.

func (s *Socket) opened(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == c {
		s.open, s.unanswered = true, 0
	}
}

func (s *Socket) received(c *conn, datagram []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == c {
		s.unanswered, s.failures = 0, 0
		s.in.Put(datagram, socket.Addr(s.address))
	}
}

func (s *Socket) failed(c *conn, why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == c {
		s.drop(why)
	}
}
