package reliable

import (
	"fmt"
	"slices"
	"time"
)

const (
	defaultRTT = 100 * time.Millisecond
	maxRTT     = 3 * time.Second
	maxTimeout = 1500 * time.Millisecond
	// tickSlack covers the wait for the next poll of a peer that runs at 60 Hz.
	tickSlack = 20 * time.Millisecond
	// outageProbes unanswered probes mean that the link was down, not congested.
	outageProbes = 5
)

// roundTrip estimates the time from sending a datagram to handling its ack.
type roundTrip struct {
	smooth, deviation time.Duration
	latest            time.Duration // zero before the first measurement
}

func (r *roundTrip) seed(rtt time.Duration) {
	if r.latest == 0 && rtt > 0 {
		r.smooth = min(rtt, maxRTT)
		r.deviation = r.smooth / 8
	}
}

func (r *roundTrip) add(rtt time.Duration) {
	rtt = min(max(rtt, time.Millisecond), maxRTT)
	if r.latest == 0 {
		r.seed(rtt)
	}
	// A process that slept says nothing about the path.
	rtt = min(rtt, 2*r.smooth+defaultRTT)
	r.deviation += ((rtt - r.smooth).Abs() - r.deviation) / 4
	r.smooth += (rtt - r.smooth) / 8
	r.latest = rtt
}

func (r *roundTrip) estimate() time.Duration {
	if r.smooth == 0 {
		return defaultRTT
	}
	return r.smooth
}

// timeout returns how long an ack can reasonably take.
func (r *roundTrip) timeout() time.Duration {
	if r.smooth == 0 {
		return 2 * defaultRTT
	}
	// A first measurement may span a sleep, and must not silence the channel for long.
	return min(max(r.smooth, r.latest)+max(4*r.deviation, tickSlack), maxTimeout)
}

func (c *Channel) handleAck(a *ack) error {
	s, sent := c.out, c.acked
	if s != nil {
		sent = s.next
	}
	if over := a.end() - sent; over > 0 {
		return fmt.Errorf("%w: an ack of %d bytes more than were sent", ErrMalformed, over)
	}
	c.peerRead = max(c.peerRead, a.read)
	if s == nil || c.cc == nil {
		return nil
	}
	if a.timing.valid {
		c.handleTiming(a.timing)
	}
	c.markArrived(a)
	c.release()
	if c.Queued() == 0 {
		c.out = nil
		if c.cc.stale(c.now) {
			c.cc = nil
		}
		return nil
	}
	c.detectLosses()
	c.cc.adjust(c.now, s.echo, s.flying)
	return nil
}

func (c *Channel) handleTiming(t timing) {
	s := c.out
	echo := c.sentAt + t.echo.sub(stampOf(c.sentAt))
	if echo <= s.echo || echo > c.sentAt {
		return
	}
	c.rtt.add(c.now - echo)
	if s.probes >= outageProbes {
		c.cc = newCongestion(c.now, c.rtt.estimate(), c.cfg.Line)
	}
	s.echo, s.heardAt, s.probes = echo, c.now, 0
	c.cc.measured(c.now, c.rtt.latest, t)
}

func (c *Channel) markArrived(a *ack) {
	s, run, rest := c.out, span{c.acked, a.next}, a.spans
	for i := range s.segments {
		g := &s.segments[i]
		for run.end < g.end {
			if len(rest) == 0 {
				return
			}
			run, rest = rest[0], rest[1:]
		}
		if g.state == arrived || g.start < run.start {
			continue
		}
		if g.state == lost && !g.twice || g.resent && g.sentAt > s.echo { // it was only late
			s.patience = min(s.patience+tickSlack/4, c.rtt.estimate())
		}
		if g.state == lost {
			s.lost--
		} else {
			s.flying -= g.cost()
		}
		g.state = arrived
		c.cc.arrived(c.now, g, g.sentAt == s.echo)
	}
}

// release forgets the segments at the front that have arrived.
func (c *Channel) release() {
	s, n := c.out, 0
	for n < len(s.segments) && s.segments[n].state == arrived {
		n++
	}
	if n == 0 {
		return
	}
	end := s.segments[n-1].end
	s.queue.head += int(end - c.acked)
	s.queue.compact()
	s.segments, c.acked = slices.Delete(s.segments, 0, n), end
}

// lossDelay returns the age at which a segment that a later one has overtaken is lost.
func (c *Channel) lossDelay() time.Duration {
	return c.rtt.latest + c.rtt.latest/8 + c.out.patience
}

func (c *Channel) lossDeadline() time.Duration {
	if s := c.out; s.flying > 0 && s.oldest < s.echo {
		return s.oldest + c.lossDelay()
	}
	return never
}

// detectLosses marks the segments that are lost, and finds the oldest of the rest.
func (c *Channel) detectLosses() {
	s := c.out
	before := min(s.echo-1, c.now-c.lossDelay())
	s.oldest = never
	for i := range s.segments {
		switch g := &s.segments[i]; {
		case g.state != inFlight:
		case g.sentAt <= before:
			s.markLost(g)
			c.cc.lost(g)
		default:
			s.oldest = min(s.oldest, g.sentAt)
		}
	}
}
