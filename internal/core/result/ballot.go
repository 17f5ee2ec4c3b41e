package result

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// Stage is how far a session has come.
type Stage uint8

// The stages.
const (
	Playing  Stage = iota
	Finished       // a confirmed frame called Finish
	Withdrew       // the session ended before that
)

// Ballot is what one session says of the match's end. The zero value says nothing.
type Ballot struct {
	Stage Stage
	// Final is set if Finished.
	Final Final
	// Passed, while Playing, votes against every end before that frame: the session has played
	// those with confirmed inputs, and none called Finish.
	Passed base.Frame
	// Doubted is set if the session differed from one that has left, and no majority said which was right.
	Doubted bool
}

func (b Ballot) passed(f base.Frame) bool { return b.Stage == Playing && f >= 0 && b.Passed > f }

// Append appends the stage in a byte. Passed follows while Playing, and Final and a byte of Doubted if Finished.
func (b Ballot) Append(buf []byte) []byte {
	buf = append(buf, byte(b.Stage))
	switch b.Stage {
	case Playing:
		return codec.AppendInt(buf, int(b.Passed))
	case Finished:
		var doubted byte
		if b.Doubted {
			doubted = 1
		}
		return append(b.Final.Append(buf), doubted)
	}
	return buf
}

// ReadBallot reads what Ballot.Append wrote.
func ReadBallot(r *codec.Reader) Ballot {
	b := Ballot{Stage: Stage(r.Int(int(Withdrew)))}
	switch b.Stage {
	case Playing:
		b.Passed = base.Frame(r.Int(int(base.MaxFrame)))
	case Finished:
		b.Final = ReadFinal(r)
		b.Doubted = r.Bool()
	}
	return b
}

// Tally holds each seat's newest ballot.
type Tally struct {
	// ballots reaches to the highest seat that has cast one.
	ballots []Ballot
	// finished and withdrawn are the seats at those stages.
	finished, withdrawn base.Set
}

// Cast replaces a seat's ballot. One that is Finished stands, except that it may become Doubted.
func (t *Tally) Cast(seat base.Handle, b Ballot) {
	if t.finished.Has(seat) {
		t.ballots[seat].Doubted = t.ballots[seat].Doubted || b.Doubted
		return
	}
	t.Clear(seat)
	t.ballots = append(t.ballots, make([]Ballot, max(int(seat)+1-len(t.ballots), 0))...)
	t.ballots[seat] = b
	switch b.Stage {
	case Finished:
		t.finished = t.finished.With(seat)
	case Withdrew:
		t.withdrawn = t.withdrawn.With(seat)
	}
}

// Clear forgets a seat's ballot.
func (t *Tally) Clear(seat base.Handle) {
	if int(seat) < len(t.ballots) {
		t.ballots[seat] = Ballot{}
	}
	t.finished = t.finished.Without(seat)
	t.withdrawn = t.withdrawn.Without(seat)
}

// Ballot returns a seat's.
func (t *Tally) Ballot(seat base.Handle) Ballot {
	if int(seat) < len(t.ballots) {
		return t.ballots[seat]
	}
	return Ballot{}
}

// Finished returns the seats that have voted for an end.
func (t *Tally) Finished() base.Set { return t.finished }

// Count is how some seats stand to one end.
type Count struct {
	// For finished there, and Passed played on. Open may yet do either. The rest finished elsewhere.
	For, Passed, Open base.Set
}

// Count sorts the members by how they stand to an end.
func (t *Tally) Count(members base.Set, end Final) Count {
	var c Count
	for seat := range members.All() {
		switch b := t.Ballot(seat); {
		case b.Stage == Finished && b.Final == end:
			c.For = c.For.With(seat)
		case b.passed(end.Frame):
			c.Passed = c.Passed.With(seat)
		case b.Stage == Playing:
			c.Open = c.Open.With(seat)
		}
	}
	return c
}

// Majority reports whether a side is more than half of the members.
func Majority(side, members base.Set) bool { return 2*side.Len() > members.Len() }
