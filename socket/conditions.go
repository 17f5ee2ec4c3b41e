package socket

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

// Conditions describes one direction of a link. The zero value is a perfect
// link. A chance is per packet, from 0 (never) to 1 (always).
type Conditions struct {
	// Delay is the least time that a packet takes, one way.
	Delay time.Duration
	// Jitter adds from 0 to this much to each packet's delay, evenly spread.
	// Packets sent closer together than Jitter may overtake each other.
	Jitter time.Duration

	// Loss is the chance that a packet is lost, independently of the others.
	Loss float64
	// BurstLoss is the chance that a packet starts a run of lost packets.
	BurstLoss float64
	// BurstLength is the mean length of a run, in packets. 0 means 5.
	BurstLength int

	// Duplicate is the chance that a packet arrives twice. Each copy has its
	// own jitter, reordering and corruption.
	Duplicate float64
	// Reorder is the chance that a packet is held back by ReorderDelay.
	Reorder float64
	// ReorderDelay is how long a reordered packet is held. 0 means 50 ms.
	ReorderDelay time.Duration
	// Corrupt is the chance that a packet arrives with one bit flipped.
	Corrupt float64

	// Bandwidth limits the sender's uplink, in bytes a second, counting 28
	// bytes of IPv4 and UDP headers a packet. All of a sender's links that
	// have a limit share one uplink. 0 is no limit.
	Bandwidth int
	// QueueBytes is how much may wait for a limited uplink, headers included.
	// A packet that finds no room is lost. 0 means 32 KiB.
	QueueBytes int
	// Upload shares the limited uplink with a long TCP transfer, such as a backup,
	// which keeps the queue nearly full. It has a round trip of 30 ms besides the
	// queue, adds a packet to its window in each, and backs off by 30% on a loss.
	// It needs a Bandwidth.
	Upload bool

	// MTU loses every packet that is longer, counting 28 bytes of headers, as a
	// tunnel that drops fragments does. 0 is no limit.
	MTU int
}

const (
	defaultBurstLength  = 5
	defaultReorderDelay = 50 * time.Millisecond
	defaultQueueBytes   = 32 << 10

	// These keep the arithmetic on times and lengths far from overflow.
	maxDelay       = 24 * time.Hour
	maxBurstLength = 1 << 20
	maxQueueBytes  = 1 << 30
)

// profile is a valid Conditions with its defaults filled in. It holds only
// integers, which give the same results on every platform.
type profile struct {
	delay, jitter, reorderDelay              time.Duration
	loss, burst, duplicate, reorder, corrupt chance
	burstLength                              uint64
	bandwidth                                int64
	queueTime                                time.Duration // to drain a full queue
	upload                                   bool
	mtu                                      int
}

// compile checks c, reporting every mistake at once.
func (c Conditions) compile() (profile, error) {
	err := errors.Join(
		inRange("Delay", c.Delay, maxDelay),
		inRange("Jitter", c.Jitter, maxDelay),
		inRange("Loss", c.Loss, 1),
		inRange("BurstLoss", c.BurstLoss, 1),
		inRange("BurstLength", c.BurstLength, maxBurstLength),
		inRange("Duplicate", c.Duplicate, 1),
		inRange("Reorder", c.Reorder, 1),
		inRange("ReorderDelay", c.ReorderDelay, maxDelay),
		inRange("Corrupt", c.Corrupt, 1),
		inRange("Bandwidth", c.Bandwidth, math.MaxInt),
		inRange("QueueBytes", c.QueueBytes, maxQueueBytes),
		inRange("MTU", c.MTU, math.MaxInt),
	)
	if c.Upload && c.Bandwidth == 0 {
		err = errors.Join(err, errors.New("socket: Conditions.Upload needs a Bandwidth to compete for"))
	}
	if err != nil {
		return profile{}, err
	}
	p := profile{
		delay:        c.Delay,
		jitter:       c.Jitter,
		reorderDelay: cmp.Or(c.ReorderDelay, defaultReorderDelay),
		loss:         chanceOf(c.Loss),
		burst:        chanceOf(c.BurstLoss),
		duplicate:    chanceOf(c.Duplicate),
		reorder:      chanceOf(c.Reorder),
		corrupt:      chanceOf(c.Corrupt),
		burstLength:  uint64(cmp.Or(c.BurstLength, defaultBurstLength)),
		bandwidth:    int64(c.Bandwidth),
		upload:       c.Upload,
		mtu:          c.MTU,
	}
	if p.bandwidth > 0 {
		p.queueTime = p.timeToSend(cmp.Or(c.QueueBytes, defaultQueueBytes))
	}
	return p, nil
}

func (p *profile) timeToSend(bytes int) time.Duration {
	return time.Duration(int64(bytes) * int64(time.Second) / p.bandwidth)
}

func inRange[T int | float64 | time.Duration](field string, value, most T) error {
	if value >= 0 && value <= most { // false for NaN
		return nil
	}
	return fmt.Errorf("socket: Conditions.%s is %v; it must be from 0 to %v", field, value, most)
}
