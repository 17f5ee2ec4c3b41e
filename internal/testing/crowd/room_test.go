package crowd

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/relay/directory/directorytest"
	"github.com/rollback/rollback/internal/testing/cputime"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

var full = flag.Bool("full", false, "play the rooms of docs/performance.md")

// sized returns the first unless the run is -full.
func sized[T any](small, large T) T {
	if *full {
		return large
	}
	return small
}

func onlyInFull(t *testing.T) {
	if !*full {
		t.Skip("runs with -full")
	}
}

const (
	ms   = time.Millisecond
	tick = time.Second / 60
	// beatsPerTick is how often the relays are polled in a tick. The players tick at different beats, as real ones do.
	beatsPerTick = 8
	// headerBytes is what IPv4 and UDP add to a packet.
	headerBytes = 28
)

// setup describes a room.
type setup struct {
	players, spectators int
	lines               lines
	// uplink is each player's, in bytes a second, or 0 for no limit.
	uplink int
	// nodes makes the relay a fleet.
	nodes   int
	inPlace bool
	// ballast is the bytes of noise in the state.
	ballast int
}

type state struct {
	Digest  uint64
	Ballast []byte
}

// room is a match on virtual time.
type room[I comparable] struct {
	setup
	controls[I]
	t       *testing.T
	beats   int
	net     *socket.Network
	nodes   []*node
	members []*member[I] // the players by handle, then the spectators
	meters  map[socket.Addr]*meter
}

// meter counts what a member has done since the last reset. Its bytes have their headers, and include those that were lost.
type meter struct {
	up, down int
	// stalled counts the ticks without a new frame, frozen those in a row just now, and longest the most of those.
	stalled, frozen, longest int
}

type node struct {
	*server.Server
	*socket.MemorySocket
	meters map[socket.Addr]*meter
	down   bool
	// busy is the CPU time that it has run for.
	busy time.Duration
}

func (n *node) SendTo(packet []byte, to socket.Addr) error {
	n.meters[to].down += headerBytes + len(packet)
	return n.MemorySocket.SendTo(packet, to)
}

type member[I comparable] struct {
	meter
	*socket.MemorySocket
	client  *relay.Client
	session rollback.Session[I, state]
	state   state
	input   func(rollback.PlayerHandle) I
	watches bool
}

func (m *member[I]) SendTo(packet []byte, to socket.Addr) error {
	m.up += headerBytes + len(packet)
	return m.MemorySocket.SendTo(packet, to)
}

func (r *room[I]) now() time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(r.beats) * tick / beatsPerTick)
}

// open returns a room whose match has run for five seconds.
func open[I comparable](t *testing.T, c controls[I], s setup) *room[I] {
	r := &room[I]{setup: s, controls: c, t: t, meters: map[socket.Addr]*meter{}}
	r.net = socket.NewNetwork(1, r.now)
	r.startNodes()
	r.run(4 * time.Second) // a new fleet opens no room for a lease
	r.enter(func(cfg relay.Config) (*relay.Client, error) {
		return relay.Create(cfg, relay.Settings{Players: s.players, Spectators: s.spectators, Arbiter: true, Code: "ROOM"})
	})
	// One at a time, so that a player's handle is its index.
	for range s.players - 1 {
		r.enter(func(cfg relay.Config) (*relay.Client, error) { return relay.Join(cfg, "ROOM") })
	}
	for range s.spectators {
		r.enter(func(cfg relay.Config) (*relay.Client, error) { return relay.Watch(cfg, "ROOM") }).watches = true
	}
	for i, m := range r.members {
		r.connect(m, s.lines(i%s.players, s.players))
		m.client.SetReady(true)
	}
	r.until("the start", 30*time.Second, func() bool { return r.allPast(300) })
	r.reset()
	return r
}

func (r *room[I]) startNodes() {
	cfg := server.Config{Key: server.NewKey()}
	store := directorytest.NewMemory(r.now)
	for i := range max(r.setup.nodes, 1) {
		n := &node{MemorySocket: r.listen(fmt.Sprintf("192.0.2.%d:7777", 1+i)), meters: r.meters}
		if r.setup.nodes > 0 {
			cfg.Fleet = server.Fleet{Directory: store, Address: string(n.LocalAddr())}
		}
		var err error
		n.Server, err = server.New(n, r.now, cfg)
		require.NoError(r.t, err)
		r.nodes = append(r.nodes, n)
	}
}

func (r *room[I]) listen(addr string) *socket.MemorySocket {
	sock, err := r.net.Listen(socket.Addr(addr))
	require.NoError(r.t, err)
	return sock
}

func (r *room[I]) config(m *member[I]) relay.Config {
	return relay.Config{Address: string(r.nodes[0].LocalAddr()), Socket: m, Clock: r.now}
}

func (r *room[I]) enter(ask func(relay.Config) (*relay.Client, error)) *member[I] {
	i := len(r.members)
	m := &member[I]{MemorySocket: r.listen(fmt.Sprintf("10.0.%d.%d:5000", i/256, i%256))}
	pad := r.pad(i)
	m.input = func(rollback.PlayerHandle) I { return pad(m.session.CurrentFrame()) }
	r.meters[m.LocalAddr()] = &m.meter
	var err error
	m.client, err = ask(r.config(m))
	require.NoError(r.t, err)
	r.members = append(r.members, m)
	r.until("a seat", time.Second, func() bool { return m.client.State() != relay.StateConnecting })
	return m
}

