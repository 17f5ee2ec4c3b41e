// Package encrypted wraps a socket for direct play, so that only peers with the
// same key can read, forge or replay its packets.
//
// Each pair of peers makes a link with the Noise protocol (NNpsk0, X25519,
// ChaCha20-Poly1305) when one first sends to the other, which takes two round
// trips, and again if one restarts. A packet grows by 25 bytes. Anyone with the
// key is trusted, also about who they are.
package encrypted

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

var (
	// ErrWrongKey means that a peer says that it has another key.
	ErrWrongKey = errors.New("encrypted: the peer has another key")
	// ErrOtherVersion means that a peer says that it speaks another protocol.
	ErrOtherVersion = errors.New("encrypted: the peer has another version of the library")
	// ErrNoAnswer means that a peer has not been heard lately, or at all.
	ErrNoAnswer = errors.New("encrypted: no answer from the peer")

	errShortBuffer = fmt.Errorf("encrypted: dropped a packet that is too long: %w", io.ErrShortBuffer)
	errSize        = fmt.Errorf("encrypted: a packet must have 1 to %d bytes", secure.MaxPlaintext)
	errCrowded     = fmt.Errorf("encrypted: cannot have more than %d peers", maxPeers)
)

// maxReads bounds the work of one ReceiveFrom.
const maxReads = 256

// Socket is an encrypted socket, made by [Wrap]. It starts no goroutine, works
// within SendTo and ReceiveFrom, and is safe for use from several goroutines.
type Socket struct {
	inner socket.NonBlockingSocket
	clock func() time.Time
	epoch time.Time

	mu     sync.Mutex
	mesh   *mesh
	in     [secure.MaxDatagram]byte
	closed bool
}

// Wrap encrypts inner, which must carry packets 25 bytes longer than the
// session's. It reads the time from now; nil means [time.Now].
func Wrap(inner socket.NonBlockingSocket, key Key, now func() time.Time) (*Socket, error) {
	switch {
	case inner == nil:
		return nil, errors.New("encrypted: Wrap needs a socket, not nil")
	case key == Key{}:
		return nil, errors.New("encrypted: the key is all zero; make one with NewKey")
	case now == nil:
		now = time.Now
	}
	return &Socket{inner: inner, clock: now, epoch: now(), mesh: newMesh(key, secure.System, inner.SendTo)}, nil
}

// Resolve passes an address to the inner socket, if that is a [socket.Resolver].
func (s *Socket) Resolve(addr socket.Addr) (socket.Addr, error) {
	if resolver, ok := s.inner.(socket.Resolver); ok {
		return resolver.Resolve(addr)
	}
	return addr, nil
}

// SendTo sends a packet that is not empty, to an address as Resolve spells it.
// Until there is a link, the latest 16 packets wait for one.
func (s *Socket) SendTo(packet []byte, to socket.Addr) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return net.ErrClosed
	case len(packet) == 0 || len(packet) > secure.MaxPlaintext:
		return errSize
	}
	s.mesh.tick(s.clock().Sub(s.epoch))
	return s.mesh.sendTo(packet, to)
}

// ReceiveFrom returns the next authentic packet, and passes over the rest.
func (s *Socket) ReceiveFrom(buf []byte) (n int, from socket.Addr, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, "", net.ErrClosed
	}
	s.mesh.tick(s.clock().Sub(s.epoch))
	for range maxReads {
		if n, from, err = s.inner.ReceiveFrom(s.in[:]); err != nil {
			return 0, "", err
		}
		switch packet := s.mesh.handle(s.in[:min(max(n, 0), len(s.in))], from); {
		case len(packet) > len(buf):
			return 0, from, errShortBuffer
		case len(packet) > 0:
			return copy(buf, packet), from, nil
		}
	}
	return 0, "", socket.ErrNoPacket
}

// PeerErr returns nil if the link to a peer works, and otherwise [ErrWrongKey],
// [ErrOtherVersion] or [ErrNoAnswer]. A session only sees silence, so ask here
// for what to tell the player when it does not connect.
func (s *Socket) PeerErr(addr socket.Addr) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := s.mesh.byAddr[addr]; {
	case p == nil:
		return ErrNoAnswer
	case p.current != nil && p.dialer == nil:
		return nil
	case p.refusal == secure.RefusedKey:
		return ErrWrongKey
	case p.refusal == secure.RefusedVersion:
		return fmt.Errorf("%w: the peer speaks version %d, and we speak %d", ErrOtherVersion, p.version, secure.Version)
	}
	return ErrNoAnswer
}

// Close closes the inner socket too, if that is an [io.Closer].
func (s *Socket) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	s.closed = true
	if closer, ok := s.inner.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
