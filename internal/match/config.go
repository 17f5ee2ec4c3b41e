// Package match runs one peer's side of a match. It wires the endpoints, the
// roster, the input logs and the sync layer together, and is what the public
// sessions are thin over.
//
// Like the layers below it is a state machine, with no socket, clock or
// goroutine, and it sees inputs as encoded bytes and states as cell numbers. A
// poll is Begin, Handle for each packet, then Poll or Advance.
package match

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/wire"
)

// Addr is a peer's address, as the socket spells it.
type Addr string

// Pacing is how a peer that runs ahead is slowed.
type Pacing uint8

// The ways of pacing, in the order of the public ones.
const (
	BySkipping Pacing = iota
	ByInterval
	Manually
)

// SeatConfig is one remote peer that plays, or a seat kept for one.
type SeatConfig struct {
	Handles base.Set
	// Addr is empty for a reserved seat, which has a Key instead.
	Addr Addr
	Key  wire.SeatKey
}

// SpectatorConfig is one spectator that is known at the start.
type SpectatorConfig struct {
	Handles []int
	Addr    Addr
}

// DelayRange turns on automatic input delay.
type DelayRange struct{ Min, Max, Depth int }

// Config is a session's settings, which the builder has checked.
type Config struct {
	synclayer.Config
	Format     inputlog.Format
	InputShape string

	Local      base.Set
	Remotes    []SeatConfig
	Spectators []SpectatorConfig

	FPS       int
	Delay     int
	AutoDelay *DelayRange
	Pacing    Pacing

	Timeout, Notify, SyncTimeout time.Duration
	ReconnectWindow              time.Duration
	PlayOn                       bool

	GameVersion string
	MatchID     uint64
	// Secret is the session's randomness. Token, if set, is our seat's.
	Secret [32]byte
	Token  *[32]byte

	MaxBehind, CatchupSpeed int
	LateSpectators          int
	BroadcastDelay          time.Duration

	Diagnose, Repair bool
	SnapshotLimit    int
	Recorder         Recorder
}

// Tick is the length of a frame.
func (c *Config) Tick() time.Duration { return time.Second / time.Duration(c.FPS) }

// frames converts a duration, rounding up.
func (c *Config) frames(d time.Duration) int {
	return int((d*time.Duration(c.FPS) + time.Second - 1) / time.Second)
}

// MaxBroadcastDelay bounds Config.BroadcastDelay.
const MaxBroadcastDelay = 10 * time.Minute

// backlog is how far a spectator may fall behind.
const backlog = 10 * time.Second

// Difference is one field in which two states differ.
type Difference struct{ Path, Ours, Theirs string }

// Game is the typed half of a session: it turns requests into the public ones,
// and owns the saved states.
type Game interface {
	synclayer.Game
	// Fulfilled reports whether every save asked for so far has been made.
	Fulfilled() bool
	// CheckInput refuses bytes that are not the encoding of an input.
	CheckInput(input []byte) error
	Checksum(cell synclayer.Cell) (uint64, error)
	// Encode appends a saved state, in the form that Decode and Diff take.
	Encode(buf []byte, cell synclayer.Cell) ([]byte, error)
	// Decode makes a state ready for LoadSnapshot, and leaves the live one alone.
	Decode(state []byte) error
	LoadSnapshot(f base.Frame)
	Diff(local, remote []byte) ([]Difference, error)
}

// Host is the session's way out.
type Host interface {
	Send(packet []byte, to Addr)
	Event(e Event)
	Violation(v Violation)
}

// Recorder receives the confirmed log. It copies what it keeps, and never waits.
type Recorder interface {
	// Keyframe is the state at the start of frame f, and comes just before that
	// frame's Row. With origin set it does not follow from the frames before:
	// it is the first, or the session loaded a snapshot, and f may have jumped.
	Keyframe(f base.Frame, state []byte, origin bool)
	// Row is a frame in the encoding of inputlog.Format.AppendRow.
	Row(f base.Frame, row []byte)
}
