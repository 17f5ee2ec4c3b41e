package server

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/internal/star/journal"
)

// Which checksum stands for each compared frame, and so whose state is believed.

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
	none *protocol.SumLog
	// shared is the first checksum after the last that a majority of two or more had.
	shared protocol.SumIndex
	// doubted is set from a difference that no such majority has settled, to the next that there is.
	doubted bool
	// lateRival, if hasLateRival, is the checksum of such a difference that came after its vote.
	lateRival    uint64
	hasLateRival bool
	// contested is set while a vote waits in which those who can win differ.
	contested bool

	cast, leading []desync.Ballot // scratch
}

// voter is what outlives the links of a seat that sends checksums.
type voter struct {
	// since is the frame at which its session came.
	since base.Frame
	// credit is how far its state is believed.
	credit wire.Credit
	// holds is the first checksum whose frame it is not known to hold the log for.
	holds protocol.SumIndex
	// mended is its first checksum since its last repair.
	mended protocol.SumIndex
	// parted is the checksums, oldest first, that a link of its left undecided.
	parted []partedVote
}

type partedVote struct {
	index  protocol.SumIndex
	sum    uint64
	credit wire.Credit
}

// checksums is one link's.
type checksums struct {
	// votes is nil for a spectator, and with detection off.
	votes *protocol.SumLog
	// reported is the first vote not given to OnChecksum, and reviewed the first not compared with the majority's.
	reported, reviewed protocol.SumIndex
	// differs is set while its newest reviewed vote is not the majority's.
	differs bool
	// gaveLast is set once it has sent those that it leaves with.
	gaveLast bool
}

func (v *voting) open(terms *wire.Terms, tip *journal.Ledger) {
	v.interval = terms.SumInterval
	if v.interval == 0 {
		return
	}
	// A successor does not go back to what its predecessor gave up on.
	v.next = protocol.SumIndex(max(int(tip.NextVote), int(tip.Complete()-longestVote)/v.interval))
	v.shared = v.next
	v.majority = protocol.NewSumLog(v.interval, v.next)
	v.none = protocol.NewSumLog(v.interval, 0)
}

func (v *voting) frame(i protocol.SumIndex) int64 { return int64(i) * int64(v.interval) }

// index is that of the first compared frame from f on.
func (v *voting) index(f base.Frame) protocol.SumIndex {
	return protocol.SumIndex((int64(f) + int64(v.interval) - 1) / int64(v.interval))
}

// settled reports whether the checksums up to a frame are decided.
func (v *voting) settled(f base.Frame) bool { return v.interval == 0 || v.frame(v.next) > int64(f) }

// openVotes starts to take the checksums of a player that has been sent a Start.
func (s *Server) openVotes(c *client, origin wire.Origin) {
	if s.voting.interval == 0 {
		return
	}
	s.keepVotes(c)
	from := s.voting.next
	c.checksums = checksums{votes: c.ExchangeSums(s.voting.none, s.voting.interval, from), reported: from, reviewed: from}
	switch seat := c.seat(); origin {
	case wire.FromHeld:
		seat.credit = max(seat.credit, c.Credit) // a successor has only its word
	case wire.FromZero:
		seat.credit = wire.Believed
	case wire.FromSnapshot:
		seat.credit = wire.Copied
	}
}

// keepVotes saves the checksums of a link that ends, so that a player cannot take a difference away with it.
func (s *Server) keepVotes(c *client) {
	if c.votes == nil || !c.plays() {
		return
	}
	s.review(c)
	seat := c.seat()
	from, end := s.voting.next, min(c.votes.Next(), s.voting.index(s.writer.Complete()))
	if n := len(seat.parted); n > 0 {
		from = max(from, seat.parted[n-1].index+1)
	}
	for i := from; i < end; i++ {
		if sum, ok := c.votes.Get(i); ok {
			seat.parted = append(seat.parted, partedVote{i, sum, seat.creditAt(i)})
		}
	}
}

// creditAt is that of one checksum. After a repair a player has the state of one who was believed.
func (v *voter) creditAt(i protocol.SumIndex) wire.Credit {
	if v.credit == wire.Outvoted && v.mended > 0 && i >= v.mended {
		return wire.Outranked
	}
	return v.credit
}

// countVotes decides the checksums that are due.
func (s *Server) countVotes() {
	if s.voting.interval == 0 {
		return
	}
	complete := int64(s.writer.Complete())
	s.voting.contested = false
	s.updateQuorum()
	for i := 0; i < decisionsPerTick && s.voting.frame(s.voting.next) < complete && s.decide(s.voting.next, complete); i++ {
		s.voting.next++
		s.reviewAll()
	}
	s.reviewAll()
}

