package timesync

import (
	"math"

	"github.com/rollback/rollback/internal/base"
)

// Ticks remembers at which tick each of our recent frames was first sent.
type Ticks struct {
	now    int
	stall  int // the last tick without progress that we did not choose
	newest base.Frame
	sentAt [historyFrames]int
}

const historyFrames = 256

// Next starts a tick.
func (t *Ticks) Next() { t.now++ }

// Sent notes that frame f leaves in this tick.
func (t *Ticks) Sent(f base.Frame) { t.newest, t.sentAt[uint32(f)%historyFrames] = f, t.now }

// Interrupt notes that the count of ticks says nothing about time just now,
// because the game is stalled or is not calling.
func (t *Ticks) Interrupt() { t.stall = t.now }

// Since returns the ticks since frame f was sent, if play was smooth since.
func (t *Ticks) Since(f base.Frame) (int, bool) {
	at := t.sentAt[uint32(f)%historyFrames]
	return t.now - at, f >= 0 && f <= t.newest && t.newest-f < historyFrames && at > t.stall
}

// Offset estimates by how many frames we run ahead of one peer.
//
// Every packet is a sample, at no cost in bytes. It holds the peer's newest
// frame, and acknowledges a frame of ours. The peer sent it half-way between
// that frame and now, so the offset is the distance between its frame and
// ours, less half of that round trip.
type Offset struct {
	value, last float64
	noise       float64 // the mean change from one sample to the next
	// skew is the part of the offset that uneven routes make up. Among three
	// peers it can put each ahead of the next, so nobody may wait for it.
	skew    float64
	samples int
}

// warmUp is the number of samples before an estimate is used.
const warmUp = 8

// Sample takes our frame less the peer's, and the round trip in ticks.
func (o *Offset) Sample(distance, roundTrip int) {
	sample := float64(distance) - float64(roundTrip)/2
	o.samples = min(o.samples+1, 1<<10)
	if o.samples > 1 {
		o.noise += (min(math.Abs(sample-o.last), 2) - o.noise) / float64(min(o.samples-1, 64))
	}
	// A clean signal is followed closely, and a noisy one averaged for longer.
	memory := min(float64(o.samples), 6+96*max(o.noise-0.12, 0))
	o.value += (sample - o.value) / memory
	o.last = sample
}

// Shift moves the estimate by frames that we know we gained or gave up.
func (o *Offset) Shift(frames float64) {
	o.value += frames
	o.last += frames
}

// Known reports whether there are enough samples to act on.
func (o *Offset) Known() bool { return float64(o.samples) >= warmUp+32*o.noise }

// Measured is the estimate for this link alone.
func (o *Offset) Measured() float64 { return o.value }

// Frames is the estimate, made consistent with the other links.
func (o *Offset) Frames() float64 { return o.value - o.skew }

// Reconcile takes our mean offset from all peers and this peer's. Their
// difference is what the offset would be if all routes were even.
func (o *Offset) Reconcile(ours, theirs float64) {
	o.skew += (o.value - (ours - theirs) - o.skew) / 16
}
