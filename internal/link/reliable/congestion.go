package reliable

import "time"

// Rates are in bytes a second, overhead included.
const (
	initialRate = 32_000 // 256 kbit/s
	// MinRate is what a channel sends at, whatever the limit or the loss.
	MinRate = 6_000
	maxRate = 64 << 20

	// datagramOverhead is about what IP, UDP, the carrier and our header add.
	datagramOverhead = 56
	minSegment       = 256
	// segmentTime is the longest that a datagram should occupy the link, since a
	// game packet may have to wait for it.
	segmentTime = 10 * time.Millisecond
	// maxCredit is how much unused time may be made up for in a burst.
	maxCredit = 25 * time.Millisecond

	backOff    = 0.8  // of the rate that the path delivered
	calmGrowth = 0.03 // in a round trip, near the rate at which it last backed off
	fullGrowth = 1.1  // higher starts sooner, and overshoots further
	// These two are beside a rival, which gives way only to loss.
	claimGrowth = 0.6
	shareGrowth = 0.15
	// maxStep bounds the growth in a round trip above a known ceiling. A limiter that
	// saves up unused time, as the relay's does, drops nothing until long after.
	maxStep = 64_000
	// heavyFlight is a cost in flight that can fill a path, even if the pace held nothing back.
	heavyFlight = 32 << 10
	// startWindow keeps less in flight than the pace would while the ceiling is
	// unknown. Acks then set the pace, and they slow down the moment the path is full.
	startWindow = 0.6
	staleAfter  = time.Second
)

// congestion sets the pace. The rate grows while the path shows no queue, and
// falls below what the path delivered when it shows one, so the queue empties
// again. Random loss does not count. Only loss well above the path's usual does,
// because that is all there is to see of a queue too shallow to cause delay.
// A queue that is somebody else's does not count either: see swing.
type congestion struct {
	rate      float64
	ceiling   float64 // what the path delivered when it was last full; zero if it never was
	tooFast   float64 // the rate at that time
	nextSend  time.Duration
	limitedAt time.Duration // when the pace last held data back
	changedAt time.Duration // what was sent before this says nothing of the present rate

	delivered    int64 // the cost of all that has arrived
	deliveryRate float64
	line         *Line
	lineRate     float64 // deliveryRate, of all that the owner sends
	fresh        int     // the cost of what has arrived since the last adjust

	rtt   time.Duration // without queues
	delay delayGauge
	loss  lossGauge
	rival rivalGauge
}

func newCongestion(now, rtt time.Duration, line *Line) *congestion {
	return &congestion{rate: initialRate, line: line, rtt: rtt, changedAt: now.Truncate(time.Microsecond), loss: newLossGauge()}
}

func bytesIn(rate float64, d time.Duration) int { return int(rate * d.Seconds()) }

// stale reports whether the rate has gone unused for too long to be trusted.
func (cc *congestion) stale(now time.Duration) bool { return now-cc.limitedAt > staleAfter }

func (cc *congestion) segmentSize() int { return max(bytesIn(cc.rate, segmentTime), minSegment) }

// sendAt returns when the next datagram may go, given the cost of those in flight.
func (cc *congestion) sendAt(flying int) time.Duration {
	rate := cc.rate
	if cc.ceiling == 0 {
		rate *= startWindow
	}
	if flying > bytesIn(rate, cc.rtt+tickSlack+cc.swing())+2*minSegment {
		return never
	}
	return cc.nextSend
}

// swing returns how much of a queue may be somebody else's.
func (cc *congestion) swing() time.Duration {
	most := mostSwing(cc.rtt)
	// Ticks blur every measurement by some milliseconds.
	seen := min(max(jitterSwing*cc.line.jitter-queueLimit, 0), most)
	switch {
	case cc.rival.state != alone:
		return most
	case cc.ceiling == 0:
		return max(seen, scaled(cc.rtt-shortPath, startSwing))
	}
	return seen
}

func (cc *congestion) sent(now time.Duration, cost int) {
	most := cc.line.mostRate()
	cc.rate = min(cc.rate, most/startWindow) // so that the limit binds, and not the window
	cc.nextSend = max(cc.nextSend, now-maxCredit) + time.Duration(float64(cost)*float64(time.Second)/min(cc.rate, most))
}

