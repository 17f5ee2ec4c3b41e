package driver

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// Final is a confirmed frame that the game has played.
type Final struct {
	Frame base.Frame
	// Cell holds the state at its start, if it is Compared or a keyframe.
	Cell     synclayer.Cell
	Compared bool
}

// Collected is the first frame that Collect has not returned.
func (d *Driver) Collected() base.Frame { return d.layer.Collected() }

// Uncollected reports whether some confirmed frame has yet to be collected.
func (d *Driver) Uncollected() bool { return d.layer.Collected() <= d.layer.Confirmed() }

// Collect returns each confirmed frame once. The game must have carried out all
// requests. The caller takes what it wants of the cell, and then calls Commit.
func (d *Driver) Collect() (Final, bool) {
	f, cell, ok := d.layer.Collect()
	return Final{Frame: f, Cell: cell, Compared: cell != synclayer.NoCell && d.layer.Compared(f)}, ok
}

// A Checker takes the checksum of each compared frame. An error means that the session cannot go on.
type Checker interface{ Check(final Final) error }

// CollectAll confirms what it can, and collects and commits each such frame before its cell or
// its inputs are reused. It reports whether one of them was compared.
func (d *Driver) CollectAll(checker Checker) (compared bool, err error) {
	d.layer.Confirm()
	if !d.Uncollected() || !d.game.Fulfilled() {
		return false, d.SumFinal()
	}
	for err == nil && d.Uncollected() {
		final, ok := d.Collect()
		if !ok {
			break
		}
		if final.Compared {
			compared = true
			err = checker.Check(final)
		}
		if err == nil {
			err = d.Commit(final)
		}
	}
	return compared, err
}

// SumFinal takes the checksum of the final state, once the game has saved it. CollectAll does that too.
func (d *Driver) SumFinal() error {
	if !d.end.saving {
		return nil
	}
	return d.end.Sum(d.game)
}

// SetSum gives the checksum that the rows carry from the next Commit on.
func (d *Driver) SetSum(sum uint64) { d.sum = sum }

// Logged reports whether anything reads the rows: a peer, or a recorder.
func (d *Driver) Logged() bool { return d.rows != nil || d.cfg.Recorder != nil }

// Commit writes the frame that was just collected to the log and the recorder.
func (d *Driver) Commit(final Final) error {
	if !d.Logged() {
		return nil
	}
	return d.commit(final)
}

func (d *Driver) commit(final Final) error {
	if key, origin := d.layer.Keyframe(final.Frame); key {
		state, err := d.game.Encode(d.scratch[:0], final.Cell, contract.ForKeyframe)
		if err != nil {
			return err
		}
		d.scratch = state
		d.cfg.Recorder.Keyframe(final.Frame, state, origin && (final.Frame == 0 || final.Frame != d.recorded))
	}
	for player := range d.row.Inputs {
		d.row.Inputs[player], d.row.Absent[player] = d.layer.Final(player, final.Frame)
	}
	d.row.Sum = d.sum
	d.row.Turnover = d.layer.Turnover(final.Frame)
	d.row.Seat(d.layer.Seated(final.Frame + 1))
	d.scratch = d.cfg.Format.AppendRow(d.scratch[:0], &d.row)
	if d.historic {
		MakeRoom(d.rows, 1)
	}
	if d.rows != nil {
		d.rows.Append(d.scratch)
	}
	if d.cfg.Recorder != nil {
		d.cfg.Recorder.Row(final.Frame, d.scratch)
		d.recorded = final.Frame + 1
	}
	return nil
}

// RecordPassed gives the recorder a frame that will not be collected, if it follows from those
// that the recorder has. Its row has the checksum of the peer whose log it is.
func (d *Driver) RecordPassed(f base.Frame, row *inputlog.Row) {
	if d.cfg.Recorder == nil || f != d.recorded {
		return
	}
	if d.cfg.KeyInterval > 0 && int(f)%d.cfg.KeyInterval == 0 {
		d.cfg.Recorder.Keyframe(f, contract.BlankKeyframe(), f == 0)
	}
	d.scratch = d.cfg.Format.AppendRow(d.scratch[:0], row)
	d.cfg.Recorder.Row(f, d.scratch)
	d.recorded++
}

// Rows is the confirmed log, or nil before KeepRows. Only the driver appends to it.
func (d *Driver) Rows() *inputlog.Log { return d.rows }

// KeepRows starts the confirmed log at the next frame to be collected, if there is none.
func (d *Driver) KeepRows() {
	if d.rows == nil {
		d.rows = NewLog(d.cfg)
		d.rows.Reset(d.layer.Collected(), nil)
	}
}

// NewLog returns an empty log of rows, with room for the backlog and the broadcast delay.
func NewLog(cfg *contract.Config) *inputlog.Log {
	return inputlog.New(cfg.Frames(Backlog+cfg.BroadcastDelay), cfg.Format.MaxRecord(cfg.Players))
}
