// Package lan finds a game's hosts on the local network, by DNS-SD over mDNS on
// IPv4. Anybody on that network can read an announcement, or make one.
package lan

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

const (
	// MaxInvitation is the length of the longest invitation, in bytes.
	MaxInvitation = 200
	// MaxHosts is the most that Find returns.
	MaxHosts = 64
)

// Host is a player who waits for guests.
type Host struct {
	// Game is the game's name and version, and Name the player's.
	Game, Name string
	// Invitation is what a guest needs to join, apart from Addr.
	Invitation string
	// Addr is set by Find: the host's address on the network that it answered on.
	Addr netip.Addr
}

func (h Host) check() error {
	return errors.Join(
		checkText("the game's name", h.Game, 1, relaywire.MaxGameVersion),
		checkText("the player's name", h.Name, 0, relaywire.MaxName),
		checkText("the invitation", h.Invitation, 1, MaxInvitation),
	)
}

func checkText(what, text string, least, most int) error {
	if len(text) < least || len(text) > most {
		return fmt.Errorf("lan: %s has %d bytes; it must have %d to %d", what, len(text), least, most)
	}
	if !base.IsText(text) {
		return fmt.Errorf("lan: %s is not one line of printable UTF-8", what)
	}
	return nil
}
