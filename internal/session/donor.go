package session

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/wire"
)

const (
	// freshSnapshot is the age up to which a saved state is worth sending, rather
	// than asking the game for a new one.
	freshSnapshot = 2 * time.Second
	// snapshotGap keeps a peer that asks again and again from eating our frames.
	snapshotGap = 500 * time.Millisecond
)

// Trusted is the doubt of a player none of whose states is about to be replaced.
const Trusted = base.MaxFrame + 1

// Donor answers the peers' requests for a player's state.
type Donor struct {
	cfg    *contract.Config
	game   contract.Game
	driver *driver.Driver
	clock  *Clock
	phase  *Phase
}

// NewDonor returns a player's.
func NewDonor(cfg *contract.Config, game contract.Game, d *driver.Driver, clock *Clock, phase *Phase) *Donor {
	return &Donor{cfg: cfg, game: game, driver: d, clock: clock, phase: phase}
}

// Due returns a link's request, if it has this purpose and may be answered now. No state is
// given from frame doubt on.
func (d *Donor) Due(l *Link, purpose wire.Purpose, doubt base.Frame) (from base.Frame, due bool) {
	r := l.request
	if r == nil || r.purpose != purpose {
		return 0, false
	}
	return r.from, d.phase.Started() && d.clock.Now() >= l.nextSnapshot && d.game.Fulfilled() && r.from < doubt
}

// Newest returns the newest confirmed state, and whether it is fresh and of a frame from or later.
func (d *Donor) Newest(from base.Frame) (f base.Frame, cell synclayer.Cell, usable bool) {
	f, cell = d.driver.Stable()
	stale := d.driver.Collected() - base.Frame(d.cfg.Window+d.cfg.Frames(freshSnapshot))
	return f, cell, f >= max(from, stale, 0)
}

// AskToSave has the game save a newer state, once that would be of frame from or later.
func (d *Donor) AskToSave(from base.Frame) {
	if d.driver.Collected() >= from {
		d.driver.WantSave()
	}
}

// Answered ends a link's request.
func (d *Donor) Answered(l *Link) {
	l.request = nil
	l.nextSnapshot = d.clock.Now() + snapshotGap
}

// ServeRepair queues the snapshot that a peer has asked for, to repair its state with. It reports
// whether it encoded one, which is slow, and the error that it has told the peer if that failed.
func (d *Donor) ServeRepair(l *Link, doubt base.Frame) (encoded bool, err error) {
	from, due := d.Due(l, wire.ForRepair, doubt)
	if !due {
		return false, nil
	}
	f, cell, usable := d.Newest(from)
	if !usable {
		d.AskToSave(from)
		return false, nil
	}
	d.Answered(l)
	snap := wire.Snapshot{Purpose: wire.ForRepair}
	data, err := d.game.Encode(snap.Append(nil), cell, contract.ForSnapshot)
	if err != nil {
		l.Say(wire.NoSnapshot(err))
		return true, err
	}
	l.Offer(wire.ForRepair, f, data)
	return true, nil
}
