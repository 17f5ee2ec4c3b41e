package rollback

import (
	"errors"
	"fmt"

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
	// ErrMatchGone means that the match which we came back to has no player left in it.
	ErrMatchGone = base.ErrMatchGone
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
