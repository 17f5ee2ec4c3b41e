package roster

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
)

// How the ballots on the match's end are counted.

// Cast takes our own ballot, which goes out with our news.
func (r *Roster) Cast(b result.Ballot) {
	r.ours.Ballot = b
	r.tally.Cast(r.self, b)
}

// HearResult takes the result in the goodbye of a seat that is now lost.
func (r *Roster) HearResult(seat base.Handle, theirs result.Result) {
	switch {
	case theirs.Outcome == result.Abandoned:
		r.Withdraw(seat)
	case !theirs.Away:
		r.tally.Cast(seat, result.Ballot{Stage: result.Finished, Final: theirs.Final})
	}
	if theirs.Outcome.Trusted() {
		r.reported = theirs
	}
}

// Claimed is the newest frame at which one of some seats says that the match ended, or the null frame.
func (r *Roster) Claimed(seats base.Set) base.Frame {
	newest := base.NullFrame
	for seat := range r.tally.Finished().Intersect(seats).All() {
		newest = max(newest, r.tally.Ballot(seat).Final.Frame)
	}
	return newest
}

// Undeclared is the survivors who have yet to say how they stand to our end. Those who joined after it never will.
func (r *Roster) Undeclared() base.Set {
	end := r.ours.Ballot.Final
	return r.tally.Count(r.Survivors().Minus(r.JoinedAfter(end.Frame)), end).Open
}

// JoinedAfter is the survivors whose first frame is later than f.
func (r *Roster) JoinedAfter(f base.Frame) (seats base.Set) {
	for seat := range r.Survivors().All() {
		if r.from[seat] > f {
			seats = seats.With(seat)
		}
	}
	return seats
}

// Result counts the ballots for a match without a witness. It returns what it would be if we waited
// no longer, and whether there is nothing left to wait for.
func (r *Roster) Result() (result.Result, bool) {
	ours := r.ours.Ballot
	if ours.Stage != result.Finished {
		return r.overruled()
	}
	count := r.tally.Count(r.seats, ours.Final)
	alone := count.For.Len() == 1 && r.seats.Minus(r.LostFor(base.Vacant)).Len() > 1
	differing := r.seats.Minus(count.For).Minus(count.Open)
	switch quorum := r.Quorum(count.For); {
	case quorum && !alone:
		return result.Result{Outcome: result.Agreed, Final: ours.Final}, true
	case quorum && !ours.Doubted:
		return result.Result{Outcome: result.Forfeited, Final: ours.Final}, true
	case r.reported.Outcome.Trusted():
		return r.reported, true
	case ours.Doubted || !differing.Empty():
		return result.Result{Outcome: result.Disputed, Final: ours.Final}, r.Undeclared().Empty()
	}
	return result.Result{Outcome: result.Unconfirmed, Final: ours.Final}, r.Undeclared().Empty()
}

// overruled is Result for a session that has not finished. The match is over for it if it has played
// past an end, and those who could play on with it are no majority.
func (r *Roster) overruled() (result.Result, bool) {
	voters := r.ours.Voters
	finished := r.tally.Finished().Intersect(voters)
	if result.Majority(voters.Minus(finished), voters) {
		return result.Result{}, false
	}
	for seat := range finished.All() {
		if end := r.tally.Ballot(seat).Final; r.ours.Ballot.Passed > end.Frame {
			return result.Result{Outcome: result.Disputed, Final: end}, true
		}
	}
	return result.Result{}, false
}
