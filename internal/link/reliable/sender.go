package reliable

import (
	"math"
	"slices"
	"time"
)

const (
	// maxSegments bounds the work that an ack causes.
	maxSegments = 4096
	// maxProbeInterval bounds how long a healed link stays unused.
	maxProbeInterval = 200 * time.Millisecond

	never = time.Duration(math.MaxInt64)
)

type segmentState uint8

const (
	inFlight segmentState = iota
	lost                  // waits to be sent again
	arrived
)

// segment is the part of the stream that one datagram carries, every time it is sent.
type segment struct {
	span
	sentAt    time.Duration
	delivered int64 // congestion.delivered at sentAt
	carried   int64 // Line.carried at sentAt
	state     segmentState
	resent    bool // because it was taken for lost
	twice     bool // waits for its second copy
}

func (g *segment) cost() int { return int(g.end-g.start) + datagramOverhead }

// sender is the sending half while there are bytes that the peer lacks.
type sender struct {
	queue    buffer    // the stream from Channel.acked on
	segments []segment // from Channel.acked to next
	next     offset    // the first byte that was never sent
	flying   int       // the cost of the segments in flight
	lost     int       // the number of lost segments
	counted  int64     // for Line.busy

	echo     time.Duration // when the latest datagram known to have arrived was sent
	oldest   time.Duration // when the earliest segment in flight was sent, if there is one
	heardAt  time.Duration // when echo last moved
	probedAt time.Duration
	probes   int           // since heardAt
	patience time.Duration // added to the wait for a reordered segment
}

func (c *Channel) unsent() int { return c.Queued() - int(c.out.next-c.acked) }

// sendable returns how many new bytes flow control allows.
func (c *Channel) sendable() int {
	if len(c.out.segments) == maxSegments {
		return 0
	}
	return min(c.unsent(), int(c.peerRead+offset(c.cfg.Window)-c.out.next))
}

func (c *Channel) pollData(buf []byte) []byte {
	s := c.out
	if c.cc == nil || len(s.segments) == 0 && c.cc.stale(c.now) && c.now >= c.cc.nextSend {
		c.cc = newCongestion(c.now, c.rtt.estimate(), c.cfg.Line)
	}
	if c.now >= c.lossDeadline() {
		c.detectLosses()
	}
	if s.lost > 0 || c.sendable() > 0 {
		if c.now >= c.cc.sendAt(s.flying) {
			return c.sendNext(buf)
		}
		c.cc.limitedAt = c.now
		s.counted = c.cfg.Line.busy(c.now+c.epoch, s.counted)
	}
	if c.now >= c.probeDeadline() {
		return c.probe(buf)
	}
	return buf
}

func (c *Channel) sendDeadline() time.Duration {
	if c.cc == nil {
		return c.now
	}
	at := min(c.lossDeadline(), c.probeDeadline())
	if c.out.lost > 0 || c.sendable() > 0 {
		at = min(at, c.cc.sendAt(c.out.flying))
	}
	return at
}

// sendNext sends the next segment. A repair at the very end of the data goes
// twice, because the link is free and to lose it would cost a whole round trip.
func (c *Channel) sendNext(buf []byte) []byte {
	s, g := c.out, c.nextSegment()
	buf = c.transmit(buf, g)
	g.twice = g.resent && !g.twice && c.unsent() == 0
	if g.twice {
		s.markLost(g)
	}
	return buf
}

func (s *sender) markLost(g *segment) {
	g.state = lost
	s.lost++
	s.flying -= g.cost()
}

// nextSegment returns the first lost segment, or else cuts a new one.
func (c *Channel) nextSegment() *segment {
	s := c.out
	if s.lost > 0 {
		g := &s.segments[slices.IndexFunc(s.segments, func(g segment) bool { return g.state == lost })]
		s.lost--
		g.resent = true
		return g
	}
	size := min(c.sendable(), c.cfg.MaxSent-dataHeader)
	if c.unsent() > size {
		size = min(size, c.cc.segmentSize())
	}
	s.segments = append(s.segments, segment{span: span{s.next, s.next + offset(size)}})
	s.next += offset(size)
	return &s.segments[len(s.segments)-1]
}

// transmit sends g, which is not counted as flying.
func (c *Channel) transmit(buf []byte, g *segment) []byte {
	s := c.out
	g.state, g.sentAt, g.delivered = inFlight, c.nextSendTime(), c.cc.delivered
	g.carried = c.cfg.Line.carried
	if s.flying == 0 {
		s.oldest = g.sentAt
	}
	s.flying += g.cost()
	c.cc.sent(c.now, g.cost())
	return data{uint32(g.start), stampOf(g.sentAt), s.queue.bytes()[g.start-c.acked : g.end-c.acked]}.append(buf)
}

// nextSendTime gives each transmission its own stamp, so that an echo names one.
func (c *Channel) nextSendTime() time.Duration {
	c.sentAt = max(c.now.Truncate(time.Microsecond), c.sentAt+time.Microsecond)
	return c.sentAt
}

// probeDeadline returns when to stop waiting for an ack. The first few probes
// follow each other closely, since a lone message has nothing else to show that
// it was lost again. Later ones back off.
func (c *Channel) probeDeadline() time.Duration {
	s, timeout := c.out, c.rtt.timeout()
	switch {
	case s.flying == 0 && (s.lost > 0 || c.sendable() > 0):
		return never
	case s.flying == 0:
		return c.sentAt + maxProbeInterval
	case s.probes == 0:
		return max(s.oldest+timeout, s.heardAt+timeout/4)
	default:
		return s.probedAt + min(timeout/4<<min((s.probes-1)/2, 8), maxProbeInterval)
	}
}

// probe resends the segment that has waited longest, whatever the pace. With
// nothing in flight, it asks whether the peer's window has opened.
func (c *Channel) probe(buf []byte) []byte {
	s := c.out
	var oldest *segment
	for i := range s.segments {
		if g := &s.segments[i]; g.state == inFlight && (oldest == nil || g.sentAt < oldest.sentAt) {
			oldest = g
		}
	}
	if oldest == nil {
		return data{start: uint32(c.acked), sent: stampOf(c.nextSendTime())}.append(buf)
	}
	s.probes, s.probedAt = min(s.probes+1, math.MaxInt16), c.now
	s.flying -= oldest.cost()
	oldest.resent = false
	buf = c.transmit(buf, oldest)
	c.detectLosses()
	return buf
}
