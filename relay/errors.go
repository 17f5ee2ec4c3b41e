package relay

import (
	"errors"
	"fmt"
	"github.com/rollback/rollback"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// Errors of this package match one of these with [errors.Is], and their texts
// add the particulars.
var (
	// ErrUnreachable means no answer for 5 s at first, or for 20 s later. The host of a
	// private lobby tries for the 10 minutes that its seat is held.
	ErrUnreachable = errors.New("relay: relay unreachable")
	// ErrWrongKey means that the relay does not have the pinned key.
	ErrWrongKey = errors.New("relay: the relay has another key")
	// ErrNoSuchRoom means that no open room has the code.
	ErrNoSuchRoom = errors.New("relay: no such room")
	// ErrRoomFull means that every seat of the kind asked for is taken or held.
	ErrRoomFull = errors.New("relay: room full")
	// ErrMatchStarted means that it is too late to join, where watching may work,
	// or to change the settings or a member's data.
	ErrMatchStarted = errors.New("relay: match started")
	// ErrOtherVersion means that the game's version differs from the room's, or
	// this library's protocol from the relay's. The text names both.
	ErrOtherVersion = errors.New("relay: other version")
	// ErrCodeTaken means that an open room has the code that was asked for.
	ErrCodeTaken = errors.New("relay: code taken")
	// ErrRelayFull means that the relay is at its limit of rooms or links, or has
	// closed a room whose arbiter held too much memory.
	ErrRelayFull = errors.New("relay: relay full")
	// ErrRateLimited means that this IP address is at one of the relay's limits,
	// or that the client sends messages too fast.
	ErrRateLimited = errors.New("relay: rate limited")
	// ErrDenied means that the operator's admission check said no.
	ErrDenied = errors.New("relay: admission denied")
	// ErrKicked means that the host took the seat away, or has banned this address.
	ErrKicked = errors.New("relay: kicked")
	// ErrSeatLost means that a seat is no longer held for its token.
	ErrSeatLost = errors.New("relay: seat lost")
	// ErrSeatReplaced means that another process has used the seat's ticket.
	ErrSeatReplaced = errors.New("relay: seat taken over")
	// ErrRoomClosed means that the last player left, or the room grew too old.
	ErrRoomClosed = errors.New("relay: room closed")
	// ErrRoomLost means that the relay was shut down or restarted.
	ErrRoomLost = errors.New("relay: the relay lost the room")
	// ErrUnavailable means that the relay is shutting down, or cannot reach its
	// fleet's directory. Trying again later may work.
	ErrUnavailable = errors.New("relay: relay unavailable")
	// ErrStaleTicket means that [Rejoin] will never work with this ticket. The
	// error also matches the cause, such as [ErrSeatLost] or [ErrNoSuchRoom].
	ErrStaleTicket = errors.New("relay: stale ticket")
	// ErrNotHost means that only the host may do that.
	ErrNotHost = errors.New("relay: not the host")
	// ErrInvalidRequest means a bad argument, or a call at the wrong time.
	ErrInvalidRequest = errors.New("relay: invalid request")
)

// MissedResultError is the [ErrSeatLost] of a player whose match has ended while it was away. The relay keeps
// that result for an hour.
type MissedResultError struct {
	Result rollback.Result
}

func (e *MissedResultError) Error() string {
	return fmt.Sprintf("%v: it expired, and the match ended as %v", ErrSeatLost, e.Result.Outcome)
}

// Unwrap returns ErrSeatLost.
func (*MissedResultError) Unwrap() error { return ErrSeatLost }

var causes = map[relaywire.Cause]error{
	relaywire.CauseKicked:          ErrKicked,
	relaywire.CauseSeatExpired:     ErrSeatLost,
	relaywire.CauseReplaced:        ErrSeatReplaced,
	relaywire.CauseNoSuchRoom:      ErrNoSuchRoom,
	relaywire.CauseRoomFull:        ErrRoomFull,
	relaywire.CauseMatchStarted:    ErrMatchStarted,
	relaywire.CauseGameVersion:     ErrOtherVersion,
	relaywire.CauseProtocolVersion: ErrOtherVersion,
	relaywire.CauseCodeTaken:       ErrCodeTaken,
	relaywire.CauseRelayFull:       ErrRelayFull,
	relaywire.CauseRateLimited:     ErrRateLimited,
	relaywire.CauseDenied:          ErrDenied,
	relaywire.CauseRoomClosed:      ErrRoomClosed,
	relaywire.CauseRoomExpired:     ErrRoomClosed,
	relaywire.CauseRoomLost:        ErrRoomLost,
	relaywire.CauseBadRequest:      ErrInvalidRequest,
	relaywire.CauseNotHost:         ErrNotHost,
	relaywire.CauseUnreachable:     ErrUnreachable,
	relaywire.CauseUnavailable:     ErrUnavailable,
	relaywire.CauseWrongKey:        ErrWrongKey,
}

// staleIf marks the refusals of a ticket that are final.
func (c *Client) staleIf(cause relaywire.Cause, err error) error {
	gone := cause == relaywire.CauseSeatExpired || cause == relaywire.CauseNoSuchRoom || cause == relaywire.CauseRoomLost
	if gone && c.rejoining && c.machine.Room() == nil {
		return fmt.Errorf("%w: %w", ErrStaleTicket, err)
	}
	return err
}

// errorOf returns nil for a departure by choice.
func errorOf(e *relaywire.Error) error {
	switch kind := causes[e.Cause]; {
	case e.Cause == relaywire.CauseLeft:
		return nil
	case e.Missed.Outcome != rollback.Abandoned:
		missed := &MissedResultError{Result: publicResult(e.Missed)}
		missed.Result.Away = true
		return missed
	case kind == nil: // no relay of this version sends it
		return fmt.Errorf("%w: cause %d: %s", ErrDenied, e.Cause, e.Detail)
	case e.Detail == "":
		return kind
	default:
		return fmt.Errorf("%w: %s", kind, e.Detail)
	}
}
