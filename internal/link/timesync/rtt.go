// Package timesync measures the round trip and how far peers run apart, and
// decides when to slow down. Time is counted in ticks or passed in.
package timesync

import "time"

// RoundTrip smooths round-trip samples. The zero value has none.
type RoundTrip struct {
	// Mean is the smoothed round trip, and Jitter the mean distance of a
	// sample from it.
	Mean, Jitter time.Duration
	samples      int
	// strays counts the samples in a row that were far above Mean or, if
	// negative, far below it.
	strays int
	relief relief
}

// Seed gives a rough value, which the first sample replaces.
func (r *RoundTrip) Seed(rtt time.Duration) { *r = RoundTrip{Mean: rtt} }

// Samples is the number of samples taken, up to a small limit.
func (r *RoundTrip) Samples() int { return r.samples }

// Sample adds a measurement.
func (r *RoundTrip) Sample(rtt time.Duration) {
	const memory = 8
	rtt = max(rtt, 0)
	if r.samples > 0 || r.relief.count > 0 {
		// Lag that has only just come shows as jitter, more than in the mean.
		r.relief.add(rtt, max(r.Mean-r.Jitter, r.Mean/2))
	}
	if r.stray(rtt - r.Mean) {
		return
	}
	r.samples = min(r.samples+1, memory)
	if r.samples > 1 {
		r.Jitter += ((rtt - r.Mean).Abs() - r.Jitter) / time.Duration(r.samples)
	}
	r.Mean += (rtt - r.Mean) / time.Duration(r.samples)
}

// stray deals with a sample far outside the usual spread, and reports whether
// it was one. A lone one only widens the spread a little. Three on the same
// side are a new route, which is measured afresh instead of being averaged in.
func (r *RoundTrip) stray(distance time.Duration) bool {
	const aTickOrSo = 20 * time.Millisecond
	usual := 4*r.Jitter + aTickOrSo
	if r.samples < 3 || distance.Abs() <= usual {
		r.strays = 0
		return false
	}
	side := int(distance / distance.Abs())
	if r.strays*side < 0 {
		r.strays = 0
	}
	r.strays += side
	if r.strays*side == 3 {
		r.samples, r.strays = 0, 0
		return false
	}
	r.Jitter += (usual - r.Jitter) / 16
	return true
}
