package pacer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

const tick = 20 * time.Millisecond

// bench is a pacer with one member, four ticks away and back.
type bench struct {
	*Pacer
	link  Gauges
	frame base.Frame
}

func newBench(cfg contract.Config) *bench {
	b := &bench{Pacer: New(&cfg, &wire.Report{}), link: Gauges{&protocol.Quality{}, &protocol.Outbound{}, inputlog.New(8, 1)}}
	b.Add(1, b.link)
	return b
}

// step begins a tick in which we run so many frames ahead.
func (b *bench) step(gap time.Duration, ahead base.Frame) {
	b.Begin(gap, b.frame, b.frame+1)
	b.link.Sent.Acked.Frame = max(b.frame-3, 0)
	b.link.Received.Reset(b.frame-1-ahead, nil)
	b.Measure(b.frame)
	b.frame++
}

func TestEachWayOfPacingWithEachOffset(t *testing.T) {
	type outcome struct{ skips, advises, stretches, shrinks bool }
	// Behind, level and ahead.
	for pacing, outcomes := range map[contract.Pacing][3]outcome{
		contract.BySkipping: {{}, {}, {skips: true}},
		contract.Manually:   {{}, {}, {advises: true}},
		contract.ByInterval: {{shrinks: true}, {}, {stretches: true}},
	} {
		for i, want := range outcomes {
			cfg := sessiontest.Config()
			cfg.Pacing = pacing
			b, ahead := newBench(cfg), 3*(i-1)
			for range 20 {
				b.step(tick, base.Frame(ahead))
			}
			assert.Equal(t, ahead, b.FramesAhead())
			assert.Equal(t, ahead, b.AheadOf(1))
			skip, advice := false, 0
			if pacing == contract.ByInterval {
				b.Govern(0)
			} else {
				skip, advice = b.Wait()
			}
			assert.Equal(t, want, outcome{skip, advice > 0, b.Interval() > tick, b.Interval() < tick}, "pacing %d, %d ahead", pacing, ahead)
			b.step(tick, base.Frame(ahead))
			if pacing != contract.ByInterval {
				skip, advice = b.Wait()
				assert.False(t, skip || advice > 0, "never two running")
			}
		}
	}
}

func TestALoopReportsTheRateThatItCanKeep(t *testing.T) {
	for gap, want := range map[time.Duration]float64{tick / 2: 50, tick: 50, tick + tick/100: 50, tick + tick/4: 40} {
		b := newBench(sessiontest.Config())
		for range 120 {
			b.step(gap, 0)
		}
		assert.InDelta(t, want, session.FPS(50, b.report.Shortfall), 0.2, gap)
		b.Idle(2 * time.Second)
		assert.Zero(t, session.FPS(50, b.report.Shortfall))
	}
}

func TestAutomaticDelayLeavesAFrameToSpareWhereALateInputStalls(t *testing.T) {
	for window, want := range map[int]int{0: 3, 4: 2} {
		cfg := sessiontest.Config()
		cfg.Window, cfg.AutoDelay = window, &contract.DelayRange{Max: 9}
		b := newBench(cfg)
		for range 3 {
			assert.Zero(t, b.ChangeDelay(0), "too few samples")
			b.link.Quality.RTT.Sample(4 * tick)
		}
		assert.Equal(t, want, b.ChangeDelay(0))
		assert.Equal(t, want, b.Delay())
	}
}
