package relay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// snapshotRate is a relay's default allowance for a seat, less an eighth for play
// and for the relay's own headers.
const snapshotRate = 896 << 10

// openSeatHold is how long a player of an open room may be out of the match before it departs. One
// who is out of touch with the relay too departs sooner, with its seat.
const openSeatHold = 2 * relaywire.SeatHold

// NewSessionBuilder returns a builder for the match of a started room. A player
// calls StartP2PSession(client) on it, and a spectator
// StartSpectatorSession(room.Host.Addr(), client). After [Rejoin], or a late
// [Join], the same calls take the seat in the running match.
//
// The builder has a handle for each seat, the room's match id, game version,
// spectators, PlayOn and Pauses, the members' names and data as profiles, and the ticket's seat token. It has a prediction window of 8, or 0
// for [Lockstep], an input delay of 1, a reconnect window of 15 s and desync
// repair, and sends snapshots within a relay's default allowance. A spectator's goes on
// through another player if its host leaves. In a room with [Settings.Arbiter] it has the
// arbiter, and the session chooses its own window. Further calls on it override these.
func NewSessionBuilder[I, S any](c *Client) (*rollback.SessionBuilder[I, S], error) {
	if c == nil {
		return nil, invalid("the client is nil")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.machine.Room()
	switch {
	case c.ended:
		return nil, c.errEnded
	case room == nil || !room.Started || c.machine.Returning():
		return nil, invalid("the match has not started; wait for EventStarted, or call WaitStart")
	case Netcode(room.Settings.Netcode) > Lockstep:
		return nil, fmt.Errorf("%w: the room's netcode is %v", ErrOtherVersion, Netcode(room.Settings.Netcode))
	}
	b := rollback.NewSessionBuilder[I, S]().
		WithNumPlayers(int(room.Settings.Players)).
		WithMatchID(room.Start.MatchID).
		WithGameVersion(c.gameVersion).
		WithInputDelay(1).
		WithReconnectWindow(relaywire.SeatHold).
		WithDesyncRepair(true).
		WithPauses(publicPauses(room.Settings.Pauses)).
		WithSnapshotRate(snapshotRate).
		WithClock(c.now)
	contract.SetLobby(b, sessionLobby{client: c, matchID: room.Start.MatchID, cameLate: c.machine.CameLate()})
	if room.Settings.Open {
		b.WithOpenWorld(openSeatHold)
	}
	if room.Settings.PlayOn || room.Settings.Open {
		b.WithReconnectExpiry(rollback.PlayOn)
	}
	switch {
	case Netcode(room.Settings.Netcode) == Lockstep:
		b.WithMaxPredictionWindow(0)
	case !room.Settings.Arbiter:
		b.WithMaxPredictionWindow(8)
	}
	if !room.Self.IsSpectator() {
		addPlayers(b, room, c.lineupFor(room))
		b.WithSeatToken(cmp.Or(room.Invitation, c.ticket.seatToken))
	}
	if room.Settings.Arbiter {
		return b.WithArbiter(arbiterAddr), nil
	}
	return withMeshSpectators(b, room, c.machine.CameLate()), nil
}

// withMeshSpectators has the players serve the spectators, as they must without an arbiter.
func withMeshSpectators[I, S any](b *rollback.SessionBuilder[I, S], room *relaywire.RoomState, cameLate bool) *rollback.SessionBuilder[I, S] {
	players := rollback.PlayerHandle(room.Settings.Players)
	if room.Self.IsSpectator() {
		var seats []socket.Addr
		for seat := range Seat(players) {
			seats = append(seats, seat.Addr())
		}
		return b.WithOtherHosts(seats...)
	}
	// Those who were there at the start see the match from its first frame. A
	// process that rejoins no longer has that frame to show them.
	if room.Self == room.Start.Host && !cameLate {
		for i, seat := range room.Start.Spectators {
			b.AddPlayer(rollback.Spectator(Seat(seat).Addr()), players+rollback.PlayerHandle(i))
		}
	}
	// Any player may become the host, whom spectators follow. The relay enforces
	// the room's limit; a session needs slack for those who have left it.
	return b.WithLateSpectators(2 * int(room.Settings.Spectators))
}

// lineupFor is who a new session is to look for. In an open room that has changed since its start, that is
// anyone at any seat, and the lineup has only ourselves.
func (c *Client) lineupFor(room *relaywire.RoomState) relaywire.Lineup {
	lineup := c.machine.Lineup()
	starting := !c.machine.CameLate() && (c.played == nil || *c.played != room.Start.MatchID)
	players := slices.DeleteFunc(slices.Clone(room.Members), func(m relaywire.Member) bool { return m.Seat.IsSpectator() })
	unchanged := slices.EqualFunc(players, lineup.Players, func(a, b relaywire.Member) bool { return a.Serial == b.Serial })
	if !room.Settings.Open || starting || unchanged {
		return lineup
	}
	self := slices.IndexFunc(players, func(m relaywire.Member) bool { return m.Seat == room.Self })
	return relaywire.Lineup{Players: players[self : self+1]}
}

// addPlayers adds every handle, with the profiles of those who start and our own.
func addPlayers[I, S any](b *rollback.SessionBuilder[I, S], room *relaywire.RoomState, lineup relaywire.Lineup) {
	open := lineup.OpenSeats()
	for seat := range relaywire.Seat(room.Settings.Players) {
		player := playerAt(seat, room.Self, lineup)
		if room.Settings.Open && seat != room.Self && seat.In(open) {
			player = rollback.Vacant()
		}
		b.AddPlayer(player, rollback.PlayerHandle(seat))
	}
	for _, m := range slices.Concat(lineup.Players, room.Members) {
		starts := slices.ContainsFunc(lineup.Players, func(o relaywire.Member) bool { return o.Serial == m.Serial })
		for handle := range m.Seats().All() {
			if starts || m.Seat == room.Self {
				b.WithProfile(rollback.PlayerHandle(handle), m.Name, []byte(m.Data))
			}
		}
	}
}

// playerAt says who plays a seat, for the session of the member at self.
func playerAt(seat, self relaywire.Seat, lineup relaywire.Lineup) rollback.PlayerType {
	holder := seat
	for _, m := range lineup.Players {
		if seat.In(m.Guests) {
			holder = m.Seat
		}
	}
	if holder == self {
		return rollback.Local()
	}
	for _, open := range lineup.Open {
		if open.Seat == seat {
			return rollback.Reserved(open.Key)
		}
	}
	return rollback.Remote(Seat(holder).Addr())
}
