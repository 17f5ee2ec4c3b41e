package peer

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// Authority is a topology in which an arbiter decides every input, on its own clock.
// The session places its input by that clock and submits it, so Publish and CatchUp
// have nothing to do. A spectator has one too.
type Authority interface {
	Topology
	// Arbiter is the session's only link. Its endpoint is replaced when it dials again.
	Arbiter() *Link
	// Read settles the cells that have come, into the timeline.
	Read() []Notice
	// Load requests the load of a snapshot to start from, if one has come. That is then
	// the call's only request.
	Load() bool

	// Due is the arbiter's clock, in frames, when a packet that is sent now arrives. It is
	// known once the match runs, and we hold the log as it was when we entered.
	Due() (frame float64, known bool)
	// Tolerance is how late an input may be.
	Tolerance() time.Duration
	// Takes reports whether there is room for another record.
	Takes() bool
	// Submit sends the local inputs that were placed at a frame.
	Submit(f base.Frame, record []byte)

	// Behind is the number of frames that have arrived and are not yet played.
	Behind() int
	// Line is how a player is doing, and whether it is present.
	Line(handle base.Seat) (line wire.Line, present bool)
}
