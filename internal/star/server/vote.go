package server

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// Which checksum stands for each compared frame.

const (
	// A player whose checksums are awaitVotes behind is not waited for, or awaitRivals if the
	// others differ.
	awaitVotes  = 2 * time.Second
	awaitRivals = 5 * time.Second
	// longestVote keeps that within the checksums that a session holds.
	longestVote = 400
	// decisionsPerTick spreads the votes that have waited, so that packets still have room to repeat the log.
	decisionsPerTick = 4
)

// voting is the majority's checksums.
type voting struct {
	interval int
	// next is the first checksum that is not decided. majority has those before it.
	next     protocol.SumIndex
	majority *protocol.SumLog
	// none is our own checksums, of which there are none.
	none  *protocol.SumLog
	sides []side // scratch
}

// side is the players who sent one checksum.
type side struct {
	sum   uint64
	votes int
	// senior is the one who has played longest.
	senior *client
}

// ballot is one player's checksums.
type ballot struct {
	// votes is nil for a spectator, and with detection off.
	votes *protocol.SumLog
	// reported is the first vote not given to OnChecksum, and reviewed the first not compared with the majority's.
	reported, reviewed protocol.SumIndex
	// differs is set while its newest reviewed vote is not the majority's.
	differs bool
}

func (c *voting) open(terms *wire.Terms, tip *journal.Ledger) {
	c.interval = terms.SumInterval
	if c.interval == 0 {
		return
	}
	// A successor does not go back to what its predecessor gave up on.
	c.next = protocol.SumIndex(max(int(tip.NextVote), int(tip.Complete()-longestVote)/c.interval))
	c.majority = protocol.NewSumLog(c.interval, c.next)
	c.none = protocol.NewSumLog(c.interval, 0)
}

func (c *voting) frame(i protocol.SumIndex) int64 { return int64(i) * int64(c.interval) }

func (s *Server) openBallot(c *client, origin wire.Origin) {
	if s.voting.interval == 0 {
		return
	}
	from := s.voting.next
	c.ballot = ballot{votes: c.ExchangeSums(s.voting.none, s.voting.interval, from), reported: from, reviewed: from}
	if origin != wire.FromHeld {
		c.seat().unverified = origin == wire.FromSnapshot
	}
}

// countVotes decides the checksums that are due.
func (s *Server) countVotes() {
	if s.voting.interval == 0 {
		return
	}
	complete := int64(s.writer.Complete())
	end := s.voting.next + decisionsPerTick
	for s.voting.next < end && s.voting.frame(s.voting.next) < complete && s.decide(s.voting.next, complete) {
		s.voting.next++
	}
	for handle := range s.everyone().All() {
		if c := s.voter(handle); c != nil {
			s.review(c)
		}
	}
}

// voter returns the client whose first handle this is, if it sends checksums.
func (s *Server) voter(handle base.Handle) *client {
	if c := s.seats[handle].owner; c != nil && c.votes != nil && c.Handles.First() == handle {
		return c
	}
	return nil
}

// decide writes the majority's checksum, or none if nobody voted, and reports whether it did.
func (s *Server) decide(i protocol.SumIndex, complete int64) bool {
	// Those who started from a snapshot only repeat their donor, so they count when nobody else is left.
	cast, awaited := s.tally(i, complete, false)
	if cast+awaited == 0 {
		cast, awaited = s.tally(i, complete, true)
	}
	if cast == 0 {
		return awaited == 0 && s.overdueVote(i, complete, awaitVotes)
	}
	var first, second side
	for _, side := range s.voting.sides {
		if side.outweighs(first) {
			first, second = side, first
		} else if side.outweighs(second) {
			second = side
		}
	}
	if 2*first.votes <= cast+awaited && awaited > 0 {
		return false
	}
	s.voting.majority.Add(i, first.sum)
	s.writer.Majority(journal.Vote{Index: int32(i), Sum: first.sum, Tied: 2*first.votes <= cast, Rival: second.sum})
	return true
}

func (s *Server) overdueVote(i protocol.SumIndex, complete int64, wait time.Duration) bool {
	return complete-s.voting.frame(i) > int64(min(s.frames(wait), longestVote))
}

// tally sorts the votes for a checksum into sides, and counts those who may yet be waited for.
func (s *Server) tally(i protocol.SumIndex, complete int64, unverified bool) (cast, awaited int) {
	s.voting.sides = s.voting.sides[:0]
	awaitedByRivals := 0
	for handle := range s.everyone().All() {
		c := s.voter(handle)
		if c == nil || s.seats[handle].unverified != unverified {
			continue
		}
		switch sum, voted := c.votes.Get(i); {
		case voted:
			cast++
			s.voting.count(c, sum)
		case c.votes.Next() > i:
		case !s.overdueVote(c.votes.Next(), complete, awaitVotes):
			awaited++
		case !s.overdueVote(c.votes.Next(), complete, awaitRivals):
			awaitedByRivals++
		}
	}
	if len(s.voting.sides) > 1 {
		awaited += awaitedByRivals
	}
	return cast, awaited
}

func (c *voting) count(voter *client, sum uint64) {
	for i := range c.sides {
		if side := &c.sides[i]; side.sum == sum {
			side.votes++
			if voter.outranks(side.senior) {
				side.senior = voter
			}
			return
		}
	}
	c.sides = append(c.sides, side{sum: sum, votes: 1, senior: voter})
}

// outweighs prefers the larger side and then, as a mesh does, the one with the longest-standing player.
func (a side) outweighs(b side) bool {
	return a.votes > b.votes || a.votes == b.votes && a.senior.outranks(b.senior)
}

func (c *client) outranks(other *client) bool {
	ours, theirs := c.seat().since, other.seat().since
	return ours < theirs || ours == theirs && c.Handles.First() < other.Handles.First()
}

// review looks at a player's new votes.
func (s *Server) review(c *client) {
	// A vote for a frame that is not complete is a lie, and waits.
	const most = 1024
	possible := protocol.SumIndex((int(s.writer.Complete()) + s.voting.interval - 1) / s.voting.interval)
	end := min(c.votes.Next(), possible)
	for c.reported = max(c.reported, end-most); c.reported < end; c.reported++ {
		if sum, ok := c.votes.Get(c.reported); ok && s.cfg.OnChecksum != nil {
			s.cfg.OnChecksum(c.Handles, base.Frame(s.voting.frame(c.reported)), sum)
		}
	}
	end = min(end, s.voting.next)
	for c.reviewed = max(c.reviewed, end-most); c.reviewed < end; c.reviewed++ {
		sum, voted := c.votes.Get(c.reviewed)
		majority, decided := s.voting.majority.Get(c.reviewed)
		switch {
		case !voted || !decided:
		case sum == majority:
			c.differs = false
			c.seat().unverified = false
		case !c.differs:
			c.differs = true
			s.stats.Desyncs++
			s.seekEvidence(c, base.Frame(s.voting.frame(c.reviewed)))
		}
	}
}
