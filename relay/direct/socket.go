// Package direct lets the players of a relay room play past the relay, over
// WebRTC, for the shortest round trip.
//
// The match starts through the relay at once. Each pair of players moves to a
// link of its own when that works, and back when it does not, and the session
// notices neither. Players who link learn each other's IP addresses, so it takes
// both a room with [relay.Settings.Direct] and a call of [Wrap] by each of the two.
package direct

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/rollback/rollback/internal/relay/punch"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/webrtc"
)

const (
	tickInterval = 25 * time.Millisecond
	roomInterval = 100 * time.Millisecond
	maxReads     = 1024 // bounds the work of one call
	bufferSize   = 1500
)

var (
	errNotStarted = errors.New("direct: the match has not started")
	errNotAllowed = errors.New("direct: the room does not allow direct play")
	errArbitrated = errors.New("direct: the room has an arbiter, so all packets go to the relay")
	errNoPlayer   = errors.New("direct: only two players of the room are linked")
	errClientEnd  = errors.New("direct: the relay client has closed")
)

// links is what a Socket needs of a [webrtc.Socket].
type links interface {
	socket.NonBlockingSocket
	Offer(context.Context, socket.Addr) (string, error)
	Answer(context.Context, socket.Addr, string) (string, error)
	Accept(socket.Addr, string) error
	PeerErr(socket.Addr) error
	Disconnect(socket.Addr)
	Close() error
}

// Socket is a session's socket in place of the [relay.Client] that it wraps, with
// the same addresses. It is safe for use from several goroutines.
type Socket struct {
	client  *relay.Client
	signals socket.NonBlockingSocket
	links   links
	inbox   socket.Inbox
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	work    sync.WaitGroup
	epoch   time.Time

	mu      sync.Mutex
	peers   map[socket.Addr]*peer
	matchID uint64 // of the match that peers are for
	noPeer  error  // why a seat is not among peers
	buf     [bufferSize]byte
}

// Wrap opts a client in to direct play, before or during its match. Nothing is
// sent, to a peer or an ICE server, before the match starts. For a spectator, or
// in a room that does not allow direct play or has an arbiter, everything goes through the relay.
//
// The client stays the lobby, and the socket serves each of its matches. Close the socket, and then the client.
func Wrap(client *relay.Client, cfg webrtc.Config) (*Socket, error) {
	if client == nil {
		return nil, fmt.Errorf("%w: direct.Wrap needs a client, not nil", relay.ErrInvalidRequest)
	}
	links, err := webrtc.New(cfg)
	if err != nil {
		return nil, err
	}
	return start(client, links), nil
}

func start(client *relay.Client, links links) *Socket {
	s := &Socket{
		client: client, signals: client.Signals(), links: links, epoch: time.Now(),
		peers: map[socket.Addr]*peer{}, noPeer: errNotStarted,
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.work.Go(s.run)
	return s
}

func (s *Socket) age(now time.Time) time.Duration { return now.Sub(s.epoch) }

// PeerErr returns nil while packets to a seat go directly, and otherwise why they
// go through the relay, in words for a HUD or a log.
func (s *Socket) PeerErr(seat relay.Seat) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := s.peers[seat.Addr()]; {
	case s.ctx.Err() != nil:
		return net.ErrClosed
	case p == nil:
		return s.noPeer
	default:
		return p.why(time.Now())
	}
}

// Resolve implements [socket.Resolver], as the client does.
func (s *Socket) Resolve(addr socket.Addr) (socket.Addr, error) { return s.client.Resolve(addr) }

// SendTo sends a packet to a seat, directly if that works at present.
func (s *Socket) SendTo(packet []byte, to socket.Addr) error {
	if s.ctx.Err() != nil {
		return net.ErrClosed
	}
	if len(packet) <= socket.MaxPacketSize && s.sendDirectly(packet, to) {
		return nil
	}
	err := s.client.SendTo(packet, to)
	if s.outlives(err) {
		return nil
	}
	return err
}

func (s *Socket) sendDirectly(packet []byte, to socket.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, now := s.peers[to], s.age(time.Now())
	if p == nil || !p.path.Usable(now) {
		return false
	}
	return s.links.SendTo(append(append(s.buf[:0], byte(punch.Game|p.path.Send(now))), packet...), to) == nil
}

