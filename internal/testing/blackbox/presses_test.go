package blackbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/internal/testing/allocs"
	"github.com/rollback/rollback/socket"
)

// A history is the inputs of player 1, by frame.
type history[I any] struct{ played []I }

// A bout is two players of a game that only notes what player 1 does.
type bout[I any] struct {
	t        *testing.T
	now      time.Time
	net      *socket.Network
	arbiter  *arbiter.Arbiter
	sessions [2]*rollback.P2PSession[I, int]
	states   [2]int
	seen     [2]history[I]
	steps    [2]func(*int, rollback.Request[I, int])
	events   []rollback.Event // player 1's
	// pad is what player 1 does in a tick, whether or not anything reads it.
	pad  I
	read func(rollback.PlayerHandle) I
}

func inEveryBout[I any](t *testing.T, configure func(*rollback.SessionBuilder[I, int]), test func(t *testing.T, d *bout[I])) {
	for _, name := range []string{"mesh", "arbiter"} {
		t.Run(name, func(t *testing.T) { test(t, newBout(t, name == "arbiter", configure)) })
	}
}

func newBout[I any](t *testing.T, arbitrated bool, configure func(*rollback.SessionBuilder[I, int])) *bout[I] {
	d := &bout[I]{t: t}
	clock := func() time.Time { return d.now }
	d.net = socket.NewNetwork(1, clock)
	d.line(0)
	listen := func(addr socket.Addr) *socket.MemorySocket {
		sock, err := d.net.Listen(addr)
		require.NoError(t, err)
		return sock
	}
	var err error
	if arbitrated {
		d.arbiter, err = arbiter.New(listen("arbiter"), arbiter.Config{Players: 2, Open: true, Clock: clock})
		require.NoError(t, err)
	}
	addrs := []socket.Addr{"0", "1"}
	for me := range rollback.PlayerHandle(2) {
		b := rollback.NewSessionBuilder[I, int]().WithClock(clock).AddPlayer(rollback.Local(), me).AddPlayer(rollback.Remote(addrs[1-me]), 1-me)
		if arbitrated {
			b.WithArbiter("arbiter")
		}
		configure(b)
		d.sessions[me], err = b.StartP2PSession(listen(addrs[me]))
		require.NoError(t, err)
		d.seen[me].played = make([]I, 0, 1<<13)
		d.steps[me] = func(frame *int, r rollback.Request[I, int]) {
			*frame++
			d.seen[me].played = append(d.seen[me].played[:r.Frame], r.Inputs[1].Input)
		}
	}
	d.read = func(handle rollback.PlayerHandle) (input I) {
		if handle == 1 {
			input = d.pad
		}
		return input
	}
	return d
}

// line sets the loss on player 1's line.
func (d *bout[I]) line(loss float64) {
	good, bad := socket.Conditions{Delay: 30 * time.Millisecond}, socket.Conditions{Delay: 30 * time.Millisecond, Loss: loss}
	require.NoError(d.t, d.net.SetConditions(good))
	for _, other := range []socket.Addr{"0", "arbiter"} {
		require.NoError(d.t, d.net.SetLink("1", other, bad))
		require.NoError(d.t, d.net.SetLink(other, "1", bad))
	}
}

func (d *bout[I]) run(ticks int, pad I) {
	d.pad = pad
	for range ticks {
		d.now = d.now.Add(tickTime)
		if d.arbiter != nil {
			d.arbiter.Poll()
		}
		for me, s := range d.sessions {
			if err := rollback.Tick(s, &d.states[me], d.read, d.steps[me]); err != nil {
				d.t.Fatal(err)
			}
		}
		d.events = append(d.events, d.sessions[1].Events()...)
	}
}

// confirmed returns player 1's final inputs, which both must have played.
func (d *bout[I]) confirmed() []I {
	end := min(d.sessions[0].ConfirmedFrame(), d.sessions[1].ConfirmedFrame()) + 1
	require.Equal(d.t, d.seen[0].played[:end], d.seen[1].played[:end])
	return d.seen[0].played[:end]
}

// withDropouts makes 30 presses, of one tick each, on a line that is down for half of every 1.5 s. Many fall in a stall.
func withDropouts[I any](d *bout[I], held I, press func(n int) I) []I {
	d.run(second, held)
	for tick := range 30 * 23 {
		d.line(float64(tick % 90 / 60))
		if tick%23 == 0 {
			d.run(1, press(tick/23))
		} else {
			d.run(1, held)
		}
	}
	d.line(0)
	d.run(2*second, held)
	return d.confirmed()
}

type runner struct {
	Run  int8
	Jump uint8 `rollback:"once"`
}

func asItIs[I any](*rollback.SessionBuilder[I, int]) {}