func (cc *congestion) measured(now, rtt time.Duration, t timing) {
	margin := cc.swing()
	if cc.ceiling == 0 { // a false alarm now would cost seconds
		margin = max(margin, queueLimit)
	}
	cc.delay.add(now, rtt, margin, t)
	cc.rtt = cc.delay.leastRTT()
}

// arrived counts g. It was echoed if its latest transmission caused the ack.
func (cc *congestion) arrived(now time.Duration, g *segment, echoed bool) {
	cc.delivered += int64(g.cost())
	cc.line.carried += int64(g.cost())
	if g.sentAt >= cc.changedAt {
		cc.fresh += g.cost()
		cc.loss.add(false)
	}
	if echoed {
		seconds := max(now-g.sentAt, time.Millisecond).Seconds()
		cc.deliveryRate = float64(cc.delivered-g.delivered) / seconds
		cc.lineRate = float64(cc.line.carried-g.carried) / seconds
	}
}

func (cc *congestion) lost(g *segment) {
	if g.sentAt >= cc.changedAt {
		cc.loss.add(true)
	}
}

// adjust sets the rate after an ack for what was sent up to echo, given the cost
// of what is still in flight.
func (cc *congestion) adjust(now, echo time.Duration, flying int) {
	fresh := cc.fresh
	cc.fresh = 0
	// A few small datagrams make no queue, so any delay that they meet is not ours to cure.
	if flying+fresh <= 3*(minSegment+datagramOverhead) {
		cc.delay.forget()
	}
	paced := now-cc.limitedAt <= 2*cc.rtt+tickSlack
	switch {
	case echo < cc.changedAt:
		if cc.ceiling > 0 { // the queue is emptying, which shows best what the path can do
			cc.setCeiling(max(cc.ceiling, cc.deliveryRate))
		}
		cc.delay.forget()
	case !paced && flying+fresh < heavyFlight: // the rate is not being put to the test
	case cc.delay.standing() || cc.loss.excessive(cc.ceiling == 0):
		cc.slowDown()
		cc.changedAt = now.Truncate(time.Microsecond)
		cc.delay.forget()
		cc.loss.forget()
	case paced && !cc.delay.rising():
		// On a short path a round trip is too brief to see a queue in.
		cc.rate = min(cc.rate+cc.growth()*float64(fresh)/max(cc.rtt, 4*tickSlack).Seconds(), maxRate)
	}
	safe := cc.ceiling == 0 || cc.rate < cc.ceiling || cc.rate > 1.5*cc.ceiling
	cc.loss.endRound(now, cc.rtt, safe && cc.rival.state == alone)
}

// slowDown answers a queue or a loss, unless the queue turns out to be a rival's.
func (cc *congestion) slowDown() {
	// What was delivered would not do: random loss lowers that as a rival does.
	offered := cc.lineRate + max(cc.rate-cc.deliveryRate, 0)
	if !cc.delay.standing() {
		cc.rival.overflowed()
	} else if cc.rival.full(cc.delay.queue, cc.rtt, offered) {
		cc.rate = max(cc.rate, cc.ceiling)
		cc.tooFast = cc.rate
		return
	}
	cc.tooFast = cc.rate
	cc.setCeiling(max(cc.deliveryRate, cc.rate/4))
}

func (cc *congestion) setCeiling(rate float64) {
	cc.ceiling = min(rate, cc.tooFast)
	cc.rival.best = max(cc.rival.best, cc.lineRate-max(cc.deliveryRate-cc.ceiling, 0))
	cc.rate = max(backOff*cc.ceiling, MinRate)
}

// growth returns by what part of the delivered rate to speed up in a round
// trip: gently near the ceiling, and ever faster once that has proved too low.
func (cc *congestion) growth() float64 {
	var growth float64
	switch {
	case cc.ceiling == 0:
		return fullGrowth
	case cc.rival.state == claiming:
		growth = claimGrowth
	case cc.rival.state == sharing:
		growth = shareGrowth
	default:
		growth = calmGrowth + max(cc.rate/cc.ceiling-1.15, 0)/3
	}
	return min(growth, fullGrowth, max(maxStep/cc.rate, calmGrowth))
}
