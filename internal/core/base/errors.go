package base

import "errors"

// The sentinel errors. The root package exports and documents them.
var (
	ErrPredictionThreshold   = errors.New("rollback: waiting")
	ErrNotSynchronized       = errors.New("rollback: not synchronized yet")
	ErrNotEnoughData         = errors.New("rollback: not enough data yet")
	ErrInvalidRequest        = errors.New("rollback: invalid request")
	ErrInvalidPlayerHandle   = errors.New("rollback: invalid player handle")
	ErrInvalidFrame          = errors.New("rollback: invalid frame")
	ErrMissingInput          = errors.New("rollback: missing input")
	ErrMismatchedChecksum    = errors.New("rollback: mismatched checksum")
	ErrSpectatorTooFarBehind = errors.New("rollback: spectator too far behind")
	ErrIncompatiblePeer      = errors.New("rollback: incompatible peer")
	ErrSyncTimeout           = errors.New("rollback: synchronization timed out")
	ErrReconnectTimeout      = errors.New("rollback: reconnect window ran out")
	ErrSerialization         = errors.New("rollback: cannot serialize")
	ErrSocket                = errors.New("rollback: socket failed")
	ErrSessionEnded          = errors.New("rollback: session ended")
	ErrInternal              = errors.New("rollback: internal error")
	ErrHostLost              = errors.New("rollback: lost the host")
	ErrMatchGone             = errors.New("rollback: the match is gone")
	ErrRefused               = errors.New("rollback: refused by the match")
)
