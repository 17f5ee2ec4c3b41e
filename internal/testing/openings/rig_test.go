package openings_test

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/socket"
)

const (
	tick   = time.Second / 60
	second = 60 // in ticks
)

// world depends on its level, on every input and on the number of every frame.
type world struct {
	Frame  rollback.Frame
	Digest uint64
	Level  uint32
	// Script, if it holds a func, makes a snapshot impossible.
	Script any
}

type (
	builder = rollback.SessionBuilder[uint8, world]
	request = rollback.Request[uint8, world]
	setup   = func(*builder)
)

func from(file string) setup      { return func(b *builder) { b.WithStartFrom(file) } }
func brings(content []byte) setup { return func(b *builder) { b.WithContent(content) } }
func metadata(text string) setup {
	return func(b *builder) { b.WithSaves(rollback.SaveOptions{Metadata: []byte(text)}) }
}

// noise returns bytes that do not compress.
func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(b)
	return b
}

// match runs sessions, and an arbiter if it has one, in one goroutine.
type match struct {
	t       *testing.T
	now     time.Time
	net     *socket.Network
	players int
	// reserved is the seats at the end that the start does not wait for.
	reserved int
	arbiter  *arbiter.Arbiter
	peers    []*peer
	// all is given to every builder. endsAt, unless 0, is the frame that calls Finish.
	all    []setup
	endsAt rollback.Frame
	// scriptAt, unless 0, is the frame that makes a closure.
	scriptAt rollback.Frame
	// scripted gives frame 0 a closure, which every frame calls.
	scripted bool
}

// peer is a session and its game, which builds frame 0 when it has the opening.
type peer struct {
	rollback.Session[uint8, world]
	player *rollback.P2PSession[uint8, world]
	viewer *rollback.SpectatorSession[uint8, world]
	m      *match
	sock   *socket.MemorySocket

	world   *world
	opening rollback.Opening
	// digests is by the frame that follows. wrongAt, unless 0, is a frame that goes wrong.
	digests    map[rollback.Frame]uint64
	wrongAt    rollback.Frame
	progress   []float64
	events     []rollback.Event
	violations rollback.CollectingObserver
	dead       bool
}

func inBothTopologies(t *testing.T, test func(t *testing.T, arbitrated bool)) {
	t.Run("mesh", func(t *testing.T) { test(t, false) })
	t.Run("arbiter", func(t *testing.T) { test(t, true) })
}

func newMatch(t *testing.T, players int, arbitrated bool, all ...setup) *match {
	m := &match{t: t, now: time.Unix(1e9, 0), players: players, all: all}
	m.net = socket.NewNetwork(1, m.clock)
	m.line(socket.Conditions{Delay: 20 * time.Millisecond})
	if arbitrated {
		var err error
		m.arbiter, err = arbiter.New(m.listen("arbiter"), arbiter.Config{Players: players, Open: true, Dedicated: true, Spectators: 4, Clock: m.clock})
		require.NoError(t, err)
	}
	return m
}

func (m *match) clock() time.Time         { return m.now }
func (m *match) line(c socket.Conditions) { require.NoError(m.t, m.net.SetConditions(c)) }

func (m *match) listen(addr socket.Addr) *socket.MemorySocket {
	sock, err := m.net.Listen(addr)
	require.NoError(m.t, err)
	return sock
}

func addrOf(seat int) socket.Addr         { return socket.Addr(fmt.Sprint("seat", seat)) }
func tokenOf(seat int) rollback.SeatToken { return rollback.SeatToken{1, byte(seat)} }

func (m *match) builder(p *peer, setups []setup) *builder {
	b := rollback.NewSessionBuilder[uint8, world]().WithNumPlayers(m.players).WithClock(m.clock).WithViolationObserver(&p.violations)
	b.WithReconnectWindow(5 * time.Second).WithReconnectExpiry(rollback.PlayOn)
	if m.arbiter != nil {
		b.WithArbiter("arbiter")
	}
	for _, s := range slices.Concat(m.all, setups) {
		s(b)
	}
	return b
}

func (m *match) newPeer(addr socket.Addr) *peer {
	p := &peer{m: m, sock: m.listen(addr), digests: map[rollback.Frame]uint64{}}
	m.peers = append(m.peers, p)
	return p
}

func (m *match) player(seat int, setups ...setup) *peer {
	p := m.newPeer(addrOf(seat))
	b := m.builder(p, setups).WithSeatToken(tokenOf(seat))
	if m.arbiter == nil {
		b.WithLateSpectators(4)
	}
	for other := range m.players {
		who := rollback.Remote(addrOf(other))
		if other == seat {
			who = rollback.Local()
		} else if other >= m.players-m.reserved {
			who = rollback.Reserved(tokenOf(other).Key())
		}
		b.AddPlayer(who, rollback.PlayerHandle(other))
	}
	var err error
	p.player, err = b.StartP2PSession(p.sock)
	require.NoError(m.t, err)
	p.Session = p.player
	return p
}

// seat starts every player that is not reserved. Only the one in seat has the setups.
func (m *match) seat(seat int, setups ...setup) (players []*peer) {
	for i := range m.players - m.reserved {
		if i == seat {
			players = append(players, m.player(i, setups...))
		} else {
			players = append(players, m.player(i))
		}
	}
	return players
}

