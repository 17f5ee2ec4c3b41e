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
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// Roster is one peer's view of the seats.
type Roster struct {
	self      base.Seat
	seats     base.Set
	lost      base.Set
	undecided base.Set
	ours      News
	theirs    [base.MaxPlayers]News
	from      [base.MaxPlayers]base.Frame
	version   int
}

// New returns the roster at the start of a match, when all seats but the
// vacant ones play from frame 0.
func New(self base.Seat, seats, vacant base.Set) *Roster {
	view := News{Settled: true}
	for seat := range vacant.All() {
		view.Seats[seat] = Entry{Lost: base.Vacant, Held: base.NullFrame}
	}
	r := Restore(self, seats, &view, [base.MaxPlayers]base.Frame{})
	for i := range r.theirs {
		r.theirs[i] = view
	}
	return r
}

// Restore returns the roster of a peer that joins a settled view.
func Restore(self base.Seat, seats base.Set, view *News, from [base.MaxPlayers]base.Frame) *Roster {
	r := &Roster{self: self, seats: seats, ours: News{Settled: true, Seats: view.Seats}, from: from}
	for seat := range seats.All() {
		if view.Seats[seat].Lost != base.Present {
			r.lost |= base.SetOf(seat)
		}
	}
	return r
}

// Live is the seats that play, ours among them.
func (r *Roster) Live() base.Set { return r.seats &^ r.lost }

// Survivors is the seats that play, apart from ours.
func (r *Roster) Survivors() base.Set { return r.Live() &^ base.SetOf(r.self) }

// Lost is the seats that nobody plays.
func (r *Roster) Lost() base.Set { return r.lost }

// Undecided is the lost seats whose cut is not yet known.
func (r *Roster) Undecided() base.Set { return r.undecided }

// Entry returns what we know of a seat. Held is its cut once that is decided.
func (r *Roster) Entry(seat base.Seat) Entry { return r.ours.Seats[seat] }

// From is the first frame of a seat's current incarnation.
func (r *Roster) From(seat base.Seat) base.Frame { return r.from[seat] }

// Version changes whenever a seat is lost or taken.
func (r *Roster) Version() int { return r.version }

// Ours is the news that we send. The caller keeps Silent, Awaited and Settled current.
func (r *Roster) Ours() *News { return &r.ours }

// Theirs is a survivor's newest news.
func (r *Roster) Theirs(seat base.Seat) *News { return &r.theirs[seat] }

// Lose adds a seat to the lost ones, or gives a weightier reason for its loss.
func (r *Roster) Lose(seat base.Seat, reason base.Reason) {
	if seat == r.self || !r.seats.Has(seat) {
		return
	}
	if !r.lost.Has(seat) {
		r.lost |= base.SetOf(seat)
		r.undecided |= base.SetOf(seat)
		r.version++
	}
	e := &r.ours.Seats[seat]
	e.Lost = max(e.Lost, reason)
}

// Hold records the last frame that we hold of a seat whose cut is undecided.
func (r *Roster) Hold(seat base.Seat, last base.Frame) { r.ours.Seats[seat].Held = last }

// Hear takes a survivor's newest news, and adopts the losses in it.
func (r *Roster) Hear(from base.Seat, news *News) error {
	for i, e := range news.Seats {
		seat := base.Seat(i)
		ourselves := seat == r.self && e.Incarnation == r.ours.Seats[seat].Incarnation
		if e.Epoch() != 0 && !r.seats.Has(seat) || e.Lost != base.Present && (seat == from || ourselves) {
			return fmt.Errorf("%w: its roster cannot be right about seat %d", wire.ErrMalformed, seat)
		}
	}
	r.theirs[from] = *news
	r.adopt(from)
	return nil
}

// adopt leaves aside what a survivor says about an incarnation that our own
// log has not named yet. Join comes back to it.
func (r *Roster) adopt(from base.Seat) {
	for seat := range r.seats.All() {
		if e := r.theirs[from].Seats[seat]; e.Lost != base.Present && e.Incarnation == r.ours.Seats[seat].Incarnation {
			r.Lose(seat, e.Lost)
		}
	}
}

// Lacks returns the first frame of a lost seat that a survivor needs from us.
func (r *Roster) Lacks(survivor, seat base.Seat) (base.Frame, bool) {
	ours, theirs := r.ours.Seats[seat], r.theirs[survivor].Seats[seat]
	return theirs.Held + 1, ours.Lost != base.Present && ours.Epoch() == theirs.Epoch() && theirs.Held < ours.Held
}

// Decide returns the seats whose cut has just become known.
func (r *Roster) Decide() base.Set {
	decided := r.undecided
	for survivor := range r.Survivors().All() {
		theirs := &r.theirs[survivor]
		if !theirs.SameView(&r.ours) {
			return 0
		}
		for seat := range decided.All() {
			if theirs.Seats[seat].Held > r.ours.Seats[seat].Held {
				decided &^= base.SetOf(seat)
			}
		}
	}
	r.undecided &^= decided
	return decided
}

// Senior returns the longest-standing of some seats.
func (r *Roster) Senior(among base.Set) base.Seat {
	senior := among.First()
	for seat := range among.All() {
		if r.from[seat] < r.from[senior] {
			senior = seat
		}
	}
	return senior
}

// Sponsor is the member that lets newcomers in.
func (r *Roster) Sponsor() base.Seat { return r.Senior(r.Live()) }

// AllSettled reports whether every member has settled the same view, which is
// when the sponsor may let a newcomer in.
func (r *Roster) AllSettled() bool {
	for survivor := range r.Survivors().All() {
		if theirs := &r.theirs[survivor]; !theirs.Settled || !theirs.SameView(&r.ours) {
			return false
		}
	}
	return r.ours.Settled && r.undecided == 0
}

// Join makes a lost seat live from a frame, as the sponsor's stream says.
func (r *Roster) Join(seat base.Seat, from base.Frame) error {
	e := &r.ours.Seats[seat]
	if !r.lost.Has(seat) || r.undecided.Has(seat) || from <= e.Held {
		return fmt.Errorf("%w: seat %d is not free from frame %d", wire.ErrMalformed, seat, from)
	}
	*e = Entry{Incarnation: e.Incarnation + 1}
	r.lost &^= base.SetOf(seat)
	r.from[seat], r.theirs[seat], r.ours.Settled = from, News{}, false
	r.version++
	for survivor := range r.Survivors().All() {
		r.adopt(survivor)
	}
	return nil
}
