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
	// until is the last frame at which its checksums can be compared with ours.
	until base.Frame
	// last is zero unless it is leaving, and those checksums are yet to be compared.
	last      wire.Last
	health    desync.Health
	diagnosis desync.Diagnosis
}

func (m *member) ballot(sum uint64) desync.Ballot {
	return desync.Ballot{Sum: sum, Since: m.since, Seat: m.link.Seat()}
}

// Verifier is a player's side of the comparison.
type Verifier struct {
	cfg      *contract.Config
	host     session.Host
	game     contract.Game
	driver   *driver.Driver
	voters   Voters
	sums     *desync.Checksums
	evidence *desync.Evidence
	repair   *desync.Repair

	// since is the first frame that we played.
	since base.Frame
	// members is those that play now, departed those with checksums that outlast them, and known the newest of every seat.
	members, departed []*member
	known             [base.MaxSeats]*member
	// voted is the first checksum not yet compared with every member's.
	voted protocol.SumIndex
	// verified is the last frame whose checksum was the same for all.
	verified base.Frame
	// unchecked is set while every confirmed frame counts as verified.
	unchecked bool
	// unproven is the newcomers that have not yet been on a vote's winning side, and outvoted those who have not
	// been since a majority was against them. losers is those who lost the last vote, if only on a tie.
	unproven, outvoted, losers base.Set
	dispute                    dispute
	// uncompared is set from a last opponent's checksum that we had no state for, to the next vote that we share.
	uncompared bool
}

// New returns the verifier of a session that starts at frame 0.
func New(cfg *contract.Config, host session.Host, game contract.Game, d *driver.Driver, repair *desync.Repair, voters Voters) *Verifier {
	v := &Verifier{
		cfg: cfg, host: host, game: game, driver: d, voters: voters, repair: repair, verified: base.NullFrame,
		sums: desync.NewChecksums(cfg.SumInterval, game, d), evidence: desync.NewEvidence(cfg.Build, host, game),
	}
	v.noteUnchecked()
	return v
}

// Restart makes a frame the first that we play.
func (v *Verifier) Restart(from base.Frame) {
	v.since = from
	v.verified = base.NullFrame
	v.unchecked = false
	v.uncompared = false
	v.departed = nil
	v.dispute = dispute{}
	v.unproven = base.SetOf(v.self())
	v.evidence.Forget(base.MaxFrame)
	v.repair.Cancel()
	v.sums.Restart(from)
	if v.sums.Log != nil {
		v.voted = v.sums.Index(from)
	}
}

// Add starts exchanging checksums from a frame, with a member that has played since another.
func (v *Verifier) Add(l *session.Link, from, since base.Frame) {
	if since > v.since {
		v.unproven = v.unproven.With(l.Seat())
	}
	v.outvoted = v.outvoted.Without(l.Seat())
	v.departed = slices.DeleteFunc(v.departed, func(old *member) bool { return old.link.Seat() == l.Seat() })
	m := &member{link: l, since: since, until: base.MaxFrame, health: desync.Unknown()}
	if v.sums.Log != nil {
		m.from = v.sums.Index(from)
		m.next = m.from
		m.sums = l.ExchangeSums(v.sums.Log, v.cfg.SumInterval, m.from)
	}
	v.members = append(v.members, m)
	v.known[l.Seat()] = m
	v.holdLandmarks()
	v.noteUnchecked()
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
	if len(v.members)+len(v.departed) == 0 && !v.driver.Logged() {
		return nil
	}
	if err := v.sums.Add(final); err != nil {
		return err
	}
	v.holdLandmarks()
	if v.cfg.Diagnose && len(v.members) > 0 {
		return v.evidence.Keep(final)
	}
	return nil
}

// Compare looks at the checksums that have come, peer by peer and then all together, and
// moves any repair along. An error means that the session cannot go on.
func (v *Verifier) Compare() error {
	var err error
	if v.sums.Log != nil {
		err = v.compare()
	}
	v.noteUnchecked()
	if v.repair.Deadline() == session.AtOnce {
		v.repair.Pursue(v.Senior())
	}
	return err
}

func (v *Verifier) compare() error {
	common := v.sums.Log.Next()
	for _, m := range v.members {
		v.compareWith(m)
		common = min(common, m.next)
	}
	for _, m := range v.departed {
		v.compareWith(m)
	}
	for ; v.voted < common; v.voted++ {
		v.compareLasts(v.sums.Frame(v.voted))
		v.vote(v.voted)
	}
	v.compareLasts(v.driver.Collected())
	v.forgetDeparted()
	v.evidence.Forget(v.sums.Frame(v.voted))
	return v.pursueDispute()
}

func (v *Verifier) compareWith(m *member) {
	for end := min(v.sums.Log.Next(), m.sums.Next()); m.next < end; m.next++ {
		ours, held := v.sums.Log.Get(m.next)
		theirs, came := m.sums.Get(m.next)
		f := v.sums.Frame(m.next)
		if !held || !came || f > m.until {
			continue
		}
		detected := m.health.Record(v.host, m.link, f, ours, theirs)
		if detected && v.cfg.Diagnose && m.link.Peer.Diagnose {
			v.evidence.Send(m.link, f) // it does the same for us
			v.evidence.TakeOurs(&m.diagnosis, m.link, f)
		}
	}
}

// Diagnosing reports whether a state is on its way to or from a member, to name the fields that differ.
func (v *Verifier) Diagnosing(l *session.Link) bool {
	m := v.member(l)
	return m != nil && (m.diagnosis.Pending() || l.Offers(wire.ForDiagnosis))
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
	case l.Role == links.Candidate && v.wantsRepair() && v.seniorOf(v.dispute.winners) != nil:
		return base.NullFrame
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

// Health is the outcome of comparing with a seat's current or last player.
func (v *Verifier) Health(seat base.Handle) desync.Health {
	if m := v.known[seat]; m != nil {
		return m.health
	}
	return desync.Unknown()
}
