package reliable

import "time"

const (
	// headerBytes is what IPv4 and UDP add to a packet.
	headerBytes = 28
	// bulkMemory is how long bulk data goes on showing in the owner's measurements.
	bulkMemory = 3 * time.Second
	// jitterPeriod is long enough for every link to have been measured in it.
	jitterPeriod = 500 * time.Millisecond
	// senderPeriod is how long a channel that has finished keeps its part of the limit.
	senderPeriod = 250 * time.Millisecond
)

// Line is what the channels that leave by one uplink know of it together, so that
// they can tell their owner's queue from a stranger's. The zero value is ready.
type Line struct {
	// Limit, unless it is zero, is the bytes a second that the channels share for bulk
	// data. Each still gets MinRate.
	Limit int
	// LimitEach is the same for any one channel.
	LimitEach int
	// senders counts the channels with such data, in the period of this number and the one before.
	senders [2]int
	period  int64

	// carried is the cost of all that the owner is known, or taken, to have got through.
	carried int64
	// jitter is that of the steadiest link when no bulk data was last on its way.
	// What all links suffer is the uplink's.
	jitter time.Duration

	least     time.Duration // of the jitters in this period
	periodEnd time.Duration
	bulkUntil time.Duration
}

// Sent counts a packet that the owner sent beside the channels.
func (l *Line) Sent(size int) { l.carried += int64(size + headerBytes) }

// Measured takes the mean deviation of one link's round trip. Now is the time that
// the channels are given, which must then count from zero or later.
func (l *Line) Measured(now, jitter time.Duration) {
	switch {
	case now < l.bulkUntil:
		l.least = l.jitter
	case now >= l.periodEnd:
		l.jitter = min(l.least, jitter)
		l.least = jitter
		l.periodEnd = now + jitterPeriod
	default:
		l.least = min(l.least, jitter)
	}
}

// busy notes that a channel has more to send than its pace allows. It takes what it
// returned the last time for that channel, so as to count each once.
func (l *Line) busy(now time.Duration, counted int64) int64 {
	l.bulkUntil = now + bulkMemory
	period := int64(now/senderPeriod) + 1
	switch period - l.period {
	case 0:
	case 1:
		l.senders = [2]int{0, l.senders[0]}
	default:
		l.senders = [2]int{}
	}
	l.period = period
	if counted != period {
		l.senders[0]++
	}
	return period
}

// mostRate returns one channel's part of the limit.
func (l *Line) mostRate() float64 {
	rate := float64(maxRate)
	if l.Limit != 0 {
		rate = float64(l.Limit / max(l.senders[0], l.senders[1], 1))
	}
	if l.LimitEach != 0 {
		rate = min(rate, float64(l.LimitEach))
	}
	return max(rate, MinRate)
}
