package timeline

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
func (t *Timeline) Collected() base.Frame { return t.layer.Collected() }

// Uncollected reports whether some confirmed frame has yet to be collected.
func (t *Timeline) Uncollected() bool { return t.layer.Collected() <= t.layer.Confirmed() }

// Collect returns each confirmed frame once. The game must have carried out all
// requests. The caller takes what it wants of the cell, and then calls Commit.
func (t *Timeline) Collect() (Final, bool) {
	f, cell, ok := t.layer.Collect()
	return Final{Frame: f, Cell: cell, Compared: cell != synclayer.NoCell && t.layer.Compared(f)}, ok
}

// SetSum gives the checksum that the rows carry from the next Commit on.
func (t *Timeline) SetSum(sum uint64) { t.sum = sum }

// Logged reports whether anything reads the rows: a peer, or a recorder.
func (t *Timeline) Logged() bool { return t.rows != nil || t.cfg.Recorder != nil }

// Commit writes the frame that was just collected to the log and the recorder.
func (t *Timeline) Commit(final Final) error {
	if !t.Logged() {
		return nil
	}
	return t.commit(final)
}

func (t *Timeline) commit(final Final) error {
	if key, origin := t.layer.Keyframe(final.Frame); key {
		state, err := t.game.Encode(t.scratch[:0], final.Cell, contract.ForKeyframe)
		if err != nil {
			return err
		}
		t.scratch = state
		t.cfg.Recorder.Keyframe(final.Frame, state, origin)
	}
	for player := range t.row.Inputs {
		t.row.Inputs[player], t.row.Absent[player] = t.layer.Final(player, final.Frame)
	}
	t.row.Sum = t.sum
	t.scratch = t.cfg.Format.AppendRow(t.scratch[:0], &t.row)
	if t.historic {
		MakeRoom(t.rows, 1)
	}
	if t.rows != nil {
		t.rows.Append(t.scratch)
	}
	if t.cfg.Recorder != nil {
		t.cfg.Recorder.Row(final.Frame, t.scratch)
	}
	return nil
}

// Rows is the confirmed log, or nil before KeepRows. Only the timeline appends to it.
func (t *Timeline) Rows() *inputlog.Log { return t.rows }

// KeepRows starts the confirmed log at the next frame to be collected, if there is none.
func (t *Timeline) KeepRows() {
	if t.rows == nil {
		t.rows = NewLog(t.cfg)
		t.rows.Reset(t.layer.Collected(), nil)
	}
}

// NewLog returns an empty log of rows, with room for the backlog and the broadcast delay.
func NewLog(cfg *contract.Config) *inputlog.Log {
	return inputlog.New(cfg.Frames(Backlog+cfg.BroadcastDelay), cfg.Format.MaxRecord(cfg.Players))
}
