package effects

import (
	"strconv"

	"github.com/rollback/rollback"
)

// Kind says what became of a cue.
//
// A cue is reported as New once, and ends as Confirmed or Cancelled. In between,
// rollbacks may cancel and restore it. A Skipped cue has no other report.
type Kind uint8

// The kinds of change. Ignore those that you do not need.
const (
	// New is a cue to play now. A later rollback may take it back.
	New Kind = iota
	// Cancelled is a cue that a rollback removed. Fade it out if it still plays.
	Cancelled
	// Restored is a cancelled cue that a later rollback brought back.
	Restored
	// Confirmed is a cue that is final. Wait for it to do what cannot be undone.
	Confirmed
	// Skipped is a final cue of a frame that the session rushed through, as after
	// a snapshot or a seek. It is too old to play.
	Skipped
)

// String returns the kind in words.
func (k Kind) String() string {
	if names := [...]string{"new", "cancelled", "restored", "confirmed", "skipped"}; int(k) < len(names) {
		return names[k]
	}
	return "Kind(" + strconv.Itoa(int(k)) + ")"
}

// ID names one occurrence of a cue in all its changes. It is never 0, a [Queue]
// never reuses it, and it differs between peers.
type ID uint64

// Change is one thing that happened to a cue.
type Change[C comparable] struct {
	Kind Kind
	ID   ID
	// Cue and Frame are those of the newest simulation that emitted it.
	Cue   C
	Frame rollback.Frame
	// Age is the number of frames simulated after Frame. It is above 0 for a cue
	// that a rollback found, so the game can start a sound that far in.
	Age int
}
