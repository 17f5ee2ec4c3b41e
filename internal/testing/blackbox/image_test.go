package blackbox_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/internal/testing/console"
	"github.com/rollback/rollback/socket"
)

// A state whose funcs were there at frame 0 travels by snapshots.

func consoleGame(romSize, pictureSize int) title[console.Console] {
	return title[console.Console]{
		inPlace: true,
		fresh:   func() *console.Console { return console.New(romSize, pictureSize) },
		step:    func(c *console.Console, _ rollback.Frame, pads [2]uint8) { c.Step(pads) },
	}
}

// A cast starts the processes of one match, in a mesh or with an arbiter.
type cast[S any] struct {
	*venue[S]
	arbiter *arbiter.Arbiter
}

func inBothTopologies[S any](t *testing.T, test func(t *testing.T, c cast[S])) {
	t.Run("mesh", func(t *testing.T) { test(t, cast[S]{venue: newVenue[S](t)}) })
	t.Run("arbiter", func(t *testing.T) {
		v := newVenue[S](t)
		sock, err := v.net.Listen("arbiter")
		require.NoError(t, err)
		server, err := arbiter.New(sock, arbiter.Config{Players: 2, Spectators: 2, Open: true, Clock: v.clock})
		require.NoError(t, err)
		test(t, cast[S]{v, server})
	})
}

// enter starts a player at "0" or "1", or a spectator.
func (c cast[S]) enter(addr socket.Addr, g title[S], b *rollback.SessionBuilder[uint8, S]) *seat[S] {
	handle := slices.Index([]socket.Addr{"0", "1"}, addr)
	if handle >= 0 {
		b.WithSeatToken(tokenOf(handle)).WithReconnectWindow(10 * time.Second)
	}
	if c.arbiter == nil {
		return c.start(addr, g, b.WithLateSpectators(2))
	}
	s := g.newSeat()
	var err error
	s.sock, err = c.net.Listen(addr)
	require.NoError(c.t, err)
	b.WithArbiter("arbiter").WithClock(c.clock).WithViolationObserver(&s.violations)
	if handle >= 0 {
		s.Session, err = b.AddPlayer(rollback.Local(), rollback.PlayerHandle(handle)).StartP2PSession(s.sock)
	} else {
		s.Session, err = b.StartSpectatorSession("", s.sock)
	}
	require.NoError(c.t, err)
	c.seats = append(c.seats, s)
	return s
}

func (c cast[S]) play(ticks int) {
	for range ticks {
		c.run(1)
		if c.arbiter != nil {
			c.arbiter.Poll()
		}
	}
}

// verified checks that players have compared a recent frame, and that no seat has found a difference.
func verified[S any](t *testing.T, seats ...*seat[S]) {
	t.Helper()
	for _, s := range seats {
		require.NoError(t, s.Err())
		assert.Empty(t, eventsAt[rollback.DesyncDetectedEvent](s))
		assert.Greater(t, s.CurrentFrame(), seats[0].CurrentFrame()-second)
		if player, ok := s.Session.(*rollback.P2PSession[uint8, S]); ok {
			assert.Greater(t, player.LastVerifiedFrame(), s.CurrentFrame()-2*second)
		}
	}
}

func TestAnEmulatorIsRejoinedAndWatchedBySnapshots(t *testing.T) {
	g := consoleGame(4096, 256)
	for name, mode := range map[string]func(*rollback.SessionBuilder[uint8, console.Console]){
		"rollback": func(*rollback.SessionBuilder[uint8, console.Console]) {},
		"sparse":   func(b *rollback.SessionBuilder[uint8, console.Console]) { b.WithSaveMode(rollback.SaveSparse) },
		"lockstep": func(b *rollback.SessionBuilder[uint8, console.Console]) { b.WithMaxPredictionWindow(0) },
	} {
		build := func() *rollback.SessionBuilder[uint8, console.Console] {
			b := g.builder()
			mode(b)
			return b
		}
		t.Run(name, func(t *testing.T) {
			inBothTopologies(t, func(t *testing.T, c cast[console.Console]) {
				a, b := c.enter("0", g, build()), c.enter("1", g, build())
				c.play(12 * second)
				c.crash(b)
				b = c.enter("1", g, build())
				b.state.Video.Window = new("b's")
				c.play(12 * second)
				// The next state comes from a process that was itself given one.
				c.crash(a)
				a = c.enter("0", g, build())
				c.play(4 * second)
				watcher := c.enter("watcher", g, build())
				c.play(6 * second)

				verified(t, a, b, watcher)
				assert.Equal(t, "b's", *b.state.Video.Window)
				for _, s := range c.seats {
					assert.Len(t, eventsAt[rollback.SnapshotLoadedEvent](s), 1)
					assert.Empty(t, s.messages())
				}
			})
		})
	}
}

func TestAnEmulatorIsRepaired(t *testing.T) {
	g := consoleGame(4096, 256)
	inBothTopologies(t, func(t *testing.T, c cast[console.Console]) {
		wrong := g
		wrong.step = func(m *console.Console, f rollback.Frame, pads [2]uint8) {
			if m.Step(pads); f == 100 {
				m.ROM[7]++
			}
		}
		a, b := c.enter("0", g, g.builder()), c.enter("1", wrong, g.builder())
		c.play(10 * second)
		require.Len(t, eventsAt[rollback.SnapshotLoadedEvent](b), 1)
		a.events = nil
		b.events = nil
		c.play(3 * second)
		verified(t, a, b)
		assert.Equal(t, a.state.ROM, b.state.ROM)
	})
}

