package smooth

import (
	"math"
	"time"
)

const (
	// history is the number of ticks whose moves are kept.
	history = 3
	// gain is the change of speed for each tick that drawing is too near or too far behind.
	gain = 0.035
	// slack is how much more than a tick it may stay behind, which leaves time to draw in.
	slack = 0.125
	// paceTicks is the number of ticks over which the loop's own pace is averaged, and
	// paceNoise how far uneven ticks can move that average.
	paceTicks = 32
	paceNoise = 0.02
	// hitchTicks is the longest gap between commits that is still the loop's pace.
	hitchTicks = 5
)

// A clock says how many ticks behind the newest frame to draw. Engines run the ticks
// that are due at a refresh of the screen, so commits are unevenly spaced. The clock
// runs evenly through them, and bends its speed a little to stay about one tick behind.
type clock struct {
	// It was so many ticks behind at the time at, and gains one in each period.
	behind float64
	at     time.Time
	period time.Duration
	// slowness is the share by which the loop's ticks are longer than they should be.
	// It is the average of the average rough, which still ripples with each refresh.
	slowness, rough float64
	// skipped is the ticks that it has just jumped by, because the loop was held up.
	skipped float64
	// stalled is set by a tick without a new frame, and hitch from a long gap until the
	// loop has made up for it. Neither says anything of the loop's pace.
	stalled, hitch bool
}

func (c *clock) restart(now time.Time, tick time.Duration) {
	*c = clock{behind: 1, at: now, period: tick}
}

// advance takes a commit with a new frame.
func (c *clock) advance(now time.Time, tick time.Duration) {
	elapsed := now.Sub(c.at)
	if tick <= 0 || c.period <= 0 || elapsed < 0 {
		c.restart(now, tick)
		return
	}
	behind := c.behind + 1 - float64(elapsed)/float64(c.period)
	length := float64(elapsed) / float64(tick)
	sameRefresh := length < 0.5
	if sameRefresh {
		behind -= c.skipped // the loop is making up for lost time after all
	}
	c.hitch = length > hitchTicks || c.hitch && sameRefresh
	if !c.stalled && !c.hitch {
		c.rough += (length - 1 - c.rough) / paceTicks
		c.slowness += (c.rough - c.slowness) / paceTicks
	}

	c.skipped = 0
	switch {
	case behind < 0, c.stalled && behind < 1:
		c.skipped = 1 - behind
		behind = 1
	case behind > history:
		behind = 1
	}
	stretch := 1 + gain*(min(max(behind, 1), 1+slack)-behind)
	if math.Abs(c.slowness) > paceNoise {
		stretch *= 1 + c.slowness
	}
	c.period = time.Duration(stretch * float64(tick))
	c.behind = behind
	c.at = now
	c.stalled = false
}

// behindAt is the number of ticks to draw behind at a time.
func (c *clock) behindAt(now time.Time) float64 {
	if c.period <= 0 {
		return 0
	}
	return max(c.behind-float64(max(now.Sub(c.at), 0))/float64(c.period), 0)
}
