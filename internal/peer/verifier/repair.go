package verifier

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// A desync that needs more than maxRepairs, each within relapse of the one
// before, is not going to go away.
const (
	maxRepairs = 3
	relapse    = 30 * time.Second
)

// tries counts the repairs that did not last.
type tries struct {
	count int
	// last is the frame of the newest desync.
	last base.Frame
	// cause is why the last snapshot was of no use, or nil.
	cause error
	// warned is set once the game has been told that no repair can work.
	warned bool
}

// add counts the desync at frame f, and fails if it is one too many.
func (t *tries) add(cfg *contract.Config, f base.Frame, with *peer.Link) error {
	if int64(f-t.last) > int64(cfg.Frames(relapse))+4*int64(cfg.SumInterval) {
		*t = tries{warned: t.warned}
	}
	t.count++
	t.last = f
	if t.count <= maxRepairs {
		return nil
	}
	err := fmt.Errorf("%w: frame %d differs from %s again after %d repairs", base.ErrMismatchedChecksum, f, with, maxRepairs)
	if t.cause != nil {
		return fmt.Errorf("%w; the last failed: %w", err, t.cause)
	}
	return fmt.Errorf("%w; the game is not deterministic, or keeps state outside its state type", err)
}

// canRepair reports whether a snapshot could mend the desync at frame f. If none
// can, it tells the game, once.
func (t *tries) canRepair(parts *peer.Parts, f base.Frame) bool {
	err := parts.Game.Sendable()
	if err != nil && !t.warned {
		t.warned = true
		parts.Fail(contract.AboutState, "the desync at frame %d cannot be repaired, since that takes a snapshot: %v", f, err)
	}
	return err == nil
}

// ballot is one player's checksum of a frame.
type ballot struct {
	sum   uint64
	since base.Frame
	seat  base.Seat
}

func (m *member) ballot(sum uint64) ballot { return ballot{sum, m.since, m.Seat()} }

func bySeniority(a, b ballot) int {
	return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.seat, b.seat))
}

// winner returns the longest-standing player of the largest side. Of equal sides,
// the one with the longest-standing player is taken to be right.
func winner(ballots []ballot) ballot {
	side := func(of ballot) (size int) {
		for _, b := range ballots {
			if b.sum == of.sum {
				size++
			}
		}
		return size
	}
	return slices.MinFunc(ballots, func(a, b ballot) int { return cmp.Or(side(b)-side(a), bySeniority(a, b)) })
}

type stage uint8

const (
	idle    stage = iota // no snapshot is awaited, though the timeline may be replaying one
	asking               // the request waits for a snapshot that we are giving the donor
	asked                // the snapshot is on its way
	decoded              // it waits for our log to reach its frame
)

const (
	// circleAfter is how long we keep others waiting for our state while we wait for a
	// junior's. They may be waiting on each other.
	circleAfter = 3 * time.Second
	// maxDonors bounds the requests that one Resync leads to.
	maxDonors = base.MaxSeats
)

// repair is the replacement of our state by another member's.
type repair struct {
	stage stage
	// donor is nil while idle, and askedAt when it was chosen.
	donor   *member
	askedAt time.Duration
	// from is the earliest frame that was asked for, and frame that of the snapshot once it is decoded.
	from, frame base.Frame
	// floor is the first frame whose checksum came from the repaired state.
	floor base.Frame
	tries tries
	// promised is set from a Resync to the load, or the violation, that answers it.
	// donors counts those asked since.
	promised bool
	donors   int
}

func (r *repair) choose(donor *member, now time.Duration) {
	r.stage = asking
	r.donor = donor
	r.askedAt = now
}

func (r *repair) decode(f base.Frame) {
	r.stage = decoded
	r.frame = f
}

func (r *repair) finish() {
	r.stage = idle
	r.donor = nil
}

func (r *repair) fail(cause error) {
	r.finish()
	r.tries.cause = cause
}

// awaits reports whether a snapshot is on its way from a link.
func (r *repair) awaits(l *peer.Link) bool { return r.stage == asked && r.donor.Link == l }

// Repairing reports whether a repair is under way.
func (v *Verifier) Repairing() bool {
	return v.repair.stage != idle || v.Timeline.Mode() == driver.Replaying
}

// Doubt is the first frame from which a peer should not have our state just now,
// because it may be about to be replaced.
func (v *Verifier) Doubt(l *peer.Link) base.Frame {
	switch {
	case v.Config.Arbitrated && v.repair.stage != decoded && v.Timeline.Mode() != driver.Replaying:
		// The arbiter knows best whose state is right.
	case l.Role == peer.Spectator && v.Repairing(), l.Role == peer.Member && v.Repairing() && !v.goesFirst(l):
		return base.NullFrame
	case l.Role == peer.Spectator && v.Config.Repair && len(v.members) > 0:
		// One that differs from us there is often the one that is right.
		return max(v.frame(v.voted), 1)
	}
	return base.MaxFrame + 1
}