func TestThirtyJumpsOnABadLineAreThirtyJumpsAndTheRunnerNeverStands(t *testing.T) {
	for name, configure := range map[string]func(*rollback.SessionBuilder[runner, int]){
		"rollback": asItIs[runner],
		"lockstep": func(b *rollback.SessionBuilder[runner, int]) {
			b.WithMaxPredictionWindow(0).WithAutoInputDelay(0, 12, 0)
		},
		"runahead":  func(b *rollback.SessionBuilder[runner, int]) { b.WithRunahead(2) },
		"predictor": func(b *rollback.SessionBuilder[runner, int]) { b.WithInputPredictor(rollback.PredictRepeatLast) },
	} {
		t.Run(name, func(t *testing.T) {
			inEveryBout(t, configure, func(t *testing.T, d *bout[runner]) {
				var jumps, want []uint8
				running := false
				for f, in := range withDropouts(d, runner{Run: 1}, func(n int) runner { return runner{1, uint8(n + 1)} }) {
					require.False(t, running && in.Run == 0, "it stands still in frame %d", f)
					running = in.Run == 1
					if in.Jump > 0 {
						jumps = append(jumps, in.Jump)
					}
				}
				for n := range uint8(30) {
					want = append(want, n+1)
				}
				assert.Equal(t, want, jumps)
			})
		})
	}
}

type general struct {
	Camera int16
	Orders []struct{ Unit, Target uint16 } `rollback:"once"`
}

func TestEveryListOfOrdersIsCarriedOutOnceAndInOrder(t *testing.T) {
	inEveryBout(t, asItIs[general], func(t *testing.T, d *bout[general]) {
		var units, want []uint16
		for _, in := range withDropouts(d, general{Camera: 7}, func(n int) general {
			g := general{Camera: 7, Orders: make([]struct{ Unit, Target uint16 }, 1+n*7)}
			for i := range g.Orders {
				g.Orders[i].Unit = uint16(len(want))
				want = append(want, uint16(len(want)))
			}
			return g
		}) {
			for _, order := range in.Orders {
				units = append(units, order.Unit)
			}
		}
		assert.Equal(t, want, units)
		d.seen[0].played = append(make([]general, 0, 1<<13), d.seen[0].played...)
		assert.Zero(t, allocs.PerRun(1, func() { d.run(5*second, general{Camera: 7}) }), "in steady frames")
	})
}

func TestAGamesOwnPredictorWorksWhicheverBitItClears(t *testing.T) {
	for jump := uint8(1); jump <= 4; jump *= 2 {
		right := 7 &^ jump
		d := newBout(t, true, func(b *rollback.SessionBuilder[uint8, int]) {
			b.WithInputPredictor(func(last uint8) uint8 { return last &^ jump })
		})
		d.run(second, right)
		d.run(1, right|jump)
		d.line(1)
		d.run(2, right)
		d.run(1, right|jump)
		d.run(27, right)
		d.line(0)
		d.run(second, right)
		d.run(second, 0)

		counts := map[uint8]int{}
		played := d.confirmed()
		for _, in := range played[second/2 : 2*second] {
			counts[in]++
		}
		assert.Equal(t, map[uint8]int{right: 3*second/2 - 2, right | jump: 2}, counts, "bit %d", jump)
		assert.Zero(t, played[len(played)-second/2], "it stops when the player lets go")
	}
}

func TestAFullBacklogIsToldAndLosesNothingThatItTook(t *testing.T) {
	patient := func(b *rollback.SessionBuilder[runner, int]) { b.WithDisconnectTimeout(20 * time.Second) }
	inEveryBout(t, patient, func(t *testing.T, d *bout[runner]) {
		d.run(second, runner{})
		d.line(1)
		taken := 0
		d.read = func(handle rollback.PlayerHandle) runner {
			taken += int(handle) * int(d.pad.Jump)
			return runner{Jump: uint8(handle) * d.pad.Jump}
		}
		d.run(8*second, runner{Jump: 1})
		assert.Less(t, taken, 4*second)
		err := d.sessions[1].AddLocalInput(1, runner{Jump: 1})
		assert.True(t, rollback.IsWaiting(err))
		assert.ErrorContains(t, err, "64 presses of player 1")
		assert.Contains(t, d.events, rollback.BacklogFullEvent{Handles: []rollback.PlayerHandle{1}})

		d.line(0)
		d.run(8*second, runner{})
		for _, in := range d.confirmed() {
			taken -= int(in.Jump)
		}
		assert.Zero(t, taken)
	})
}

func TestAStateMayHoldAnInputWithOnceFieldsAndAListsElementsMayNot(t *testing.T) {
	_, err := rollback.NewSessionBuilder[runner, struct{ Last runner }]().StartSyncTestSession()
	assert.NoError(t, err)
	_, err = rollback.NewSessionBuilder[[]runner, int]().StartSyncTestSession()
	assert.ErrorContains(t, err, "tag the whole list")
}
