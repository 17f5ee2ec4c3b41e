package effects_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/socket"
)

const players = 3

// gunfire has a shot every fifth frame that a player holds the button, so a wrong
// guess adds, removes and moves shots. Its state lists them all, as the oracle.
type gunfire struct {
	Held  [players]int
	Shots []shot
	Cues  *effects.Queue[int] `rollback:"-"`
	// A peer with a glitch desyncs on frame 200.
	Glitched bool
	glitch   bool `rollback:"-"`
}

type shot struct {
	frame  rollback.Frame
	player int
}

type builder = rollback.SessionBuilder[bool, gunfire]

func (g *gunfire) step(r rollback.Request[bool, gunfire]) {
	g.Cues.Begin(r.Frame)
	g.Glitched = g.Glitched || g.glitch && r.Frame == 200
	for player, in := range r.Inputs {
		if in.Input {
			g.Held[player]++
			if g.Held[player]%5 == 0 {
				g.Shots = append(g.Shots, shot{r.Frame, player})
				g.Cues.Emit(player)
			}
		}
	}
}

// listener runs one session, and checks each change against those before it.
type listener struct {
	t       *testing.T
	session rollback.Session[bool, gunfire]
	state   gunfire
	dice    det.Rand
	holding bool

	last        map[effects.ID]effects.Change[int]
	final       []shot
	kinds       map[effects.Kind]int
	late, moved int
}

func listen(t *testing.T, session rollback.Session[bool, gunfire], seed uint64) *listener {
	return &listener{
		t: t, session: session, state: gunfire{Cues: new(effects.Queue[int])}, dice: det.NewRand(seed),
		last: map[effects.ID]effects.Change[int]{}, kinds: map[effects.Kind]int{},
	}
}

func (l *listener) tick() {
	require.NoError(l.t, rollback.Tick(l.session, &l.state, func(rollback.PlayerHandle) bool {
		l.holding = l.holding != (l.dice.IntN(4) == 0)
		return l.holding
	}, (*gunfire).step))
	for _, c := range l.state.Cues.Update(l.session) {
		before, known := l.last[c.ID]
		switch c.Kind {
		case effects.New, effects.Skipped:
			require.False(l.t, known, "%+v", c)
		case effects.Restored:
			require.Equal(l.t, effects.Cancelled, before.Kind, "%+v", c)
		default:
			require.True(l.t, known && (before.Kind == effects.New || before.Kind == effects.Restored), "%+v after %+v", c, before)
		}
		if c.Kind == effects.Confirmed || c.Kind == effects.Skipped {
			l.final = append(l.final, shot{c.Frame, c.Cue})
		}
		if c.Kind == effects.New && c.Age > 0 {
			l.late++
		}
		if known && c.Frame != before.Frame {
			l.moved++
		}
		l.last[c.ID] = c
		l.kinds[c.Kind]++
	}
}

// verify checks that the final cues from a frame on are exactly the game's shots,
// and that nothing old is left playing.
func (l *listener) verify(from rollback.Frame) {
	confirmed := l.session.ConfirmedFrame()
	outside := func(s shot) bool { return s.frame < from || s.frame > confirmed }
	want := slices.DeleteFunc(slices.Clone(l.state.Shots), outside)
	require.Greater(l.t, len(want), 10)
	assert.ElementsMatch(l.t, want, l.final)
	for _, c := range l.last {
		if c.Kind == effects.New || c.Kind == effects.Restored {
			assert.Greater(l.t, c.Frame, confirmed-8, "%+v", c)
		}
	}
	assert.Zero(l.t, l.state.Cues.Dropped())
}

type table struct {
	t         *testing.T
	now       time.Time
	network   *socket.Network
	sockets   map[int]*socket.MemorySocket
	configure func(seat int, b *builder)
	peers     [players + 1]*listener // the last watches
}

func newTable(t *testing.T, configure func(seat int, b *builder)) *table {
	m := &table{t: t, now: time.Unix(0, 0), configure: configure, sockets: map[int]*socket.MemorySocket{}}
	m.network = socket.NewNetwork(1, func() time.Time { return m.now })
	require.NoError(t, m.network.SetConditions(socket.Conditions{Delay: 50 * time.Millisecond, Jitter: 40 * time.Millisecond, Loss: 0.1}))
	for seat := range players {
		m.start(seat)
	}
	return m
}

func (m *table) start(seat int) {
	address := func(seat int) socket.Addr { return socket.Addr(fmt.Sprint(seat)) }
	var err error
	if m.sockets[seat] == nil {
		m.sockets[seat], err = m.network.Listen(address(seat))
		require.NoError(m.t, err)
	}
	b := rollback.NewSessionBuilder[bool, gunfire]().WithNumPlayers(players).WithLateSpectators(1).WithClock(func() time.Time { return m.now })
	m.configure(seat, b)
	for other := range players {
		kind := rollback.Remote(address(other))
		if other == seat {
			kind = rollback.Local()
		}
		b.AddPlayer(kind, rollback.PlayerHandle(other))
	}
	var session rollback.Session[bool, gunfire]
	if seat < players {
		session, err = b.StartP2PSession(m.sockets[seat])
	} else {
		session, err = b.StartSpectatorSession(address(0), m.sockets[seat])
	}
	require.NoError(m.t, err)
	m.peers[seat] = listen(m.t, session, uint64(seat))
}

