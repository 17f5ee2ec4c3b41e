package timeline

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// Play requests the advance of frame f with the inputs of a confirmed row. It is
// how spectators, newcomers, repairs and replays all play.
func Play(game synclayer.Game, f base.Frame, row *inputlog.Row, resimulated bool) {
	game.Advance(f, (*rowInputs)(row), resimulated)
}

type rowInputs inputlog.Row

func (r *rowInputs) Input(player int, _ base.Frame) ([]byte, synclayer.Status) {
	if r.Absent[player] != base.Present {
		return r.Inputs[player], synclayer.Disconnected
	}
	return r.Inputs[player], synclayer.Confirmed
}

// Reader is a place in a log of rows that were checked on their way in.
type Reader struct {
	inputlog.Cursor
	// Row is the last one that Next returned.
	Row inputlog.Row
}

// Next reads the row of r.Frame, which the log must hold.
func (r *Reader) Next(log *inputlog.Log, format inputlog.Format) *inputlog.Row {
	_ = format.ParseRow(log.Read(&r.Cursor), &r.Row)
	return &r.Row
}

// Borrow gives up our own start of the match, to follow another peer's log.
func (t *Timeline) Borrow() {
	t.shown = t.Confirmed()
	if t.Current() > 0 {
		t.trail = Trail{From: base.NullFrame}
	}
	t.mode = Borrowing
}

// Load forgets all inputs, and requests the load of the snapshot that the game
// has just decoded, whose frame is f. No other request may come in the same
// call, so that the game can attach its shared fields before the next advance.
func (t *Timeline) Load(f base.Frame) {
	t.shown = base.NullFrame
	t.trail = Trail{From: f}
	t.layer.Reset(f)
	t.game.LoadSnapshot(f)
}

// Follow plays the current frame from another peer's log. A borrowed or hurried
// frame is neither saved nor collected.
func (t *Timeline) Follow(row *inputlog.Row, hurried bool) {
	f := t.layer.Current()
	if hurried || t.mode == Borrowing {
		t.layer.Reset(f + 1)
	} else {
		for player, input := range row.Inputs {
			t.layer.AddStatus(player, input, row.Absent[player])
		}
		t.layer.Pass(t.game)
	}
	t.trail.Add(row)
	Play(t.game, f, row, false)
}

// TakeSeat makes the borrowed log, all of which has been played, our own, and
// goes Live at its end. sum is the checksum in its last row.
func (t *Timeline) TakeSeat(rows *inputlog.Log, sum uint64) {
	t.mode = Live
	t.first = t.layer.Current()
	t.rows = rows
	t.sum = sum
	t.local.given = base.Set{}
	t.layer.Reset(t.first)
	t.lead()
}

// Rewind requests the load of the snapshot that the game has just decoded, and
// starts Replaying from its frame f. It fails if our log no longer reaches back
// to f. As with Load, no other request may come in the same call.
func (t *Timeline) Rewind(f base.Frame) error {
	if err := t.rows.Seek(&t.rewound.Cursor, f); err != nil {
		return err
	}
	t.mode = Replaying
	t.trail = Trail{From: f}
	t.rewound.Row = inputlog.NewRow(t.cfg.Players)
	t.game.LoadSnapshot(f)
	t.layer.Resume()
	return nil
}

// Replayed is the share that Replay has played of the rows since the Rewind.
func (t *Timeline) Replayed() float64 {
	return float64(t.rewound.Frame-t.trail.From) / float64(max(t.rows.Next()-t.trail.From, 1))
}

// Replay makes one call's share of the requests that follow a Rewind. With the
// last of them the game is back at the current frame, and the timeline is Live.
func (t *Timeline) Replay() {
	for range CatchUpFrames {
		f := t.rewound.Frame
		if f == t.rows.Next() {
			t.layer.Correct(t.game)
			t.mode = Live
			return
		}
		Play(t.game, f, t.rewound.Next(t.rows, t.cfg.Format), true)
	}
}