// ReceiveFrom returns the next packet, whichever way it came. It ends as the
// client's does, except that the loss of the relay is no end while a link lasts.
func (s *Socket) ReceiveFrom(buf []byte) (n int, from socket.Addr, err error) {
	if s.ctx.Err() != nil {
		return 0, "", net.ErrClosed
	}
	n, from, err = s.client.ReceiveFrom(buf)
	if !errors.Is(err, socket.ErrNoPacket) && !s.outlives(err) {
		return n, from, err
	}
	s.mu.Lock()
	s.readLinks(time.Now())
	s.mu.Unlock()
	return s.inbox.ReceiveFrom(buf)
}

func relayLost(err error) bool {
	return errors.Is(err, relay.ErrRoomLost) || errors.Is(err, relay.ErrUnreachable)
}

// outlives reports whether play can go on despite an error of the client's.
func (s *Socket) outlives(err error) bool {
	if !relayLost(err) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.peers {
		if p.attempt != nil && p.attempt.opened {
			return true
		}
	}
	return false
}

// Close ends the links, and leaves the client open.
func (s *Socket) Close() error {
	s.cancel()
	err := s.links.Close()
	if runtime.GOOS != "js" { // where a page's callback that waited for a promise would hang
		s.work.Wait()
	}
	return err
}

func (s *Socket) run() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for roomAt := (time.Time{}); ; {
		s.mu.Lock()
		now := time.Now()
		if !now.Before(roomAt) {
			roomAt = now.Add(roomInterval)
			s.followRoom(now)
		}
		s.readLinks(now) // first, so that a process that slept takes nobody for silent
		s.readSignals(now)
		for _, p := range s.peers {
			p.tick(now)
		}
		s.mu.Unlock()
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// followRoom keeps a peer for each other player, so that a kick ends a link too.
// Links last for one match, and one holder of a seat.
func (s *Socket) followRoom(now time.Time) {
	room, ok := s.client.Room()
	var players []relay.Member
	switch {
	case ok && !room.Direct:
		s.noPeer = errNotAllowed
	case room.Arbiter:
		s.noPeer = errArbitrated
	case !room.Started:
		s.noPeer = errNotStarted
	case s.client.State() == relay.StateClosed && !relayLost(s.client.Err()):
		s.noPeer = errClientEnd
	default:
		s.noPeer = errNoPlayer
		players = slices.DeleteFunc(room.Members, func(m relay.Member) bool {
			return m.Seat == room.Self || m.Seat.IsSpectator() || room.Self.IsSpectator()
		})
	}
	for addr, p := range s.peers {
		same := func(m relay.Member) bool { return m.Seat.Addr() == addr && room.Holder(m.Seat) == p.holder }
		if room.MatchID != s.matchID || !slices.ContainsFunc(players, same) {
			p.end(now, s.noPeer)
			delete(s.peers, addr)
		}
	}
	s.matchID = room.MatchID
	for _, m := range players {
		if addr := m.Seat.Addr(); s.peers[addr] == nil {
			s.peers[addr] = &peer{sock: s, addr: addr, holder: room.Holder(m.Seat), asks: room.Self > m.Seat, path: punch.Health{Patience: silentAfter}}
		}
	}
}

func (s *Socket) readLinks(now time.Time) {
	for range maxReads {
		n, from, err := s.links.ReceiveFrom(s.buf[:])
		if err != nil {
			return
		}
		switch p := s.peers[from]; {
		case p == nil || p.attempt == nil:
		case n == 0:
			p.end(now, errors.New("direct: the peer sent a packet without a header"))
		default:
			h := punch.Header(s.buf[0])
			p.path.Received(s.age(now), h)
			if h&punch.Game != 0 {
				s.inbox.Put(s.buf[1:n], from)
			}
		}
	}
}

func (s *Socket) readSignals(now time.Time) {
	for range maxReads {
		n, from, err := s.signals.ReceiveFrom(s.buf[:])
		if err != nil {
			return
		}
		if p := s.peers[from]; p != nil {
			p.handle(now, s.buf[:n])
		}
	}
}
