package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/wire"
)

// How a match gets its result, and who is told.

// verdict is the arbiter as the match's witness. Its seats are named by their lowest handles.
type verdict struct {
	witness *result.Witness
	// members is the handles that are not known to have gone.
	members base.Set
	// finished is the handles that have voted for an end, and that the others have not played past.
	finished base.Set
	// kept is set once the result may be told.
	kept bool
	// informed is the handles whose session has acknowledged it.
	informed base.Set
}

// Witness holds the ballots and the result. The caller only reads it.
func (s *Server) Witness() *result.Witness { return s.verdict.witness }

// Result returns the match's result, once the players may be told it.
func (s *Server) Result() (result.Result, bool) {
	match, _ := s.verdict.witness.Match()
	return match, s.verdict.kept
}

// restore ends a match that a predecessor has decided.
func (s *Server) restore(match result.Result) {
	s.verdict.witness.Restore(match)
	s.verdict.kept = true
	s.finish(base.Left)
}

// openVerdict makes members of all who are expected, so that one who never comes forfeits.
func (s *Server) openVerdict() {
	var played base.Set
	for handle := range s.everyone().All() {
		if s.writer.Columns[handle].Absent != base.Vacant {
			played = played.With(handle)
		}
	}
	s.verdict.members = played
	s.verdict.witness.Decide(s.seatsOf(played))
}

func (s *Server) seatsOf(handles base.Set) (seats base.Set) {
	for handle := range handles.All() {
		seats = seats.With(s.seats[handle].group.First())
	}
	return seats
}

// hearBallot takes a session's newest. An error means that it broke the protocol.
func (s *Server) hearBallot(c *client, body []byte) (err error) {
	if c.Ballot, err = wire.ParseCast(body); err != nil || !c.plays() {
		return err
	}
	if !s.cast(c) {
		return fmt.Errorf("%w: it ends the match at frame %d, whose inputs are not decided", codec.ErrMalformed, c.Ballot.Final.Frame)
	}
	return nil
}

// cast gives the witness a player's ballot, unless no session that follows our log could have it.
func (s *Server) cast(c *client) bool {
	if c.Ballot.Stage == result.Finished {
		if f := c.Ballot.Final.Frame; f < 0 || s.log != nil && f >= s.log.Tip.Complete() {
			return false
		}
		s.verdict.finished = s.verdict.finished.Union(c.Handles)
	}
	s.verdict.witness.Cast(c.Handles.First(), c.Ballot)
	return true
}

// judge counts the ballots of a running match.
func (s *Server) judge() {
	v := &s.verdict
	s.updateMembers()
	// The checksums before an end may yet put it in doubt.
	if !s.voting.settled(v.witness.Claimed()) {
		return
	}
	for handle := range v.finished.All() {
		if seat := &s.seats[handle]; seat.group.First() == handle && (s.voting.doubted || seat.credit >= wire.Outranked) {
			v.witness.Cast(handle, result.Ballot{Stage: result.Finished, Doubted: true}) // the rest of it stands
		}
	}
	v.witness.Decide(s.seatsOf(v.members))
	if _, decided := v.witness.Match(); decided {
		return
	}
	for handle := range v.finished.All() {
		if _, dismissed := v.witness.Told(s.seats[handle].group.First()); dismissed {
			v.finished = v.finished.Without(handle)
		}
	}
}

// updateMembers lets go of those who have gone. An arbiter inside a player's process cannot tell their silence
// from its own, and that player can remove them, so it takes neither for a fact unless it hears a majority.
// Nor does one that was restarted, while somebody is missing who may have been told a result before that.
func (s *Server) updateMembers() {
	v, present := &s.verdict, s.writer.Present()
	v.members = v.members.Union(present)
	if v.members == present {
		return
	}
	var heard base.Set
	for handle := range v.members.All() {
		seat := &s.seats[handle]
		switch absent := s.writer.Columns[handle].Absent; {
		case absent == base.Present:
			if seat.owner != nil && seat.owner.silence() < s.settings.Notify {
				heard = heard.With(handle)
			}
		case seat.gone == base.Left, absent != base.TimedOut && absent != base.Kicked:
			v.members = v.members.Without(handle)
		}
	}
	if !s.cfg.Hosted && s.quorum.missing.Empty() || result.Majority(s.seatsOf(heard), s.seatsOf(v.members)) {
		v.members = present
	}
}

// announce ends a match whose result is decided and kept, and tells each session what it has not heard.
func (s *Server) announce() {
	v := &s.verdict
	match, decided := v.witness.Match()
	if decided && !v.kept && (s.cfg.Keep == nil || s.cfg.Keep(match)) {
		v.kept = true
		s.finish(base.Left)
	}
	for _, c := range s.clients {
		switch {
		case !c.inside(), c.lacksChats():
		case !c.told:
			s.tell(c)
		case v.kept && c.Channel().Queued() == 0:
			v.informed = v.informed.Union(c.Handles)
		}
	}
}

func (s *Server) tell(c *client) {
	told, ok := s.Result()
	if c.plays() {
		// One who is dismissed is granted nothing, so that need not be kept first.
		if own, has := s.verdict.witness.Told(c.Handles.First()); has && own != told {
			told, ok = own, true
		}
	}
	if ok {
		c.told = true
		c.say(wire.Told(told))
	}
}

// answersLatecomers reports whether a match that is over may still have its result asked for.
func (s *Server) answersLatecomers() bool {
	_, decided := s.verdict.witness.Match()
	return decided && !s.closed && s.now-s.endedAt < s.answerFor()
}

func (s *Server) answerFor() time.Duration {
	if s.settings == nil {
		return leastIdleLimit
	}
	return s.idleLimit()
}

// owesResult reports whether a player who may come back has yet to learn the result.
func (s *Server) owesResult() bool {
	if !s.answersLatecomers() {
		return false
	}
	owed := func(handle base.Handle) bool {
		seat := &s.seats[handle]
		played := s.writer == nil || s.writer.Columns[handle].Absent != base.Vacant
		return played && seat.gone != base.Left && !barred(seat.gone)
	}
	return !s.verdict.kept || slices.ContainsFunc(slices.Collect(s.everyone().Minus(s.verdict.informed).All()), owed)
}

// admitLatecomers lets in those who have entered a match that is over, to learn its result. One
// that holds a part of our log gets the rest, and so can play the end itself.
func (s *Server) admitLatecomers() {
	for _, c := range s.clients {
		if c.stage != waiting || !s.answersLatecomers() {
			continue
		}
		if objection := s.objection(c); objection != "" {
			s.refuse(c, wire.NotAllowed, "%s", objection)
			continue
		}
		if c.Handles.Empty() && s.spectators() >= s.cfg.Spectators {
			s.refuse(c, wire.MatchGone, "the match is over")
			continue
		}
		s.take(c)
		c.enterStage(admitted)
		if s.log != nil && c.Holds && c.Terms == s.settings.Terms && c.Tip.Position >= s.log.First() && s.log.Has(c.Tip) {
			s.start(c, wire.FromHeld, c.Tip.Position)
		}
	}
}
