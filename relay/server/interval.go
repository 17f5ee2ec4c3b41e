package server

import (
	"time"

	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/udpbatch"
)

// Waking up for a datagram costs more than serving it, and an arbiter has no use for an input
// before its next tick. So while there are many of those and nothing to forward, the reader
// takes the socket from the runtime, and polls it once in each pollInterval.
const (
	// pollInterval divides a frame at 30, 60, 120 and 240 FPS, so those rooms' ticks stay even.
	pollInterval = time.Second / 240
	// pollAbove is the arbiters' packets in a trafficPeriod beyond which polling pays.
	pollAbove     = 250
	trafficPeriod = 250 * time.Millisecond
)

// traffic tells from the hub's counts whether the reader should poll.
type traffic struct {
	periodEnd             time.Duration
	arbitrated, forwarded uint64 // at the start of the period
	polling               bool
}

// update judges each period by the one before, except that a forwarded packet counts at once.
func (t *traffic) update(now time.Duration, arbitrated, forwarded uint64) {
	quiet := forwarded == t.forwarded
	if now >= t.periodEnd {
		busy := arbitrated-t.arbitrated > pollAbove && now < t.periodEnd+trafficPeriod
		*t = traffic{periodEnd: now + trafficPeriod, arbitrated: arbitrated, forwarded: forwarded, polling: busy}
	}
	t.polling = t.polling && quiet
}

// measureTraffic is called with the lock held.
func (r *reader) measureTraffic() {
	s := r.server
	arbitrated, forwarded := s.hub.Packets()
	r.traffic.update(s.elapsed(), arbitrated, forwarded)
}

// pollAtIntervals returns when the reader has a socket to wait on again, or the server has closed.
func (r *reader) pollAtIntervals() {
	s := r.server
	var ticker *udpbatch.Ticker
	s.ifOpen(func() { ticker = r.beginPolling() })
	if ticker == nil {
		return
	}
	defer ticker.Stop()
	for r.conn == nil && s.ctx.Err() == nil {
		ticker.Wait()
		s.ifOpen(func() {
			r.arbitrate(true)
			r.measureTraffic()
			if !r.traffic.polling {
				s.udp, _ = s.batches.Reopen() // for want of descriptors it polls on
				r.conn, s.readDeadline = s.udp, relayhub.Never
			}
		})
	}
}

// beginPolling returns nil if the reader is to go on waiting for each datagram. It is called with the lock held.
func (r *reader) beginPolling() *udpbatch.Ticker {
	r.measureTraffic()
	if !udpbatch.Available || !r.traffic.polling {
		return nil
	}
	ticker, err := udpbatch.NewTicker(pollInterval)
	if err != nil {
		return nil
	}
	_ = r.conn.Close() // the server's batches keep the socket open
	r.server.udp, r.conn = nil, nil
	return ticker
}
