package timesync

import (
	"math"

	"github.com/rollback/rollback/internal/core/base"
)

// Ticks remembers at which tick each of our recent frames was first sent.
type Ticks struct {
	now    int
	stall  int // the last tick without progress that we did not choose
	newest base.Frame
	sentAt [HistoryFrames]int
}

// HistoryFrames is how many frames Ticks remembers.
const HistoryFrames = 256

// Next starts a tick.
func (t *Ticks) Next() { t.now++ }

// Now is the number of the tick in hand.
func (t *Ticks) Now() int { return t.now }

// Sent notes that frame f leaves in this tick.
func (t *Ticks) Sent(f base.Frame) { t.newest, t.sentAt[uint32(f)%HistoryFrames] = f, t.now }

// Interrupt notes that the count of ticks says nothing about time just now,
// because the game is stalled or is not calling.
func (t *Ticks) Interrupt() { t.stall = t.now }

// Since returns the ticks since frame f was sent, if play was smooth since.
func (t *Ticks) Since(f base.Frame) (int, bool) {
	at := t.sentAt[uint32(f)%HistoryFrames]
	return t.now - at, f >= 0 && f <= t.newest && t.newest-f < HistoryFrames && at > t.stall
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
	memory      float64 // the number of samples that value is averaged over
	spacing     float64 // the mean number of ticks between samples
	// skew is the part of the offset that uneven routes make up. Among three
	// peers it can put each ahead of the next, so nobody may wait for it.
	skew             float64
	samples, reports int
	sampledAt        int
	drift            drift
}

const (
	// warmUp is the number of samples before a clean estimate is used.
	warmUp = 8
	// staleAfter is the number of ticks after which it is not, for want of new ones.
	staleAfter = 16
	// threshold is the offset that is worth a wait. Peers that poll once a tick
	// see each other in whole frames, and read plus or minus a half when they
	// are as level as they can be.
	threshold = 0.8
)

// Sample takes our frame less the peer's, and the round trip in ticks.
func (o *Offset) Sample(tick, distance, roundTrip int) {
	sample := float64(2*distance-roundTrip) / 2
	gap := min(tick-o.sampledAt, staleAfter)
	o.sampledAt = tick
	if sample == o.value && o.noise == 0 && o.samples > warmUp {
		return
	}
	o.spacing += (float64(gap) - o.spacing) / float64(min(o.samples+1, 64))
	o.samples = min(o.samples+1, 1<<10)
	if o.samples > 1 {
		o.noise += (clamp(math.Abs(sample-o.last), 0, 2) - o.noise) / float64(min(o.samples-1, 64))
	}
	// A clean signal is followed closely, and a noisy one averaged for longer.
	o.memory = clamp(40*o.noise, 5, 48)
	o.value += (sample - o.value) / clamp(float64(o.samples), 1, o.memory)
	o.last = sample
	// Neither is left to decay into the slow range of subnormal numbers.
	const negligible = 1e-3
	if o.noise < negligible {
		o.noise = 0
	}
	if math.Abs(sample-o.value) < negligible {
		o.value = sample
	}
	if o.Known() {
		o.drift.track(tick, o.value)
	}
}

func clamp(v, least, most float64) float64 {
	switch {
	case v < least:
		return least
	case v > most:
		return most
	}
	return v
}

// WeWaited takes frames that we have just given up off the estimate.
func (o *Offset) WeWaited(tick, frames int) {
	o.drift.waits.beat(tick)
	o.value -= float64(frames)
	o.last -= float64(frames)
	o.drift.level -= float64(frames)
}

// PeerWaited notes that the peer gave up a frame. Its clock is then not the
// slow one, and what follows must not be taken for drift, or each of us would
// answer the other's wait with a wait.
func (o *Offset) PeerWaited() { o.drift.forget() }

// Known reports whether there are enough samples to act on.
func (o *Offset) Known() bool { return float64(o.samples) >= warmUp+16*o.noise }

// Fresh reports whether the estimate is known and recent.
func (o *Offset) Fresh(tick int) bool { return tick-o.sampledAt <= staleAfter && o.Known() }

// Measured is the estimate for this link alone.
func (o *Offset) Measured() float64 { return o.value }

// Frames is the estimate, made consistent with the other links.
func (o *Offset) Frames() float64 {
	// Less than this is what counting in whole frames makes up by itself.
	const significant = 0.5
	if o.skew > significant {
		return o.value - o.skew
	}
	return o.value
}

// Reconcile takes our mean offset from all peers and this peer's. Their
// difference is what the offset would be if all routes were even.
func (o *Offset) Reconcile(ours, theirs float64) {
	o.reports = min(o.reports+1, 16)
	o.skew += (o.value - (ours - theirs) - o.skew) / float64(max(o.reports, 4))
}

// WantsWait reports whether we should give up a frame for this peer.
func (o *Offset) WantsWait(tick int) bool {
	ahead := o.Frames()
	if wanted, known := o.drift.wantsWait(tick, ahead, o.memory*o.spacing); known {
		return wanted
	}
	// Even a small skew counts here. If three offsets read 1, 0 and 0 round a
	// cycle, each wait would only hand the 1 on to the next peer.
	return o.value-clamp(o.skew, 0, math.MaxInt16) > threshold+o.noise/4
}
