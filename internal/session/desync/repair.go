package desync

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// Stage is how far a repair has got.
type Stage uint8

// The stages.
const (
	Idle    Stage = iota // no snapshot is awaited, though the driver may be replaying one
	Asking               // the request waits for a snapshot that we are giving the donor
	Asked                // the snapshot is on its way
	Decoded              // it waits for our log to reach its frame
)

// maxDonors bounds the requests that one Resync leads to.
const maxDonors = base.MaxSeats

// Repair is the replacement of our state by a donor's.
type Repair struct {
	cfg    *contract.Config
	host   session.Host
	game   contract.Game
	driver *driver.Driver
	clock  *session.Clock
	phase  *session.Phase

	stage Stage
	// donor is nil while Idle, and chosenAt when it was chosen.
	donor    *session.Link
	chosenAt time.Duration
	// from is the earliest frame that was asked for, and frame that of the snapshot once it is decoded.
	from, frame base.Frame
	// floor is the first frame whose checksum came from the repaired state.
	floor    base.Frame
	attempts Attempts
	// promised is set from a Resync to the load, or the violation, that answers it.
	// donors counts those asked since.
	promised bool
	donors   int
}

// NewRepair returns one that is Idle.
func NewRepair(cfg *contract.Config, host session.Host, game contract.Game, d *driver.Driver, clock *session.Clock, phase *session.Phase) *Repair {
	return &Repair{cfg: cfg, host: host, game: game, driver: d, clock: clock, phase: phase, attempts: NewAttempts(cfg, game)}
}

// Stage returns how far it has got.
func (r *Repair) Stage() Stage { return r.stage }

// Active reports whether a repair is under way.
func (r *Repair) Active() bool { return r.stage != Idle || r.driver.Mode() == driver.Replaying }

// Mended reports whether our state at frame f has since been replaced.
func (r *Repair) Mended(f base.Frame) bool { return f < r.floor }

// Donor is whom we ask, or nil while Idle, and for how long we have.
func (r *Repair) Donor() (*session.Link, time.Duration) { return r.donor, r.clock.Now() - r.chosenAt }

// Awaits reports whether a snapshot is on its way from a link.
func (r *Repair) Awaits(l *session.Link) bool { return r.stage == Asked && r.donor == l }

// From is the earliest frame that this snapshot may be of.
func (r *Repair) From() base.Frame { return r.from }

// Progress is the share that has come of the snapshot, and that has been played of the frames after it.
func (r *Repair) Progress() (received, played float64) {
	switch {
	case r.driver.Mode() == driver.Replaying:
		return 1, r.driver.Replayed()
	case r.stage != Idle:
		received, _ = r.donor.Downloaded()
		return received, 0
	}
	return 1, 1
}

// Deadline is AtOnce while a snapshot is wanted or awaited.
func (r *Repair) Deadline() time.Duration {
	if r.stage != Idle || r.promised {
		return session.AtOnce
	}
	return session.Never
}

// Outvoted asks for a snapshot, since at frame f we were not on the winning side.
// An error means that the session cannot go on.
func (r *Repair) Outvoted(f base.Frame, donor *session.Link) error {
	if r.Active() || f < r.floor || r.phase.Departing() || r.driver.Finished() {
		return nil
	}
	err := r.attempts.Begin(f, donor)
	if err == nil {
		r.choose(donor)
	}
	return err
}

// Resync asks for a snapshot at the game's request. senior is whom to ask, or nil if nobody is left.
func (r *Repair) Resync(senior *session.Link) error {
	switch {
	case !r.phase.Started():
		return session.ErrShakingHands
	case r.phase.Departing() || r.driver.Finished() || senior == nil:
		return fmt.Errorf("%w: there is no other player to take a state from", base.ErrInvalidRequest)
	}
	if err := r.game.Sendable(); err != nil {
		return err
	}
	r.promised = true
	r.donors = 0
	r.Pursue(senior)
	return nil
}

// Pursue moves a repair along, and starts one for a Resync that has none.
func (r *Repair) Pursue(senior *session.Link) {
	if (r.stage == Asking || r.stage == Asked) && r.donor.Closed() || r.driver.Finished() {
		r.Cancel()
	}
	switch {
	case !r.promised:
	case r.phase.Departing():
		r.breakPromise("the session is leaving")
	case r.driver.Finished():
		r.breakPromise("the match is over")
	case r.Active():
	case senior == nil:
		r.breakPromise("no other player is left to take a state from")
	case r.donors == maxDonors:
		r.breakPromise(fmt.Sprintf("%d requests brought none that could be used", maxDonors))
	default:
		r.donors++
		r.choose(senior)
	}
	// A donor that reads our request then knows that no older state of ours will follow.
	if r.stage == Asking && !r.donor.Offers(wire.ForRepair) {
		r.stage = Asked
		r.from = r.driver.Collected()
		r.donor.Say(wire.Request(r.from))
	}
}

func (r *Repair) breakPromise(why string) {
	r.promised = false
	r.host.Fail(contract.AboutState, "RequestResync gets no snapshot: %s", why)
}

func (r *Repair) choose(donor *session.Link) {
	r.driver.KeepRows()
	r.driver.Rows().Reserve(r.cfg.Frames(driver.TransferBacklog))
	r.stage = Asking
	r.donor = donor
	r.chosenAt = r.clock.Now()
}

// AskAgain repeats a request that was lost with the donor's last endpoint.
func (r *Repair) AskAgain() {
	if r.stage == Asked {
		r.stage = Asking
	}
}

// Cancel stops waiting for the donor. A Resync goes on to another.
func (r *Repair) Cancel() {
	r.stage = Idle
	r.donor = nil
}

// Done is Cancel for a session that has been given a state, which answers a Resync too.
func (r *Repair) Done() {
	r.Cancel()
	r.promised = false
}

// Take decodes a snapshot, if it is the one that we wait for.
func (r *Repair) Take(l *session.Link, p *wire.Snapshot) {
	if p.Purpose != wire.ForRepair || !r.Awaits(l) {
		return
	}
	if err := r.game.Decode(p.State); err != nil {
		r.Miss(l, l.BadSnapshot(err))
		return
	}
	r.stage = Decoded
	r.frame = p.Frame
}

// Miss notes that a peer's snapshot will not come, or was of no use.
func (r *Repair) Miss(l *session.Link, cause error) {
	r.host.Fail(contract.AboutState, "%v", cause)
	if r.Awaits(l) {
		r.attempts.cause = cause
		r.Done()
	}
}

// Load rewinds the driver to the snapshot, if one has come and its time has too. It
// reports whether it did, which is then this call's only request.
func (r *Repair) Load() bool { return r.stage == Decoded && r.load() }

func (r *Repair) load() bool {
	// The donor may be a little ahead. If it was lost, its last frames may never
	// be ours, and its state must not be either.
	if r.frame > r.driver.Collected() {
		if r.donor.Closed() {
			r.attempts.cause = nil
			r.Cancel()
		}
		return false
	}
	if r.donor.Closed() || r.driver.Rewind(r.frame) != nil {
		r.attempts.cause = fmt.Errorf("the snapshot of frame %d came too late", r.cfg.Shown(r.frame))
		r.Cancel()
		return false
	}
	r.donor.Tell(contract.Event{Kind: contract.SnapshotLoaded, Frame: r.frame})
	r.floor = r.driver.Collected()
	r.Done()
	return true
}
