package blackbox_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

var badNetwork = socket.Conditions{Delay: 30 * time.Millisecond, Jitter: 40 * time.Millisecond, Loss: 0.3, Duplicate: 0.02}

func unequalDelays(i int, b *padBuilder) { b.WithInputDelay([]int{3, 0, 7, 1}[max(i, 0)%4]) }

func TestConfirmedFramesEqualAnOfflineSimulationUnderLoss(t *testing.T) {
	long(t)
	variants := []struct {
		name   string
		script script
		setup  setup
	}{
		{"no delay", mashing, delay(0)},
		{"unequal delays", mashing, unequalDelays},
		{"default predictor", mashing, all((*padBuilder).WithInputPredictor, rollback.PredictDefault[pad])},
		{"own predictor", counting, all((*padBuilder).WithInputPredictor, func(last pad) pad { return pad{Buttons: last.Buttons + 16} })},
		{"inputs up to the limit", chatting, delay(2)},
	}
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, v := range variants {
			for n := 2; n <= 4; n++ {
				t.Run(fmt.Sprintf("%s/%d players", v.name, n), func(t *testing.T) {
					r := newRig(t, 0)
					r.conditions(badNetwork)
					r.script = v.script
					ps := r.players(n, mode, v.setup, sumEvery(7), watchedBy(rollback.PlayerHandle(n)))
					r.spectator("watcher", ps[0], sumEvery(7))
					r.play(150, r.peers...)
					r.sound(r.peers...)
					for _, p := range ps {
						assert.Greater(t, p.p2p.LastVerifiedFrame(), rollback.Frame(100))
						assert.Equal(t, p.p2p.MaxPrediction() == 0, p.p2p.Stats().Rollbacks == 0)
					}
				})
			}
		}
	})
}

func TestSeveralLocalPlayersAPeer(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, script := range []script{mashing, chatting} {
			r := newRig(t, 0)
			r.conditions(badNetwork)
			r.script = script
			ps := r.seat([]int{1, 0, 1, 2, 0, 1}, mode, unequalDelays, sumEvery(10))
			r.play(100, ps...)
			r.sound(ps...)
			assert.Equal(t, handles(1, 4), ps[0].LocalPlayerHandles())
			assert.Equal(t, handles(0, 2, 3, 5), ps[0].p2p.RemotePlayerHandles())
			assert.Equal(t, handles(0, 2, 5), ps[0].p2p.HandlesByAddress(ps[1].addr))
		}
	})
}

func TestPeersWithDifferentModesPlayTogether(t *testing.T) {
	r := newRig(t, 0)
	r.conditions(badNetwork)
	ps := r.players(4, only(0, lockstep), only(1, sparse), only(2, window(30)), unequalDelays, sumEvery(5))
	r.play(150, ps...)
	r.sound(ps...)
}

func TestSixteenPlayers(t *testing.T) {
	r := newRig(t, 0)
	r.conditions(socket.Conditions{Delay: ticks(2), Jitter: ticks(1), Loss: 0.1})
	ps := r.players(16, sumEvery(20))
	r.play(60, ps...)
	r.sound(ps...)
	require.NoError(t, ps[15].Close())
	r.play(40, ps[:15]...)
	for _, p := range ps[:15] {
		assert.Equal(t, handles(15), p.lost())
	}
}

func TestFifteenLargestInputsFromOnePeer(t *testing.T) {
	r := newRig(t, 1)
	r.script = func(h rollback.PlayerHandle, f rollback.Frame) pad {
		return pad{Text: string(noise(longestText + int(f) + int(h))[int(f)+int(h):])}
	}
	ps := r.seat(append(make([]int, 15), 1), watchedBy(16))
	r.spectator("watcher", ps[0])
	r.play(20, r.peers...)
	r.sound(r.peers...)
}

func TestSlicesMapsAndPointersSurviveRollbacks(t *testing.T) {
	r := newRig(t, 4)
	r.script = counting
	ps := r.players(2)
	r.play(120, ps...)
	require.Greater(t, ps[0].p2p.Stats().Rollbacks, uint64(100))

	var offline arena
	for f := range ps[0].CurrentFrame() {
		offline.step(padRequest{Inputs: ps[0].played[f].inputs})
	}
	live := ps[0].world
	assert.Equal(t, offline, live)
	assert.True(t, live.Leader == live.Creatures[0] || live.Leader == live.Creatures[1], "a shared pointer stays shared")
}

