package pacer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/timesync"
)

func metronome(window int, fixed bool) *Metronome {
	return NewMetronome(&contract.Config{Config: synclayer.Config{Window: window}, FPS: 50, Delay: 2, FixedWindow: fixed})
}

func TestAMetronomesPlan(t *testing.T) {
	const held = base.NullFrame
	for name, c := range map[string]struct {
		Standing
		want Plan
	}{
		"on time":                 {Standing{102, 100, 102, 95, true}, Plan{Place: 102, Frames: 1, Level: true}},
		"a little late":           {Standing{103, 100, 102, 95, true}, Plan{Place: 102, Frames: 1, Level: true}},
		"late":                    {Standing{104.2, 100, 102, 95, true}, Plan{Place: 104, Frames: 3, Level: true}},
		"early":                   {Standing{100.4, 100, 102, 95, true}, Plan{Place: held, Level: true}},
		"without input":           {Standing{102, 100, 102, 95, false}, Plan{Place: held, Level: true}},
		"late, without input":     {Standing{106, 100, 102, 99, false}, Plan{Place: held, Frames: 4, Level: true}},
		"at the window":           {Standing{102, 100, 102, 91, true}, Plan{Place: 102, Level: true, Stalled: true}},
		"long at the window":      {Standing{150, 100, 103, 91, true}, Plan{Place: held, Stalled: true}},
		"far behind":              {Standing{900, 100, 895, 890, true}, Plan{Place: held, Frames: 16}},
		"pushed by late commands": {Standing{102, 100, 120, 95, true}, Plan{Place: held, Frames: 2}},
	} {
		assert.Equal(t, c.want, metronome(8, true).Plan(0, c.Standing), name)
	}
}

func TestAMetronomeFitsTheWindowOrElseTheDelay(t *testing.T) {
	for name, c := range map[string]struct {
		*Metronome
		window, delay int
	}{
		"a free window":  {metronome(8, false), 19, 2},
		"a long window":  {metronome(40, true), 40, 2},
		"a short window": {metronome(4, true), 4, 9},
		"lockstep":       {metronome(0, true), 0, 19},
	} {
		c.Fit(0, &timesync.RoundTrip{Mean: 200 * time.Millisecond}, 100*time.Millisecond)
		assert.Equal(t, [2]int{c.window, c.delay}, [2]int{c.Window(), c.Delay()}, name)
	}
}
