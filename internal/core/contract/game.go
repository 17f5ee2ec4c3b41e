package contract

import (
	"errors"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// Difference is one field in which two states differ.
type Difference struct {
	Path, Ours, Theirs string
	// Exemption is the line of Go that would leave the field unchecked, if the game cannot tag it.
	Exemption string
}

// Use is what a state is encoded for.
type Use uint8

// The uses. They give the same bytes, unless the state has unchecked fields or no snapshot can carry it.
const (
	ForSnapshot  Use = iota // for Decode; fails for such a state
	ForDiagnosis            // for Diff
	ForKeyframe             // for a Recorder; only a checksum for such a state
)

// ErrOtherOrigin is matched by Decode's error for a snapshot that only a game with another frame 0
// can load. The inputs since frame 0 may still lead to that state.
var ErrOtherOrigin = errors.New("this process cannot load it")

// Game is the typed half of a session: it turns requests into the public ones,
// and owns the saved states.
type Game interface {
	synclayer.Game
	// Fulfilled reports whether every save asked for so far has been made.
	Fulfilled() bool
	// CheckInput refuses bytes that are not the encoding of an input.
	CheckInput(input []byte) error
	Checksum(cell synclayer.Cell) (uint64, error)
	// Hash is our checksum, even if the game gave its own, and OwnChecksum reports whether it did.
	Hash(cell synclayer.Cell) (uint64, error)
	OwnChecksum(cell synclayer.Cell) bool
	// Encode appends a saved state, in the form that its use needs.
	Encode(buf []byte, cell synclayer.Cell, use Use) ([]byte, error)
	// Sendable is nil unless the state holds something that no snapshot can carry.
	Sendable() error
	// Decode makes a state ready for LoadSnapshot, and leaves the live one alone.
	Decode(state []byte) error
	LoadSnapshot(f base.Frame)
	Diff(local, remote []byte) ([]Difference, error)
}

// Host is the session's way out.
type Host interface {
	// Send returns the socket's error, which the session treats as a lost packet.
	Send(packet []byte, to Addr) error
	Event(e Event)
	Violation(v Violation)
}

// BlankKeyframe stands for a state of which nothing is known. A replay gets to its frame by playing.
func BlankKeyframe() []byte { return make([]byte, 16) }

// Recorder receives the confirmed log. It copies what it keeps, and never waits.
type Recorder interface {
	// Keyframe is the state at the start of frame f, and comes just before that
	// frame's Row. With origin set it does not follow from the frames before:
	// it is the first, or the session loaded a snapshot, and f may have jumped.
	Keyframe(f base.Frame, state []byte, origin bool)
	// Row is a frame in the encoding of inputlog.Format.AppendRow.
	Row(f base.Frame, row []byte)
}
