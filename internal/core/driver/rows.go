package driver

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// Play requests the advance of frame f with the inputs of a confirmed row. It is
// how spectators, newcomers, repairs and replays all play.
func Play(game synclayer.Game, f base.Frame, row *inputlog.Row, resimulated bool) {
	game.Advance(f, rowInputs{row}, resimulated)
}

type rowInputs struct{ *inputlog.Row }

func (r rowInputs) Turnover(base.Frame) cast.Turnover { return r.Row.Turnover }

func (r rowInputs) Input(player int, _ base.Frame) ([]byte, synclayer.Status) {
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

// BeginCatchUp gives up our own start of the match, to follow another peer's log.
func (d *Driver) BeginCatchUp() {
	d.shown = d.Confirmed()
	if d.Current() > 0 {
		d.rowHash = RowHash{From: base.NullFrame}
	}
	d.mode = CatchingUp
}

// Load forgets all inputs, and requests the load of the snapshot that the game
// has just decoded, whose frame is f. No other request may come in the same
// call, so that the game can attach its shared fields before the next advance.
func (d *Driver) Load(f base.Frame) {
	d.shown = base.NullFrame
	d.recorded = base.NullFrame
	d.borrowedEnd = End{}
	d.rowHash = RowHash{From: f}
	d.layer.Reset(f)
	d.game.LoadSnapshot(f)
}

// Follow plays the current frame from another peer's log. A borrowed or hurried
// frame is neither saved nor collected.
func (d *Driver) Follow(row *inputlog.Row, hurried bool) {
	f := d.layer.Current()
	if hurried || d.mode == CatchingUp {
		d.layer.Reset(f + 1)
		d.RecordPassed(f, row)
	} else {
		for player, input := range row.Inputs {
			d.layer.AddStatus(player, input, row.Absent[player])
		}
		d.layer.Adopt(row.Turnover, row.Seated())
		d.layer.Pass(d.game)
	}
	d.rowHash.Add(row)
	Play(d.game, f, row, false)
}

// TakeSeat makes the borrowed log, all of which has been played, our own, and
// goes Live at its end. last is its last row.
func (d *Driver) TakeSeat(rows *inputlog.Log, last *inputlog.Row) {
	d.mode = Live
	d.first = d.layer.Current()
	d.rows = rows
	d.sum = last.Sum
	d.local.openAll()
	d.layer.Reset(d.first)
	d.layer.Seat(last.Seated())
	d.FillDelay()
	if d.borrowedEnd.final.Frame == d.first-1 {
		d.end = d.borrowedEnd
	}
}

// Rewind requests the load of the snapshot that the game has just decoded, and
// starts Replaying from its frame f. It fails if our log no longer reaches back
// to f. As with Load, no other request may come in the same call.
func (d *Driver) Rewind(f base.Frame) error {
	if err := d.rows.Seek(&d.rewound.Cursor, f); err != nil {
		return err
	}
	d.mode = Replaying
	d.recorded = base.NullFrame
	d.rowHash = RowHash{From: f}
	d.rewound.Row = inputlog.NewRow(d.cfg.Players)
	d.game.LoadSnapshot(f)
	d.layer.Resume()
	return nil
}

// Replayed is the share that Replay has played of the rows since the Rewind.
func (d *Driver) Replayed() float64 {
	return float64(d.rewound.Frame-d.rowHash.From) / float64(max(d.rows.Next()-d.rowHash.From, 1))
}

// Replay makes one call's share of the requests that follow a Rewind. With the
// last of them the game is back at the current frame, and the driver is Live.
func (d *Driver) Replay() {
	for range CatchUpFrames {
		f := d.rewound.Frame
		if f == d.rows.Next() {
			d.layer.Correct(d.game)
			d.mode = Live
			return
		}
		Play(d.game, f, d.rewound.Next(d.rows, d.cfg.Format), true)
	}
}
