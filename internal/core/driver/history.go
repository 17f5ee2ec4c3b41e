package driver

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
)

// A state that is saved in place may come to hold what no snapshot can carry. A
// newcomer then starts from its own frame 0 and plays the whole log, so that is kept.

// The bounds of that log. Past either, the oldest rows are forgotten.
const (
	MaxHistory      = 1<<20 - 1
	MaxHistoryBytes = 32 << 20
)

// KeepHistory is KeepRows for a session that others may join.
func (d *Driver) KeepHistory() {
	d.KeepRows()
	d.historic = d.cfg.InPlace
}

// MakeRoom lets a log that starts at frame 0 take so many more rows and still do so,
// within the bounds.
func MakeRoom(rows *inputlog.Log, more int) {
	if rows.First() == 0 && rows.Size() < MaxHistoryBytes {
		rows.Reserve(min(int(rows.Next())+more, MaxHistory))
	}
}

// RowHash identifies the rows that have led to the game's state.
type RowHash struct {
	// From is the frame of the state that they started from, or the null frame if
	// they were not all another peer's.
	From base.Frame
	hash uint64
}

// Add takes the next row. Why a player is absent is left out, since peers may differ on it.
func (t *RowHash) Add(row *inputlog.Row) {
	const prime = 0x100000001b3
	for _, word := range row.Departures.Words() {
		t.hash = (t.hash ^ word) * prime
	}
	for player, input := range row.Inputs {
		t.hash = (t.hash + uint64(len(input))<<1 + uint64(min(row.Absent[player], 1)) + 1) * prime
		for _, b := range input {
			t.hash = (t.hash ^ uint64(b)) * prime
		}
	}
}

// RowHash returns that of the frames played by Follow.
func (d *Driver) RowHash() RowHash { return d.rowHash }
