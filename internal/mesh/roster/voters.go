package roster

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/wire"
)

// The voters are those whose majority verifies a frame and, without a witness, agrees a result.
// They change only in ways that leave no second majority behind:
//
//  1. A voter whose goodbye says that it never finished is taken out.
//  2. Lost voters are taken out once a quorum has named the same losses before casting a ballot.
//     A loss is for good, so none of that quorum will ever vote with the others.
//  3. A newcomer is added by its join note, one at a time, and only if no voter is missing.
//  4. A newcomer in a missing voter's seat is Replaced until rule 2 has applied. The seat's earlier
//     session may have voted elsewhere, so it can tip an even split, and no more.

// Quorum reports whether some seats can speak for the match.
func (r *Roster) Quorum(side base.Set) bool {
	voters := r.ours.Voters
	side = side.Intersect(voters)
	return result.Majority(side, voters) && 2*side.Minus(r.ours.Replaced).Len() >= voters.Len()
}

// MissingVoters is the voters that are lost.
func (r *Roster) MissingVoters() base.Set { return r.ours.Voters.Intersect(r.lost) }

// MayBeOutnumbered reports whether they are enough to have gone on without us.
func (r *Roster) MayBeOutnumbered() bool { return result.Majority(r.MissingVoters(), r.ours.Voters) }

// Withdraw takes out a lost seat whose session has ended without finishing.
func (r *Roster) Withdraw(seat base.Handle) {
	if !r.lost.Has(seat) || r.tally.Finished().Has(seat) {
		return
	}
	r.ours.Seats[seat].Withdrew = true
	if !r.ours.Replaced.Has(seat) {
		r.ours.Voters = r.ours.Voters.Without(seat)
	}
}

// whole reports whether, by some news with our view, every voter plays and none is Replaced.
func (r *Roster) whole(news *wire.News) bool {
	return !news.Voters.Empty() && news.Voters.Intersect(r.lost).Empty() && news.Replaced.Empty()
}

// NewcomerVotes is rule 3, for the sponsor.
func (r *Roster) NewcomerVotes() bool { return r.whole(&r.ours) }

// elect is rule 2. A survivor that has applied it already is followed.
func (r *Roster) elect() {
	if r.whole(&r.ours) {
		return
	}
	agreed := r.ours.Ballot.Stage != result.Finished
	for survivor := range r.Survivors().All() {
		theirs := &r.theirs[survivor]
		same := theirs.SameView(&r.ours)
		if same && r.whole(theirs) {
			r.ours.Voters = theirs.Voters.Intersect(r.seats)
			r.ours.Replaced = base.Set{}
			return
		}
		agreed = agreed && same && theirs.Ballot.Stage != result.Finished
	}
	if agreed && r.Quorum(r.Live()) {
		r.ours.Voters = r.ours.Voters.Minus(r.lost)
		r.ours.Replaced = base.Set{}
	}
}

// seatNewcomer is rules 3 and 4.
func (r *Roster) seatNewcomer(note wire.JoinNote) {
	r.tally.Clear(note.Seat)
	switch {
	case note.Votes:
		r.ours.Voters = r.ours.Voters.With(note.Seat)
	case r.ours.Voters.Has(note.Seat):
		r.ours.Replaced = r.ours.Replaced.With(note.Seat)
	}
}
