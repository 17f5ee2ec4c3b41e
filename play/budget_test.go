package play_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/socket"
)

func TestASlowMachineTakesMoreDelayByDefault(t *testing.T) {
	withAndWithoutArbiter(t, func(t *testing.T, w *world, options func(string) play.Options) {
		require.NoError(t, w.net.SetConditions(socket.Conditions{Delay: 40 * time.Millisecond}))
		var step, busy time.Duration
		heavy, slow := game, options("Al")
		heavy.Step = func(r *race, request rollback.Request[uint8, race]) {
			busy += step
			game.Step(r, request)
		}
		// The steps take time on its own clock alone, until the world's has caught up.
		var last time.Time
		slow.Clock = func() time.Time {
			if now := w.clock(); now.After(last) {
				last, busy = now, 0
			}
			return last.Add(busy)
		}
		host := w.add(play.Host(heavy, slow))
		w.reach(play.Lobby, time.Second, host)
		guest := w.add(play.Join(game, host.Code(), w.options("Bo")))
		w.reach(play.Playing, 3*time.Second, host, guest)
		w.run(time.Second)

		isBudget := func(e play.Event) bool { return e.Kind == play.EventBudget }
		assert.False(t, slices.ContainsFunc(host.Events(), isBudget))
		step = 5 * time.Millisecond
		w.run(3 * time.Second)
		events := host.Events()
		i := slices.IndexFunc(events, isBudget)
		require.GreaterOrEqual(t, i, 0)
		assert.Regexp(t, `a step takes 5ms, .* with [1-9] frames? of input delay added .* the budget is 12.5ms`, events[i].Text)
		assert.False(t, slices.ContainsFunc(guest.Events(), isBudget))
		w.reach(play.Finished, 10*time.Second, host, guest)
		assert.Equal(t, rollback.Agreed, resultOf(host).Outcome)
	})
}
