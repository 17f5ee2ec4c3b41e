// Package roster keeps track of who plays from and until which frame, and
// makes the survivors of a loss agree on it.
//
// Survivors hold different amounts of a lost player's input. They cut at the
// most that any of them holds, so that no confirmed frame is taken back:
//
//  1. A peer's set of lost seats only grows, and it accepts nothing from them.
//  2. It tells the survivors that set, and the last frame it holds of each.
//  3. Whoever holds frames that a survivor lacks forwards them, even after deciding.
//  4. A peer decides once every survivor names the same set as it does, and it
//     holds the highest frame that any of them reported.
//
// This is the flush of view-synchronous group membership. The package is a
// state machine: it moves no packets and reads no clock.
package roster

import (
	"cmp"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/wire"
)

// Roster is one peer's view of the seats.
type Roster struct {
	self base.Handle
	// seats is all that exist. lost is among them, and undecided among lost.
	seats, lost, undecided base.Set
	ours                   wire.News
	// theirs is each survivor's newest news.
	theirs [base.MaxSeats]wire.News
	// from is the first frame of each seat's current incarnation.
	from [base.MaxSeats]base.Frame
	// newestFrom is that of the last join.
	newestFrom base.Frame
	version    int

	tally result.Tally
	// reported is the trusted result that a leaver has told us of, if any.
	reported result.Result
}

// New returns the roster at the start of a match, when all seats but the
// vacant ones play from frame 0.
func New(self base.Handle, seats, vacant base.Set) *Roster {
	r := &Roster{self: self, seats: seats, lost: vacant, ours: wire.News{Settled: true, Voters: seats.Minus(vacant)}}
	for seat := range vacant.All() {
		r.ours.Seats[seat] = wire.Entry{Lost: base.Vacant, Held: base.NullFrame}
	}
	for i := range r.theirs {
		r.theirs[i] = r.ours
	}
	return r
}

// Restore forgets all, and takes the settled view that a newcomer is given.
func (r *Roster) Restore(list *wire.MemberList) {
	view := &list.View
	ours := wire.News{Settled: true, Seats: view.Seats, Voters: view.Voters.Intersect(r.seats), Replaced: view.Replaced}
	*r = Roster{self: r.self, seats: r.seats, ours: ours, newestFrom: list.Target}
	for seat := range r.seats.All() {
		r.from[seat] = list.Seats[seat].From
		if list.View.Seats[seat].Lost != base.Present {
			r.lost = r.lost.With(seat)
		}
	}
}

// Self is our seat.
func (r *Roster) Self() base.Handle { return r.self }

// Seats is all that exist.
func (r *Roster) Seats() base.Set { return r.seats }

// Live is the seats that play, ours among them.
func (r *Roster) Live() base.Set { return r.seats.Minus(r.lost) }

// Survivors is the seats that play, apart from ours.
func (r *Roster) Survivors() base.Set { return r.Live().Without(r.self) }

// Lost is the seats that nobody plays.
func (r *Roster) Lost() base.Set { return r.lost }

// Undecided is the lost seats whose cut is not yet known.
func (r *Roster) Undecided() base.Set { return r.undecided }

// Entry returns what we know of a seat. Held is its cut once that is decided.
func (r *Roster) Entry(seat base.Handle) wire.Entry { return r.ours.Seats[seat] }

// From is the first frame of a seat's current incarnation.
func (r *Roster) From(seat base.Handle) base.Frame { return r.from[seat] }

// Version changes whenever a seat is lost or taken.
func (r *Roster) Version() int { return r.version }

// Ours is the news that we send.
func (r *Roster) Ours() wire.News { return r.ours }

// DiffersFrom reports whether Ours is no longer this news.
func (r *Roster) DiffersFrom(news *wire.News) bool { return !r.ours.Equal(news, r.seats) }

// Silent is the survivors that we have not heard lately.
func (r *Roster) Silent() base.Set { return r.ours.Silent }

// Suspect replaces Silent.
func (r *Roster) Suspect(silent base.Set) { r.ours.Silent = silent }

// Await says which survivors have timed out here, inside the reconnect window.
func (r *Roster) Await(overdue base.Set) { r.ours.Awaited = overdue }

// Settled reports whether we have told the others that our view is settled.
func (r *Roster) Settled() bool { return r.ours.Settled }

// Settle takes the first frame that we have not confirmed and collected. Our view
// is settled once that is past every join, and every cut is decided.
func (r *Roster) Settle(collected base.Frame) {
	r.ours.Settled = r.undecided.Empty() && collected >= r.NewestFrom()
	r.elect()
}

// NewestFrom is the first frame of the newest member.
func (r *Roster) NewestFrom() base.Frame { return r.newestFrom }

// Theirs is a survivor's newest news. The caller must not change it.
func (r *Roster) Theirs(seat base.Handle) *wire.News { return &r.theirs[seat] }

// Lose adds a seat to the lost ones, or gives a weightier reason for its loss.
func (r *Roster) Lose(seat base.Handle, reason base.Reason) {
	if seat == r.self || !r.seats.Has(seat) {
		return
	}
	if !r.lost.Has(seat) {
		r.lost = r.lost.With(seat)
		r.undecided = r.undecided.With(seat)
		r.version++
	}
	e := &r.ours.Seats[seat]
	e.Lost = max(e.Lost, reason)
}

// Hold records the last frame that we hold of a seat whose cut is undecided.
func (r *Roster) Hold(seat base.Handle, last base.Frame) { r.ours.Seats[seat].Held = last }

