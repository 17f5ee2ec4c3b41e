package match

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
)

// What the game may ask about, and do to, a peer by its handle.

// seatOf returns the seat that plays a handle, or nil.
func (m *Match) seatOf(handle int) *seat {
	if handle < 0 || handle >= m.cfg.Players {
		return nil
	}
	return m.seats[m.local.Settings.Seats>>(4*handle)&0xf]
}

// remoteSeat is seatOf for a call that makes sense only for a remote player.
func (m *Match) remoteSeat(handle int) (*seat, error) {
	s := m.seatOf(handle)
	switch {
	case s == nil:
		return nil, fmt.Errorf("%w: %d is neither a player (0 to %d) nor a spectator of this session", base.ErrInvalidPlayerHandle, handle, m.cfg.Players-1)
	case s.handles == m.cfg.Local:
		return nil, fmt.Errorf("%w: player %d is local, and a remote one is needed", base.ErrInvalidPlayerHandle, handle)
	}
	return s, nil
}

func (m *Match) spectatorOf(handle int) *link {
	for _, l := range m.links {
		if l.role == roleSpectator && slices.Contains(l.handles, handle) {
			return l
		}
	}
	return nil
}

// LinkStats returns the condition of the link to a player or spectator.
func (m *Match) LinkStats(handle int) (LinkStats, error) {
	if l := m.spectatorOf(handle); l != nil {
		return m.linkStats(l)
	}
	s, err := m.remoteSeat(handle)
	if err != nil {
		return LinkStats{}, err
	}
	if s.link == nil {
		return LinkStats{}, fmt.Errorf("%w: nobody plays handle %d yet", base.ErrNotSynchronized, handle)
	}
	return m.linkStats(s.link)
}

// Kick removes a remote player, with all who share its address, or a spectator.
func (m *Match) Kick(handle int) error {
	if l := m.spectatorOf(handle); l != nil {
		if l.closed() {
			return fmt.Errorf("%w: spectator %d is already disconnected", base.ErrInvalidRequest, handle)
		}
		m.dropSpectator(l, base.Kicked, false)
		return nil
	}
	s, err := m.remoteSeat(handle)
	if err != nil {
		return err
	}
	id := s.handles.First()
	switch reason := m.roster.Entry(id).Lost; {
	case m.joiner != nil:
		return fmt.Errorf("%w: player %d cannot be removed before we have joined", base.ErrNotSynchronized, handle)
	case m.leaving.active:
		return fmt.Errorf("%w: player %d cannot be removed after Leave", base.ErrInvalidRequest, handle)
	case reason > base.Restarted:
		return fmt.Errorf("%w: player %d is already disconnected", base.ErrInvalidRequest, handle)
	}
	m.lose(base.SetOf(id), base.Kicked)
	return nil
}

// SpectatorHandles lists the spectators that are connected or still expected.
func (m *Match) SpectatorHandles() []int {
	var handles []int
	for _, l := range m.links {
		if l.role == roleSpectator && !l.closed() {
			handles = append(handles, l.handles...)
		}
	}
	slices.Sort(handles)
	return handles
}

// HandlesAt lists the players or spectators at an address.
func (m *Match) HandlesAt(addr contract.Addr) []int {
	if l := m.byAddr[addr]; l != nil {
		return l.handles
	}
	return nil
}
