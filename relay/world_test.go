package relay_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

const (
	tick      = time.Second / 60
	relayAddr = "192.0.2.1:7777" // on the network in memory
)

// world is a relay and its clients on a network in memory, on virtual time.
type world struct {
	*testing.T
	elapsed atomic.Int64 // a client with a goroutine reads it through the network
	network *socket.Network
	sock    *socket.MemorySocket
	server  *server.Server
	peers   []*peer
	each    func() // called in every tick, if set
}

// peer is a client and its machine.
type peer struct {
	*relay.Client
	link   *movingSocket
	events []relay.Event
	frozen bool // its process does not run
}

// movingSocket is a socket whose address can change, as behind a NAT.
type movingSocket struct{ *socket.MemorySocket }

func newWorld(t *testing.T, cfg server.Config) *world {
	w := &world{T: t}
	w.network = socket.NewNetwork(1, w.now)
	require.NoError(t, w.network.SetConditions(socket.Conditions{Delay: 20 * time.Millisecond}))
	w.sock = w.listen(relayAddr)
	w.startRelay(cfg)
	return w
}

func (w *world) now() time.Time { return time.Unix(1e9, w.elapsed.Load()) }

func (w *world) listen(addr socket.Addr) *socket.MemorySocket {
	sock, err := w.network.Listen(addr)
	require.NoError(w, err)
	return sock
}

// startRelay replaces any earlier relay without a goodbye.
func (w *world) startRelay(cfg server.Config) {
	var err error
	w.server, err = server.New(w.sock, w.now, cfg)
	require.NoError(w, err)
}

// option changes the configuration of a new client.
type option func(*relay.Config)

func (w *world) from(addr socket.Addr) option {
	return func(c *relay.Config) { c.Socket = &movingSocket{w.listen(addr)} }
}

func (w *world) showing(credential string) option {
	return func(c *relay.Config) { c.Credential, c.Key = []byte(credential), w.server.PublicKey() }
}

func (w *world) add(open func(relay.Config) (*relay.Client, error), options []option) *peer {
	n := len(w.peers)
	cfg := relay.Config{Address: relayAddr, GameVersion: "game 1", Name: fmt.Sprint("peer ", n), Clock: w.now}
	for _, o := range options {
		o(&cfg)
	}
	if cfg.Socket == nil {
		w.from(socket.Addr(fmt.Sprintf("198.51.100.%d:5000", n)))(&cfg)
	}
	client, err := open(cfg)
	require.NoError(w, err)
	p := &peer{Client: client, link: cfg.Socket.(*movingSocket)}
	w.peers = append(w.peers, p)
	w.until("an answer", func() bool { return p.State() != relay.StateConnecting })
	return p
}

func (w *world) create(s relay.Settings, options ...option) *peer {
	return w.add(func(c relay.Config) (*relay.Client, error) { return relay.Create(c, s) }, options)
}

func (w *world) join(code string, options ...option) *peer {
	return w.add(func(c relay.Config) (*relay.Client, error) { return relay.Join(c, code) }, options)
}

func (w *world) watch(code string, options ...option) *peer {
	return w.add(func(c relay.Config) (*relay.Client, error) { return relay.Watch(c, code) }, options)
}

func (w *world) rejoin(t relay.Ticket, options ...option) *peer {
	return w.add(func(c relay.Config) (*relay.Client, error) { return relay.Rejoin(c, t) }, options)
}

// lobby returns the players of a full room.
func (w *world) lobby(s relay.Settings) []*peer {
	players := []*peer{w.create(s)}
	for len(players) < s.Players {
		players = append(players, w.join(w.room(players[0]).Code))
	}
	w.run(time.Second / 4)
	return players
}

func (w *world) start(players []*peer) []*peer {
	for _, p := range players {
		p.SetReady(true)
	}
	for _, p := range players {
		w.until("the start", func() bool { return p.State() == relay.StateStarted })
	}
	return players
}

func (w *world) room(p *peer) relay.Room {
	room, ok := p.Room()
	require.True(w, ok, "no room: %v", p.Err())
	return room
}

func (w *world) ticket(p *peer) relay.Ticket {
	ticket, ok := p.Ticket()
	require.True(w, ok)
	return ticket
}

func (w *world) step() {
	w.elapsed.Add(int64(tick))
	w.server.Poll()
	for _, p := range w.peers {
		if !p.frozen {
			p.events = append(p.events, p.Events()...)
		}
	}
	if w.each != nil {
		w.each()
	}
}

func (w *world) run(d time.Duration) {
	for range d / tick {
		w.step()
	}
}

func (w *world) until(what string, done func() bool) {
	w.Helper()
	for range time.Minute / tick {
		if done() {
			return
		}
		w.step()
	}
	require.FailNow(w, "waited a virtual minute for "+what)
}

func (w *world) closed(p *peer) error {
	w.Helper()
	w.until("the end", func() bool { return p.State() == relay.StateClosed })
	return p.Err()
}

func (w *world) cut(p *peer) {
	w.network.Cut(p.link.LocalAddr(), relayAddr)
	w.network.Cut(relayAddr, p.link.LocalAddr())
}

func (w *world) heal(p *peer) {
	w.network.Heal(p.link.LocalAddr(), relayAddr)
	w.network.Heal(relayAddr, p.link.LocalAddr())
}

// reaches reports whether one packet gets from one peer to another.
func (w *world) reaches(from, to *peer) bool {
	text := fmt.Sprint("sent at ", w.now())
	_ = from.SendTo([]byte(text), w.room(to).Self.Addr()) // what counts is the arrival
	w.run(time.Second / 5)
	buf := make([]byte, socket.MaxPacketSize)
	for {
		n, addr, err := to.ReceiveFrom(buf)
		if err != nil {
			return false
		}
		if string(buf[:n]) == text {
			require.Equal(w, w.room(from).Self.Addr(), addr)
			return true
		}
	}
}

// story drains a peer's events, as text.
func (p *peer) story() (lines []string) {
	for _, e := range p.events {
		lines = append(lines, e.String())
	}
	p.events = nil
	return lines
}
