package star

import (
	"time"

	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

const (
	// A reading that is leap frames ahead of the estimate is believed at once. One that is as
	// far behind may only have been delayed, and is believed when doubts of them come in a row.
	leap   = 3.0
	doubts = 6
	// memory is the readings that the estimate averages over.
	memory = 32
)

// clock estimates the arbiter's, as it looks from here: late by the way down.
type clock struct {
	// running is set once a reading has come.
	running bool
	// newest is the latest reading of the poll that is described by when. unread says that it is not yet in the estimate.
	newest wire.Beat
	when   protocol.Arrival
	unread bool

	// offset is the arbiter's frames less ours. It rests on so many readings.
	offset   float64
	readings int
	behind   int
}

// restart makes the next reading the whole estimate.
func (c *clock) restart() {
	c.readings = 0
	c.unread = false
}

func (c *clock) hear(beat wire.Beat, when protocol.Arrival) {
	if !c.unread || when.Now != c.when.Now || beat > c.newest {
		c.newest = beat
	}
	c.when = when
	c.unread = true
	c.running = true
}

func (c *clock) update(tick time.Duration) {
	if !c.unread {
		return
	}
	c.unread = false
	// An arbiter sends every frame, so the newest of many packets came just now.
	at := max(c.when.At, c.when.Now-tick/2)
	miss := float64(c.newest)/wire.BeatsAFrame - float64(at)/float64(tick) - c.offset
	switch {
	case c.readings == 0 || miss > leap || miss < -leap && c.behind == doubts:
		c.readings = 0
	case miss < -leap:
		c.behind++
		return
	}
	c.behind = 0
	c.readings = min(c.readings+1, memory)
	c.offset += miss / float64(c.readings)
}

// Due implements peer.Authority.
func (s *Star) Due() (frame float64, known bool) {
	tick := s.Links.Local.Tick
	s.clock.update(tick)
	if s.link.Running() {
		s.trip = s.link.RTT.Mean
	}
	return s.clock.offset + float64(s.Clock.Now()+s.trip)/float64(tick), s.clock.running && s.outbox.opened && s.HasState()
}
