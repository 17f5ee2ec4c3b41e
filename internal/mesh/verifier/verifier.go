// Package verifier compares a session's checksums with its peers' in a mesh, where each
// player counts the votes for itself.
package verifier

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
)

// circleAfter is how long we keep others waiting for our state while we wait for a
// junior's. They may be waiting on each other.
const circleAfter = 3 * time.Second

// member is how far one player's checksums have been compared.
type member struct {
	link *session.Link
	// since is the first frame that it played.
	since base.Frame
	// sums is nil with detection off. It starts at from, and next is not yet compared.
	sums       *protocol.SumLog
	from, next protocol.SumIndex
	health     desync.Health
	diagnosis  desync.Diagnosis
}

func (m *member) ballot(sum uint64) desync.Ballot {
	return desync.Ballot{Sum: sum, Since: m.since, Seat: m.link.Seat()}
}

// Verifier is a player's side of the comparison.
type Verifier struct {
	cfg      *contract.Config
	host     session.Host
	driver   *driver.Driver
	sums     *desync.Checksums
	evidence *desync.Evidence
	repair   *desync.Repair

	// since is the first frame that we played.
	since base.Frame
	// members is those that play now, and known the newest of every seat.
	members []*member
	known   [base.MaxSeats]*member
	// voted is the first checksum not yet compared with every member's.
	voted protocol.SumIndex
	// verified is the last frame whose checksum was the same for all.
	verified base.Frame
}

// New returns the verifier of a session that starts at frame 0.
func New(cfg *contract.Config, host session.Host, game contract.Game, d *driver.Driver, repair *desync.Repair) *Verifier {
	return &Verifier{
		cfg: cfg, host: host, driver: d, repair: repair, verified: base.NullFrame,
		sums: desync.NewChecksums(cfg.SumInterval, game, d), evidence: desync.NewEvidence(cfg.Build, host, game),
	}
}

// Restart makes a frame the first that we play.
func (v *Verifier) Restart(from base.Frame) {
	v.since = from
	v.verified = base.NullFrame
	v.evidence.Forget(base.MaxFrame)
	v.repair.Cancel()
	v.sums.Restart(from)
	if v.sums.Log != nil {
		v.voted = v.sums.Index(from)
	}
}

// Add starts exchanging checksums from a frame, with a member that has played since another.
func (v *Verifier) Add(l *session.Link, from, since base.Frame) {
	if len(v.members) == 0 && from > v.since {
		// While we played alone, all that we confirmed counted as verified.
		v.verified = max(v.verified, v.driver.Confirmed())
	}
	m := &member{link: l, since: since, health: desync.Unknown()}
	if v.sums.Log != nil {
		m.from = v.sums.Index(from)
		m.next = m.from
		m.sums = l.ExchangeSums(v.sums.Log, v.cfg.SumInterval, m.from)
	}
	v.members = append(v.members, m)
	v.known[l.Seat()] = m
}

// Remove ends that, after a look at its last checksums: they may be why it quit.
func (v *Verifier) Remove(l *session.Link) {
	if m := v.member(l); m != nil {
		v.compareWith(m)
		v.members = slices.DeleteFunc(v.members, func(other *member) bool { return other == m })
	}
}

// member returns the record of a link that Add was given, or nil.
func (v *Verifier) member(l *session.Link) *member {
	if m := v.known[l.Seat()]; m != nil && m.link == l {
		return m
	}
	return nil
}

// Check implements driver.Checker.
func (v *Verifier) Check(final driver.Final) error {
	// With nobody to compare with or to tell, it is not worth its time.
	if len(v.members) == 0 && !v.driver.Logged() {
		return nil
	}
	if err := v.sums.Add(final); err != nil {
		return err
	}
	if v.cfg.Diagnose && len(v.members) > 0 {
		return v.evidence.Keep(final)
	}
	return nil
}

// Compare looks at the checksums that have come, peer by peer and then all together, and
// moves any repair along. An error means that the session cannot go on.
func (v *Verifier) Compare() error {
	err := v.compare()
	v.repair.Pursue(v.Senior())
	return err
}

func (v *Verifier) compare() error {
	ours := v.sums.Log
	if ours == nil || v.voted == ours.Next() {
		return nil
	}
	common := ours.Next()
	for _, m := range v.members {
		v.compareWith(m)
		common = min(common, m.next)
	}
	for ; v.voted < common; v.voted++ {
		if err := v.vote(v.voted); err != nil {
			return err
		}
	}
	v.evidence.Forget(v.sums.Frame(v.voted))
	return nil
}

