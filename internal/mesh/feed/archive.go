package feed

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
)

// archive is the old states that a delayed broadcast starts and repairs spectators
// from. Without it, each would have to wait out the whole delay.
type archive struct {
	// every is the number of frames between them, or 0 if none are kept.
	every base.Frame
	// next is the first frame at which another is due.
	next   base.Frame
	states []archived // oldest first
}

type archived struct {
	frame base.Frame
	state []byte
}

// archiveStates is about how many are kept, however long the delay.
const archiveStates = 8

func newArchive(cfg *contract.Config) archive {
	if cfg.LateSpectators+len(cfg.Spectators) == 0 || cfg.BroadcastDelay == 0 {
		return archive{}
	}
	return archive{every: base.Frame(cfg.Frames(max(cfg.BroadcastDelay/archiveStates, 5*time.Second)))}
}

// Archive keeps another state if one is due, and forgets those that a newer one
// can stand in for.
func (f *Feed) Archive() {
	a, rows := &f.archive, f.driver.Rows()
	if a.every == 0 || !f.phase.Started() || f.driver.Collected() < a.next || !f.game.Fulfilled() || !f.needsArchive() {
		return
	}
	frame, cell := f.driver.Stable()
	if frame < max(a.next, rows.First()) {
		if f.cfg.Window == 0 {
			f.driver.WantSave()
		}
		return
	}
	var buf []byte
	for len(a.states) > 1 && a.states[1].frame <= f.released() {
		buf = a.states[0].state[:0]
		a.states = slices.Delete(a.states, 0, 1)
	}
	rows.Reserve(f.cfg.Frames(driver.Backlog+f.cfg.BroadcastDelay) + 2*int(a.every))
	a.next = frame + a.every
	if state, err := f.game.Encode(buf, cell, contract.ForSnapshot); err == nil {
		a.states = append(a.states, archived{frame, state})
	}
}

// Repaired forgets the archive, whose states came from one that was wrong.
func (f *Feed) Repaired() { f.archive = archive{every: f.archive.every} }

func (f *Feed) needsArchive() bool {
	for l := range f.Spectators() {
		if l.Running() && l.Peer.Repairs {
			return true
		}
	}
	return f.cfg.LateSpectators > 0
}

// at returns, of the states from a frame on, the newest that spectators may see by
// now or else the first that they will.
func (a *archive) at(from, released base.Frame) (best archived, found bool) {
	for _, e := range a.states {
		if e.frame >= from && (!found || e.frame <= released) {
			best = e
			found = true
		}
	}
	return best, found
}
