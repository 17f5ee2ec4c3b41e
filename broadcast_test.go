package rollback_test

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
