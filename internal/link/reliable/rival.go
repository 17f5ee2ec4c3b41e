package reliable

import "time"

const (
	// A queue that stands while the line is offered less than rivalShare of what it has
	// been seen to carry is a sign of a rival. It takes rivalSigns in a row.
	rivalShare = 0.78
	rivalSigns = 2
	// rivalSwing is the part of the round trip by which a queue rises and falls under TCP.
	// A round trip of up to shortSwing may be all queue.
	rivalSwing = 0.7
	shortSwing = 70 * time.Millisecond
	// jitterSwing is that rise and fall, in mean deviations.
	jitterSwing = 4
	// On a path longer than shortPath, the start bears a queue of startSwing of the rest:
	// a long round trip is often a queue that somebody else keeps.
	shortPath  = 135 * time.Millisecond
	startSwing = 0.6
)

// contest is where a sender stands with other traffic on its uplink.
type contest uint8

const (
	alone    contest = iota // any standing queue is ours to empty
	claiming                // a rival keeps a queue, and we have yet to find our share
	sharing                 // we have found it, and loss says when we are over it
)

// rivalGauge notices a flow, such as a TCP upload, that fills whatever we leave.
// To give way to its queue would only starve us, and shorten nobody's wait.
type rivalGauge struct {
	state contest
	best  float64 // the most that the line has carried for the owner when it was full
	signs int
}

// full takes a standing queue, and what the owner sent meanwhile. It reports whether
// that has shown the queue to be a rival's.
func (r *rivalGauge) full(queue, rtt time.Duration, offered float64) bool {
	switch {
	case r.state != alone || queue > mostSwing(rtt): // more than a rival explains
		*r = rivalGauge{}
	case offered >= rivalShare*r.best:
		r.signs = 0
	case r.signs+1 < rivalSigns:
		r.signs++
	default:
		r.state = claiming
	}
	return r.state == claiming
}

// overflowed takes a loss above the usual.
func (r *rivalGauge) overflowed() {
	if r.state == claiming {
		r.state = sharing
	}
}

// mostSwing returns the longest queue that a rival explains.
func mostSwing(rtt time.Duration) time.Duration {
	return max(scaled(rtt, rivalSwing), min(rtt, shortSwing))
}

func scaled(d time.Duration, by float64) time.Duration { return time.Duration(by * float64(d)) }