// A spectator that compares nothing is asked for no save of its own accord.
func TestASessionThatNeverSavesIsStillShownFrameZero(t *testing.T) {
	g := consoleGame(4096, 256)
	v := newVenue[console.Console](t)
	build := func(i int) *rollback.SessionBuilder[uint8, console.Console] {
		return g.builder().WithMaxPredictionWindow(0).WithDesyncDetection(0).WithSeatToken(tokenOf(i))
	}
	a, b := v.start("0", g, build(0)), v.start("1", g, build(1))
	v.run(10 * second)
	b = restart(v, b, "1", build(1))
	v.run(4 * second)
	assert.Len(t, eventsAt[rollback.SnapshotLoadedEvent](b), 1)
	agreeAt(t, a.ConfirmedFrame()-second, a, b)
}

func TestARejoinInTheFortiethMinuteTakesNoLongerThanOneInTheFirst(t *testing.T) {
	long(t)
	const cartridge, picture = 1 << 20, 256 * 240 * 4
	g := consoleGame(cartridge, picture)
	v := newVenue[console.Console](t)
	require.NoError(t, v.net.SetConditions(socket.Conditions{Delay: 50 * time.Millisecond, Bandwidth: 2_000_000 / 8}))
	build := func(i int) *rollback.SessionBuilder[uint8, console.Console] {
		// Lockstep saves seldom, which keeps the test short.
		return g.builder().WithMaxPredictionWindow(0).WithInputDelay(5).WithSeatToken(tokenOf(i))
	}
	a, b := v.start("0", g, build(0)), v.start("1", g, build(1))
	var took []time.Duration
	for _, at := range []rollback.Frame{30 * second, 39*60*second + 30*second} {
		for a.CurrentFrame() < at {
			v.now = v.now.Add(tickTime)
			for _, s := range v.seats {
				require.NoError(t, rollback.Tick(s.Session, s.state, func(h rollback.PlayerHandle) uint8 { return press(h, s.CurrentFrame()) }, g.advance))
				s.Events()
			}
		}
		b = restart(v, b, "1", build(1))
		began := v.now
		for len(eventsAt[rollback.JoinedEvent](b)) == 0 {
			require.Less(t, v.now.Sub(began), 3*time.Second)
			v.run(1)
		}
		took = append(took, v.now.Sub(began))
		v.run(3 * second)
		verified(t, a, b)
	}
	t.Log(took)
	assert.InDelta(t, took[0].Seconds(), took[1].Seconds(), 0.1)
}

// A deck's cards are shuffled by each process in its own way, although the game does not depend on that.
type deck struct {
	Sum   uint64
	Cards []func(uint64) uint64 `rollback:"unchecked"`
}

func double(n uint64) uint64 { return 2*n + 1 }
func triple(n uint64) uint64 { return 3*n + 1 }

func deckGame(cards ...func(uint64) uint64) title[deck] {
	return title[deck]{
		inPlace: true,
		fresh:   func() *deck { return &deck{Cards: slices.Clone(cards)} },
		step: func(d *deck, _ rollback.Frame, in [2]uint8) {
			d.Sum = d.Cards[0](d.Sum) + d.Cards[1](d.Sum) + uint64(in[0]) + uint64(in[1])
		},
	}
}

func TestAJoinerWhoseFrameZeroIsNumberedOtherwiseComesByTheLog(t *testing.T) {
	g, other := deckGame(double, triple), deckGame(triple, double)
	inBothTopologies(t, func(t *testing.T, c cast[deck]) {
		a, b := c.enter("0", g, g.builder()), c.enter("1", g, g.builder())
		c.play(12 * second)
		c.crash(b)
		b = c.enter("1", other, g.builder())
		watcher := c.enter("watcher", other, g.builder())
		c.play(10 * second)

		verified(t, a, b, watcher)
		for _, s := range []*seat[deck]{b, watcher} {
			assert.Empty(t, eventsAt[rollback.SnapshotLoadedEvent](s))
			require.Len(t, s.messages(), 1)
			assert.Contains(t, s.messages()[0], "another frame 0")
		}
	})
}

// steps opens a replay, seeks each frame in turn, and returns how many frames that played.
func steps[S any](t *testing.T, g title[S], file []byte, frames ...rollback.Frame) (count int) {
	s, session := g.open(t, file)
	s.game.step = func(state *S, f rollback.Frame, in [2]uint8) {
		count++
		g.step(state, f, in)
	}
	for _, f := range frames {
		require.NoError(t, session.Seek(f))
		for session.Seeking() {
			require.NoError(t, s.tick())
		}
		require.Equal(t, sumOf(t, g.at(f)), sumOf(t, s.state), "frame %d", f)
	}
	require.NoError(t, s.finish())
	return count
}

func TestAReplayIsSoughtByItsImages(t *testing.T) {
	g := consoleGame(4096, 256)
	assert.Equal(t, 1+10+0+2+(400-352), steps(t, g, g.record(t, 400), 351, 110, 0, 352))

	file := deckGame(double, triple).record(t, 400)
	assert.Equal(t, 400, steps(t, deckGame(triple, double), file, 351), "with another frame 0, it is played from there")
}

func TestTheReplayOfOneWhoJoinedBeginsWithAnImage(t *testing.T) {
	g := consoleGame(4096, 256)
	v := newVenue[console.Console](t)
	v.start("0", g, g.builder().WithLateSpectators(1))
	v.start("1", g, g.builder())
	v.run(5 * second)
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 50})
	watcher := v.start("watcher", g, g.builder().WithRecorder(recorder))
	v.run(5 * second)
	require.NoError(t, watcher.Close())
	require.NoError(t, recorder.Close())
	g.seeks(t, file.Bytes(), 470, 330)

	s, _ := consoleGame(4097, 256).open(t, file.Bytes())
	assert.ErrorContains(t, s.finish(), "another frame 0")
}