// Hear takes a survivor's newest news, and adopts the losses in it.
func (r *Roster) Hear(from base.Handle, news *wire.News) error {
	for i, e := range news.Seats {
		seat := base.Handle(i)
		ourselves := seat == r.self && e.Incarnation == r.ours.Seats[seat].Incarnation
		if e.Epoch() != 0 && !r.seats.Has(seat) || e.Lost != base.Present && (seat == from || ourselves) {
			return fmt.Errorf("%w: its roster cannot be right about seat %d", codec.ErrMalformed, seat)
		}
	}
	r.theirs[from] = *news
	r.tally.Cast(from, news.Ballot)
	r.adopt(from)
	return nil
}

// adopt leaves aside what a survivor says about an incarnation that our own
// log has not named yet. Join comes back to it.
func (r *Roster) adopt(from base.Handle) {
	for seat := range r.seats.All() {
		e := r.theirs[from].Seats[seat]
		if e.Incarnation != r.ours.Seats[seat].Incarnation {
			continue
		}
		if e.Lost != base.Present {
			r.Lose(seat, e.Lost)
		}
		if e.Withdrew {
			r.Withdraw(seat)
		}
		if e.Outvoted {
			r.Outvote(seat)
		}
	}
}

// Lacks returns the first frame of a lost seat that a survivor needs from us.
func (r *Roster) Lacks(survivor, seat base.Handle) (base.Frame, bool) {
	ours, theirs := r.ours.Seats[seat], r.theirs[survivor].Seats[seat]
	return theirs.Held + 1, ours.Lost != base.Present && ours.Epoch() == theirs.Epoch() && theirs.Held < ours.Held
}

// Decide returns the seats whose cut has just become known.
func (r *Roster) Decide() base.Set {
	decided := r.undecided
	if decided.Empty() {
		return decided
	}
	for survivor := range r.Survivors().All() {
		theirs := &r.theirs[survivor]
		if !theirs.SameView(&r.ours) {
			return base.Set{}
		}
		for seat := range decided.All() {
			if theirs.Seats[seat].Held > r.ours.Seats[seat].Held {
				decided = decided.Without(seat)
			}
		}
	}
	r.undecided = r.undecided.Minus(decided)
	return decided
}

// Unreported is the survivors that keep us from deciding: they do not name the same
// losses yet, or hold frames that we lack.
func (r *Roster) Unreported() (seats base.Set) {
	for survivor := range r.Survivors().All() {
		theirs := &r.theirs[survivor]
		behind := !theirs.SameView(&r.ours)
		for seat := range r.undecided.All() {
			behind = behind || r.ours.Seats[seat].Held < theirs.Seats[seat].Held
		}
		if behind {
			seats = seats.With(survivor)
		}
	}
	return seats
}

// Senior returns the longest-standing of some seats.
func (r *Roster) Senior(among base.Set) base.Handle {
	senior := among.First()
	for seat := range among.All() {
		if r.from[seat] < r.from[senior] {
			senior = seat
		}
	}
	return senior
}

// Outvote notes that a seat's state has lost a vote, for as long as its session lasts.
func (r *Roster) Outvote(seat base.Handle) { r.ours.Seats[seat].Outvoted = true }

// SetLast gives the checksums that we leave with.
func (r *Roster) SetLast(last wire.Last) { r.ours.Last = last }

// Sponsor is the member that lets newcomers in: the longest-standing that is not outvoted.
func (r *Roster) Sponsor() base.Handle { return r.sponsorBy(&r.ours) }

func (r *Roster) sponsorBy(news *wire.News) base.Handle {
	right := r.Live()
	for seat := range right.All() {
		if news.Seats[seat].Outvoted {
			right = right.Without(seat)
		}
	}
	return r.Senior(cmp.Or(right, r.Live()))
}

// AllSettled reports whether every member has settled the same view, sponsor and voters,
// which is when the sponsor may let a newcomer in.
func (r *Roster) AllSettled() bool {
	for survivor := range r.Survivors().All() {
		theirs := &r.theirs[survivor]
		if !theirs.Settled || !theirs.SameView(&r.ours) || r.sponsorBy(theirs) != r.Sponsor() {
			return false
		}
		if r.NewcomerVotes() && (theirs.Voters != r.ours.Voters || !theirs.Replaced.Empty()) {
			return false
		}
	}
	return r.ours.Settled && r.undecided.Empty()
}

// CheckJoin refuses a join that no sponsor can have allowed.
func (r *Roster) CheckJoin(seat base.Handle, from base.Frame) error {
	if !r.lost.Has(seat) || r.undecided.Has(seat) || from <= r.ours.Seats[seat].Held {
		return fmt.Errorf("%w: seat %d is not free from frame %d", codec.ErrMalformed, seat, from)
	}
	return nil
}

// Join makes a lost seat live from a frame that CheckJoin allows, as the
// sponsor's stream says.
func (r *Roster) Join(note wire.JoinNote) {
	seat, from := note.Seat, note.From
	r.seatNewcomer(note)
	r.ours.Seats[seat] = wire.Entry{Incarnation: r.ours.Seats[seat].Incarnation + 1}
	r.ours.Settled = false
	r.lost = r.lost.Without(seat)
	r.from[seat] = from
	r.newestFrom = from
	r.theirs[seat] = wire.News{}
	r.version++
	for survivor := range r.Survivors().All() {
		r.adopt(survivor)
	}
}

// LostFor is the lost seats whose weightiest reason is this one.
func (r *Roster) LostFor(reason base.Reason) (seats base.Set) {
	for seat := range r.lost.All() {
		if r.ours.Seats[seat].Lost == reason {
			seats = seats.With(seat)
		}
	}
	return seats
}

// Barred reports whether a seat can never be taken again.
func (r *Roster) Barred(seat base.Handle) bool {
	reason := r.ours.Seats[seat].Lost
	return reason == base.Kicked || reason == base.Misbehaved
}
