package contract

import (
	"cmp"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
)

// Lobby is what a service that brought the players together knows, and their
// packets cannot say. A session asks it only at its start, about a silent peer, and for a pause.
type Lobby interface {
	// Standing says what this process has had to do with a match.
	Standing(matchID uint64) base.Standing
	// Played notes that it has now played in it.
	Played(matchID uint64)
	// Departure is why the peer at an address is gone for good, or Present.
	Departure(addr Addr) base.Reason
	// Outage is nil unless we are out of touch with the service ourselves. It
	// ends in bounded time, if need be by closing the session's socket.
	Outage() error
	// GivesUpIn is how much of that time is left.
	GivesUpIn() time.Duration
	// Host is a handle of the player who hosts just now.
	Host() base.Handle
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

// GivesUpIn implements Lobby.
func (NoLobby) GivesUpIn() time.Duration { return 0 }

// Host implements Lobby.
func (NoLobby) Host() base.Handle { return 0 }

// OutagePause is the event for a pause that is our own lobby's fault. It names no player.
func OutagePause(lobby Lobby) Event {
	return Event{Kind: Paused, Addr: "the relay", Remaining: lobby.GivesUpIn()}
}

// A LobbySlot holds a session builder's lobby. The builder embeds one, so that package relay
// can fill it without an exported way to do so.
type LobbySlot struct{ lobby Lobby }

func (s *LobbySlot) lobbySlot() *LobbySlot { return s }

// A LobbyHolder is what embeds a LobbySlot.
type LobbyHolder interface{ lobbySlot() *LobbySlot }

// SetLobby gives a builder its lobby.
func SetLobby(builder LobbyHolder, lobby Lobby) { builder.lobbySlot().lobby = lobby }

// LobbyOf returns that lobby, or NoLobby.
func LobbyOf(builder LobbyHolder) Lobby { return cmp.Or[Lobby](builder.lobbySlot().lobby, NoLobby{}) }

// A Witness is a Lobby that decides the result of a match among peers. No method blocks.
type Witness interface {
	// Cast gives it our newest ballot, which it goes on delivering, also after the session has ended.
	Cast(matchID uint64, b result.Ballot)
	// Result returns what it has told us, as result.Witness.Told does.
	Result(matchID uint64) (result.Result, bool)
}

// An Usher is a Lobby that gives out the seats of an open world.
type Usher interface {
	// Seats is the handles that it has given to whoever is at an address now.
	Seats(addr Addr) base.Set
}
