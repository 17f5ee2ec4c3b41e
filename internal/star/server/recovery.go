package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// How a successor takes a match over: it waits for the seats, and goes on from the
// end of the longest log that any of them holds.

const (
	// awaitSeats is how long it waits for the rest, once one player with a log has come.
	awaitSeats = 3 * time.Second
	// awaitLog is how long it waits for any, once a player has come that has none.
	awaitLog = 10 * time.Second
	// leastHandOver is how much of that log it takes at least. In a small room that is all there is.
	leastHandOver = 12 << 10
	// recoverWithin bounds all the hand-overs together.
	recoverWithin = 30 * time.Second
)

type recovery struct {
	// firstAt is when the first player entered and holderAt the first with a log, or 0.
	firstAt, holderAt time.Duration
	// donor is the one that was last asked, or nil. slow is those who were asked and have
	// not finished, and failed those whose log was not what they claimed.
	donor        *client
	slow, failed base.Set
}

func (s *Server) recover() {
	r := &s.recovery
	var entered base.Set
	var best *client
	for _, c := range s.clients {
		if c.stage == waiting && s.now-c.since >= wire.LongestTakeover {
			s.refuse(c, wire.MatchGone, "it took the match over, and no player has come with its inputs")
		}
		if c.stage != waiting || c.Handles.Empty() {
			continue
		}
		entered = entered.Union(c.Handles)
		if c.Holds && c.Tip.Position > 0 && !r.slow.Union(r.failed).Has(c.Handles.First()) && (best == nil || longer(c.Tip, best.Tip)) {
			best = c
		}
	}
	if !entered.Empty() && r.firstAt == 0 {
		r.firstAt = s.now + 1
	}
	if best != nil && r.holderAt == 0 {
		r.holderAt = s.now + 1
	}
	everyone := s.awaitedSeats().Minus(entered).Empty()
	switch {
	case entered.Empty(), r.donor != nil && r.donor.handingOver():
	case r.holderAt > 0 && s.now-r.holderAt >= recoverWithin:
		s.abandon()
	case best == nil && !r.slow.Empty():
		// With nobody else to ask, the last donor may take its time, and then the slow get another turn.
		if r.donor.asked != logUpload {
			r.slow = base.Set{}
		}
	case best != nil:
		if everyone || s.now-r.holderAt >= awaitSeats {
			s.askForLog(best)
		}
	case !everyone && s.now-r.firstAt < awaitLog:
	case s.begun():
		s.abandon()
	default:
		s.phase = gathering // the predecessor had not started the clock
	}
}

// begun reports whether the players who wait show that the predecessor had started the clock.
// A restarted one cannot know, so it counts only if none has been there all along.
func (s *Server) begun() bool {
	thereAllAlong := false
	for _, c := range s.clients {
		switch {
		case c.stage != waiting || c.Handles.Empty():
		case c.Tip.Position > 0, c.Standing == base.Veteran && !c.Holds:
			return true
		case c.Standing == base.Fresh || c.Holds:
			thereAllAlong = true
		}
	}
	return !thereAllAlong
}

func longer(a, b wire.Tip) bool {
	return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Position, b.Position)) > 0
}

// awaitedSeats is those whose players are expected.
func (s *Server) awaitedSeats() base.Set {
	awaited := s.everyone().Minus(s.cfg.Open)
	for handle := range awaited.All() {
		if s.seats[handle].gone != base.Present {
			awaited = awaited.Without(handle)
		}
	}
	return awaited
}

// askForLog asks for as little as lets the players who wait go on.
func (s *Server) askForLog(c *client) {
	r := &s.recovery
	if r.donor != nil {
		r.donor.asked = noUpload
	}
	r.donor = c
	r.slow = r.slow.With(c.Handles.First())
	from := c.Tip.Position - leastHandOver
	for _, other := range s.clients {
		if other.stage == waiting && other.Holds && other.Tip.Position > c.Tip.Position-logPart {
			from = min(from, other.Tip.Position)
		}
	}
	c.askForPart(from, c.Tip.Position)
}

// takeOver goes on with the end of a player's log. That is nil if it was of no use.
func (s *Server) takeOver(c *client, log *journal.Log) {
	s.recovery.failed = s.recovery.failed.With(c.Handles.First())
	if log == nil || log.Tip.Tip != c.Tip {
		return
	}
	settings := c.EnterRequest
	// The log vouches for the terms. The timeouts are the host's if it has come.
	if host := s.firstPlayer(); host.Terms == settings.Terms {
		settings = host.EnterRequest
	}
	s.recovery = recovery{}
	s.expectParcel(c)
	s.adopt(&settings, log)
	s.resume()
}

// resume goes on with a log that was handed over.
func (s *Server) resume() {
	s.broadcast.held = s.log.End()
	s.startClock()
	s.resumeTenants()
	s.takeOverPause()
	for handle := range s.everyone().All() {
		seat, absent := &s.seats[handle], s.writer.Columns[handle].Absent
		if barred(absent) || absent == base.Left && seat.gone == base.Present {
			seat.gone = absent
		} else if seat.gone != base.Present {
			s.makeAbsent(seat.group, seat.gone)
		}
	}
	s.release()
	s.sendNews()
	s.backfill.open = true
	s.surveyOldLogs()
	s.admitWaiting()
	s.openVerdict()
}

// abandon ends a match of which nobody holds the log. An arbiter that only took their word for there being one waits for a new match.
func (s *Server) abandon() {
	for _, c := range s.clients {
		if c.stage == waiting && (!s.cfg.Restartable || c.Tip.Position > 0) {
			s.refuse(c, wire.MatchGone, "it took the match over, and no player had its inputs")
		}
	}
	if s.cfg.Restartable {
		s.recovery = recovery{}
		s.phase = gathering
		return
	}
	s.finish(base.Expired)
}

// hadPredecessor reports whether a player has come to a Restartable arbiter with the log of an earlier one.
func (s *Server) hadPredecessor() bool {
	return s.cfg.Restartable && slices.ContainsFunc(s.clients, func(c *client) bool {
		return c.stage == waiting && !c.Handles.Empty() && c.Holds && c.Tip.Position > 0 && c.Tip.Epoch < s.cfg.Epoch
	})
}

// becomeSuccessor forgets the new match that was being gathered. Those who had been admitted to it find their links gone, and enter again.
func (s *Server) becomeSuccessor() {
	for _, c := range s.clients {
		if c.inside() {
			s.drop(c)
		}
	}
	for handle := range s.everyone().All() {
		gone := s.seats[handle].gone
		s.seats[handle] = s.newSeat(handle)
		if barred(gone) {
			s.seats[handle].gone = gone
		}
	}
	s.cfg = s.given
	s.settings = nil
	s.log = nil
	s.writer = nil
	s.opening = opening{}
	s.clock = clock{}
	s.phase = recovering
}
