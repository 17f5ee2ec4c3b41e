package relaywire

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
)

// KeptMatches is how many of a room's latest matches the relay answers for.
const KeptMatches = 2

// Ballot is what a player's session says of a match's end. Count numbers a process's
// ballots from 1, so that one can be repeated on a new link.
type Ballot struct {
	MatchID uint64
	Count   uint32
	Ballot  result.Ballot
	// Joining says that the process came to a running match, and has yet to play in it.
	Joining bool
}

// Verdict is how a match stands for the receiver. Each replaces the last.
type Verdict struct {
	MatchID uint64
	// Count is that of the last Ballot that the relay has from this process.
	Count uint32
	// Dismissed says that the seat has finished where the majority played on.
	Dismissed bool
	Decided   bool
	Result    result.Result // if Decided
}

func (*Ballot) kind() kind  { return kindBallot }
func (*Verdict) kind() kind { return kindVerdict }

func (m *Ballot) fields(c *coder) {
	number(c, &m.MatchID, 8)
	number(c, &m.Count, 4)
	b := &m.Ballot
	number(c, &b.Stage, 1)
	c.require(b.Stage <= result.Withdrew, "there is no such stage")
	switch b.Stage {
	case result.Playing:
		c.frame(&b.Passed)
		c.flag(&m.Joining)
	case result.Finished:
		c.final(&b.Final)
		c.flag(&b.Doubted)
		c.require(b.Final.Frame >= 0, "a ballot finishes at no frame")
	}
}

func (m *Verdict) fields(c *coder) {
	number(c, &m.MatchID, 8)
	number(c, &m.Count, 4)
	c.flag(&m.Dismissed)
	c.flag(&m.Decided)
	if m.Decided {
		c.result(&m.Result)
	}
}

func (c *coder) result(r *result.Result) {
	number(c, &r.Outcome, 1)
	c.require(r.Outcome <= result.Agreed, "there is no such outcome")
	c.final(&r.Final)
}

// frame is one more than the frame, so that the null frame is zero.
func (c *coder) frame(f *base.Frame) {
	n := uint32(*f + 1)
	number(c, &n, 4)
	if c.reading && c.require(n <= uint32(base.MaxFrame)+1, "a frame is out of range") {
		*f = base.Frame(n) - 1
	}
}

func (c *coder) final(f *result.Final) {
	c.frame(&f.Frame)
	c.frame(&f.First)
	c.require(f.First >= 0 && f.Frame <= base.MaxFrame-f.First, "a result's frames are out of range")
	number(c, &f.Sum, 8)
	c.seats(&f.Absent)
}
