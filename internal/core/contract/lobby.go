package contract

import "github.com/rollback/rollback/internal/core/base"

// Lobby is what a service that brought the players together knows, and their
// packets cannot say. A session asks it only at its start, and about a silent peer.
type Lobby interface {
	// Standing says what this process has had to do with a match.
	Standing(matchID uint64) base.Standing
	// Played notes that it has now played in it.
	Played(matchID uint64)
	// Departure is why the player or the arbiter at an address is gone for good, or Present.
	Departure(addr Addr) base.Reason
	// Outage is nil unless we are out of touch with the service ourselves. It
	// ends in bounded time, if need be by closing the session's socket.
	Outage() error
}

// NoLobby is the Lobby of players who found each other by themselves.
type NoLobby struct{}

// Standing implements Lobby.
func (NoLobby) Standing(uint64) base.Standing { return base.Fresh }

// Played implements Lobby.
func (NoLobby) Played(uint64) {}

// Departure implements Lobby.
func (NoLobby) Departure(Addr) base.Reason { return base.Present }

// Outage implements Lobby.
func (NoLobby) Outage() error { return nil }

// SetLobby gives a lobby to a *rollback.SessionBuilder of any types. The root
// package fills it in, so that package relay needs no exported way to do this.
var SetLobby func(builder any, lobby Lobby)