func (m *match) spectator(addr socket.Addr, setups ...setup) *peer {
	p := m.newPeer(addr)
	var err error
	p.viewer, err = m.builder(p, setups).StartSpectatorSession(addrOf(0), p.sock)
	require.NoError(m.t, err)
	p.Session = p.viewer
	return p
}

// local runs a replay or a sync test.
func (m *match) local(s rollback.Session[uint8, world], err error) *peer {
	require.NoError(m.t, err)
	p := &peer{Session: s, m: m, digests: map[rollback.Frame]uint64{}}
	m.peers = append(m.peers, p)
	return p
}

func (p *peer) String() string {
	return fmt.Sprintf("%v at frame %d, opened %v, error %v, violations %v, events %v\n",
		p.CurrentState(), p.CurrentFrame(), p.world != nil, p.Err(), p.violations.Violations(), p.events[max(len(p.events)-4, 0):])
}

func (p *peer) crash() {
	p.dead = true
	require.NoError(p.m.t, p.sock.Close())
}

func (p *peer) received() float64 {
	var share float64
	if p.player != nil {
		share, _ = p.player.Progress()
	} else if p.viewer != nil {
		share, _ = p.viewer.Progress()
	}
	return share
}

func (p *peer) tick() {
	if p.world == nil {
		p.PollRemoteClients()
		p.progress = append(p.progress, p.received())
		var ok bool
		if p.opening, ok = p.Opening(); ok {
			p.world = p.m.newWorld(p.opening.Content)
		}
	} else {
		input := func(h rollback.PlayerHandle) uint8 { return uint8(p.CurrentFrame()/7) + uint8(h) }
		if err := rollback.Tick(p.Session, p.world, input, p.step); p.CurrentState() != rollback.StateEnded {
			require.NoError(p.m.t, err)
		}
	}
	p.events = append(p.events, p.Events()...)
}

func (m *match) newWorld(level []byte) *world {
	w := &world{Level: crc32.ChecksumIEEE(level)}
	if m.scripted {
		w.Script = func() { w.Digest += 3 }
	}
	return w
}

func (p *peer) step(w *world, r request) {
	if r.Frame != w.Frame {
		p.m.t.Fatalf("frame %d is played on the state of frame %d\n%v", r.Frame, w.Frame, p)
	}
	for _, in := range r.Inputs {
		w.Digest = w.Digest*31 + uint64(in.Input) + uint64(r.Frame) + uint64(w.Level)
	}
	if r.Frame == p.wrongAt && r.Frame > 0 {
		w.Digest++
	}
	if r.Frame == p.m.scriptAt && r.Frame > 0 {
		w.Script = func() { w.Digest++ }
	}
	if p.m.scripted {
		w.Script.(func())()
	}
	w.Frame++
	p.digests[w.Frame] = w.Digest
	if p.m.endsAt > 0 && r.Frame == p.m.endsAt {
		r.Finish()
	}
}

func (m *match) run(ticks int) {
	for range ticks {
		m.now = m.now.Add(tick)
		if m.arbiter != nil {
			m.arbiter.Poll()
		}
		for _, p := range m.peers {
			if !p.dead {
				p.tick()
			}
		}
	}
}

func (m *match) until(what string, limit int, done func() bool) {
	m.t.Helper()
	for range limit {
		if done() {
			return
		}
		m.run(1)
	}
	m.t.Fatalf("after %d ticks, still not: %s\n%v", limit, what, m.peers)
}

// play runs until some peers have confirmed a frame past the furthest of them, and have the same state there.
func (m *match) play(frames, limit int, peers ...*peer) {
	m.t.Helper()
	m.until("all have played", limit, func() bool {
		return !slices.ContainsFunc(peers, func(p *peer) bool { return p.ConfirmedFrame().IsNull() })
	})
	var goal rollback.Frame
	for _, p := range peers {
		goal = max(goal, p.CurrentFrame()+rollback.Frame(frames))
	}
	m.until("all have confirmed", 20*second+2*frames, func() bool {
		return !slices.ContainsFunc(peers, func(p *peer) bool { return p.ConfirmedFrame() < goal })
	})
	for _, p := range peers {
		require.Equal(m.t, peers[0].digests[goal], p.digests[goal], "%v", p)
		require.NotZero(m.t, p.digests[goal])
	}
}

func (m *match) end(peers ...*peer) {
	m.t.Helper()
	m.until("they have ended", 90*second, func() bool {
		return !slices.ContainsFunc(peers, func(p *peer) bool { return p.CurrentState() != rollback.StateEnded })
	})
}

// save writes a save, ends the session, and returns the file and its frame.
func (p *peer) save() (string, rollback.Frame) {
	t := p.m.t
	t.Helper()
	file := filepath.Join(t.TempDir(), "match.save")
	require.NoError(t, p.Save(file))
	require.NoError(t, p.Close())
	saved := eventsOf[rollback.SavedEvent](p.Events())
	require.Len(t, saved, 1)
	assert.Equal(t, file, saved[0].File)
	return file, saved[0].Frame
}

func eventsOf[E rollback.Event](events []rollback.Event) (found []E) {
	for _, event := range events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// savedMatch returns a save of three players with a level, its frame, and the digest there.
func savedMatch(t *testing.T, level []byte) (file string, f rollback.Frame, digest uint64) {
	m := newMatch(t, 3, false, metadata("first"))
	ps := m.seat(1, brings(level))
	m.play(200, 20*second, ps...)
	file, f = ps[2].save()
	return file, f, ps[2].digests[f]
}
