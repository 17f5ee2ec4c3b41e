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
}

// Seed gives a rough value, which the first sample replaces.
func (r *RoundTrip) Seed(rtt time.Duration) { *r = RoundTrip{Mean: rtt} }

// Samples is the number of samples taken, up to a small limit.
func (r *RoundTrip) Samples() int { return r.samples }

// Sample adds a measurement.
func (r *RoundTrip) Sample(rtt time.Duration) {
	const memory = 8
	rtt = max(rtt, 0)
	r.samples = min(r.samples+1, memory)
	if r.samples > 1 {
		r.Jitter += ((rtt - r.Mean).Abs() - r.Jitter) / time.Duration(r.samples)
	}
	r.Mean += (rtt - r.Mean) / time.Duration(r.samples)
}
