package client

import (
	"errors"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// Step is what a player can do about a failure, or is empty.
type Step string

// The steps.
const (
	TryAgain  Step = "again" // do the same once more, which also takes a held seat back
	WatchRoom Step = "watch"
	FindRoom  Step = "quick"
)

// Next returns the step for Err.
func (c *Client) Next() Step {
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(c.Err(), cause) })
	}
	switch shutOut := is(relay.ErrRoomFull, relay.ErrMatchStarted, rollback.ErrRefused); {
	case is(relay.ErrNoSuchRoom, relay.ErrKicked, relay.ErrRoomClosed, relay.ErrRoomLost):
		return FindRoom
	case shutOut && c.cfg.Role != Watch:
		return WatchRoom
	case shutOut, is(relay.ErrSeatLost, relay.ErrUnreachable, relay.ErrRelayFull, relay.ErrUnavailable, relay.ErrRateLimited),
		is(rollback.ErrSyncTimeout, rollback.ErrSpectatorTooFarBehind, rollback.ErrMismatchedChecksum):
		return TryAgain
	}
	return ""
}
