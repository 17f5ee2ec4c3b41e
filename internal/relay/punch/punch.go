// Package punch gives the players of a relay's room UDP paths of their own, through their routers.
//
// Each pair shakes hands through the relay, which then tells each where it sees the other. Both probe those
// addresses, and so open their NATs to each other. Play uses a path while it works both ways and is the quicker.
//
// A Machine is a state machine for one goroutine at a time. Times are durations since any epoch.
package punch

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

// Port is one of our sockets. 0 is the one that speaks to the relay.
type Port int

// Way is a socket of ours, and an address to send to from it.
type Way struct {
	Port Port
	Addr socket.Addr
}

// Sockets is a Machine's hands.
type Sockets interface {
	// Send sends a datagram, and does not keep it.
	Send(datagram []byte, way Way)
	// Open opens another socket, or reports that it cannot.
	Open() (Port, bool)
	Close(Port)
}

// Config sets up a Machine.
type Config struct {
	Random  secure.Random
	Sockets Sockets
	// Signal sends a message through the relay, and does not keep its body.
	Signal func(relaywire.Punch)
	// Own is this machine's IP addresses, and Port the number of its socket 0.
	Own  []netip.Addr
	Port uint16
}

// Machine is one player's paths to the others.
type Machine struct {
	cfg      Config
	listener *secure.Listener
	now      time.Duration
	// ping is our round trip to the relay.
	ping time.Duration

	matchID uint64
	peers   [relaywire.MeshPlayers]*peer
	// players counts the room's, and noPeer says why a seat is not among peers.
	players int
	noPeer  error
	// spare is the further sockets that are open, at most spareSockets.
	spare []Port
	buf   relaywire.Buffer
}

var (
	errNotStarted = errors.New("the match has not started")
	errNotAllowed = errors.New("the room does not allow direct play")
	errArbitrated = errors.New("the room has an arbiter, so all packets go to the relay")
	errNoPlayer   = errors.New("only two players of the room are linked")
)

// suite has a key that is no secret: the relay vouches for each end, and cannot read along unless it poses as one.
func suite() secure.Suite { return secure.Shared([secure.KeySize]byte{}) }

// New returns a machine without peers.
func New(cfg Config) *Machine {
	return &Machine{cfg: cfg, listener: secure.NewListener(suite(), cfg.Random), noPeer: errNotStarted}
}

// Tick takes the room, which may be nil, and our round trip to the relay. It runs the timers.
func (m *Machine) Tick(now time.Duration, room *relaywire.RoomState, ping time.Duration) {
	m.now = now
	m.ping = ping
	m.follow(room)
	for _, p := range m.peers {
		if p != nil {
			p.tick()
		}
	}
	m.closeSpare()
}

// follow keeps a peer for each other player. A path lasts for one match, and one holder of a seat.
func (m *Machine) follow(room *relaywire.RoomState) {
	m.noPeer = whyNoPeer(room)
	if !errors.Is(m.noPeer, errNoPlayer) || room.Self.IsSpectator() {
		clear(m.peers[:])
		return
	}
	known := m.peers
	if room.Start.MatchID != m.matchID {
		clear(known[:])
	}
	clear(m.peers[:])
	m.matchID = room.Start.MatchID
	m.players = int(room.Settings.Players)
	for i := range room.Members {
		switch member := &room.Members[i]; {
		case member.Seat == room.Self || member.Seat >= relaywire.MeshPlayers:
		case known[member.Seat] != nil && known[member.Seat].serial == member.Serial:
			m.peers[member.Seat] = known[member.Seat]
		default:
			m.peers[member.Seat] = &peer{Machine: m, seat: member.Seat, serial: member.Serial, asks: room.Self > member.Seat}
		}
	}
}

func whyNoPeer(room *relaywire.RoomState) error {
	switch {
	case room == nil:
		return errNotStarted
	case !room.Settings.Direct:
		return errNotAllowed
	case room.Settings.Arbiter:
		return errArbitrated
	case !room.Started:
		return errNotStarted
	}
	return errNoPlayer
}

func (m *Machine) peer(seat relaywire.Seat) *peer {
	if seat >= relaywire.MeshPlayers {
		return nil
	}
	return m.peers[seat]
}

// Hear takes a message that the relay has passed on.
func (m *Machine) Hear(now time.Duration, message relaywire.Punch) {
	m.now = now
	if p := m.peer(message.Seat); p != nil {
		p.hear(message)
	}
}

// Handle takes a datagram that is not the relay's, and uses its bytes as scratch. If it is
// a gameplay packet, Handle returns it, within those bytes.
func (m *Machine) Handle(now time.Duration, datagram []byte, way Way) (packet []byte, from relaywire.Seat, ok bool) {
	m.now = now
	kind, id := secure.Peek(datagram)
	i := slices.IndexFunc(m.peers[:], func(p *peer) bool { return p != nil && p.link != nil && p.link.session.ID() == id })
	if kind != secure.KindData || i < 0 {
		return nil, 0, false
	}
	packet, ok = m.peers[i].link.handle(datagram, way)
	return packet, relaywire.Seat(i), ok
}

// SendGame sends a packet of at most relaywire.MaxPacket bytes directly, and reports false if it is for the relay to carry.
func (m *Machine) SendGame(to relaywire.Seat, packet []byte) bool {
	p := m.peer(to)
	if p == nil || p.why() != nil {
		return false
	}
	p.link.send(Game, packet)
	return true
}

// Why returns nil while packets to a seat go directly, and otherwise the reason.
func (m *Machine) Why(seat relaywire.Seat) error {
	if p := m.peer(seat); p != nil {
		return p.why()
	}
	return m.noPeer
}
