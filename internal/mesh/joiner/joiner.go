// Package joiner is one attempt to take a seat in a match that is already running.
// Member lists and news go in; whether to retry, or to play, comes out.
//
// Until every member has settled the view that includes us, nothing that we hold is
// needed by anyone, so on any trouble we say so and start afresh.
package joiner

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
)

// Stage is how far the attempt has got.
type Stage uint8

// The stages, in the order that they are passed through. A new list may mean Weighing again.
const (
	Seeking   Stage = iota // no member has acted as our sponsor
	Weighing               // one has, and a better side of the match may yet answer
	Following              // we catch up, and shake hands with the members
	Named                  // the sponsor has written the note that lets us in
)

// Joiner is the attempt.
type Joiner struct {
	search *Search
	self   base.Handle
	// began is when the attempt did, and weighedFrom when we first saw its present members.
	began, weighedFrom time.Duration
	stage              Stage
	sponsor            base.Handle
	// list is the sponsor's newest, and members the other members in it.
	list    wire.MemberList
	members base.Set
	weighed base.Set
	// referred is the members in the newest referral.
	referred base.Set
	// readyFor is the version of the list that we last said we were ready for.
	readyFor int
	// views is each member's newest news.
	views [base.MaxSeats]wire.News
	// offers is from each seat's newest list, whoever its sponsor is.
	offers [base.MaxSeats]offer
}

// Attempt begins one for a seat.
func (s *Search) Attempt(now time.Duration, self base.Handle) *Joiner {
	return &Joiner{search: s, self: self, began: now}
}

// Stage returns how far it has got.
func (j *Joiner) Stage() Stage { return j.stage }

// Sponsor is the member that lets us in, once we are past Seeking.
func (j *Joiner) Sponsor() base.Handle { return j.sponsor }

// Members is the members that the sponsor has told us of.
func (j *Joiner) Members() base.Set { return j.members }

// Needs reports whether some member has told us that a seat is played.
func (j *Joiner) Needs(seat base.Handle) bool {
	return j.members.Has(seat) || j.stage == Seeking && j.referred.Has(seat)
}

// List is the sponsor's newest. The caller must not change it.
func (j *Joiner) List() *wire.MemberList { return &j.list }

// View is a member's newest news. The caller must not change it.
func (j *Joiner) View(member base.Handle) *wire.News { return &j.views[member] }

// Follow takes a member that acts as our sponsor, and reports whether to use it.
// The first to do so is the sponsor, and nothing changes after its note.
func (j *Joiner) Follow(member base.Handle) bool {
	if j.stage == Seeking && !j.search.rejected.Has(member) {
		j.stage = Weighing
		j.sponsor = member
	}
	return (j.stage == Weighing || j.stage == Following) && j.sponsor == member
}

// TakeList takes a member's list of a match with these seats, and reports whether
// its addresses and keys are to be used. An error means that it cannot be true.
func (j *Joiner) TakeList(from base.Handle, list *wire.MemberList, seats base.Set) (use bool, err error) {
	referral := list.Version == 0
	named, present := list.Note != nil, list.View.Present(seats)
	if named != present.Has(j.self) || named && list.Seats[j.self].From != list.Target || !present.Has(from) {
		return false, fmt.Errorf("%w: the list of members", codec.ErrMalformed)
	}
	j.offers[from] = offerOf(&list.View, seats, j.self)
	if referral && (j.stage != Seeking || j.search.rejected.Has(from)) {
		return false, nil
	}
	if referral {
		j.referred = present
		return true, nil
	}
	if !j.Follow(from) {
		return false, nil
	}
	j.list = *list
	j.members = present.Without(j.self)
	j.search.known = j.members
	if named {
		j.stage = Named
	}
	return true, nil
}

// Hear takes a member's news.
func (j *Joiner) Hear(member base.Handle, news *wire.News) { j.views[member] = *news }

// Progress is the state of our links and of the catching up.
type Progress struct {
	Now time.Duration
	// Linked is the seats with a link that works, and Broken those with one that has
	// closed or timed out. Answering is those that have said that a match is running.
	Linked, Broken, Answering base.Set
	// Loaded says that the game has the sponsor's state. It has played up to Frame,
	// and has so many more frames in hand.
	Loaded bool
	Frame  base.Frame
	InHand int
}

// Step is what to do next.
type Step uint8

// The steps.
const (
	Wait     Step = iota
	Retry         // start another attempt
	SayBusy       // tell the sponsor that we are not stuck
	SayReady      // tell the sponsor that we are ready for List
	Play          // every member has settled the view with us in it
)

// Next decides what to do.
func (j *Joiner) Next(p Progress) Step {
	listed := j.stage != Named && j.list.Version > 0
	if j.members != j.weighed {
		j.weighed = j.members
		j.weighedFrom = p.Now
	}
	if listed && j.outbid(p.Linked) {
		j.search.rejected = j.search.rejected.Union(j.members)
		return Retry
	}
	patient := listed && j.awaitsDroppers(p)
	if patient || listed && j.awaitsRivals(p) {
		j.stage = Weighing
	} else if listed {
		j.stage = Following
	}
	step := j.next(p)
	if step == Retry {
		j.search.rejected = base.Set{}
	}
	if step == Wait && patient {
		j.search.Advance(p.Now)
		return SayBusy
	}
	return step
}

func (j *Joiner) next(p Progress) Step {
	if j.stage == Seeking && !j.search.rejected.Empty() && p.Now-j.began >= 2*rivalsWithin+j.search.patience.Timeout {
		return Retry // the better side is not to be had after all
	}
	needed := j.members
	if j.list.Version == 0 {
		needed = p.Broken // we do not know who the members are
	}
	if !p.Broken.Intersect(needed).Empty() {
		return Retry
	}
	linked, caughtUp := j.members.Minus(p.Linked).Empty(), p.Loaded && p.Frame >= j.list.Target
	switch {
	case j.stage != Named:
		if j.stage == Following && caughtUp && linked && p.InHand <= driver.CatchUpFrames && j.readyFor < j.list.Version {
			j.readyFor = j.list.Version
			return SayReady
		}
	case !linked || p.Frame > j.list.Target || j.outdated():
		return Retry
	case caughtUp && j.settled():
		return Play
	}
	return Wait
}

// outdated reports whether some member knows of a change that our list lacks.
func (j *Joiner) outdated() bool {
	for member := range j.members.All() {
		for seat, e := range j.views[member].Seats {
			if e.Epoch() > j.list.View.Seats[seat].Epoch() {
				return true
			}
		}
	}
	return false
}

func (j *Joiner) settled() bool {
	for member := range j.members.All() {
		if view := &j.views[member]; !view.Settled || !view.SameView(&j.list.View) {
			return false
		}
	}
	return true
}
