package server

import (
	"time"

	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/udpbatch"
)

// Waking up for a datagram costs more than serving it, and an arbiter has no use for an input
// before its next beat. So while there are many of those and nothing to forward, the reader
// dozes: it takes the socket from the runtime's poller, and looks at it once in each dozeGrain.
const (
	// dozeGrain divides a frame at 30, 60, 120 and 240 FPS, so those rooms' beats stay even.
	dozeGrain = time.Second / 240
	// dozeAbove is the arbiters' packets in a trafficPeriod beyond which dozing pays.
	dozeAbove     = 250
	trafficPeriod = 250 * time.Millisecond
)

// traffic tells from the hub's counts whether the reader may doze.
type traffic struct {
	periodEnd             time.Duration
	arbitrated, forwarded uint64 // at the start of the period
	dozing                bool
}

// allowsDozing judges each period by the one before, except that a forwarded packet counts at once.
func (t *traffic) allowsDozing(now time.Duration, arbitrated, forwarded uint64) bool {
	quiet := forwarded == t.forwarded
	if now >= t.periodEnd {
		busy := arbitrated-t.arbitrated > dozeAbove && now < t.periodEnd+trafficPeriod
		*t = traffic{periodEnd: now + trafficPeriod, arbitrated: arbitrated, forwarded: forwarded, dozing: busy}
	}
	t.dozing = t.dozing && quiet
	return t.dozing
}

// mayDoze is called with the lock held.
func (r *reader) mayDoze() bool {
	s := r.server
	arbitrated, forwarded := s.hub.Packets()
	return udpbatch.Available && r.traffic.allowsDozing(s.elapsed(), arbitrated, forwarded)
}

// doze returns when the reader has a socket to wait on again, or the server has closed.
func (r *reader) doze() {
	s := r.server
	var pulse *udpbatch.Pulse
	s.ifOpen(func() { pulse = r.beginDozing() })
	if pulse == nil {
		return
	}
	defer pulse.Stop()
	for r.conn == nil && s.ctx.Err() == nil {
		pulse.Wait()
		s.ifOpen(func() {
			r.arbitrate(true)
			if !r.mayDoze() {
				s.udp, _ = s.batches.Reopen() // for want of descriptors it dozes on
				r.conn, s.alarmAt = s.udp, relayhub.Never
			}
		})
	}
}

// beginDozing returns nil if the reader is to stay awake. It is called with the lock held.
func (r *reader) beginDozing() *udpbatch.Pulse {
	if !r.mayDoze() {
		return nil
	}
	pulse, err := udpbatch.NewPulse(dozeGrain)
	if err != nil {
		return nil
	}
	_ = r.conn.Close() // the server's batches keep the socket open
	r.server.udp, r.conn = nil, nil
	return pulse
}
