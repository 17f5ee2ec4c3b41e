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
	// verdictsABeat spreads those that have waited, so that packets still have room to repeat the log.
	verdictsABeat = 4
)

// court is the verdicts.
type court struct {
	interval int
	// next is the first checksum that is not decided. verdicts has those before it.
	next     protocol.SumIndex
	verdicts *protocol.SumLog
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
	// reported is the first vote not given to OnChecksum, and reviewed the first not compared with a verdict.
	reported, reviewed protocol.SumIndex
	// differs is set while its newest reviewed vote is not the verdict.
	differs bool
}

func (c *court) open(terms *wire.Terms, tip *journal.Ledger) {
	c.interval = terms.SumInterval
	if c.interval == 0 {
		return
	}
	// A successor does not go back to what its predecessor gave up on.
	c.next = protocol.SumIndex(max(int(tip.Judged), int(tip.Complete()-longestVote)/c.interval))
	c.verdicts = protocol.NewSumLog(c.interval, c.next)
	c.none = protocol.NewSumLog(c.interval, 0)
}

func (c *court) frame(i protocol.SumIndex) int64 { return int64(i) * int64(c.interval) }

func (s *Server) openBallot(c *client, origin wire.Origin) {
	if s.court.interval == 0 {
		return
	}
	from := s.court.next
	c.ballot = ballot{votes: c.ExchangeSums(s.court.none, s.court.interval, from), reported: from, reviewed: from}
	if origin != wire.FromHeld {
		c.seat().doubted = origin == wire.FromSnapshot
	}
}

// judge gives the verdicts that are due.
func (s *Server) judge() {
	if s.court.interval == 0 {
		return
	}
	complete := int64(s.writer.Complete())
	end := s.court.next + verdictsABeat
	for s.court.next < end && s.court.frame(s.court.next) < complete && s.decide(s.court.next, complete) {
		s.court.next++
	}
	for handle := range s.everyone().All() {
		if c := s.voter(handle); c != nil {
			s.review(c)
		}
	}
}

// voter returns the client whose first handle this is, if it sends checksums.
func (s *Server) voter(handle base.Seat) *client {
	if c := s.seats[handle].owner; c != nil && c.votes != nil && c.Handles.First() == handle {
		return c
	}
	return nil
}

// decide gives a checksum its verdict, or none if nobody voted, and reports whether it did.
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
	for _, side := range s.court.sides {
		if side.beats(first) {
			first, second = side, first
		} else if side.beats(second) {
			second = side
		}
	}
	if 2*first.votes <= cast+awaited && awaited > 0 {
		return false
	}
	s.court.verdicts.Add(i, first.sum)
	s.writer.Verdict(journal.Verdict{Index: int32(i), Sum: first.sum, Tied: 2*first.votes <= cast, Rival: second.sum})
	return true
}

func (s *Server) overdueVote(i protocol.SumIndex, complete int64, wait time.Duration) bool {
	return complete-s.court.frame(i) > int64(min(s.frames(wait), longestVote))
}

// tally sorts the votes for a checksum into sides, and counts those who may yet be waited for.
func (s *Server) tally(i protocol.SumIndex, complete int64, doubted bool) (cast, awaited int) {
	s.court.sides = s.court.sides[:0]
	awaitedByRivals := 0
	for handle := range s.everyone().All() {
		c := s.voter(handle)
		if c == nil || s.seats[handle].doubted != doubted {
			continue
		}
		switch sum, voted := c.votes.Get(i); {
		case voted:
			cast++
			s.court.count(c, sum)
		case c.votes.Next() > i:
		case !s.overdueVote(c.votes.Next(), complete, awaitVotes):
			awaited++
		case !s.overdueVote(c.votes.Next(), complete, awaitRivals):
			awaitedByRivals++
		}
	}
	if len(s.court.sides) > 1 {
		awaited += awaitedByRivals
	}
	return cast, awaited
}

func (c *court) count(voter *client, sum uint64) {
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

// beats prefers the larger side and then, as a mesh does, the one with the longest-standing player.
func (a side) beats(b side) bool {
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
	possible := protocol.SumIndex((int(s.writer.Complete()) + s.court.interval - 1) / s.court.interval)
	end := min(c.votes.Next(), possible)
	for c.reported = max(c.reported, end-most); c.reported < end; c.reported++ {
		if sum, ok := c.votes.Get(c.reported); ok && s.cfg.OnChecksum != nil {
			s.cfg.OnChecksum(c.Handles, base.Frame(s.court.frame(c.reported)), sum)
		}
	}
	end = min(end, s.court.next)
	for c.reviewed = max(c.reviewed, end-most); c.reviewed < end; c.reviewed++ {
		sum, voted := c.votes.Get(c.reviewed)
		verdict, decided := s.court.verdicts.Get(c.reviewed)
		switch {
		case !voted || !decided:
		case sum == verdict:
			c.differs = false
			c.seat().doubted = false
		case !c.differs:
			c.differs = true
			s.stats.Desyncs++
			s.seekEvidence(c, base.Frame(s.court.frame(c.reviewed)))
		}
	}
}
