package server

import (
	"cmp"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// How a successor takes a match over: it waits for the seats, and goes on from the
// longest log that any of them holds.

const (
	// awaitSeats is how long it waits for the rest, once one player with a log has come.
	awaitSeats = 3 * time.Second
	// awaitLog is how long it waits for any, once a player has come that has none.
	awaitLog = 10 * time.Second
	// A player has handOverGrace for its log, and a second for each handOverRate bytes sent.
	handOverGrace = 2 * time.Second
	handOverRate  = 32 << 10
	// recoverWithin bounds all the hand-overs together.
	recoverWithin = 30 * time.Second
)

type recovery struct {
	// firstAt is when the first player entered and holderAt the first with a log, or 0.
	firstAt, holderAt time.Duration
	// donor is the one whose log is on its way, or nil. slow is those who were asked and have
	// not finished, and failed those whose log was not what they claimed.
	donor        *client
	receiver     *snapshot.Receiver
	received     int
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
	case entered.Empty(), s.handingOver():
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

func (s *Server) handingOver() bool {
	r := &s.recovery
	if r.donor == nil || r.donor.asked != logUpload {
		return false
	}
	return s.now-r.donor.askedAt < handOverGrace+time.Duration(r.received)*time.Second/handOverRate
}

func (s *Server) askForLog(c *client) {
	r := &s.recovery
	if r.donor != nil {
		r.donor.asked = noUpload
	}
	r.donor = c
	r.slow = r.slow.With(c.Handles.First())
	r.receiver = snapshot.NewReceiver(recentLogLimit + journal.MaxLedger)
	r.received = 0
	c.ask(logUpload, wire.MsgHandOver, 0)
}

// takeLog takes a part of the donor's log. With the last, the match goes on.
func (s *Server) takeLog(c *client, part []byte) {
	s.recovery.received += len(part)
	whole, _ := s.recovery.receiver.Handle(part) // a bad part may be the rest of an earlier turn
	if whole == nil {
		return
	}
	c.asked = noUpload
	s.recovery.failed = s.recovery.failed.With(c.Handles.First())
	settings := c.EnterRequest
	log, err := journal.NewSealer(&s.cfg.Key, s.cfg.MatchID, &settings.Terms).Adopt(whole.Data)
	if err != nil || log.Tip.Tip != c.Tip {
		return
	}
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
	s.admitWaiting()
	s.openVerdict()
}

// abandon ends a match of which nobody holds the log.
func (s *Server) abandon() {
	for _, c := range s.clients {
		if c.stage == waiting {
			s.refuse(c, wire.MatchGone, "it took the match over, and no player had its inputs")
		}
	}
	s.finish(base.Expired)
}
