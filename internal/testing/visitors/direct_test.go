package visitors_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/internal/testing/allocs"
	"github.com/rollback/rollback/socket"
)

const hold = 3 * time.Second

// direct is an open world of two seats without a relay. Visitor 1 stays in the first.
type direct struct {
	*world
	arbiter *arbiter.Arbiter
	games   []*game
}

func inBothTopologies(t *testing.T, test func(*testing.T, *direct)) {
	t.Run("mesh", func(t *testing.T) { test(t, &direct{world: newWorld(t, 1)}) })
	t.Run("arbiter", func(t *testing.T) {
		d := &direct{world: newWorld(t, 1)}
		var err error
		d.arbiter, err = arbiter.New(d.listen("arbiter"), arbiter.Config{Players: 2, Open: true, Clock: d.clock})
		require.NoError(t, err)
		test(t, d)
	})
}

// come starts a process of a visitor's, which has the same token each time.
func (d *direct) come(number uint16, more ...func(*builder)) *game {
	b := rollback.NewSessionBuilder[uint16, state]().WithClock(d.clock).WithFPS(fps).WithOpenWorld(hold).
		WithSeatToken(rollback.SeatToken{byte(number)}).WithSyncTimeout(time.Second)
	handle, addr := rollback.PlayerHandle(1), socket.Addr(fmt.Sprint("guest", d.now.UnixNano()))
	if number == 1 {
		handle, addr = 0, "host"
		b.AddPlayer(rollback.Vacant(), 1)
	} else {
		b.AddPlayer(rollback.Remote("host"), 0)
	}
	b.AddPlayer(rollback.Local(), handle).WithProfile(handle, nameOf(number), []byte(dataOf(number)))
	if d.arbiter != nil {
		b.WithArbiter("arbiter")
	}
	for _, configure := range more {
		configure(b)
	}
	session, err := b.StartP2PSession(d.listen(addr))
	require.NoError(d.t, err)
	g := d.newGame(number, session)
	d.games = append(d.games, g)
	d.run(1500 * time.Millisecond)
	return g
}

func (d *direct) crashGuests() { d.games = d.games[:1] }

func (d *direct) run(length time.Duration) {
	for end := d.now.Add(length); d.now.Before(end); d.now = d.now.Add(tick) {
		if d.arbiter != nil {
			d.arbiter.Poll()
		}
		for _, g := range d.games {
			g.tick()
		}
	}
}

func TestOneWhoIsAwayKeepsItsSeatUntilItDeparts(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, d *direct) {
		host := d.come(1)
		assert.Equal(t, uint16(1), d.truth[0].arrivals[0], "one who starts arrives in the first frame")
		require.True(t, d.come(2).arrived)
		assert.Error(t, d.come(3).session.Err(), "the seat is taken")

		d.crashGuests()
		d.run(2500 * time.Millisecond)
		assert.Error(t, d.come(3).session.Err(), "the seat is held")
		back := d.come(2)
		assert.Equal(t, rollback.StateRunning, back.session.CurrentState())
		assert.False(t, back.arrived, "it was only away")

		d.crashGuests()
		d.run(2500*time.Millisecond + hold)
		assert.Zero(t, host.state.Holders[1])
		require.True(t, d.come(3).arrived)
		assert.Error(t, d.come(2).session.Err(), "the last holder's token opens nothing")
		assert.Equal(t, uint16(3), host.state.Holders[1])

		arrivals, departures := d.visits()
		assert.Equal(t, map[uint16]int{1: 1, 2: 1, 3: 1}, arrivals)
		assert.Equal(t, map[uint16]int{2: 1}, departures)
	})
}

func TestAStrangerGetsNoMessageOfTheLastHolder(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, d *direct) {
		host, last := d.come(1), d.come(2)
		say := func(g *game, text string) {
			require.NoError(t, g.session.(*rollback.P2PSession[uint16, state]).Send(text))
			d.run(200 * time.Millisecond)
		}
		say(last, "mine")
		d.crashGuests()
		say(host, "never acknowledged")
		d.run(2500*time.Millisecond + hold)
		say(host, "to an empty seat")

		stranger := d.come(3)
		say(host, "welcome")
		say(stranger, "hello")
		assert.Equal(t, []string{"welcome", "hello"}, stranger.heard)
		assert.Equal(t, []string{"mine", "never acknowledged", "to an empty seat", "welcome", "hello"}, host.heard)
	})
}

