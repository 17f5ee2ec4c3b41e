package budget

import (
	"time"

	"github.com/rollback/rollback/internal/core/synclayer"
)

// Costs is how long the game takes over each kind of request.
type Costs struct{ Save, Load, Step time.Duration }

// spacings divide the interval of the landmarks, which are saved anyway.
var spacings = [...]int{1, 3, synclayer.MaxSpacing}

// A wider spacing plays more frames again, so it must win this share of a tick's work, and this much time.
const (
	worthShare = 8
	worthTime  = 50 * time.Microsecond
)

// longest is the work of a tick that rolls back as far as it can, when so many frames are guessed.
func (b *Budget) longest(depth, spacing int) time.Duration {
	c := b.costs
	work := c.Step + c.Save
	switch {
	case b.cfg.Window == 0:
		work = c.Step
	case depth <= 0:
	case b.cfg.Sparse:
		work += c.Load + c.Step*time.Duration(max(depth, b.cfg.Window))
	default:
		saves := (depth + spacing - 1) / spacing
		work = c.Load + c.Step*time.Duration(depth+spacing) + c.Save*time.Duration(saves)
	}
	if b.cfg.Runahead > 0 {
		work += c.Save + c.Load + c.Step*time.Duration(b.cfg.Runahead)
	}
	return work
}

// weight is what a spacing is chosen by. While nothing is guessed, fewer saves make no tick
// shorter than the longest, so it sets their mean against the steps of a stray rollback.
func (b *Budget) weight(depth, spacing int) time.Duration {
	if depth > 0 {
		return b.longest(depth, spacing)
	}
	return b.costs.Step*time.Duration(spacing) + b.costs.Save/time.Duration(spacing)
}

// spacingFor returns the best spacing for a depth. It keeps the one in use unless another is plainly better.
func (b *Budget) spacingFor(depth int) int {
	if !b.cfg.MaySpace {
		return 1
	}
	best, least := b.plan.Spacing, b.weight(depth, b.plan.Spacing)
	for _, spacing := range spacings {
		weight := b.weight(depth, spacing)
		margin := max(least/worthShare, worthTime)
		if spacing == 1 && weight <= least || weight < least-margin {
			best = spacing
			least = weight
		}
	}
	return best
}

// leastDelay returns the fewest frames of delay with which the longest tick takes no more than limit.
// If there are none, it returns those that make it shortest.
func (b *Budget) leastDelay(limit time.Duration) (frames int, fits bool) {
	most := min(max(b.depth, 0), b.cfg.MostDelay)
	for frames := range most + 1 {
		if depth := b.depth - frames; b.longest(depth, b.spacingFor(depth)) <= limit {
			return frames, true
		}
	}
	return most, false
}