func TestNoFalseDesyncOnALongRoundTrip(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 9)
		r.script = counting
		ps := r.players(2, mode, sumEvery(1))
		r.play(100, ps...)
		r.sound(ps...)
		assert.Greater(t, ps[0].p2p.LastVerifiedFrame(), rollback.Frame(70))
	})
}

func TestRollbackOfExactlyTheWindow(t *testing.T) {
	for _, c := range []struct{ window, delay int }{{1, 0}, {8, 0}, {8, 20}, {60, 64}, {128, 128}} {
		for _, mode := range []setup{window(c.window), sparse} {
			r := newRig(t, 1)
			r.script = counting
			ps := r.players(2, mode, window(c.window), delay(c.delay), timeout(time.Minute),
				all((*padBuilder).WithInputQueueLength, c.window+c.delay+4))
			r.play(c.delay+10, ps...)
			r.net.Cut(ps[1].addr, ps[0].addr)
			r.run(2*(c.window+c.delay) + 20)
			require.EqualValues(t, c.window, ps[0].CurrentFrame()-1-ps[0].ConfirmedFrame(), c)
			r.heal(ps[0], ps[1])
			r.play(30, ps...)
			r.sound(ps...)
			assert.GreaterOrEqual(t, ps[0].p2p.Stats().MaxRollbackDepth, c.window, c)
		}
	}
}

func TestPeersWithVeryDifferentQueuesPlayTogether(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, window(2), all((*padBuilder).WithInputQueueLength, 6),
		only(1, func(_ int, b *padBuilder) {
			b.WithMaxPredictionWindow(100).WithInputDelay(100).WithInputQueueLength(256)
		}))
	r.play(300, ps...)
	r.sound(ps...)
}

func TestLockstepWithEnoughDelayRunsAtFullSpeed(t *testing.T) {
	r := newRig(t, 3)
	ps := r.players(2, lockstep, delay(4))
	r.play(60, ps...)
	before := ps[0].CurrentFrame()
	r.run(300)
	assert.EqualValues(t, 300, ps[0].CurrentFrame()-before)
}

func TestLockstepStallMovesNoCounter(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, lockstep)
	r.play(10, ps...)
	ps[1].polling = true
	r.run(20)
	a := ps[0]
	current, confirmed, taken := a.CurrentFrame(), a.ConfirmedFrame(), len(a.taken)
	for range 100 {
		r.run(1)
		require.Empty(t, a.requests)
	}
	assert.Equal(t, current, a.CurrentFrame())
	assert.Equal(t, confirmed, a.ConfirmedFrame())
	assert.Len(t, a.taken, taken)
	ps[1].polling = false
	r.play(10, ps...)
}

func TestDelayChangesNeitherDoubleNorLoseACommand(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 0)
		r.conditions(badNetwork)
		ps := r.players(2, mode, all((*padBuilder).WithInputPredictor, rollback.PredictDefault[pad]))
		a := ps[0]
		a.drifting = true
		r.script = func(h rollback.PlayerHandle, _ rollback.Frame) pad {
			if n := len(ps[h].taken); n%3 != 0 {
				return pad{Buttons: uint16(n)}
			}
			return pad{}
		}
		for _, frames := range []int{6, 1, 20, 0, 3} {
			require.NoError(t, a.p2p.SetInputDelay(0, frames))
			r.play(70, ps...)
			now, err := a.p2p.InputDelay(0)
			require.NoError(t, err)
			assert.Equal(t, frames, now)
		}
		var pressed, played []pad
		for _, in := range a.taken {
			if in != (pad{}) {
				pressed = append(pressed, in)
			}
		}
		for f := range ps[1].confirmed + 1 {
			if in := ps[1].played[f].inputs[0].Input; in != (pad{}) {
				played = append(played, in)
			}
		}
		require.Greater(t, len(played), len(pressed)-20)
		assert.Equal(t, pressed[:len(played)], played)
	})
}

func TestLocalPlayersWithDifferentDelays(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 2)
		ps := r.seat([]int{0, 0, 1}, mode)
		r.play(10, ps...)
		ps[0].drifting = true
		require.NoError(t, ps[0].p2p.SetInputDelay(1, 9))
		r.play(5, ps...)
		ps[0].drifting, ps[0].given = false, map[slot]pad{}
		r.play(60, ps...)
		r.sound(ps...)
	})
}