func TestAKickBarsThePlayerAndNotItsSeat(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, d *direct) {
		host := d.come(1)
		d.come(2)
		require.NoError(t, host.session.(*rollback.P2PSession[uint16, state]).DisconnectPlayer(1))
		d.crashGuests()
		d.run(time.Second)
		assert.Zero(t, host.state.Holders[1])
		assert.ErrorIs(t, d.come(2).session.Err(), rollback.ErrRefused)
		assert.True(t, d.come(3).arrived)
	})
}

func TestThoseWhoGoOnFromASaveArriveInItsFrame(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, d *direct) {
		file := filepath.Join(t.TempDir(), "save")
		first := &direct{world: newWorld(t, 2)}
		host := first.come(1)
		require.NoError(t, host.session.Save(file))
		first.run(time.Second)
		require.NoError(t, host.session.Close())

		b := rollback.NewSessionBuilder[uint16, state]().WithClock(d.clock).WithFPS(fps).WithOpenWorld(hold).WithStartFrom(file).WithSyncTimeout(time.Second).
			WithSeatToken(rollback.NewSeatToken()).AddPlayer(rollback.Vacant(), 0).AddPlayer(rollback.Local(), 1).WithProfile(1, nameOf(7), []byte("7"))
		if d.arbiter != nil {
			b.WithArbiter("arbiter")
		}
		session, err := b.StartP2PSession(d.listen("next"))
		require.NoError(t, err)
		d.games = append(d.games, d.newGame(7, session))
		d.run(3 * time.Second)
		opening, _ := session.Opening()
		require.Positive(t, opening.Frame)
		assert.Equal(t, uint16(7), d.truth[opening.Frame].arrivals[1])
	})
}

func TestASteadyFrameOfAnOpenWorldAllocatesNothing(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, d *direct) {
		d.ballast = ""
		d.come(1)
		step, input := func(*state, request) {}, func(rollback.PlayerHandle) uint16 { return 0 }
		second := func() {
			for range fps {
				d.now = d.now.Add(tick)
				if d.arbiter != nil {
					d.arbiter.Poll()
				}
				for _, g := range d.games {
					_ = rollback.Tick(g.session, &g.state, input, step)
				}
			}
		}
		for _, number := range []uint16{0, 2} {
			if number > 0 {
				d.come(number)
			}
			for range 200 {
				second()
			}
			before := d.games[0].session.ConfirmedFrame()
			assert.Zero(t, allocs.PerRun(5, second), "with %d players", len(d.games))
			assert.Greater(t, d.games[0].session.ConfirmedFrame(), before+4*fps)
		}
		require.NoError(t, d.games[0].session.PauseMatch())
		second()
		assert.Zero(t, allocs.PerRun(5, second), "in a pause")
		assert.Equal(t, rollback.StatePaused, d.games[1].session.CurrentState())
	})
}

func TestPlayersComeAndGoInTheSyncTestOfAnOpenWorld(t *testing.T) {
	for _, open := range []bool{false, true} {
		b := rollback.NewSessionBuilder[uint16, int]().WithProfile(0, "Al", nil)
		if open {
			b.WithOpenWorld(hold)
		}
		session, err := b.StartSyncTestSession()
		require.NoError(t, err)
		var names []string
		var count, departures int // the second is outside the state, by mistake
		step := func(s *int, r rollback.Request[uint16, int]) {
			for _, a := range r.Arrivals {
				names = append(names, a.Name)
			}
			departures += len(r.Departures)
			*s += departures
		}
		for i := 0; i < 120 && err == nil; i++ {
			err = rollback.Tick(session, &count, func(rollback.PlayerHandle) uint16 { return 1 }, step)
		}
		assert.Equal(t, []string{"Al", ""}, names[:2])
		if open {
			assert.ErrorIs(t, err, rollback.ErrMismatchedChecksum)
		} else {
			assert.NoError(t, err)
		}
	}
}

func TestABadProfileOrWorldIsRefusedByName(t *testing.T) {
	for text, configure := range map[string]func(*builder){
		"control character": func(b *builder) { b.WithProfile(0, "a\x1b[2J", nil) },
		"profile's name":    func(b *builder) { b.WithProfile(0, string(make([]byte, 65)), nil) },
		"profile's data":    func(b *builder) { b.WithProfile(0, "", make([]byte, 257)) },
		"profile's handle":  func(b *builder) { b.WithProfile(2, "", nil) },
		"holds a seat":      func(b *builder) { b.WithOpenWorld(0) },
		"WithSeatToken":     func(b *builder) { b.WithOpenWorld(hold) },
		"WithOpenWorld":     func(*builder) {},
	} {
		b := rollback.NewSessionBuilder[uint16, state]().AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Vacant(), 1)
		configure(b)
		_, err := b.StartP2PSession(nil)
		assert.ErrorContains(t, err, text)
	}
}