func (s *Server) reviewAll() {
	for handle := range s.everyone().All() {
		if c := s.voter(handle); c != nil {
			s.review(c)
		}
		if seat := &s.seats[handle]; len(seat.parted) > 0 {
			seat.parted = slices.DeleteFunc(seat.parted, func(p partedVote) bool { return p.index < s.voting.next })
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

// decide writes the checksum that stands, or none if nobody voted who could win, and reports whether it did.
func (s *Server) decide(i protocol.SumIndex, complete int64) bool {
	v := &s.voting
	// One who has lost a tie, or only repeats its donor, can win when nobody better is left.
	awaited, leaders := s.tally(i, complete, wire.Believed)
	if leaders == 0 {
		awaited, leaders = s.tally(i, complete, wire.Outranked)
	}
	if len(v.leading) == 0 {
		return leaders == 0 && s.overdueVote(i, complete, awaitVotes)
	}
	vote := journal.Vote{Index: int32(i), Sum: desync.Winner(v.leading).Sum}
	cast, votes := len(v.cast), desync.Count(v.cast, vote.Sum)
	if 2*votes <= cast+awaited && awaited > 0 {
		v.contested = desync.Count(v.leading, vote.Sum) < len(v.leading)
		return false
	}
	switch {
	case 2*votes <= cast:
		vote.Tied = true
		vote.Rival = desync.Winner(slices.DeleteFunc(v.cast, func(b desync.Ballot) bool { return b.Sum == vote.Sum })).Sum
	case votes > 1:
		v.shared = i + 1
		v.doubted = false
	case v.hasLateRival:
		vote.Tied = true
		vote.Rival = v.lateRival
	default:
		vote.Alone = true
	}
	vote.Unsafe = !s.secures(i, vote)
	v.hasLateRival = false
	v.doubted = v.doubted || vote.Tied
	v.majority.Add(i, vote.Sum)
	s.writer.Majority(vote)
	return true
}

func (s *Server) overdueVote(i protocol.SumIndex, complete int64, wait time.Duration) bool {
	return complete-s.voting.frame(i) > int64(min(s.frames(wait), longestVote))
}

// tally gathers the votes for a checksum. Those with at least some credit are leading, and only they can win. It
// counts the players who may yet be waited for, and the leaders, whether they have voted or are waited for.
func (s *Server) tally(i protocol.SumIndex, complete int64, least wire.Credit) (awaited, leaders int) {
	v := &s.voting
	v.cast = v.cast[:0]
	v.leading = v.leading[:0]
	awaitedByRivals := 0
	for handle := range s.everyone().All() {
		c := s.voter(handle)
		ballot, credit, voted := s.ballotOf(handle, i)
		switch {
		case credit == wire.Copied && least == wire.Believed:
		case voted:
			v.cast = append(v.cast, ballot)
			if credit <= least {
				v.leading = append(v.leading, ballot)
				leaders++
			}
		case c == nil || c.votes.Next() > i:
		case !s.overdueVote(c.votes.Next(), complete, awaitVotes):
			awaited++
			if credit <= least {
				leaders++
			}
		case !s.overdueVote(c.votes.Next(), complete, awaitRivals):
			awaitedByRivals++
		}
	}
	if len(v.cast) > 0 && desync.Count(v.cast, v.cast[0].Sum) < len(v.cast) {
		awaited += awaitedByRivals
	}
	return awaited, leaders
}

// ballotOf returns a seat's vote, if it has one. A player who has gone has no state to give, so it wins no tie.
func (s *Server) ballotOf(handle base.Handle, i protocol.SumIndex) (ballot desync.Ballot, credit wire.Credit, voted bool) {
	seat := &s.seats[handle]
	ballot = desync.Ballot{Since: seat.since, Seat: handle}
	if c := s.voter(handle); c != nil {
		ballot.Sum, voted = c.votes.Get(i)
	}
	if !voted && len(seat.parted) > 0 && seat.parted[0].index == i {
		return desync.Ballot{Sum: seat.parted[0].sum, Since: base.MaxFrame, Seat: handle}, seat.parted[0].credit, true
	}
	return ballot, seat.creditAt(i), voted
}

// review looks at a player's new votes.
func (s *Server) review(c *client) {
	// A vote for a frame that is not complete is a lie, and waits.
	const most = 1024
	end := min(c.votes.Next(), s.voting.index(s.writer.Complete()))
	if end > c.reported {
		c.seat().holds = end
	}
	for c.reported = max(c.reported, end-most); c.reported < end; c.reported++ {
		if sum, ok := c.votes.Get(c.reported); ok && s.cfg.OnChecksum != nil {
			s.cfg.OnChecksum(c.Handles, s.opening.First()+base.Frame(s.voting.frame(c.reported)), sum)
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
			c.seat().credit = wire.Believed
		default:
			s.discredit(c, sum)
		}
	}
}

// discredit notes that the checksum which is being reviewed has lost its vote.
func (s *Server) discredit(c *client, sum uint64) {
	v, seat := &s.voting, c.seat()
	f := base.Frame(v.frame(c.reviewed))
	if c.reviewed >= seat.mended {
		seat.mended = 0
	}
	switch {
	case seat.credit == wire.Copied:
	case c.reviewed < v.shared:
		seat.credit = wire.Outvoted
	case seat.credit == wire.Believed:
		seat.credit = wire.Outranked
		if !v.doubted {
			v.doubted = true
			v.lateRival = sum
			v.hasLateRival = true
		}
	}
	if !c.differs {
		c.differs = true
		s.stats.Desyncs++
		s.cache.withdraw(c.Handles.First(), f-base.Frame(v.interval))
		s.seekEvidence(c, f)
	}
}

// hearMended takes a player's word that its checksums from a frame on come from the state that it was given.
func (s *Server) hearMended(c *client, body []byte) error {
	from, err := wire.ParseRequest(body)
	if err == nil && c.plays() && c.votes != nil {
		c.seat().mended = s.voting.index(max(from, 1))
	}
	return err
}

// hearLast passes on the checksums that a player leaves with, for whoever is left alone to compare.
func (s *Server) hearLast(c *client, body []byte) error {
	last, err := wire.ParseLast(body)
	if err != nil || !c.plays() || c.votes == nil || c.gaveLast || s.phase != running || last.Newest.Frame > s.writer.Complete() {
		return err
	}
	c.gaveLast = true
	if s.review(c); c.believed() {
		s.writer.Last(last)
	}
	return nil
}
