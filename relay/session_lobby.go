package relay

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// sessionLobby tells a session what its client knows of one started room. It implements
// contract.Lobby, contract.Usher and contract.Witness.
type sessionLobby struct {
	client *Client
	// matchID is the room's, and cameLate says that it had started when the client got its seat.
	matchID  uint64
	cameLate bool
}

func (w sessionLobby) Standing(matchID uint64) base.Standing {
	w.client.mu.Lock()
	defer w.client.mu.Unlock()
	switch played := w.client.played; {
	case w.cameLate && matchID == w.matchID:
		return base.Returning
	case played != nil && *played == matchID:
		return base.Veteran
	}
	return base.Fresh
}

func (w sessionLobby) Host() base.Handle {
	w.client.mu.Lock()
	defer w.client.mu.Unlock()
	return base.Handle(w.client.machine.Room().Host)
}

func (w sessionLobby) Played(matchID uint64) {
	w.client.mu.Lock()
	defer w.client.mu.Unlock()
	w.client.played = &matchID
	w.client.machine.Played(w.matchID)
}

func (w sessionLobby) Departure(addr contract.Addr) base.Reason {
	w.client.mu.Lock()
	defer w.client.mu.Unlock()
	machine := w.client.machine
	room := machine.Room()
	if socket.Addr(addr) == arbiterAddr {
		over := !room.Started || room.Start.MatchID != w.matchID
		if w.client.ended || over && !machine.Interrupted() {
			return base.Left
		}
		return base.Present
	}
	public, ok := SeatOf(socket.Addr(addr))
	seat := relaywire.Seat(public)
	taken := slices.ContainsFunc(room.Members, func(m relaywire.Member) bool { return m.Seat == seat })
	// In the room's next round, the seats are other people's.
	if !ok || taken || public.IsSpectator() || !room.Started || room.Start.MatchID != w.matchID {
		return base.Present
	}
	switch machine.Departure(seat) {
	case relaywire.CauseSeatExpired:
		return base.TimedOut
	case relaywire.CauseKicked:
		// That bars a seat for good, and an open one may be taken again.
		if slices.ContainsFunc(machine.Lineup().Players, func(m relaywire.Member) bool { return m.Seat == seat }) {
			return base.Kicked
		}
	}
	return base.Left
}

// Seats goes by the address alone, since the relay lets only a seat's holder send from it.
func (sessionLobby) Seats(addr contract.Addr) base.Set {
	if seat, ok := SeatOf(socket.Addr(addr)); ok && !seat.IsSpectator() {
		return base.SetOf(int(seat))
	}
	return base.Set{}
}

var errOutOfTouch = fmt.Errorf("%w: it has stopped answering", ErrUnreachable)

func (w sessionLobby) Outage() error {
	w.client.mu.Lock()
	defer w.client.mu.Unlock()
	if w.client.machine.Interrupted() {
		return errOutOfTouch
	}
	return nil
}

// Cast and Result go by the room's match, whatever id the game has given its session.
func (w sessionLobby) Cast(_ uint64, b result.Ballot) {
	c := w.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.machine.Cast(w.matchID, b) {
		c.machine.Flush()
	}
}

func (w sessionLobby) Result(uint64) (result.Result, bool) {
	w.client.mu.Lock()
	defer w.client.mu.Unlock()
	return w.client.machine.Told(w.matchID)
}
