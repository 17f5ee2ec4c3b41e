package match

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/wire"
)

const (
	// catchUpFrames bounds the advances of one call after a snapshot.
	catchUpFrames = 16
	// transferBacklog is how much of the log is kept while a snapshot is on its way.
	transferBacklog = time.Minute
	// A desync that needs more than maxRepairs, each within relapse of the one
	// before, is not going to go away.
	maxRepairs = 3
	relapse    = 30 * time.Second
)

type repairStage uint8

const (
	repairIdle      repairStage = iota
	repairAsked                 // the snapshot is on its way
	repairLoading               // it is decoded, and waits for our log to reach its frame
	repairReplaying             // it is loaded, and the log is being played onto it
)

// repair is the replacement of our state by another member's.
type repair struct {
	stage  repairStage
	donor  *link
	cursor inputlog.Cursor
	row    inputlog.Row
	frame  base.Frame // of the snapshot
	// floor is the first frame whose checksum came from the repaired state.
	floor base.Frame
	tries relapses
}

// relapses counts repairs that did not last.
type relapses struct {
	count int
	last  base.Frame
	cause error // why the last snapshot was of no use, if so
}

// add counts the desync at frame f, and fails if it is one too many.
func (r *relapses) add(cfg *contract.Config, f base.Frame, with *link) error {
	if int64(f-r.last) > int64(cfg.Frames(relapse))+4*int64(cfg.SumInterval) {
		*r = relapses{}
	}
	if r.count, r.last = r.count+1, f; r.count <= maxRepairs {
		return nil
	}
	err := fmt.Errorf("%w: frame %d differs from %s again after %d repairs", base.ErrMismatchedChecksum, f, with, maxRepairs)
	if r.cause != nil {
		return fmt.Errorf("%w; the last failed: %w", err, r.cause)
	}
	return fmt.Errorf("%w; the game is not deterministic, or keeps state outside its state type", err)
}

func (r *repair) fail(cause error) { r.stage, r.donor, r.tries.cause = repairIdle, nil, cause }

// idle reports whether no repair is under way. One whose donor is lost is not.
func (r *repair) idle() bool {
	return r.stage == repairIdle || r.stage == repairAsked && r.donor.closed()
}

// considerRepair asks for a snapshot if we are not on the largest side. Of
// equal sides, the one with the longest-standing member is taken to be right.
func (m *Match) considerRepair(f base.Frame, voters base.Set, sums *[base.MaxPlayers]uint64) {
	if !m.repair.idle() || f < m.repair.floor || m.leaving.active {
		return
	}
	var best base.Set
	for voter := range voters.All() {
		var side base.Set
		for other := range voters.All() {
			if sums[other] == sums[voter] {
				side |= base.SetOf(other)
			}
		}
		if side.Len() > best.Len() || side.Len() == best.Len() && side.Has(m.roster.Senior(side|best)) {
			best = side
		}
	}
	if best.Has(m.self) || !m.canRepair(f) {
		return
	}
	donor := m.seats[m.roster.Senior(best)].link
	if err := m.repair.tries.add(&m.cfg, f, donor); err != nil {
		m.End(err)
		return
	}
	m.askForRepair(donor)
}

// canRepair reports whether a snapshot could mend the desync at frame f. If none
// can, it tells the game, once.
func (n *node) canRepair(f base.Frame) bool {
	err := n.game.Sendable()
	if err != nil && !n.unrepairable {
		n.unrepairable = true
		n.violate(contract.AboutState, true, "the desync at frame %d cannot be repaired, since that takes a snapshot: %v", f, err)
	}
	return err == nil
}

// inDoubt reports whether our own state since frame f may be about to be
// repaired. A spectator that differs from us there is often the one that is right.
func (m *Match) inDoubt(f base.Frame) bool {
	return !m.repair.idle() || m.cfg.Repair && f > 0 && len(m.members) > 0 && m.sumFrame(m.voted) <= f
}

// Resync replaces our state with that of the longest-standing other member.
func (m *Match) Resync() error {
	switch {
	case !m.started || m.joiner != nil:
		return errShakingHands
	case m.leaving.active || len(m.members) == 0:
		return fmt.Errorf("%w: there is no other player to take a state from", base.ErrInvalidRequest)
	case m.game.Sendable() != nil:
		return m.game.Sendable()
	case m.repair.idle():
		m.askForRepair(m.seats[m.roster.Senior(m.roster.Survivors())].link)
	}
	return nil
}

func (m *Match) askForRepair(donor *link) {
	m.keepRows()
	m.rows.Reserve(m.cfg.Frames(transferBacklog))
	m.repair.stage, m.repair.donor = repairAsked, donor
	m.dirty = true
	donor.say(msgRequest, wire.AppendFrame(nil, m.layer.Collected()))
}

func (m *Match) repairFrom(l *link, p parcel) {
	if m.repair.stage != repairAsked || m.repair.donor != l {
		return
	}
	if err := m.game.Decode(p.state); err != nil {
		m.onBadSnapshot(l, badSnapshot(l, err))
		return
	}
	m.repair.stage, m.repair.frame = repairLoading, p.frame
}

// replay makes this call's share of the requests of a repair, if any are due.
func (m *Match) replay() bool {
	r := &m.repair
	if r.stage == repairLoading {
		return m.loadRepair()
	}
	for range catchUpFrames {
		if r.cursor.Frame == m.rows.Next() {
			m.layer.Correct(m.game)
			r.stage, r.donor = repairIdle, nil
			break
		}
		f := r.cursor.Frame
		_ = m.cfg.Format.ParseRow(m.rows.Read(&r.cursor), &r.row) // we wrote it
		m.game.Advance(f, r, true)
	}
	return true
}

func (m *Match) loadRepair() bool {
	r := &m.repair
	if r.frame > m.rows.Next() {
		// The donor is a little ahead. If it was lost, its last frames may never
		// be ours, and its state must not be either.
		if r.donor.closed() {
			r.fail(nil)
		}
		return false
	}
	if r.donor.closed() || m.rows.Seek(&r.cursor, r.frame) != nil {
		r.fail(fmt.Errorf("the snapshot of frame %d came too late", r.frame))
		return false
	}
	// The load comes alone, so that the game can attach its shared fields before
	// the next advance.
	m.game.LoadSnapshot(r.frame)
	m.layer.Resume()
	m.archive.states, m.archive.next = nil, 0
	r.stage, r.floor, r.row = repairReplaying, m.layer.Collected(), inputlog.NewRow(m.cfg.Players)
	r.donor.event(contract.Event{Kind: contract.SnapshotLoaded, Frame: r.frame})
	return true
}

// Input implements synclayer.Inputs for the row being replayed.
func (r *repair) Input(player int, _ base.Frame) ([]byte, synclayer.Status) {
	if r.row.Absent[player] != base.Present {
		return r.row.Inputs[player], synclayer.Disconnected
	}
	return r.row.Inputs[player], synclayer.Confirmed
}
