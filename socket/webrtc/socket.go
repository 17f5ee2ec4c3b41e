// Package webrtc is a socket over unordered, unreliable WebRTC data channels,
// natively and in a browser. Its links are encrypted, and open ways through NATs.
//
// For each pair of peers, one calls [Socket.Offer], the other [Socket.Answer],
// and the first [Socket.Accept]. The game carries the two texts between them,
// over a channel that it trusts. Package relay/direct does so through a room.
package webrtc

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"

	pion "github.com/pion/webrtc/v4"

	"github.com/rollback/rollback/socket"
)

const (
	// maxPacket leaves room for the header of a socket that is stacked on top.
	maxPacket = 1232
	maxPeers  = 256
	// maxBuffered is how many bytes may wait for a link before packets are lost.
	maxBuffered = 32 << 10
)

var (
	// ErrNoLink means that no link to the peer has been begun, or it was disconnected.
	ErrNoLink = errors.New("webrtc: no link to that peer")
	// ErrConnecting means that the link has not opened yet.
	ErrConnecting = errors.New("webrtc: the link is still connecting")
	// ErrLinkFailed means that the link could not be made, or has ended.
	ErrLinkFailed = errors.New("webrtc: the link failed")
	// ErrBadDescription means that an offer or an answer cannot be used.
	ErrBadDescription = errors.New("webrtc: bad offer or answer")

	errTooLong   = fmt.Errorf("webrtc: a packet may have at most %d bytes", maxPacket)
	errCongested = errors.New("webrtc: the link is congested")
)

// Socket is a [socket.NonBlockingSocket] with a link to each peer. A peer's
// address is any name that the game gives it. It is safe for use from several
// goroutines.
type Socket struct {
	api     *pion.API
	servers []pion.ICEServer
	allow   func(netip.Addr) bool
	in      socket.Inbox
	work    sync.WaitGroup

	mu     sync.Mutex
	links  map[socket.Addr]*link
	closed bool
}

// New returns a socket without links. Call [Socket.Close] when done.
func New(cfg Config) (*Socket, error) {
	servers, err := cfg.servers()
	if err != nil {
		return nil, err
	}
	return &Socket{
		api: newAPI(cfg), servers: servers, allow: cfg.AllowIP, links: map[socket.Addr]*link{},
	}, nil
}

func (s *Socket) find(peer socket.Addr) (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch l := s.links[peer]; {
	case s.closed:
		return nil, net.ErrClosed
	case l == nil:
		return nil, ErrNoLink
	default:
		return l, nil
	}
}

// PeerErr returns nil while the link to a peer is open, and otherwise why it is
// not: an error that matches [ErrNoLink], [ErrConnecting], [ErrLinkFailed] or
// [ErrBadDescription]. After the last two, a new offer can replace the link.
func (s *Socket) PeerErr(peer socket.Addr) error {
	l, err := s.find(peer)
	if err != nil {
		return err
	}
	return l.err()
}

// SendTo sends a packet. Unless the link is open the packet is lost, and the
// error is that of [Socket.PeerErr]. So a session may start before its links.
func (s *Socket) SendTo(packet []byte, to socket.Addr) error {
	l, err := s.find(to)
	if err != nil {
		return err
	}
	return l.send(packet)
}

// ReceiveFrom returns the next packet from any peer. The latest 1,024 wait.
func (s *Socket) ReceiveFrom(buf []byte) (n int, from socket.Addr, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, "", net.ErrClosed
	}
	return s.in.ReceiveFrom(buf)
}

// Disconnect ends the link to a peer, if there is one. It does not wait.
func (s *Socket) Disconnect(peer socket.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.links[peer]; l != nil {
		l.end(ErrNoLink)
		delete(s.links, peer)
	}
}

// Close ends every link. Natively it waits for their goroutines.
func (s *Socket) Close() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return net.ErrClosed
	}
	for _, l := range s.links {
		l.end(net.ErrClosed)
	}
	s.closed, s.links = true, nil
	s.mu.Unlock()
	if mayWait {
		s.work.Wait()
	}
	return nil
}
