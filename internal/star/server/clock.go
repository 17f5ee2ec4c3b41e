package server

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// longestLeadIn bounds what one distant player can add to the wait before frame 0.
const longestLeadIn = time.Second

// clock is the match's time.
type clock struct {
	// time is that since frame 0 was due, as of the server's time movedAt.
	time, movedAt time.Duration
	// heardAt is when a packet of any player's last came.
	heardAt time.Duration
	// awaitedAt is when the first player entered, or 0.
	awaitedAt time.Duration
	// lost is how much of the last stop has not been made up, and stoodAt when that ended.
	lost, stoodAt time.Duration
	// jumps is what the sessions are told of those.
	jumps uint8
}

// frames converts a duration, rounding down.
func (s *Server) frames(d time.Duration) base.Frame { return base.Frame(d / s.local.Tick) }

// due is the first frame whose time, put off by a while, has not come.
func (s *Server) due(after time.Duration) base.Frame {
	return s.frames(max(s.clock.time-after+s.local.Tick, 0))
}

func (s *Server) clockReading() wire.ClockReading {
	return wire.ClockReading(s.clock.time / (s.local.Tick / wire.ReadingsPerFrame))
}

// leadIn is a time from which every player hears of the clock before its input for a frame is due.
func (s *Server) leadIn(f base.Frame) time.Duration {
	var trip time.Duration
	for _, c := range s.clients {
		if c.plays() {
			trip = max(trip, c.RTT.Mean)
		}
	}
	return time.Duration(f-3)*s.local.Tick - min(trip, longestLeadIn)
}

// startClock sets the clock for the first frame that is not complete.
func (s *Server) startClock() {
	first := time.Duration(s.writer.Complete()) * s.local.Tick
	s.clock = clock{time: s.leadIn(s.writer.Complete()), movedAt: s.now, heardAt: s.now}
	for handle := range s.writer.Present().All() {
		s.seats[handle].lastInput = first
	}
	s.phase = running
}

// advanceClock counts the time since the last tick, but not a long gap between our own
// polls, nor a time in which we heard nobody or nobody played: none is one player's fault.
func (s *Server) advanceClock() {
	c := &s.clock
	until := min(s.now, c.heardAt+s.cfg.Tolerance/2)
	if !s.allIdle() {
		step := min(max(until-c.movedAt, 0), s.cfg.Tolerance)
		c.time += step
		s.makeUp(s.now - c.movedAt - step)
	}
	c.movedAt = s.now
	if s.due(0) >= base.MaxFrame-base.MaxQueueLength {
		s.finish(base.Expired)
	}
}

// makeUp takes the time for which the clock has just stood. The players went on meanwhile, to the end of their windows,
// and would now wait for it. So it is put forward to the last of them, once their inputs have come.
func (s *Server) makeUp(stood time.Duration) {
	c := &s.clock
	if s.now-c.stoodAt > s.cfg.Tolerance {
		c.lost = 0
	}
	if stood > 0 {
		c.lost += stood
		c.stoodAt = s.now
	}
	if c.lost < s.local.Tick || s.writer.Pause.Holds() {
		return
	}
	forward := min(s.playersLead(), c.lost)
	if forward < s.local.Tick || s.now-c.heardAt > s.cfg.Tolerance/2 {
		forward = 0
	}
	c.time += forward
	c.lost -= forward
	if stood > 0 || forward > 0 {
		c.jumps = (c.jumps + 1) % wire.ClockJumps
	}
}

// playersLead is how far the clock could be put forward, and still have every player who keeps up hear of it in time for its next input.
func (s *Server) playersLead() (lead time.Duration) {
	found := false
	for handle := range s.writer.Present().All() {
		seat := &s.seats[handle]
		if seat.owner == nil || s.clock.time-seat.lastInput > 2*s.cfg.Tolerance {
			continue
		}
		own := time.Duration(s.writer.Columns[handle].Next)*s.local.Tick - seat.owner.RTT.Mean - s.clock.time
		if !found || own < lead {
			lead = own
		}
		found = true
	}
	return lead
}

// allIdle reports whether every player who is present is there, and has stopped giving inputs, as when all are loading a level.
// The clock has by then passed the deadline of the last, so nobody is waiting for a fill.
func (s *Server) allIdle() bool {
	present, idleAfter := s.writer.Present(), s.cfg.Tolerance+3*s.local.Tick
	for handle := range s.everyone().All() {
		seat := &s.seats[handle]
		// One whose inputs are far ahead waits for the clock.
		active := s.clock.time-seat.lastInput < idleAfter || s.writer.Columns[handle].Next > s.due(s.cfg.Tolerance)+1 && present.Has(handle)
		if active || present.Has(handle) && (seat.owner == nil || !seat.owner.there()) {
			return false
		}
	}
	return !present.Empty() && s.verdict.finished.Empty() && !s.writer.Pause.Holds()
}
