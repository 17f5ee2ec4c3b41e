package star

import (
	"time"

	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

const (
	// A reading that is leap frames ahead of the estimate is believed at once. One that is as
	// far behind may only have been delayed, and is believed when lateReadings of them come in a row.
	leap         = 3.0
	lateReadings = 6
	// memory is the readings that the estimate averages over.
	memory = 32
	// remeasured is how long the measured round trip takes to follow a change.
	remeasured = 1500 * time.Millisecond
)

// arbiterClock estimates that clock, as it looks from here: late by the way down.
type arbiterClock struct {
	// running is set once a reading has come.
	running bool
	// newest is the latest reading of the poll that is described by when. unread says that it is not yet in the estimate.
	newest wire.ClockReading
	when   protocol.Arrival
	unread bool

	// jumps is that of the last piece of the log.
	jumps uint8

	// offset is the arbiter's frames less ours. It rests on so many readings.
	offset   float64
	readings int
	behind   int

	// trip is the round trip that is reckoned with. Until shortenedUntil it is at most shortened.
	trip, shortened, shortenedUntil time.Duration
}

// restart makes the next reading the whole estimate.
func (c *arbiterClock) restart() {
	c.readings = 0
	c.unread = false
}

// forget makes the newest reading the whole estimate, of a clock that has stood still.
func (c *arbiterClock) forget() { c.readings = 0 }

// noteJumps starts the estimate again if the arbiter says that its clock has not kept time.
func (c *arbiterClock) noteJumps(jumps uint8) {
	if jumps != c.jumps {
		c.jumps = jumps
		c.restart()
	}
}

func (c *arbiterClock) hear(reading wire.ClockReading, when protocol.Arrival) {
	if !c.unread || when.Now != c.when.Now || reading > c.newest {
		c.newest = reading
	}
	c.when = when
	c.unread = true
	c.running = true
}

func (c *arbiterClock) update(tick time.Duration) {
	if !c.unread {
		return
	}
	c.unread = false
	// An arbiter sends every frame, so the newest of many packets came just now.
	at := max(c.when.At, c.when.Now-tick/2)
	miss := float64(c.newest)/wire.ReadingsPerFrame - float64(at)/float64(tick) - c.offset
	switch {
	case c.readings > 0 && miss > leap:
		// The way down has become that much shorter, and so has the round trip.
		c.shortened = max(c.trip-time.Duration(miss*float64(tick)), 0)
		c.shortenedUntil = c.when.Now + remeasured
		c.readings = 0
	case miss < -leap && c.behind == lateReadings:
		c.readings = 0
	case c.readings > 0 && miss < -leap:
		c.behind++
		return
	}
	c.behind = 0
	c.readings = min(c.readings+1, memory)
	c.offset += miss / float64(c.readings)
}

func (c *arbiterClock) measure(now time.Duration, trip time.Duration) {
	c.trip = trip
	if now < c.shortenedUntil {
		c.trip = min(c.trip, c.shortened)
	}
}

// due is the clock, in frames, when a packet that is sent now arrives.
func (c *arbiterClock) due(now, tick time.Duration) float64 {
	return c.offset + float64(now+c.trip)/float64(tick)
}
