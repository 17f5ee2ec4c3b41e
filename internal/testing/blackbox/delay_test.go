package blackbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// presses has each player give a new input whenever one is taken, as a stick does.
func presses(ps []*peer) script {
	for _, p := range ps {
		p.drifting = true
	}
	return func(h rollback.PlayerHandle, _ rollback.Frame) pad { return pad{Buttons: uint16(len(ps[h].taken) + 1)} }
}

// heardOf lists a player's confirmed inputs, less the empty ones of its first delay.
func (p *peer) heardOf(h rollback.PlayerHandle) (played []pad) {
	for f := range p.confirmed + 1 {
		if in := p.played[f].inputs[h].Input; in != (pad{}) {
			played = append(played, in)
		}
	}
	return played
}

func TestTheDelayFallsThoughTheInputChangesEveryFrame(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, from := range []int{1, 4, 60} {
			r := newRig(t, 0)
			ps := r.players(2, mode, only(0, delay(from)), only(1, delay(2)))
			a := ps[0]
			r.script = presses(ps)
			r.play(20, ps...)
			require.NoError(t, a.p2p.SetInputDelay(0, 0))
			r.until("the delay has fallen", 2*second, func() bool {
				now, err := a.p2p.InputDelay(0)
				require.NoError(t, err)
				return now == 0
			})
			r.play(70, ps...)
			played := ps[1].heardOf(0)
			assert.Equal(t, a.taken[:len(played)], played, "each input once")
			for at, in := range a.given {
				if at.frame <= a.confirmed {
					require.Equal(t, in, a.played[at.frame].inputs[0].Input, "InputDelay said when it would be played")
				}
			}
		}
	})
}

func TestAutomaticDelayInLockstepRepeatsNoCommand(t *testing.T) {
	r := newRig(t, 0)
	ps := r.players(2, lockstep, func(_ int, b *padBuilder) { b.WithAutoInputDelay(0, 20, 0) })
	r.script = presses(ps)
	var delays []int
	for _, latency := range []int{1, 6, 0} {
		r.conditions(socket.Conditions{Delay: ticks(latency)})
		r.run(12 * second)
		now, err := ps[0].p2p.InputDelay(0)
		require.NoError(t, err)
		delays = append(delays, now)
	}
	assert.Greater(t, delays[1], 6)
	assert.Less(t, slices.Max([]int{delays[0], delays[2]}), 4)
	played := ps[1].heardOf(0)
	assert.Equal(t, ps[0].taken[:len(played)], played)
}

func inputDelay(t *testing.T, p *peer) int {
	frames, err := p.p2p.InputDelay(0)
	require.NoError(t, err)
	return frames
}

func TestAutomaticDelayFallsWithinTwoSecondsOfTheLagsEnd(t *testing.T) {
	long(t)
	const ms = time.Millisecond
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, lag := range []socket.Conditions{{Delay: 50 * ms}, {Delay: 120 * ms}, {Delay: 100 * ms, Jitter: 60 * ms}, {Delay: 250 * ms}} {
			slowest := 0
			for phase := range 12 {
				r := newRig(t, 1)
				ps := r.players(2, mode, func(_ int, b *padBuilder) { b.WithAutoInputDelay(0, 7, 0) })
				r.script = presses(ps)
				r.run(2 * second)
				calm := inputDelay(t, ps[0])
				r.conditions(lag)
				r.run(6*second + phase)
				require.Greater(t, inputDelay(t, ps[0]), calm+1)
				r.conditions(socket.Conditions{Delay: ticks(1)})
				// A link that is on the edge between two delays keeps the longer.
				slowest = max(slowest, r.until("the delay has fallen", 2*second, func() bool { return inputDelay(t, ps[0]) <= calm+1 }))
				for range 10 {
					r.run(second)
					require.LessOrEqual(t, inputDelay(t, ps[0]), calm+1, "it stays down")
				}
			}
			t.Logf("%v, jitter %v: %v", lag.Delay, lag.Jitter, ticks(slowest))
		}
	})
}

// The estimate of the round trip is then still on its way up.
func TestAutomaticDelayFallsAsSoonAfterLagThatWasBrief(t *testing.T) {
	long(t)
	const ms = time.Millisecond
	for _, lag := range []socket.Conditions{{Delay: 120 * ms}, {Delay: 170 * ms, Jitter: 80 * ms, Loss: 0.2}, {Delay: 30 * ms, Jitter: 200 * ms}} {
		rises := 0
		for length := 90; length < 330; length += 12 {
			r := newRig(t, 1)
			ps := r.players(2, func(_ int, b *padBuilder) { b.WithAutoInputDelay(0, 12, 0) })
			r.script = presses(ps)
			r.run(3 * second)
			calm := inputDelay(t, ps[0])
			r.conditions(lag)
			r.run(length)
			if inputDelay(t, ps[0]) > calm+2 {
				rises++
			}
			r.conditions(socket.Conditions{Delay: ticks(1)})
			for range 3 {
				r.run(2 * second)
				require.LessOrEqual(t, inputDelay(t, ps[0]), calm+2, "%v for %d ticks", lag.Delay, length)
			}
		}
		assert.Positive(t, rises, lag.Delay)
	}
}

func TestAutomaticDelayDoesNotFollowLagThatComesAndGoes(t *testing.T) {
	r := newRig(t, 1)
	ps := r.players(2, func(_ int, b *padBuilder) { b.WithAutoInputDelay(0, 7, 0) })
	falls := 0
	for range 5 {
		r.conditions(socket.Conditions{Delay: ticks(7)})
		r.run(3 * second)
		before := inputDelay(t, ps[0])
		r.conditions(socket.Conditions{Delay: ticks(1)})
		r.run(3 * second)
		if inputDelay(t, ps[0]) < before {
			falls++
		}
	}
	assert.Equal(t, 1, falls)
}
