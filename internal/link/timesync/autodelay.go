package timesync

import (
	"math"
	"time"
)

// AutoDelay picks the least input delay that keeps rollbacks within a depth.
type AutoDelay struct {
	Min, Max, Depth int
	Tick            time.Duration

	direction int // of the change that the link has been asking for
	since     time.Duration
	mildest   int  // the smallest change asked for since then
	begun     bool // it has had a first look at the link

	// A rise before provenAt shows that the last quick fall was a mistake. There is then
	// no other until waryUntil.
	provenAt, waryUntil time.Duration
}

// A player feels every change, so a worse link must last a while, and a better
// one much longer and by a margin. Only lag that has plainly gone is not waited out.
const (
	raiseAfter  = time.Second
	lowerAfter  = 8 * time.Second
	lowerMargin = 0.4 // frames
	provenAfter = 5 * time.Second
	waryFor     = 30 * time.Second
)

// Reach is how long an input may take to get to a peer, jitter included.
func Reach(r *RoundTrip) time.Duration { return r.Mean/2 + r.Jitter }

// Update takes the largest Reach of all peers, and returns the delay to use.
func (a *AutoDelay) Update(now, reach time.Duration, delay int) int {
	frames := float64(reach) / float64(a.Tick)
	want, direction, patience := a.delayFor(frames), 1, raiseAfter
	if want <= delay {
		want, direction, patience = a.delayFor(frames+lowerMargin), -1, lowerAfter
		if want >= delay {
			direction = 0
		}
	}
	if direction != a.direction {
		a.direction, a.since, a.mildest = direction, now, want
	}
	if (want-a.mildest)*direction < 0 {
		a.mildest = want
	}
	// A delay that is too short from the start is put right at once.
	first := !a.begun && direction > 0
	a.begun = true
	if direction == 0 || now-a.since < patience && !first {
		return delay
	}
	if direction > 0 && now < a.provenAt {
		a.waryUntil = now + waryFor
	}
	a.direction = 0
	return a.mildest
}

// Relieve is Update while some link has just lost its lag. It lowers the delay at
// once, unless the lag has lately been coming and going.
func (a *AutoDelay) Relieve(now, reach time.Duration, delay int) int {
	want := a.delayFor(float64(reach)/float64(a.Tick) + lowerMargin)
	if want >= delay || now < a.waryUntil {
		return a.Update(now, reach, delay)
	}
	a.direction = 0
	a.provenAt = now + provenAfter
	return want
}

func (a *AutoDelay) delayFor(frames float64) int {
	const noise = 0.05
	return min(max(int(math.Ceil(frames-noise))-a.Depth, a.Min), a.Max)
}