// connect gives a member its line to every node.
func (r *room[I]) connect(m *member[I], line socket.Conditions) {
	for _, n := range r.nodes {
		require.NoError(r.t, r.net.SetLink(n.LocalAddr(), m.LocalAddr(), line))
		up := line
		up.Bandwidth = r.uplink
		require.NoError(r.t, r.net.SetLink(m.LocalAddr(), n.LocalAddr(), up))
	}
}

func (r *room[I]) run(d time.Duration) {
	for range d / tick * beatsPerTick {
		r.beats++
		for _, n := range r.nodes {
			if !n.down {
				began := cputime.Now()
				n.Poll()
				n.busy += cputime.Now() - began
			}
		}
		for i := r.beats * 3 % beatsPerTick; i < len(r.members); i += beatsPerTick {
			if err := r.tick(r.members[i]); err != nil {
				r.t.Fatalf("member %d, in tick %d: %v", i, r.beats/beatsPerTick, err)
			}
		}
	}
}

// until returns how long it took.
func (r *room[I]) until(what string, limit time.Duration, done func() bool) time.Duration {
	began := r.now()
	for !done() {
		require.Less(r.t, r.now().Sub(began), limit, "waiting for %s", what)
		r.run(tick)
	}
	return r.now().Sub(began)
}

func (r *room[I]) allPast(f rollback.Frame) bool {
	return !slices.ContainsFunc(r.members, func(m *member[I]) bool { return m.session == nil || m.session.ConfirmedFrame() < f })
}

func (r *room[I]) tick(m *member[I]) error {
	if m.session == nil {
		return r.wait(m)
	}
	before := m.session.CurrentFrame()
	if err := rollback.Tick(m.session, &m.state, m.input, r.step); err != nil {
		return err
	}
	if m.session.CurrentFrame() == before {
		m.stalled++
		m.frozen++
		m.longest = max(m.longest, m.frozen)
	} else {
		m.frozen = 0
	}
	for _, event := range m.session.Events() {
		if e, ok := event.(rollback.DesyncDetectedEvent); ok {
			return fmt.Errorf("%v", e)
		}
	}
	return m.session.Err()
}

func (r *room[I]) step(s *state, request rollback.Request[I, state]) {
	for i := range request.Inputs {
		s.Digest = s.Digest*0x9e3779b97f4a7c15 + r.bits(&request.Inputs[i].Input) + 1
	}
}

// wait is a tick in the lobby.
func (r *room[I]) wait(m *member[I]) error {
	m.client.Poll()
	if m.client.State() != relay.StateStarted {
		return m.client.Err()
	}
	builder, err := relay.NewSessionBuilder[I, state](m.client)
	if err != nil {
		return err
	}
	builder.WithSaveInPlace(r.inPlace)
	if r.ballast > 0 {
		builder.WithSaveMode(rollback.SaveSparse)
		m.state.Ballast = make([]byte, r.ballast)
		_, _ = rand.NewChaCha8([32]byte{}).Read(m.state.Ballast) // it never fails
	}
	if m.watches {
		m.session, err = builder.StartSpectatorSession("", m.client)
	} else {
		m.session, err = builder.StartP2PSession(m.client)
	}
	return err
}

func (r *room[I]) reset() {
	for _, m := range r.members {
		m.meter = meter{}
	}
	for _, n := range r.nodes {
		n.busy = 0
	}
}

// owner is the node that has the room.
func (r *room[I]) owner() *node {
	i := slices.IndexFunc(r.nodes, func(n *node) bool { return !n.down && n.Stats().Arbiters.Matches > 0 })
	require.GreaterOrEqual(r.t, i, 0, "no node has the room")
	return r.nodes[i]
}

func (n *node) drain() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = n.Drain(ctx) // virtual time does the waiting
}

// figures is those of some seconds of play.
type figures struct {
	// stalled is each member's share of the ticks, and up and down its bytes a second.
	stalled, up, down []float64
	// filled is a share of the inputs, core that of the time that the relay ran, and sessionCore that of one session.
	filled, core, sessionCore float64
}

// measure runs play, which lets the time pass.
func (r *room[I]) measure(play func()) (f figures) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	r.reset()
	owner, began, ran := r.owner(), r.now(), cputime.Now()
	before := owner.Stats().Arbiters.Filled
	play()
	seconds := r.now().Sub(began).Seconds()
	for _, m := range r.members {
		f.stalled = append(f.stalled, float64(m.stalled)/(60*seconds))
		f.up = append(f.up, float64(m.up)/seconds)
		f.down = append(f.down, float64(m.down)/seconds)
	}
	f.filled = float64(owner.Stats().Arbiters.Filled-before) / (60 * seconds * float64(r.players))
	f.core = owner.busy.Seconds() / seconds
	f.sessionCore = (cputime.Now() - ran - owner.busy).Seconds() / seconds / float64(len(r.members))
	return f
}

func (r *room[I]) measureFor(d time.Duration) figures { return r.measure(func() { r.run(d) }) }

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// under logs a figure, and fails unless it is below its target.
func under(t *testing.T, name string, value, target float64) {
	t.Helper()
	t.Logf("%-56s %9.5g, under %g", name, value, target)
	if value >= target {
		t.Errorf("%s misses its target", name)
	}
}

// note logs a figure that has no target.
func note(t *testing.T, name string, value float64) {
	t.Helper()
	t.Logf("%-56s %9.5g", name, value)
}