func (v *Verifier) compareWith(m *member) {
	if m.sums == nil {
		return
	}
	for end := min(v.sums.Log.Next(), m.sums.Next()); m.next < end; m.next++ {
		ours, held := v.sums.Log.Get(m.next)
		theirs, came := m.sums.Get(m.next)
		if !held || !came {
			continue
		}
		f := v.sums.Frame(m.next)
		detected := m.health.Record(v.host, m.link, f, ours, theirs)
		if detected && v.cfg.Diagnose && m.link.Peer.Diagnose {
			v.evidence.Send(m.link, f) // it does the same for us
			v.evidence.TakeOurs(&m.diagnosis, m.link, f)
		}
	}
}

func (v *Verifier) ballot(sum uint64) desync.Ballot {
	return desync.Ballot{Sum: sum, Since: v.since, Seat: v.cfg.Local.First()}
}

// vote looks at one checksum from all members together.
func (v *Verifier) vote(i protocol.SumIndex) error {
	ours, held := v.sums.Log.Get(i)
	if !held {
		return nil
	}
	var room [base.MaxSeats]desync.Ballot
	ballots := append(room[:0], v.ballot(ours))
	for _, m := range v.members {
		if i < m.from {
			continue
		}
		theirs, came := m.sums.Get(i)
		if !came {
			return nil
		}
		ballots = append(ballots, m.ballot(theirs))
	}
	if desync.Count(ballots, ours) == len(ballots) {
		v.verified = max(v.verified, v.sums.Frame(i))
		return nil
	}
	if right := desync.Winner(ballots); v.cfg.Repair && right.Sum != ours {
		return v.repair.Outvoted(v.sums.Frame(i), v.known[right.Seat].link)
	}
	return nil
}

// Senior is the link to the longest-standing other member, or nil.
func (v *Verifier) Senior() *session.Link {
	if len(v.members) == 0 {
		return nil
	}
	return slices.MinFunc(v.members, func(a, b *member) int { return desync.BySeniority(a.ballot(0), b.ballot(0)) }).link
}

// Expects reports whether a member may send us a snapshot.
func (v *Verifier) Expects(l *session.Link) bool { return v.cfg.Diagnose || v.repair.Awaits(l) }

// TakeSnapshot takes a member's, for a diagnosis or a repair.
func (v *Verifier) TakeSnapshot(l *session.Link, p *wire.Snapshot) {
	switch m := v.member(l); {
	case m == nil:
	case p.Purpose == wire.ForDiagnosis && v.cfg.Diagnose:
		v.evidence.TakeTheirs(&m.diagnosis, l, p)
	default:
		v.repair.Take(l, p)
	}
}

// TakeBuild takes a member's description of itself, which goes with its next evidence.
func (v *Verifier) TakeBuild(l *session.Link, build string) {
	if m := v.member(l); m != nil {
		m.diagnosis.Build = build
	}
}

// Doubt is the first frame from which a peer should not have our state just now,
// because it may be about to be replaced.
func (v *Verifier) Doubt(l *links.Link) base.Frame {
	switch repairing := v.repair.Active(); {
	case l.Role == links.Spectator && repairing, l.Role == links.Member && repairing && !v.goesFirst(&l.Link):
		return base.NullFrame
	case l.Role == links.Spectator && v.cfg.Repair && len(v.members) > 0:
		// One that differs from us there is often the one that is right.
		return max(v.sums.Frame(v.voted), 1)
	}
	return session.Trusted
}

// goesFirst reports whether to serve a member before our own repair. Of two who ask
// each other the senior does, and gets its own state back, so that they end with one.
func (v *Verifier) goesFirst(l *session.Link) bool {
	if v.repair.Stage() != desync.Asked {
		return false
	}
	donor, waited := v.repair.Donor()
	senior := desync.BySeniority(v.ballot(0), v.known[donor.Seat()].ballot(0)) < 0
	return senior && (donor == l || waited >= circleAfter)
}

// Verified is the last frame whose checksum matched with every peer.
func (v *Verifier) Verified() base.Frame {
	if v.sums.Log == nil || len(v.members) == 0 {
		return v.driver.Confirmed()
	}
	return v.verified
}

// Health is the outcome of comparing with a seat's current or last player.
func (v *Verifier) Health(seat base.Handle) desync.Health {
	if m := v.known[seat]; m != nil {
		return m.health
	}
	return desync.Unknown()
}
