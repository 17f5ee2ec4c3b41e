// Package verifier compares a session's checksums with its peers', and deals with
// a desync: it finds the fields that differ, and replaces the state that is wrong.
package verifier

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/peer"
)

// member is how far one player's checksums have been compared.
type member struct {
	*peer.Link
	// since is the first frame that it played.
	since base.Frame
	// sums is nil with detection off. It starts at from, and next is not yet compared.
	sums       *protocol.SumLog
	from, next protocol.SumIndex
	health     Health
	diagnosis
}

// Verifier is a player's side of the comparison.
type Verifier struct {
	peer.Parts
	// since is the first frame that we played.
	since base.Frame
	// members is those that play now, and known the newest of every seat.
	members []*member
	known   [base.MaxPlayers]*member

	// sums is ours, or nil with detection off.
	sums *protocol.SumLog
	// voted is the first checksum not yet compared with every member's.
	voted protocol.SumIndex
	// verified is the last frame whose checksum was the same for all.
	verified base.Frame
	evidence evidenceLog
	repair   repair
	court    court
}

// New returns the verifier of a session that starts at frame 0.
func New(parts peer.Parts) *Verifier {
	v := &Verifier{Parts: parts}
	v.Start(0)
	return v
}

// Start makes a frame the first that we play.
func (v *Verifier) Start(from base.Frame) {
	v.since = from
	v.verified = base.NullFrame
	v.evidence.forget(base.MaxFrame)
	v.repair.finish()
	if v.Config.SumInterval > 0 {
		v.voted = v.index(from)
		v.sums = protocol.NewSumLog(v.Config.SumInterval, v.voted)
	}
}

// index is that of the first compared frame from f on.
func (v *Verifier) index(f base.Frame) protocol.SumIndex {
	interval := int64(v.Config.SumInterval)
	return protocol.SumIndex((int64(f) + interval - 1) / interval)
}

func (v *Verifier) frame(i protocol.SumIndex) base.Frame {
	return base.Frame(i) * base.Frame(v.Config.SumInterval)
}

// Add starts exchanging checksums from a frame, with a member that has played since another.
func (v *Verifier) Add(l *peer.Link, from, since base.Frame) {
	if len(v.members) == 0 && from > v.since {
		// While we played alone, all that we confirmed counted as verified.
		v.verified = max(v.verified, v.Timeline.Confirmed())
	}
	m := &member{Link: l, since: since, health: pending}
	if v.sums != nil {
		m.from = v.index(from)
		m.next = m.from
		m.sums = l.ExchangeSums(v.sums, v.Config.SumInterval, m.from)
	}
	v.members = append(v.members, m)
	v.known[l.Seat()] = m
}

// Remove ends that, after a look at its last checksums: they may be why it quit.
func (v *Verifier) Remove(l *peer.Link) {
	if m := v.member(l); m != nil {
		v.compareWith(m)
		v.members = slices.DeleteFunc(v.members, func(other *member) bool { return other == m })
	}
}

// member returns the record of a link that Add was given, or nil.
func (v *Verifier) member(l *peer.Link) *member {
	if m := v.known[l.Seat()]; m != nil && m.Link == l {
		return m
	}
	return nil
}

// Collect takes the checksum of a compared frame.
func (v *Verifier) Collect(final driver.Final) error {
	// With nobody to compare with or to tell, it is not worth its time.
	if len(v.members) == 0 && !v.Timeline.Logged() {
		return nil
	}
	sum, err := v.Game.Checksum(final.Cell)
	if err != nil {
		return err
	}
	v.sums.Add(v.index(final.Frame), sum)
	v.Timeline.SetSum(sum)
	if v.Config.Diagnose && len(v.members) > 0 {
		return v.evidence.keep(v.Game, final)
	}
	return nil
}

// Compare looks at the checksums that have come, peer by peer and then all
// together. An error means that the session cannot go on.
func (v *Verifier) Compare() error {
	err := v.compare()
	v.pursue()
	return err
}

func (v *Verifier) compare() error {
	if v.Config.Arbitrated {
		return v.heed()
	}
	if v.sums == nil || v.voted == v.sums.Next() {
		return nil
	}
	common := v.sums.Next()
	for _, m := range v.members {
		v.compareWith(m)
		common = min(common, m.next)
	}
	for ; v.voted < common; v.voted++ {
		if err := v.vote(v.voted); err != nil {
			return err
		}
	}
	v.evidence.forget(v.frame(v.voted))
	return nil
}

// Deadline is AtOnce while a repair is wanted or awaited. Otherwise there is
// work only after Collect, or a packet with checksums.
func (v *Verifier) Deadline() time.Duration {
	if v.repair.stage != idle || v.repair.promised {
		return peer.AtOnce
	}
	return peer.Never
}

func (v *Verifier) compareWith(m *member) {
	if m.sums == nil {
		return
	}
	for end := min(v.sums.Next(), m.sums.Next()); m.next < end; m.next++ {
		ours, held := v.sums.Get(m.next)
		theirs, came := m.sums.Get(m.next)
		if !held || !came {
			continue
		}
		f := v.frame(m.next)
		detected := m.health.record(&v.Parts, m.Link, f, ours, theirs)
		if detected && v.Config.Diagnose && m.Peer.Diagnose {
			v.offerEvidence(m, f)
		}
	}
}

// vote looks at one checksum from all members together.
func (v *Verifier) vote(i protocol.SumIndex) error {
	ours, held := v.sums.Get(i)
	if !held {
		return nil
	}
	var room [base.MaxSeats]ballot
	ballots := append(room[:0], v.ballot(ours))
	unanimous := true
	for _, m := range v.members {
		if i < m.from {
			continue
		}
		theirs, came := m.sums.Get(i)
		if !came {
			return nil
		}
		ballots = append(ballots, m.ballot(theirs))
		unanimous = unanimous && theirs == ours
	}
	if unanimous {
		v.verified = max(v.verified, v.frame(i))
		return nil
	}
	if right := winner(ballots); v.Config.Repair && right.sum != ours {
		return v.outvoted(v.frame(i), v.known[right.seat])
	}
	return nil
}

// Verified is the last frame whose checksum matched with every peer.
func (v *Verifier) Verified() base.Frame {
	if v.sums == nil || len(v.members) == 0 && !v.Config.Arbitrated {
		return v.Timeline.Confirmed()
	}
	return v.verified
}

// Health is the outcome of comparing with a seat's current or last player.
func (v *Verifier) Health(seat base.Seat) Health {
	if v.Config.Arbitrated {
		return v.Standing()
	}
	if m := v.known[seat]; m != nil {
		return m.health
	}
	return pending
}
