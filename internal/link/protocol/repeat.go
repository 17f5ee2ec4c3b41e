package protocol

import (
	"sort"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

// A stream repeats what is unacknowledged, so that a loss costs a tick. Unbounded, that
// feeds on itself on a slow line: the repeats fill its queue, which delays the
// acknowledgements, which adds to the repeats. So a long backlog is repeated only at
// its end, and as a whole once its acknowledgements are overdue. A feed always is, and
// inputs are while the line shows a queue.

const (
	// repeatRate is the bytes a second that a session's links share for repeats: a
	// third of a 2 Mbit/s line. Each has at least leastRepeat bytes a tick.
	repeatRate  = 80_000
	leastRepeat = 64
	// inputOverlap is how many frames of input are repeated whatever their size.
	inputOverlap = 2
	// catchUpBytes is by how much a feed's backlog may shrink in one send. That is halved,
	// down to leastCatchUp, when a repeat is lost too, and each ack gives back catchUpStep.
	catchUpBytes = 2 * wire.MaxPacket
	leastCatchUp = catchUpBytes / 8
	catchUpStep  = catchUpBytes / 128

	// A round trip shows a queue if it is steadily queueDelay above the link's shortest,
	// or is longTrip. The line then counts as queued for queuedFor.
	queueDelay = 25 * time.Millisecond
	longTrip   = 250 * time.Millisecond
	queuedFor  = 10 * time.Second
	// shortestCreep, each sample, lets the shortest follow a route that has grown longer.
	shortestCreep = 200 * time.Microsecond
)

// watchQueue takes a sample that the round trip has just been given.
func (e *UdpProtocol) watchQueue(now, rtt time.Duration) {
	e.shortestTrip = min(e.shortestTrip+shortestCreep, max(rtt, 0))
	const enough = 5 // samples to tell jitter from a queue
	steady := e.RTT.Samples() >= enough && e.RTT.Mean-2*e.RTT.Jitter > e.shortestTrip+queueDelay
	if steady || e.RTT.Mean > longTrip {
		e.local.queuedUntil = now + queuedFor
	}
}

// flight is what has been sent of a stream.
type flight struct {
	// next is the first frame that has not been sent since the whole backlog last was, at repeatedAt.
	next       base.Frame
	repeatedAt time.Duration
	// waiting is the first unacknowledged byte, as it has been since waitingSince.
	waiting      inputlog.Position
	waitingSince time.Duration
	// rewound says that the whole backlog has been repeated in that time.
	rewound bool
	// withheld is how much of catchUpBytes a feed goes without.
	withheld int
}

// repeatShare is the bytes that one stream may repeat in a tick.
func (l *Local) repeatShare() int {
	return max(int(repeatRate*l.Tick/time.Second)/max(l.Links, 1), leastRepeat)
}

// span returns the part of a stream to send now, which may be empty.
func (e *UdpProtocol) span(now time.Duration, o *Outbound) (from inputlog.Position, end base.Frame) {
	from, end = o.Acked, min(o.end(), o.Acked.Frame+o.Window)
	if from.Frame >= end || from.Frame < o.Log.First() {
		return from, from.Frame
	}
	feed := o.Stream.Source == wire.SourceFeed
	if !feed && !e.LineQueued(now) || o.Log.Bytes(from.Frame, end) <= leastRepeat {
		o.repeatedAt = now
		return from, end
	}
	if e.overdue(now, o) {
		if feed && o.rewound {
			e.congested(now, o)
		}
		o.next = from.Frame
		o.rewound = true
	}
	o.next = min(max(o.next, from.Frame), end)
	if first := o.firstRepeat(e.local.repeatShare()); first > from.Frame {
		from = inputlog.Position{Frame: first}
	} else {
		o.repeatedAt = now
	}
	if feed {
		end = o.catchUpEnd(end)
	}
	return from, end
}

// overdue reports whether the peer has stopped at a gap in a stream. It keeps nothing
// that comes after one.
func (e *UdpProtocol) overdue(now time.Duration, o *Outbound) bool {
	if o.waiting != o.Acked {
		o.waiting = o.Acked
		o.waitingSince = now
		o.rewound = false
		o.withheld = max(o.withheld-catchUpStep, 0)
	}
	slack := 2*e.local.Tick + 2*e.RTT.Jitter
	return now-o.waitingSince > slack && now-o.repeatedAt > e.RTT.Mean+slack
}

// congested takes a feed whose repeat has not filled the gap. If its reader is there, the
// line is likely full. A link that has never seen it empty cannot tell from its round trip.
func (e *UdpProtocol) congested(now time.Duration, o *Outbound) {
	if e.lastHeard > o.repeatedAt+e.RTT.Mean {
		o.withheld = catchUpBytes - max((catchUpBytes-o.withheld)/2, leastCatchUp)
		e.local.queuedUntil = now + queuedFor
	}
}

// firstRepeat is the earliest frame from which those that were sent fit so many bytes.
func (o *Outbound) firstRepeat(bytes int) base.Frame {
	first := o.Acked.Frame
	first += base.Frame(sort.Search(int(o.next-first), func(i int) bool { return o.Log.Bytes(first+base.Frame(i), o.next) <= bytes }))
	if o.Stream.Source == wire.SourceFeed {
		return first
	}
	return min(first, o.next-inputOverlap)
}

// catchUpEnd cuts a feed's frames that are still to be sent to what it has grown by,
// and catchUpBytes more. A burst would fill the line's queue ahead of the players' inputs.
func (o *Outbound) catchUpEnd(end base.Frame) base.Frame {
	bytes := catchUpBytes - o.withheld
	if o.sent >= max(o.next, 1) && o.sent < o.end() {
		bytes += o.Log.Bytes(o.sent, o.end())
	}
	count := sort.Search(int(end-o.next), func(i int) bool { return o.Log.Bytes(o.next, o.next+base.Frame(i)) >= bytes })
	return o.next + base.Frame(count)
}
