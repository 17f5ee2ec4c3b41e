package blackbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALateSpectatorDoesNotWaitOutTheBroadcastDelay(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		const held = 20 * second
		r := newRig(t, 1)
		ps := r.players(2, mode, delay(2), lateSpectators(1), all((*padBuilder).WithBroadcastDelay, 20*time.Second))
		r.run(47 * second)
		late := r.spectator("late", ps[0])
		r.run(second)
		require.Greater(t, int(late.CurrentFrame()), 20*second, "it has started")
		require.LessOrEqual(t, late.CurrentFrame(), ps[0].CurrentFrame()-held)
		r.run(6 * second)
		assert.InDelta(t, held, int(ps[0].CurrentFrame()-late.CurrentFrame()), 20)
		r.agree(r.peers...)
		r.sound(r.peers...)
	})
}

func TestASpectatorFollowsAHostThatRestarts(t *testing.T) {
	for name, admission := range map[string]setup{"expected": watchedBy(2), "late": lateSpectators(1)} {
		for _, away := range []int{1, 4 * second} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, 2)
				setups := []setup{admission, tokens, all((*padBuilder).WithReconnectWindow, 10*time.Second)}
				ps := r.players(2, setups...)
				watcher := r.spectator("watcher", ps[0])
				r.run(3 * second)
				ps[0].crash()
				r.run(away)
				host := r.comeback(0, 2, ps[0].addr, setups...)
				r.run(3 * second)
				require.NoError(t, watcher.Err())
				assert.Greater(t, int(host.CurrentFrame()), 4*second)
				assert.InDelta(t, int(host.CurrentFrame()), int(watcher.CurrentFrame()), 20)
				sponsoring(ps[1])
				r.agree(ps[1], host, watcher)
			})
		}
	}
}
