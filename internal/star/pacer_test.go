package star

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/timesync"
)

func pacerWith(window int, fixed bool) *pacer {
	return newPacer(&contract.Config{Config: synclayer.Config{Window: window}, FPS: 50, Delay: 2}, fixed)
}

func TestEachPlan(t *testing.T) {
	const held = base.NullFrame
	for name, c := range map[string]struct {
		position
		want plan
	}{
		"on time":                 {position{102, 100, 102, 95, true}, plan{place: 102, frames: 1, level: true}},
		"a little late":           {position{103, 100, 102, 95, true}, plan{place: 102, frames: 1, level: true}},
		"late":                    {position{104.2, 100, 102, 95, true}, plan{place: 104, frames: 3, level: true}},
		"early":                   {position{100.4, 100, 102, 95, true}, plan{place: held, level: true}},
		"without input":           {position{102, 100, 102, 95, false}, plan{place: held, level: true}},
		"late, without input":     {position{106, 100, 102, 99, false}, plan{place: held, frames: 4, level: true}},
		"at the window":           {position{102, 100, 102, 91, true}, plan{place: 102, level: true, stalled: true}},
		"long at the window":      {position{150, 100, 103, 91, true}, plan{place: held, stalled: true}},
		"far behind":              {position{900, 100, 895, 890, true}, plan{place: held, frames: 16}},
		"pushed by late commands": {position{102, 100, 120, 95, true}, plan{place: held, frames: 2}},
	} {
		assert.Equal(t, c.want, pacerWith(8, true).plan(0, c.position), name)
	}
}

func TestThePacerFitsTheWindowOrElseTheDelay(t *testing.T) {
	for name, c := range map[string]struct {
		*pacer
		window, delay int
	}{
		"a free window":  {pacerWith(8, false), 19, 2},
		"a long window":  {pacerWith(40, true), 40, 2},
		"a short window": {pacerWith(4, true), 4, 9},
		"lockstep":       {pacerWith(0, true), 0, 19},
	} {
		c.fit(0, &timesync.RoundTrip{Mean: 200 * time.Millisecond}, 100*time.Millisecond)
		assert.Equal(t, [2]int{c.window, c.delay}, [2]int{c.pacer.window, c.pacer.delay()}, name)
	}
}
