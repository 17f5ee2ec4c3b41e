package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// How a match begins and ends.

const (
	// leastIdleLimit is the least time that a match lasts with no player heard.
	leastIdleLimit = time.Minute
	// finishWithin is how long the sessions of a match that is over have to take the rest.
	finishWithin = 30 * time.Second
)

// gather waits for the host's settings, and then for the players.
func (s *Server) gather() {
	if s.hadPredecessor() {
		s.becomeSuccessor()
		return
	}
	first := s.firstPlayer()
	if first == nil && s.settings == nil {
		return
	}
	if first != nil && s.clock.awaitedAt == 0 {
		s.clock.awaitedAt = s.now + 1
	}
	if s.settings == nil {
		if s.awaitedSeats().Minus(first.Handles).Has(s.cfg.Host) && !s.overdue(first.SyncTimeout) {
			return
		}
		settings := first.EnterRequest
		s.adopt(&settings, journal.NewLog(journal.NewLedger(&settings.Terms)))
	}
	s.admitWaiting()
	var ready base.Set
	expected := s.everyone().Minus(s.cfg.Open)
	for handle := range s.everyone().All() {
		if seat := &s.seats[handle]; seat.owner != nil && seat.owner.ready() {
			ready = ready.With(handle)
		} else if seat.gone != base.Present && seat.gone != base.Restarted {
			expected = expected.Without(handle)
		}
	}
	if !ready.Empty() && (expected.Minus(ready).Empty() || s.overdue(s.settings.SyncTimeout)) {
		s.begin(ready)
	}
}

// ready reports whether a player is there, and has had time to measure its round trip.
func (c *client) ready() bool {
	return c.there() && c.opened() && (c.RTT.Samples() > 0 || c.Age(c.server.now) >= lately)
}

func (s *Server) overdue(timeout time.Duration) bool {
	return timeout > 0 && s.now-s.clock.awaitedAt >= timeout
}

// firstPlayer returns the host if it has entered, or else the player with the lowest handle, or nil.
func (s *Server) firstPlayer() (first *client) {
	for _, c := range s.clients {
		switch {
		case c.Handles.Empty() || c.stage != waiting && !c.inside():
		case c.Handles.Has(s.cfg.Host):
			return c
		case first == nil || c.Handles.First() < first.Handles.First():
			first = c
		}
	}
	return first
}

// adopt fixes the match's settings, and the log to go on with.
func (s *Server) adopt(settings *wire.EnterRequest, log *journal.Log) {
	s.settings = settings
	s.log = log
	s.growth = growth{end: log.End(), cell: wire.LeastCell, spectatorCell: wire.LeastCell}
	s.writer = journal.NewWriter(log, journal.NewSealer(&s.cfg.Key, s.cfg.MatchID, &settings.Terms), s.cfg.Epoch)
	s.local.Tick = time.Second / time.Duration(settings.Terms.FPS)
	tolerance := cmp.Or(s.cfg.Tolerance, min(settings.Tolerance, contract.MaxTolerance), DefaultTolerance)
	// The longest prediction window must hold it, and a round trip too.
	s.cfg.Tolerance = min(max(tolerance, 3*s.local.Tick), base.MaxWindow/2*s.local.Tick)
	settings.Notify = max(settings.Notify, s.cfg.Tolerance+s.local.Tick)
	settings.Timeout = max(settings.Timeout, settings.Notify)
	s.cfg.BroadcastDelay = min(max(s.cfg.BroadcastDelay, settings.BroadcastDelay), contract.MaxBroadcastDelay)
	s.broadcast.reader = log.Oldest()
	s.voting.open(&settings.Terms, &log.Tip)
	s.openQuorum()
	for _, kept := range settings.Reserved {
		s.cfg.Open = s.cfg.Open.Union(kept.Handles)
		for handle := range kept.Handles.All() {
			if s.seats[handle].key == (base.SeatKey{}) {
				s.seats[handle].key = kept.Key
			}
		}
	}
}

// begin starts a new match with the players who are ready.
func (s *Server) begin(ready base.Set) {
	s.startClock()
	s.introduce(ready)
	for handle := range s.everyone().Minus(ready).All() {
		switch seat := &s.seats[handle]; {
		case seat.gone != base.Present:
			s.makeAbsent(seat.group, seat.gone)
		case s.cfg.Open.Has(handle):
			s.makeAbsent(seat.group, base.Vacant)
		default:
			s.makeAbsent(seat.group, base.TimedOut)
		}
	}
	s.openVerdict()
	s.sendNews()
}

// idleLimit is how long the match waits for a player when it has no other.
func (s *Server) idleLimit() time.Duration {
	return max(leastIdleLimit, s.settings.Timeout+s.settings.ReconnectWindow)
}

// deserted reports whether no player is present, or likely to come back.
func (s *Server) deserted() bool {
	near := func(c *client) bool {
		return !c.Handles.Empty() && c.stage < refused && c.silence() < s.settings.Timeout
	}
	away := func(seat seat) bool { return s.clock.time-seat.lastInput < s.idleLimit() }
	return s.writer.Present().Empty() && !slices.ContainsFunc(s.clients, near) && !slices.ContainsFunc(s.seats, away)
}

func (s *Server) watchEnd() {
	switch {
	case s.now-s.clock.heardAt < s.idleLimit():
	case s.writer.Present().Empty():
		s.finish(base.Left)
	default:
		s.finish(base.Expired)
	}
}

// finish ends the match. Spectators get all of the log at once.
func (s *Server) finish(why base.Reason) {
	if s.phase == over {
		return
	}
	wasRunning := s.phase == running
	s.phase = over
	s.ending = why
	s.endedAt = s.now
	if wasRunning {
		// The rows reach as far as anyone played.
		end := s.writer.Reach(s.everyone())
		for handle := range s.everyone().All() {
			s.writer.Fill(handle, end)
		}
		s.seal()
		s.broadcast.released = s.log.End()
	}
}

// closeWhenSent closes a link of a match that is over, once it has had all that it is owed.
func (s *Server) closeWhenSent(c *client) {
	if s.answersLatecomers() && !c.told {
		return
	}
	owed := c.told || c.watches() && c.stage == following
	sent := c.Channel().Queued() == 0 && len(c.downloads) == 0 && !c.lacksChats()
	switch {
	case c.stage == refused:
	case !owed, s.now-max(s.endedAt, c.since) >= finishWithin:
		s.close(c, wire.Goodbye{Reason: base.Expired})
	case !sent:
	case c.stage != following:
		s.close(c, wire.Goodbye{Reason: s.ending})
	case c.watches() && c.acked == s.log.End():
		// A player hangs up by itself, when it has played the end and cast its ballot.
		s.close(c, wire.Goodbye{Reason: s.ending, End: s.log.Tip.Complete()})
	}
}
