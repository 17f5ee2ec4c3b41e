package verifier

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
)

// Whose state is right, and which frames are verified.

// Voters says which seats can speak for the match.
type Voters interface{ Quorum(side base.Set) bool }

// dispute is a difference in which our side was no majority. It lasts until it is, or we are repaired.
type dispute struct {
	// rivals is the seats of the other sides, and empty if there is no dispute.
	rivals base.Set
	// frame is where it began, and with is one of them.
	frame base.Frame
	with  *session.Link
	// winners is the side that won the last vote, unless that was ours.
	winners base.Set
}

func (d *dispute) lost() bool { return !d.winners.Empty() }

func (v *Verifier) self() base.Handle { return v.cfg.Local.First() }

func (v *Verifier) ballot(sum uint64) desync.Ballot {
	return desync.Ballot{Sum: sum, Since: v.since, Seat: v.self()}
}

// playing is our seat and the members'.
func (v *Verifier) playing() base.Set {
	seats := base.SetOf(v.self())
	for _, m := range v.members {
		seats = seats.With(m.link.Seat())
	}
	return seats
}

// vote looks at one checksum from all members together, and from those who left with it.
func (v *Verifier) vote(i protocol.SumIndex) {
	ours, held := v.sums.Log.Get(i)
	if !held {
		return
	}
	var room [base.MaxSeats]desync.Ballot
	ballots, f := append(room[:0], v.ballot(ours)), v.sums.Frame(i)
	for _, m := range v.members {
		theirs, came := m.sums.Get(i)
		if came {
			ballots = append(ballots, m.ballot(theirs))
		} else if i >= m.from {
			return
		}
	}
	for _, m := range v.departed {
		if theirs, came := m.sums.Get(i); came && f <= m.until {
			ballots = append(ballots, m.ballot(theirs))
		}
	}
	with, against := sides(ballots, ours)
	if against.Empty() {
		v.agree(with)
	} else {
		v.disagree(f, ballots)
	}
	if against.Intersect(v.playing()).Empty() && !v.Doubted() && !v.uncompared && v.voters.Quorum(with) {
		v.verified = max(v.verified, f)
	}
}

func sides(ballots []desync.Ballot, sum uint64) (with, against base.Set) {
	for _, b := range ballots {
		if b.Sum == sum {
			with = with.With(b.Seat)
		} else {
			against = against.With(b.Seat)
		}
	}
	return with, against
}

// agree takes a vote in which all had one checksum.
func (v *Verifier) agree(seats base.Set) {
	if seats.Len() > 1 {
		v.unproven = v.unproven.Minus(seats)
		v.outvoted = v.outvoted.Minus(seats)
		v.losers = base.Set{}
		v.uncompared = false
		v.dispute = dispute{}
	}
}

// disagree takes any other vote. The first ballot is ours.
func (v *Verifier) disagree(f base.Frame, ballots []desync.Ballot) {
	ours := ballots[0].Sum
	// A state that a majority has voted down has no say. A newcomer only repeats its sponsor.
	counted := without(without(ballots, v.outvoted, 1), v.unproven, 2)
	right := desync.Winner(counted).Sum
	decisive := 2*desync.Count(counted, right) > len(counted)
	var winners base.Set
	winners, v.losers = sides(ballots, right)
	v.unproven = v.unproven.Minus(winners)
	v.outvoted = v.outvoted.Minus(winners)
	if decisive {
		v.outvoted = v.outvoted.Union(v.losers)
	}
	switch _, rivals := sides(ballots, ours); {
	case v.repair.Mended(f):
	case right != ours:
		v.doubt(f, rivals, winners)
	case !decisive:
		v.doubt(f, rivals, base.Set{})
	default:
		v.dispute = dispute{}
	}
}

// without returns the ballots of all but some seats, or all of them if that would leave too few.
func without(ballots []desync.Ballot, seats base.Set, least int) []desync.Ballot {
	rest := slices.DeleteFunc(slices.Clone(ballots), func(b desync.Ballot) bool { return seats.Has(b.Seat) })
	if len(rest) < least {
		return ballots
	}
	return rest
}

func (v *Verifier) doubt(f base.Frame, rivals, winners base.Set) {
	if !v.Doubted() {
		v.dispute = dispute{frame: f, with: v.known[rivals.First()].link}
	}
	v.dispute.rivals = rivals
	v.dispute.winners = winners
}

// Doubted reports whether our state has differed from another's, and no majority has said that it is right.
func (v *Verifier) Doubted() bool { return !v.dispute.rivals.Empty() }

// Lost reports whether our state has lost a vote, and is not yet repaired.
func (v *Verifier) Lost() bool { return v.dispute.lost() }

// StaysOutvoted reports whether our state has lost a vote, and the game has asked to play on with it.
func (v *Verifier) StaysOutvoted() bool {
	return v.dispute.lost() && !v.wantsRepair()
}

// wantsRepair is true of a newcomer whatever its settings, since its sponsor may have been wrong.
func (v *Verifier) wantsRepair() bool { return v.cfg.Repair || v.unproven.Has(v.self()) }

// pursueDispute asks for the winners' state if we have lost. An error means that the dispute can never be settled.
func (v *Verifier) pursueDispute() error {
	d := &v.dispute
	if !v.Doubted() || v.repair.Mended(d.frame) {
		*d = dispute{}
		return nil
	}
	if donor := v.seniorOf(d.winners); donor != nil && v.wantsRepair() {
		return v.repair.Outvoted(d.frame, donor)
	}
	if !v.cfg.Repair || v.driver.Finished() || !d.lost() && len(v.members) > 0 {
		return nil
	}
	// Without a quorum nothing is verified anyway, and they may yet come back.
	if playing := v.playing(); !d.rivals.Intersect(playing).Empty() || !v.voters.Quorum(playing) {
		return nil
	}
	if d.frame == 0 {
		return desync.DifferentStart(d.with)
	}
	return fmt.Errorf("%w: frame %d differs from %s, which left before that was repaired", base.ErrMismatchedChecksum, v.cfg.Shown(d.frame), d.with)
}

// seniorOf is the link to the longest-standing member among some seats, or nil.
func (v *Verifier) seniorOf(seats base.Set) *session.Link {
	var senior *member
	for _, m := range v.members {
		if seats.Has(m.link.Seat()) && (senior == nil || desync.BySeniority(m.ballot(0), senior.ballot(0)) < 0) {
			senior = m
		}
	}
	if senior == nil {
		return nil
	}
	return senior.link
}

// Senior is the link to the member whose state to take, or nil: the longest-standing that did not lose the last vote.
func (v *Verifier) Senior() *session.Link {
	return cmp.Or(v.seniorOf(v.playing().Minus(v.losers)), v.seniorOf(v.losers))
}

// noteUnchecked decides whether what we confirm counts as verified, for want of anything to compare.
func (v *Verifier) noteUnchecked() {
	if v.unchecked {
		v.verified = v.driver.Confirmed()
	}
	nothing := v.sums.Log == nil || len(v.members)+len(v.departed) == 0
	v.unchecked = nothing && !v.Doubted() && !v.uncompared && v.voters.Quorum(v.playing())
}

// Verified is the last frame whose checksum matched with every member, when those were a quorum.
func (v *Verifier) Verified() base.Frame {
	if v.unchecked {
		return v.driver.Confirmed()
	}
	return min(v.verified, v.driver.Confirmed()) // a repair may find that the match has ended earlier
}
