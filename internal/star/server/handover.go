package server

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// How a successor gets the log from its players, a part at a time. The match goes on after the newest.
// The older ones come meanwhile, as far back as anybody has a use for them.

const (
	// logPart is the most that is asked for at once, besides what lies before it since a checkpoint.
	logPart = 64 << 10
	// A player has handOverGrace for a part, and a second for each handOverRate bytes sent, up to handOverWithin.
	handOverGrace  = 2 * time.Second
	handOverRate   = 4 << 10
	handOverWithin = 12 * time.Second
)

// handOver is a part that a player is sending.
type handOver struct {
	receiver *snapshot.Receiver
	received int
}

func (c *client) askForPart(from, until wire.Position) {
	c.handOver = handOver{receiver: snapshot.NewReceiver(recentLogLimit + journal.MaxLedger)}
	c.ask(logUpload, wire.HandOver{From: max(from, 0), Until: until}.Message())
}

// handingOver reports whether a player is sending a part, fast enough that nobody else need be asked.
func (c *client) handingOver() bool {
	allowed := handOverGrace + time.Duration(c.received)*time.Second/handOverRate
	return c.asked == logUpload && c.server.now-c.askedAt < min(allowed, handOverWithin)
}

// takeLog takes one message of a part.
func (s *Server) takeLog(c *client, message []byte) {
	c.received += len(message)
	whole, _ := c.receiver.Handle(message) // a bad one may be the rest of an earlier turn
	if whole == nil {
		return
	}
	terms := c.Terms
	part, _ := journal.NewSealer(&s.cfg.Key, s.cfg.MatchID, &terms).Adopt(whole.Data)
	s.endHandOver(c, part)
}

// endHandOver takes a player's answer, which is nil if it has no such part, or has forged it.
func (s *Server) endHandOver(c *client, part *journal.Log) {
	c.asked = noUpload
	c.handOver = handOver{}
	switch b := &s.backfill; {
	case s.phase == recovering:
		s.takeOver(c, part)
	case !b.open:
	case part != nil && s.log.Prepend(part):
		b.spent = b.spent.Without(c.Handles.First())
		s.broadcast.reader = s.log.Oldest()
		s.release()
		s.forgetOld()
	}
}

// backfill is a successor's way to the log that comes before its own.
type backfill struct {
	// open is set from a takeover until we have the start, or begin to forget.
	open bool
	// donor is the one that was last asked, or nil. spent is the seats that have not given what they were last asked for.
	donor *client
	spent base.Set
	// oldest is where the log begins of the player who has most.
	oldest wire.Position
	// whole is set once somebody waits for the log from its start.
	whole bool
}

// mayBackfill reports whether the log may yet come to reach back to a position.
func (s *Server) mayBackfill(to wire.Position) bool {
	return s.backfill.open && to < s.log.First() && s.backfill.oldest <= to
}

// hasOldLog reports whether a player entered with some of our log, and some that we lack.
func (s *Server) hasOldLog(c *client) bool {
	return c.Holds && !c.Handles.Empty() && (c.inside() || c.stage == waiting) && c.Oldest < s.log.First() &&
		c.Tip.Position >= s.log.First() && s.log.Has(c.Tip) &&
		(!s.backfill.spent.Has(c.Handles.First()) || c.handingOver())
}

func (s *Server) surveyOldLogs() {
	b := &s.backfill
	b.open = b.open && s.log.First() > 0
	b.oldest = s.log.First()
	for i := 0; b.open && i < len(s.clients); i++ {
		if c := s.clients[i]; c.Oldest < b.oldest && s.hasOldLog(c) {
			b.oldest = c.Oldest
		}
	}
}

// backfillGoal is a position that somebody needs the log to reach back to, and that it may. It is First if there is none.
func (s *Server) backfillGoal() wire.Position {
	// The players hold a little more than this, and forget it as they go.
	usual := s.log.Tip.Complete() - s.frames(handOverDepth+s.cfg.BroadcastDelay-time.Second)
	expected := s.cfg.BroadcastDelay > 0 || s.playerIsAway()
	if expected && !s.log.Covers(usual) && s.backfill.oldest < s.log.First() {
		return s.log.First() - 1
	}
	for _, c := range s.clients {
		if c.stage == waiting && c.Holds && s.mayBackfill(c.Tip.Position) {
			return c.Tip.Position
		}
	}
	if (s.backfill.whole || s.wantsWholeLog()) && s.mayBackfill(0) {
		return 0
	}
	return s.log.First()
}

// playerIsAway reports whether somebody who has played may yet come, with less of the log.
func (s *Server) playerIsAway() bool {
	for i := range s.seats {
		if seat := &s.seats[i]; seat.owner == nil && seat.gone == base.Present && s.writer.Columns[i].Seated {
			return true
		}
	}
	return false
}

// fetchOldLog asks the players in turn, so that no one line has to carry it all.
func (s *Server) fetchOldLog() {
	b := &s.backfill
	s.surveyOldLogs()
	if !b.open || b.donor != nil && b.donor.handingOver() {
		return
	}
	goal, first, turn := s.backfillGoal(), s.log.First(), 0
	if b.donor != nil {
		turn = int(b.donor.Handles.First()) + 1
	}
	for i := 0; i < len(s.seats) && goal < first; i++ {
		c := s.seats[(turn+i)%len(s.seats)].owner
		if c != nil && c.stage == following && c.there() && c.asked == noUpload && c.Oldest <= goal && s.hasOldLog(c) {
			b.donor = c
			b.spent = b.spent.With(c.Handles.First())
			c.askForPart(first-logPart, first)
			return
		}
	}
}
