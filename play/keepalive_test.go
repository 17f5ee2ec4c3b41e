package play_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
)

// withGoroutines runs a test on a world whose matches have no Clock, and so run their goroutines, on virtual time.
func withGoroutines(t *testing.T, test func(t *testing.T, w *world, host, guest *match)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.bubbled = true
		host, guest := w.pair(game)
		w.run(2 * second)
		test(t, w, host, guest)
	})
}

func TestALoadingScreenLosesNoFrame(t *testing.T) {
	withGoroutines(t, func(t *testing.T, w *world, host, guest *match) {
		w.running = []*match{host}
		w.run(20 * second)
		assert.Regexp(t, `^Waiting for Bo, 1[01] s$`, host.Status())
		assert.Equal(t, play.Idle, host.Players()[1].Presence)
		w.running = []*match{host, guest}
		w.reach(play.Finished, 10*second, host, guest)
		assert.Equal(t, rollback.Agreed, resultOf(host).Outcome)
		assert.InDelta(t, 2*raceFrames, host.State().Distance[1], 10)
	})
}

func TestLoopsThatAllStopWaitForEachOther(t *testing.T) {
	withGoroutines(t, func(t *testing.T, w *world, host, guest *match) {
		w.running = nil
		w.run(50 * second)
		w.running = []*match{host}
		w.run(20 * second)
		assert.Regexp(t, `^Waiting for Bo, 1[01] s$`, host.Status())
		w.running = []*match{host, guest}
		w.reach(play.Finished, 10*second, host, guest)
		assert.InDelta(t, 2*raceFrames, host.State().Distance[1], 10)
	})
}

func TestALoopThatStopsForLongIsPlayedOnWithoutAndKeepsItsSeat(t *testing.T) {
	withGoroutines(t, func(t *testing.T, w *world, host, guest *match) {
		w.running = []*match{guest}
		w.run(33 * second)
		assert.Equal(t, "Al stopped playing", guest.Status())
		before := guest.State().Distance[1]
		w.run(second)
		require.Greater(t, guest.State().Distance[1], before)

		w.running = []*match{host, guest}
		w.run(2 * second)
		assert.Empty(t, guest.Status())
		w.reach(play.Finished, 10*second, host, guest)
		assert.Equal(t, rollback.Agreed, resultOf(host).Outcome)
		assert.Equal(t, resultOf(host), resultOf(guest))
	})
}

func TestALoopThatStopsForGoodForfeits(t *testing.T) {
	withGoroutines(t, func(t *testing.T, w *world, host, guest *match) {
		w.running = []*match{host}
		w.reach(play.Finished, 45*time.Second, host)
		assert.Equal(t, rollback.Forfeited, resultOf(host).Outcome)

		w.running = []*match{host, guest}
		w.reach(play.Finished, 2*second, guest)
		assert.Equal(t, "The match ended while you were away", guest.Status())
		host.Rematch()
		guest.Rematch()
		w.reach(play.Playing, 3*second, host, guest)
	})
}
