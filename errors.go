package rollback

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
)

// Errors from this package match one of these with [errors.Is]. Their texts add
// the handle, frame or value concerned.
var (
	// ErrPredictionThreshold is any wait for input, for pace, or for a paused match.
	ErrPredictionThreshold = base.ErrPredictionThreshold
	// ErrNotSynchronized means that the handshake, or catching up, is not finished.
	ErrNotSynchronized = base.ErrNotSynchronized
	// ErrNotEnoughData means that a link is too young to have statistics.
	ErrNotEnoughData = base.ErrNotEnoughData
	// ErrInvalidRequest is a mistake in the use of the API.
	ErrInvalidRequest = base.ErrInvalidRequest
	// ErrInvalidPlayerHandle is a handle that does not exist, or is of the wrong kind.
	ErrInvalidPlayerHandle = base.ErrInvalidPlayerHandle
	// ErrInvalidFrame is a frame that cannot be reached.
	ErrInvalidFrame = base.ErrInvalidFrame
	// ErrMissingInput means that AdvanceFrame came before every local player's input.
	ErrMissingInput = base.ErrMissingInput
	// ErrMismatchedChecksum means that the same inputs gave different states.
	ErrMismatchedChecksum = base.ErrMismatchedChecksum
	// ErrSpectatorTooFarBehind means that the host no longer holds the next frame.
	ErrSpectatorTooFarBehind = base.ErrSpectatorTooFarBehind
	// ErrIncompatiblePeer means that a peer's build or settings differ from ours.
	ErrIncompatiblePeer = base.ErrIncompatiblePeer
	// ErrSyncTimeout means that the handshake, or a join, took too long.
	ErrSyncTimeout = base.ErrSyncTimeout
	// ErrReconnectTimeout means that a peer did not return within the reconnect window.
	ErrReconnectTimeout = base.ErrReconnectTimeout
	// ErrRefused means that a running match will not have us: the seat token is
	// wrong, we were removed, or there is no room to watch.
	ErrRefused = base.ErrRefused
	// ErrHostLost means that a spectator's host timed out, or gave up on it.
	ErrHostLost = base.ErrHostLost
	// ErrSerialization is an input, a state or a snapshot that cannot be handled.
	ErrSerialization = base.ErrSerialization
	// ErrSocket means that the socket was closed.
	ErrSocket = base.ErrSocket
	// ErrSessionEnded means that the session is over. The error also matches its Err.
	ErrSessionEnded = base.ErrSessionEnded
	// ErrInternal is a fault in this library.
	ErrInternal = base.ErrInternal
)

// IsWaiting reports whether err only means "not yet", so that the game should
// draw what it has and try again next tick.
func IsWaiting(err error) bool {
	return err != nil && !errors.Is(err, ErrSessionEnded) &&
		(errors.Is(err, ErrPredictionThreshold) || errors.Is(err, ErrNotSynchronized) || errors.Is(err, ErrNotEnoughData))
}

// endedError is what a session that ended because of cause returns from then on.
func endedError(cause error) error {
	if cause == nil {
		return ErrSessionEnded
	}
	return fmt.Errorf("%w: %w", ErrSessionEnded, cause)
}

// Difference is one field in which two states differ.
type Difference struct {
	// Path leads to the field from the state, as in "Players[1].Pos.X".
	Path string
	// Ours is the value here, or in a sync test the first that was simulated.
	// Theirs is the peer's, or the one simulated again. Long values are shortened.
	Ours, Theirs string
}

// String returns the path and both values.
func (d Difference) String() string { return fmt.Sprintf("%s: %s != %s", d.Path, d.Ours, d.Theirs) }

// maxDifferences bounds the fields named for one pair of states.
const maxDifferences = 16

func listDifferences(differences []Difference) string {
	if len(differences) == 0 {
		return "no field differs, so look at the game's own checksum"
	}
	list := make([]string, len(differences))
	for i, d := range differences {
		list[i] = d.String()
	}
	return strings.Join(list, "; ")
}

// MismatchedChecksumError is what a sync test finds. It matches ErrMismatchedChecksum.
type MismatchedChecksumError struct {
	// CurrentFrame is where the session was.
	CurrentFrame Frame
	// MismatchedFrames is the frames whose state came out differently when they
	// were simulated again, in ascending order.
	MismatchedFrames []Frame
	// Differences is the fields that differ in the first of them.
	Differences []Difference
}

// Error names the frames, and the fields with both values.
func (e *MismatchedChecksumError) Error() string {
	return fmt.Sprintf("%v: at frame %d, simulating again changed the state of frames %v: %s",
		ErrMismatchedChecksum, e.CurrentFrame, e.MismatchedFrames, listDifferences(e.Differences))
}

// Unwrap returns ErrMismatchedChecksum.
func (*MismatchedChecksumError) Unwrap() error { return ErrMismatchedChecksum }
