package session

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/verifier"
)

// What the game may ask about, and do to, a peer by its handle.

// Local returns a handle that is played here, and refuses any other.
func (s *Player) Local(handle int) (base.Seat, error) {
	if handle < 0 || handle >= s.Config.Players || !s.Config.Local.Has(base.Seat(handle)) {
		return 0, fmt.Errorf("%w: %d is not a local player; those are %v", base.ErrInvalidPlayerHandle, handle, s.Config.Local)
	}
	return base.Seat(handle), nil
}

// remote returns the seat of a remote player, and refuses any other handle.
func (s *Player) remote(handle int) (base.Seat, error) {
	switch {
	case handle < 0 || handle >= s.Config.Players:
		return 0, fmt.Errorf("%w: %d is neither a player (0 to %d) nor a spectator of this session", base.ErrInvalidPlayerHandle, handle, s.Config.Players-1)
	case s.Config.Local.Has(base.Seat(handle)):
		return 0, fmt.Errorf("%w: player %d is local, and a remote one is needed", base.ErrInvalidPlayerHandle, handle)
	case s.clocked != nil:
		return base.Seat(handle), nil
	}
	return s.Links.Local.Settings.SeatOf(base.Seat(handle)), nil
}

// LinkStats returns the condition of the link to a player or spectator.
func (s *Player) LinkStats(handle int) (LinkStats, error) {
	if s.clocked != nil {
		return s.lineStats(handle)
	}
	if l := s.feed.Spectator(handle); l != nil {
		return s.linkStats(l, 0)
	}
	seat, err := s.remote(handle)
	if err != nil {
		return LinkStats{}, err
	}
	l := s.topology.Link(seat)
	if l == nil {
		return LinkStats{}, fmt.Errorf("%w: nobody plays handle %d yet", base.ErrNotSynchronized, handle)
	}
	return s.linkStats(l, s.pacer.AheadOf(seat))
}

// Kick removes a remote player, with all who share its address, or a spectator.
func (s *Player) Kick(handle int) error {
	if l := s.feed.Spectator(handle); l != nil {
		if l.Closed() {
			return fmt.Errorf("%w: spectator %d is already disconnected", base.ErrInvalidRequest, handle)
		}
		s.feed.Drop(l, wire.Farewell{Reason: base.Kicked})
		return nil
	}
	seat, err := s.remote(handle)
	switch {
	case err != nil:
		return err
	case s.clocked == nil && s.departed(seat):
		return nil
	case s.clocked == nil && *s.Phase == peer.Joining:
		return fmt.Errorf("%w: player %d cannot be removed before we have joined", base.ErrNotSynchronized, handle)
	case s.Phase.Departing():
		return fmt.Errorf("%w: player %d cannot be removed after Leave", base.ErrInvalidRequest, handle)
	}
	notices, err := s.topology.Kick(seat)
	if err != nil {
		return fmt.Errorf("%w: player %d %w", base.ErrInvalidRequest, handle, err)
	}
	s.serviceAt = peer.AtOnce
	s.apply(notices)
	return nil
}

// departed reports whether the lobby has told us of a seat's departure, and we have
// acted on it. A game may well pass the same news on.
func (s *Player) departed(seat base.Seat) bool {
	l := s.topology.Link(seat)
	return l != nil && (l.Closed() || *s.Phase == peer.Joining) && s.Config.Lobby.Departure(l.Addr) != base.Present
}

// SpectatorHandles lists the spectators that are connected or still expected.
func (s *Player) SpectatorHandles() []int {
	var handles []int
	for l := range s.feed.Spectators() {
		if !l.Closed() {
			handles = append(handles, l.Handles...)
		}
	}
	slices.Sort(handles)
	return handles
}

// Verified is the last frame whose checksum matched with every peer.
func (s *Player) Verified() base.Frame { return s.verifier.Verified() }

// Health returns the outcome of comparing checksums with a remote player.
func (s *Player) Health(handle int) (verifier.Health, error) {
	if s.feed.Spectator(handle) != nil {
		return verifier.Health{}, fmt.Errorf("%w: %d is a spectator, which compares checksums at its own end", base.ErrInvalidPlayerHandle, handle)
	}
	seat, err := s.remote(handle)
	if err != nil {
		return verifier.Health{Frame: base.NullFrame}, err
	}
	return s.verifier.Health(seat), nil
}

// Resync replaces our state with that of the longest-standing other member.
func (s *Player) Resync() error {
	if !s.Phase.Started() {
		return errShakingHands
	}
	s.serviceAt = peer.AtOnce
	return s.verifier.Resync()
}

// Progress is the share that has come of the state which we wait for, and the share
// that has been played of the frames after it.
func (s *Player) Progress() (received, played float64) {
	switch {
	case *s.Phase == peer.Joining && s.topology.HasState():
		return 1, s.topology.Played()
	case s.Timeline.Mode() == driver.Replaying:
		return 1, s.Timeline.Replayed()
	case !s.Phase.Started() || s.verifier.Repairing():
		return s.received(0), 0
	}
	return 1, 1
}