// goesFirst reports whether to serve a member before our own repair. Of two who ask
// each other the senior does, and gets its own state back, so that they end with one.
func (v *Verifier) goesFirst(l *peer.Link) bool {
	r := &v.repair
	senior := r.stage == asked && bySeniority(v.ballot(0), r.donor.ballot(0)) < 0
	return senior && (r.donor.Link == l || v.Clock.Now()-r.askedAt >= circleAfter)
}

func (v *Verifier) ballot(sum uint64) ballot { return ballot{sum, v.since, v.Config.Local.First()} }

// outvoted asks for a snapshot, since at frame f we were not on the winning side.
func (v *Verifier) outvoted(f base.Frame, donor *member) error {
	r := &v.repair
	if v.Repairing() || f < r.floor || v.Phase.Departing() || !r.tries.canRepair(&v.Parts, f) {
		return nil
	}
	if err := r.tries.add(v.Config, f, donor.Link); err != nil {
		return err
	}
	v.ask(donor)
	return nil
}

// Resync replaces our state with that of the longest-standing other member.
func (v *Verifier) Resync() error {
	if v.Phase.Departing() || len(v.members) == 0 {
		return fmt.Errorf("%w: there is no other player to take a state from", base.ErrInvalidRequest)
	}
	if err := v.Game.Sendable(); err != nil {
		return err
	}
	v.repair.promised = true
	v.repair.donors = 0
	v.pursue()
	return nil
}

// pursue moves a repair along, and starts one for a Resync that has none.
func (v *Verifier) pursue() {
	r := &v.repair
	if (r.stage == asking || r.stage == asked) && r.donor.Closed() {
		r.finish()
	}
	switch {
	case !r.promised:
	case v.Phase.Departing():
		v.breakPromise("the session is leaving")
	case v.Repairing():
	case len(v.members) == 0:
		v.breakPromise("no other player is left to take a state from")
	case r.donors == maxDonors:
		v.breakPromise(fmt.Sprintf("%d requests brought none that could be used", maxDonors))
	default:
		r.donors++
		v.ask(slices.MinFunc(v.members, func(a, b *member) int { return bySeniority(a.ballot(0), b.ballot(0)) }))
	}
	// A donor that reads our request then knows that no older state of ours will follow.
	if r.stage == asking && !r.donor.Offers(wire.ForRepair) {
		r.stage = asked
		r.from = v.Timeline.Collected()
		r.donor.Say(wire.Request(r.from))
	}
}

func (v *Verifier) breakPromise(why string) {
	v.repair.promised = false
	v.Fail(contract.AboutState, "RequestResync gets no snapshot: %s", why)
}

func (v *Verifier) ask(donor *member) {
	v.Timeline.KeepRows()
	v.Timeline.Rows().Reserve(v.Config.Frames(driver.TransferBacklog))
	v.repair.choose(donor, v.Clock.Now())
}

// Expects reports whether a member may send us a snapshot.
func (v *Verifier) Expects(l *peer.Link) bool {
	return v.Config.Diagnose || v.Config.Arbitrated || v.repair.awaits(l)
}

// Take takes a member's snapshot.
func (v *Verifier) Take(l *peer.Link, p *wire.Parcel) {
	switch m, err := v.member(l), v.mislabelled(l, p); {
	case m == nil:
	case err != nil:
		v.Miss(l, err)
	case p.Purpose == wire.ForDiagnosis && v.Config.Diagnose:
		m.theirs = frameState{p.Frame, p.State}
		v.diagnose(m)
	case p.Purpose == wire.ForRepair && v.repair.awaits(l):
		if err := v.Game.Decode(p.State); err != nil {
			v.Miss(l, l.BadSnapshot(err))
			return
		}
		v.repair.decode(p.Frame)
	}
}

// Miss notes that a member's snapshot will not come, or was of no use.
func (v *Verifier) Miss(l *peer.Link, cause error) {
	v.Fail(contract.AboutState, "%v", cause)
	if v.repair.awaits(l) {
		v.repair.fail(cause)
		v.repair.promised = false
	}
}

// Load rewinds the timeline to the snapshot of a repair, if one has come and its
// time has too. It reports whether it did, which is then this call's only request.
func (v *Verifier) Load() bool { return v.repair.stage == decoded && v.load() }

func (v *Verifier) load() bool {
	r := &v.repair
	// The donor may be a little ahead. If it was lost, its last frames may never
	// be ours, and its state must not be either.
	if early := r.frame > v.Timeline.Collected(); early {
		if r.donor.Closed() {
			r.fail(nil)
		}
		return false
	}
	if r.donor.Closed() || v.Timeline.Rewind(r.frame) != nil {
		r.fail(fmt.Errorf("the snapshot of frame %d came too late", r.frame))
		return false
	}
	r.donor.Tell(contract.Event{Kind: contract.SnapshotLoaded, Frame: r.frame})
	r.floor = v.Timeline.Collected()
	r.promised = false
	r.finish()
	return true
}
