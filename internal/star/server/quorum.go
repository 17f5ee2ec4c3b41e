package server

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/star/journal"
)

// Which votes verify their frame. A successor goes on from the logs of those who reach it, and decides
// again what none of them holds. So a vote verifies only if its side is a majority of the quorum, some
// seats that are stored for the successor, and that verifies nothing until half of them have come with
// a part of its own log. One of those then holds every frame that was verified. Where nothing is stored, any
// player may have verified frames alone, and so all must come.

// quorum is the seats whose majority verifies a frame.
type quorum struct {
	// stored is empty while nothing has been verified. Until next is stored too, a successor may be given either.
	stored, next base.Set
	// vouching is the seats that have shown a successor that its log lacks nothing of theirs.
	vouching base.Set
	// missing is, where nothing is stored, the handles that have yet to.
	missing base.Set
	// from is the first incomplete frame of the log that was taken over, and fromEpoch that of its tip.
	from      base.Frame
	fromEpoch uint32
	// whole is set once the log is known to have every frame that was verified.
	whole bool
	// verified is the first checksum after all that may have been.
	verified protocol.SumIndex
}

// openQuorum starts from the stored one, with the log that the match goes on from.
func (s *Server) openQuorum() {
	stored := s.cfg.Quorum
	s.quorum = quorum{stored: stored, next: stored, whole: stored.Empty(), from: s.writer.Complete(), fromEpoch: s.log.Tip.Epoch}
	for i, column := range s.writer.Columns {
		gone := column.Absent == base.Vacant || column.Absent == base.Left || barred(column.Absent)
		if s.cfg.Restartable && s.log.End() > 0 && !gone {
			s.quorum.missing = s.quorum.missing.With(base.Handle(i))
			s.quorum.whole = false
		}
	}
	if s.voting.interval > 0 && !stored.Empty() {
		s.quorum.verified = s.voting.index(s.writer.Complete())
	}
}

// vouch counts a player whose log is a part of ours, or who has voted on no frame beyond the log that we took over.
func (s *Server) vouch(c *client) {
	q := &s.quorum
	if !c.Vouches || !c.Holds || c.Handles.Empty() || s.cfg.Restartable && c.Tip.Position == 0 {
		return
	}
	if c.Tip.Position >= s.log.First() && s.log.Has(c.Tip) || c.Tip.Epoch == q.fromEpoch && c.Summed < q.from {
		q.vouching = q.vouching.With(c.Handles.First())
		q.missing = q.missing.Minus(c.Handles)
		q.whole = q.whole || q.missing.Empty() && !result.Majority(q.stored.Minus(q.vouching), q.stored)
	}
}

// updateQuorum makes it the seats that are present, once most of those hold every frame that was verified.
func (s *Server) updateQuorum() {
	q := &s.quorum
	if s.cfg.KeepQuorum == nil || !q.whole {
		return
	}
	if q.next == q.stored && s.voting.next >= q.verified {
		present := s.seatsOf(s.writer.Present())
		var holders base.Set
		for seat := range present.All() {
			if s.seats[seat].holds >= q.verified {
				holders = holders.With(seat)
			}
		}
		if result.Majority(holders, present) {
			q.next = present
		}
	}
	if q.next != q.stored && s.cfg.KeepQuorum(q.next) {
		q.stored = q.next
	}
}

// secures reports whether the vote that has just been counted verifies its frame.
func (s *Server) secures(i protocol.SumIndex, vote journal.Vote) bool {
	if s.cfg.KeepQuorum == nil {
		return s.quorum.whole
	}
	q := &s.quorum
	var side base.Set
	for _, ballot := range s.voting.cast {
		if !vote.Tied && ballot.Sum == vote.Sum {
			side = side.With(ballot.Seat)
		}
	}
	if !q.whole || !result.Majority(side.Intersect(q.stored), q.stored) || !result.Majority(side.Intersect(q.next), q.next) {
		return false
	}
	q.verified = max(q.verified, i+1)
	return true
}
