package arbiter_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/socket"
)

const address socket.Addr = "arbiter"

const second = 60 // in ticks

type (
	input struct {
		Move uint8
		Fire bool
	}
	world struct {
		Frame, Sum int
		Fired      [4]int
		// Last, unless 0, is the frame that finishes the match.
		Last rollback.Frame
	}
	builder = rollback.SessionBuilder[input, world]
)

func (w *world) step(r rollback.Request[input, world]) {
	w.Frame++
	if w.Last > 0 && r.Frame == w.Last {
		r.Finish()
	}
	for handle, in := range r.Inputs {
		w.Sum = w.Sum*31%1_000_003 + int(in.Input.Move) + int(in.Status)/int(rollback.InputDisconnected)
		if in.Input.Fire {
			w.Fired[handle%len(w.Fired)]++
		}
	}
}

// rig runs an arbiter and its sessions over a network in memory, on virtual time.
type rig struct {
	t       testing.TB
	now     time.Time
	net     *socket.Network
	arbiter *arbiter.Arbiter
	cfg     arbiter.Config
	sock    *socket.MemorySocket
	players int
	games   []*game
	// first is every game's frame 0.
	first world
}

type game struct {
	rollback.Session[input, world]
	player *rollback.P2PSession[input, world]
	viewer *rollback.SpectatorSession[input, world]
	sock   *socket.MemorySocket
	world  world
	// read and step are made once, so that a tick allocates nothing.
	read func(rollback.PlayerHandle) input
	step func(*world, rollback.Request[input, world])
	// corruptAt, unless 0, is the frame in which its state goes wrong.
	corruptAt rollback.Frame
	frozen    bool
	events    []rollback.Event
}

func newRig(t testing.TB, cfg arbiter.Config) *rig {
	r := &rig{t: t, now: time.Unix(1e9, 0), players: cfg.Players}
	r.net = socket.NewNetwork(1, r.clock)
	require.NoError(t, r.net.SetConditions(socket.Conditions{Delay: 16 * time.Millisecond}))
	cfg.Clock = r.clock
	cfg.Open = cfg.Open || cfg.Keys == nil
	r.cfg = cfg
	r.startArbiter()
	return r
}

func (r *rig) startArbiter() {
	var err error
	r.sock, err = r.net.Listen(address)
	require.NoError(r.t, err)
	r.arbiter, err = arbiter.New(r.sock, r.cfg)
	require.NoError(r.t, err)
}

func (r *rig) clock() time.Time { return r.now }

// builder is that of a session which plays some handles.
func (r *rig) builder(handles ...rollback.PlayerHandle) *builder {
	b := rollback.NewSessionBuilder[input, world]().WithArbiter(address).WithNumPlayers(r.players).WithClock(r.clock).WithInputDelay(1)
	for _, handle := range handles {
		b.AddPlayer(rollback.Local(), handle)
	}
	return b
}

func (r *rig) newGame() *game {
	sock, err := r.net.Listen(socket.Addr(fmt.Sprint("game", len(r.games))))
	require.NoError(r.t, err)
	g := &game{sock: sock, world: r.first}
	g.step = func(w *world, request rollback.Request[input, world]) {
		w.step(request)
		if g.corruptAt > 0 && request.Frame == g.corruptAt {
			w.Fired[0]++
		}
	}
	g.read = func(handle rollback.PlayerHandle) input { return input{Move: uint8(g.world.Frame/7 + int(handle))} }
	r.games = append(r.games, g)
	return g
}

func (r *rig) play(b *builder) *game {
	g := r.newGame()
	var err error
	g.player, err = b.StartP2PSession(g.sock)
	require.NoError(r.t, err)
	g.Session = g.player
	return g
}

func (r *rig) watch(b *builder) *game {
	g := r.newGame()
	var err error
	g.viewer, err = b.StartSpectatorSession("", g.sock)
	require.NoError(r.t, err)
	g.Session = g.viewer
	return g
}

// fill starts a session for every handle.
func (r *rig) fill() (games []*game) {
	for handle := range rollback.PlayerHandle(r.players) {
		games = append(games, r.play(r.builder(handle)))
	}
	return games
}

func (r *rig) run(ticks int) {
	for range ticks {
		r.now = r.now.Add(time.Second / second)
		r.arbiter.Poll()
		for _, g := range r.games {
			if g.frozen {
				continue
			}
			if err := rollback.Tick(g.Session, &g.world, g.read, g.step); err != nil && g.CurrentState() != rollback.StateEnded {
				r.t.Fatal(err)
			}
			g.events = append(g.events, g.Events()...)
		}
	}
}

// inSync checks that players are running, and have lately been verified.
func (r *rig) inSync(games ...*game) {
	r.t.Helper()
	for _, g := range games {
		require.NoError(r.t, g.Err())
		require.Equal(r.t, rollback.StateRunning, g.CurrentState())
		require.Greater(r.t, g.player.LastVerifiedFrame(), max(r.arbiter.Stats().ConfirmedFrame-80, 0))
	}
}

func eventsOf[E rollback.Event](g *game) (found []E) {
	for _, e := range g.events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}
