package timesync

import (
	"slices"
	"time"
)

const (
	// reliefSamples in a row, each reliefMargin below the usual spread, show that lag has gone.
	reliefSamples = 5
	reliefMargin  = 10 * time.Millisecond
	// After reliefLasts samples, the smoothed round trip has forgotten the lag too.
	reliefLasts = 40
)

// relief follows a run of round trips that are all clearly shorter than those before it.
type relief struct {
	bar   time.Duration // what they stay below
	count int
	// latest leaves out the first of a run, which may have met the lag one way.
	latest [reliefSamples - 1]time.Duration
}

// add takes a sample, and the lower edge of the usual spread before it.
func (r *relief) add(rtt, usual time.Duration) {
	if r.count == 0 {
		r.bar = usual - reliefMargin
	}
	if rtt >= r.bar || r.count == reliefLasts {
		r.count = 0
		return
	}
	r.latest[r.count%len(r.latest)] = rtt
	r.count++
}

// Relief reports whether the link has just lost its lag. If so, it returns Reach
// as the latest samples have it, which Mean and Jitter need seconds to follow.
func Relief(r *RoundTrip) (reach time.Duration, relieved bool) {
	if r.relief.count < reliefSamples {
		return Reach(r), false
	}
	most, least := slices.Max(r.relief.latest[:]), slices.Min(r.relief.latest[:])
	return min(most/2+most-least, Reach(r)), true
}
