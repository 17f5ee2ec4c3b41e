package driver

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// finalCell takes the final state. By then the session needs no other, except a replay's frame 0 in cell 0.
const finalCell synclayer.Cell = 1

// End takes a confirmed frame that called Finish to the checksum of the state after it. That
// takes one more call, in which the game saves. The zero value has not been reached.
type End struct {
	final                   result.Final
	reached, saving, summed bool
}

// Reach notes the frame, and who was absent in it.
func (e *End) Reach(f base.Frame, absent base.Set) {
	*e = End{final: result.Final{Frame: f, Absent: absent}, reached: true}
}

// Reached reports whether Reach has been called.
func (e *End) Reached() bool { return e.reached }

// Save requests the save of the final state, once, and reports whether it did.
func (e *End) Save(game contract.Game) bool {
	if !e.reached || e.saving {
		return false
	}
	e.saving = true
	game.Save(e.final.Frame+1, finalCell, true)
	return true
}

// Sum takes the checksum, if the game has made that save.
func (e *End) Sum(game contract.Game) (err error) {
	if e.saving && !e.summed && game.Fulfilled() {
		e.final.Sum, err = game.Checksum(finalCell)
		e.summed = err == nil
	}
	return err
}

// Final returns the end, and whether it has its checksum.
func (e *End) Final() (final result.Final, summed bool) { return e.final, e.summed }

// Finish takes the game's call in the advance of frame f, and reports whether the match ends
// there. If the frame is not confirmed, it is played again until it is, or no longer calls.
func (d *Driver) Finish(f base.Frame, absent base.Set) bool {
	if d.mode == CatchingUp {
		// If the log goes on, it is our state that is wrong. TakeSeat knows.
		d.borrowedEnd.Reach(f, absent)
		return false
	}
	if d.end.Reached() || !d.layer.Finish(f) {
		return false
	}
	d.end.Reach(f, absent)
	d.saveWanted = false
	if d.mode == Replaying {
		d.mode = Live
	}
	return true
}

// Finished reports whether a confirmed frame has called Finish. The driver must then play no
// other frame, and has no Stable state to give.
func (d *Driver) Finished() bool { return d.end.Reached() }

// Reaches reports whether playing on would confirm a frame that ends the match, with no further input
// from others: one that has called Finish here, or the one that a peer claims.
func (d *Driver) Reaches(claimed base.Frame) bool {
	arrived := d.layer.Arrived()
	return d.layer.FinishAt() <= arrived || claimed >= d.Collected() && claimed <= arrived
}

// RedoFinish plays a frame that called Finish again if its inputs have all come, for a session
// that cannot Advance.
func (d *Driver) RedoFinish() { d.layer.RedoFinish(d.played) }

// SaveFinal requests the save of the final state, once. All frames must have been collected.
// The next CollectAll takes its checksum.
func (d *Driver) SaveFinal() { d.end.Save(d.game) }

// Final returns where the match ended, and whether that has its checksum yet.
func (d *Driver) Final() (final result.Final, summed bool) {
	final, summed = d.end.Final()
	final.First = d.cfg.First
	return final, summed
}
