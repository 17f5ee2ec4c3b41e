package joiner

import (
	"cmp"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// A player who was dropped plays on alone, and so does each side of a partition. All
// of them would let a newcomer in, so it must choose the one that is the match.

// rivalsWithin is how long we give such a side to answer, and twice that once it has begun to.
const rivalsWithin = time.Second

// offer is what one member's list says of its side.
type offer struct {
	members base.Set
	// ours is our own seat's entry there.
	ours wire.Entry
	// dropped counts the seats that went on without this side.
	dropped int
}

func offerOf(view *wire.News, seats base.Set, self base.Handle) offer {
	o := offer{members: view.Present(seats).Without(self), ours: view.Seats[self]}
	for seat := range seats.Without(self).All() {
		if view.Seats[seat].Lost == base.DroppedUs {
			o.dropped++
		}
	}
	return o
}

// beats prefers the larger side, then the one that we played with last, then the one
// that was not dropped.
func (o offer) beats(other offer) bool {
	// Two sides that lost us at the same moment may differ by what was in flight.
	const inFlight = 30
	later := int(o.ours.Held-other.ours.Held) / inFlight
	rejoined := int(o.ours.Incarnation - other.ours.Incarnation)
	if later != 0 {
		later = cmp.Or(rejoined, later)
	}
	return cmp.Or(
		o.members.Len()-other.members.Len(), later, other.dropped-o.dropped, rejoined,
		int(other.members.First())-int(o.members.First()),
	) > 0
}

// outbid reports whether a member that we have a link to has offered a better side
// than our sponsor's.
func (j *Joiner) outbid(linked base.Set) bool {
	for seat := range linked.Minus(j.members).Minus(j.search.rejected).All() {
		o := j.offers[seat]
		if !o.members.Empty() && o.members.Intersect(j.members).Empty() && o.beats(j.offers[j.sponsor]) {
			return true
		}
	}
	return false
}

// unheardOf is the seats that our sponsor's side has lost for a reason, and that are
// in no side which has made an offer.
func (j *Joiner) unheardOf(reason base.Reason) (seats base.Set) {
	for seat, e := range j.list.View.Seats {
		if e.Lost == reason {
			seats = seats.With(base.Handle(seat))
		}
	}
	for _, o := range j.offers {
		seats = seats.Minus(o.members)
	}
	return seats.Without(j.self)
}

// awaitsRivals reports whether those whom our sponsor's side has lost could be a
// better side, and may still say so.
func (j *Joiner) awaitsRivals(p Progress) bool {
	unknown := j.unheardOf(base.TimedOut).Union(j.unheardOf(base.DroppedUs))
	patience := rivalsWithin
	if !unknown.Intersect(p.Answering).Empty() {
		patience *= 2
	}
	return unknown.Len() >= j.members.Len() && p.Now-j.weighedFrom < patience
}

// awaitsDroppers reports whether a side at least as large has dropped our sponsor's.
// That one is the match, so we wait for it for as long as it may wait for us.
func (j *Joiner) awaitsDroppers(p Progress) bool {
	s := j.search
	return j.unheardOf(base.DroppedUs).Len() >= j.members.Len() && p.Now-s.began < s.patience.Timeout+s.patience.Window
}