// play runs some ticks, and returns the frame of the last snapshot that each peer loaded.
func (m *table) play(ticks int) (loaded [players + 1]rollback.Frame) {
	for range ticks {
		m.now = m.now.Add(time.Second / 60)
		for seat, l := range m.peers {
			if l == nil {
				continue
			}
			l.tick()
			for _, event := range l.session.Events() {
				if snapshot, ok := event.(rollback.SnapshotLoadedEvent); ok {
					loaded[seat] = snapshot.Frame
				}
			}
		}
	}
	return loaded
}

func TestRunaheadChangesNoEffect(t *testing.T) {
	play := func(frames int) *table {
		m := newTable(t, func(_ int, b *builder) { b.WithRunahead(frames) })
		m.play(600)
		return m
	}
	plain, ahead := play(0), play(3)
	for seat := range players {
		ahead.peers[seat].verify(0)
		assert.Equal(t, plain.peers[seat].last, ahead.peers[seat].last)
		assert.Equal(t, plain.peers[seat].kinds, ahead.peers[seat].kinds)
	}
}

func TestUnderRollback(t *testing.T) {
	for _, mode := range []rollback.SaveMode{rollback.SaveEveryFrame, rollback.SaveSparse} {
		t.Run(mode.String(), func(t *testing.T) {
			m := newTable(t, func(_ int, b *builder) { b.WithSaveMode(mode) })
			m.start(players)
			loaded := m.play(900)
			for _, l := range m.peers[:players] {
				l.verify(0)
				assert.Positive(t, l.late)
				assert.Positive(t, l.moved)
				assert.Positive(t, l.kinds[effects.Cancelled])
				assert.Zero(t, l.kinds[effects.Skipped])
			}
			m.peers[players].verify(loaded[players])
			assert.Zero(t, m.peers[players].kinds[effects.Cancelled])
		})
	}
}

func TestInLockstep(t *testing.T) {
	m := newTable(t, func(_ int, b *builder) { b.WithMaxPredictionWindow(0).WithInputDelay(4) })
	m.play(400)
	for _, l := range m.peers[:players] {
		l.verify(0)
		assert.Equal(t, map[effects.Kind]int{effects.New: len(l.final), effects.Confirmed: len(l.final)}, l.kinds)
	}
}

func TestARepairPlaysNothingAgain(t *testing.T) {
	m := newTable(t, func(_ int, b *builder) { b.WithDesyncRepair(true) })
	m.peers[1].state.glitch = true
	require.Positive(t, m.play(500)[1], "the frame of the snapshot")
	m.peers[1].verify(0)
}

// With a long round trip, a snapshot is many frames old when it arrives.
func TestCatchingUpIsSilent(t *testing.T) {
	tokens := [players]rollback.SeatToken{rollback.NewSeatToken(), rollback.NewSeatToken(), rollback.NewSeatToken()}
	for name, seat := range map[string]int{"a late spectator": players, "a player who rejoins": 2} {
		t.Run(name, func(t *testing.T) {
			m := newTable(t, func(seat int, b *builder) {
				if seat < players {
					b.WithSeatToken(tokens[seat])
				}
			})
			m.play(300)
			slow := socket.Conditions{Delay: 500 * time.Millisecond}
			require.NoError(t, m.network.SetLink("0", socket.Addr(fmt.Sprint(seat)), slow))
			m.start(seat)
			l, from := m.peers[seat], rollback.Frame(0)
			for ticks := 0; from == 0; ticks++ {
				require.Less(t, ticks, 1000, "no snapshot came")
				from = m.play(1)[seat]
			}
			m.network.ResetLink("0", socket.Addr(fmt.Sprint(seat)))
			m.play(500)
			l.verify(from)
			assert.Greater(t, l.kinds[effects.Skipped], 3)
			assert.Greater(t, l.kinds[effects.New], 30)
		})
	}
}

func TestInASyncTestAndItsReplay(t *testing.T) {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
	session, err := rollback.NewSessionBuilder[bool, gunfire]().WithCheckDistance(7).WithRecorder(recorder).StartSyncTestSession()
	require.NoError(t, err)
	l := listen(t, session, 1)
	for range 400 {
		l.tick()
	}
	l.verify(0)
	assert.Equal(t, map[effects.Kind]int{effects.New: len(l.final), effects.Confirmed: len(l.final)}, l.kinds)
	require.NoError(t, session.Close())
	require.NoError(t, recorder.Close())

	replay, err := rollback.NewSessionBuilder[bool, gunfire]().StartReplaySession(&file)
	require.NoError(t, err)
	l = listen(t, replay, 1)
	// Forward, and then back.
	for _, target := range []rollback.Frame{250, 129} {
		l.final = nil
		clear(l.kinds)
		for require.NoError(t, replay.Seek(target)); replay.Seeking(); {
			l.tick()
		}
		assert.Zero(t, l.kinds[effects.New], "while seeking to %d", target)
		for range 100 {
			l.tick()
		}
		assert.Greater(t, l.kinds[effects.New], 10)
		l.verify(0)
	}
}
