package result

import "github.com/rollback/rollback/internal/core/base"

// Vote is all that a witness knows of one seat, for a successor.
type Vote struct {
	Ballot
	Dismissed bool
}

// Vote returns a seat's.
func (w *Witness) Vote(seat base.Handle) Vote {
	return Vote{w.tally.Ballot(seat), w.dismissed.Has(seat)}
}

// RestoreVote takes what a predecessor knew of a seat.
func (w *Witness) RestoreVote(seat base.Handle, v Vote) {
	w.tally.Cast(seat, v.Ballot)
	if v.Dismissed {
		w.dismissed = w.dismissed.With(seat)
	}
}
