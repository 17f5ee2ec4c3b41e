package reliable

import (
	"math"
	"time"
)

const (
	// queueLimit is the delay that counts as a queue, if the peer polls often
	// enough to tell.
	queueLimit = 10 * time.Millisecond
	// standingAcks in a row must show a queue before it is taken for more than jitter.
	standingAcks = 3
	// maxJitter bounds how far jitter may raise the limit.
	maxJitter = 50 * time.Millisecond
)

// delayGauge finds queues from the one-way delay, which traffic in the other
// direction does not disturb. The least delay is that of the empty path. It is
// kept for two periods only, so it follows clock drift and a change of route.
type delayGauge struct {
	least     [2]pathSample // in this period and the one before
	periodEnd time.Duration
	high      int           // acks in a row that showed a queue
	queue     time.Duration // what the last ack showed
	jitter    time.Duration
	unechoed  int // acks in a row whose queue the round trip did not bear out
}

type pathSample struct {
	delay stamp
	rtt   time.Duration
}

func (s pathSample) min(other pathSample) pathSample {
	if other.delay.sub(s.delay) < 0 {
		s.delay = other.delay
	}
	return pathSample{s.delay, min(s.rtt, other.rtt)}
}

// add takes an ack's timing. The margin is for jitter that has not shown itself yet.
func (d *delayGauge) add(now, rtt, margin time.Duration, t timing) {
	sample := pathSample{t.delay, rtt}
	if now >= d.periodEnd {
		d.least = [2]pathSample{sample, d.least[0]}
		if now-d.periodEnd > staleAfter {
			d.least[1] = sample
		}
		d.jitter -= d.jitter / 4
		d.periodEnd = now + max(time.Second, 10*d.leastRTT())
	}
	d.least[0] = d.least[0].min(sample)
	queue := t.delay.sub(d.least[0].min(d.least[1]).delay)
	// Clocks that run apart look like a growing queue, but only a real one
	// lengthens the round trip too.
	d.unechoed++
	if queue < rtt-d.leastRTT()+queueLimit {
		d.unechoed = 0
	}
	if d.unechoed == standingAcks {
		shift := queue - (rtt - d.leastRTT())
		empty := d.least[0].min(d.least[1]).delay + stampOf(shift)
		d.least[0].delay, d.least[1].delay, d.unechoed, queue = empty, empty, 0, queue-shift
	}
	blur := min(time.Duration(t.blurMS)*time.Millisecond, maxBlur) + time.Millisecond
	// A queue that we still feed does not shrink at a stroke, so that is jitter.
	d.jitter = min(max(d.jitter, d.queue-queue-blur), maxJitter)
	d.queue = queue
	if queue > max(queueLimit, blur)+max(d.jitter*5/4, margin) {
		d.high = min(d.high+1, standingAcks)
	} else {
		d.high = 0
	}
}

func (d *delayGauge) leastRTT() time.Duration { return min(d.least[0].rtt, d.least[1].rtt) }
func (d *delayGauge) rising() bool            { return d.high > 0 }
func (d *delayGauge) standing() bool          { return d.high == standingAcks }
func (d *delayGauge) forget()                 { d.high, d.queue = 0, 0 }

const (
	// assumedLoss is the usual loss of a path that is not known yet.
	assumedLoss = 0.08
	// lossMemory is about how many datagrams the usual loss is taken over.
	lossMemory = 400
)

type tally struct{ lost, all float64 }

// lossGauge tells loss that the sender causes from loss that the path has anyway.
type lossGauge struct {
	usual    tally // at rates that the path is known to carry
	round    tally
	previous tally
	roundEnd time.Duration
}

func newLossGauge() lossGauge { return lossGauge{usual: tally{16 * assumedLoss, 16}} }

func (l *lossGauge) add(lost bool) {
	l.round.all++
	if lost {
		l.round.lost++
	}
}

// excessive reports whether recent loss is three standard deviations above the
// usual. While starting, a false alarm costs most and the usual is least known.
func (l *lossGauge) excessive(starting bool) bool {
	p := l.usual.lost / l.usual.all
	if starting {
		p = max(p, assumedLoss)
	}
	above := func(lost, all float64) bool { return lost > all*p+3*math.Sqrt(all*p*(1-p))+1.5 }
	return above(l.round.lost, l.round.all) || above(l.round.lost+l.previous.lost, l.round.all+l.previous.all)
}

// endRound starts a new count once a round trip has passed. The old one adds to
// the usual loss if the rate was safe.
func (l *lossGauge) endRound(now, rtt time.Duration, safe bool) {
	if now < l.roundEnd {
		return
	}
	if safe {
		l.usual = tally{l.usual.lost + l.round.lost, l.usual.all + l.round.all}
		if scale := lossMemory / l.usual.all; scale < 1 {
			l.usual = tally{l.usual.lost * scale, lossMemory}
		}
	}
	l.previous, l.round, l.roundEnd = l.round, tally{}, now+max(rtt, 4*tickSlack)
}

func (l *lossGauge) forget() { l.round, l.previous = tally{}, tally{} }
