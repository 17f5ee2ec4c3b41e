package rollback_test

import (
	"slices"
	"testing"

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
