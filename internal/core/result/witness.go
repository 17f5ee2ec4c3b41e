package result

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
)

// Witness decides a match's result, once, at a relay or an arbiter. A seat is named by its lowest handle.
//
// The members are the seats that are present, and those that have voted for an end. An end that
// more than half of them vote for is the result. One that more than half of them play past is
// dismissed with its voters, and the match goes on. If neither can happen, the match is Disputed.
type Witness struct {
	tally Tally
	// seats is all who have played.
	seats base.Set
	// dismissed finished where the majority played on.
	dismissed base.Set
	// unproven is the seats whose silence may be the fault of the witness's own line.
	unproven base.Set

	match   Result
	decided bool
}

// NewWitness returns that of a match that starts with some seats.
func NewWitness(seats base.Set) *Witness { return &Witness{seats: seats} }

// Clone returns a witness that shares no storage with w.
func (w *Witness) Clone() *Witness {
	clone := *w
	clone.tally.ballots = slices.Clone(w.tally.ballots)
	return &clone
}

// Restore takes the result that a predecessor decided.
func (w *Witness) Restore(match Result) {
	w.match = match
	w.decided = true
}

// SetUnproven names the seats whose silence proves nothing, as when the witness runs inside their opponent.
// Nobody wins by the forfeit of one that has not withdrawn.
func (w *Witness) SetUnproven(seats base.Set) { w.unproven = seats }

// Cast takes a seat's ballot. A dismissed seat is a member again when a new session says that it is Playing.
func (w *Witness) Cast(seat base.Handle, b Ballot) {
	if w.dismissed.Has(seat) && b.Stage == Playing {
		w.dismissed = w.dismissed.Without(seat)
		w.tally.Clear(seat)
	}
	w.tally.Cast(seat, b)
}

// Replace forgets the ballot of a seat that a stranger has taken.
func (w *Witness) Replace(seat base.Handle) {
	w.dismissed = w.dismissed.Without(seat)
	w.tally.Clear(seat)
}

// Claimed returns the newest frame at which a member says that the match ended, or the null frame.
func (w *Witness) Claimed() base.Frame {
	newest := base.NullFrame
	for seat := range w.tally.finished.Minus(w.dismissed).All() {
		newest = max(newest, w.tally.Ballot(seat).Final.Frame)
	}
	return newest
}

// Decide counts the ballots, and reports whether there is anything new to tell. present is the seats
// that the witness has not seen leave or fall silent.
func (w *Witness) Decide(present base.Set) (changed bool) {
	w.seats = w.seats.Union(present)
	for !w.decided {
		voters := w.tally.finished.Minus(w.dismissed)
		if voters.Empty() || !w.count(voters, present.Minus(w.tally.withdrawn).Minus(w.dismissed).Union(voters)) {
			break
		}
		changed = true
	}
	return changed
}

// count decides the match or dismisses one side, and reports whether it did.
func (w *Witness) count(voters, members base.Set) bool {
	open := Majority(members.Minus(voters), members)
	for seat := range voters.All() {
		ballot := w.tally.Ballot(seat)
		c := w.tally.Count(members, ballot.Final)
		switch {
		case Majority(c.For, members):
			w.Restore(Result{Outcome: w.outcome(c.For, ballot), Final: ballot.Final})
			return true
		case Majority(c.Passed, members):
			w.dismissed = w.dismissed.Union(c.For)
			return true
		}
		open = open || Majority(c.For.Union(c.Open), members)
	}
	if !open {
		w.Restore(Result{Outcome: Disputed, Final: Final{Frame: base.NullFrame}})
	}
	return !open
}

func (w *Witness) outcome(side base.Set, ballot Ballot) Outcome {
	switch {
	case side.Len() > 1 || w.seats.Len() <= 1:
		return Agreed
	case ballot.Doubted:
		return Disputed
	case !w.unproven.Minus(side).Minus(w.tally.withdrawn).Empty():
		return Unconfirmed
	}
	return Forfeited
}

// Match returns the match's result, once it is decided. Where no end had a majority, its frame is null.
func (w *Witness) Match() (Result, bool) { return w.match, w.decided }

// Told returns what a seat is to be told, for Result.For: the match's result, or that it is dismissed.
func (w *Witness) Told(seat base.Handle) (Result, bool) {
	if w.dismissed.Has(seat) {
		return Result{Outcome: Disputed, Final: w.tally.Ballot(seat).Final}, true
	}
	return w.match, w.decided
}

// Of returns a seat's own result as things stand, for the match's record.
func (w *Witness) Of(seat base.Handle) Result {
	ballot := w.tally.Ballot(seat)
	told, ok := w.Told(seat)
	switch {
	case ballot.Stage == Finished && !ok:
		return Result{Outcome: Unconfirmed, Final: ballot.Final}
	case ballot.Stage == Withdrew || !ok:
		return Result{Final: Final{Frame: base.NullFrame}}
	}
	return told.For(ballot)
}
