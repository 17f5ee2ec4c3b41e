package room

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

const maxBans = 256

// origin stands for a client's address in one room, so that no record has the address itself.
type origin uint64

func (r *room) originOf(c Client) origin {
	hash := sha256.Sum256([]byte(r.code + " " + c.Origin))
	return origin(binary.BigEndian.Uint64(hash[:]))
}

// ban reports whether there was space for it.
func (r *room) ban(o origin) bool {
	if !slices.Contains(r.bans, o) && len(r.bans) < maxBans {
		r.bans = append(r.bans, o)
	}
	return slices.Contains(r.bans, o)
}

func (r *room) takenSeats() (taken relaywire.SeatSet) {
	for _, m := range r.players() {
		taken |= m.state.Seats()
	}
	return taken
}

func (r *room) emptySeats() relaywire.SeatSet {
	return relaywire.FirstSeats(r.settings.Players) &^ r.takenSeats()
}

// freeSeats are those that a newcomer may take. A seat that has been played stays
// its player's, in the others' sessions, until the match ends.
func (r *room) freeSeats() relaywire.SeatSet {
	if r.match != nil {
		return r.match.open
	}
	return r.emptySeats()
}

func (r *room) spectators() int { return len(r.members) - len(r.players()) }

// refuses returns why a newcomer cannot have a seat, or nil.
func (r *room) refuses(c Client, e *relaywire.Enter) *relaywire.Error {
	watching, free := e.Intent == relaywire.IntentWatch, r.freeSeats().Len()
	switch {
	case slices.Contains(r.bans, r.originOf(c)):
		return relaywire.Refuse(relaywire.CauseKicked, "and banned by the host of room %s", r.code)
	case r.settings.Arbiter && !c.arbitrable():
		return r.tooNew()
	case watching && r.spectators() >= int(r.settings.Spectators):
		return relaywire.Refuse(relaywire.CauseRoomFull, "room %s takes %d spectators", r.code, r.settings.Spectators)
	case watching:
		return nil
	case r.match != nil && free == 0:
		return relaywire.Refuse(relaywire.CauseMatchStarted, "room %s takes no new players", r.code)
	case r.match != nil && e.Guests > 0:
		return relaywire.Refuse(relaywire.CauseMatchStarted, "room %s takes late players only one at a client", r.code)
	case free == 0:
		return relaywire.Refuse(relaywire.CauseRoomFull, "room %s takes %d players", r.code, r.settings.Players)
	case free <= int(e.Guests):
		return relaywire.Refuse(relaywire.CauseRoomFull, "room %s has seats for %d more, not %d", r.code, free, int(e.Guests)+1)
	case !c.modern() && (e.Guests > 0 || r.needsModernPlayers()):
		return r.tooNew()
	case e.Guests > 0:
		return r.outdatedPlayer(r.settings)
	}
	return nil
}

func (r *room) tooNew() *relaywire.Error {
	return relaywire.Refuse(relaywire.CauseProtocolVersion, "room %s needs a later release of the game", r.code)
}

// needsModernPlayers reports whether a client without FeatureLobby would build the wrong session.
func (r *room) needsModernPlayers() bool {
	return r.settings.PlayOn || r.match != nil || slices.ContainsFunc(r.players(), func(m *Member) bool { return m.short || m.state.Guests != 0 })
}

// outdatedPlayer refuses what a player without FeatureLobby could not follow, if there is one,
// and an arbiter in s if one lacks FeatureArbiter.
func (r *room) outdatedPlayer(s relaywire.Settings) *relaywire.Error {
	for _, m := range r.players() {
		if !m.modern || s.Arbiter && !m.arbitrable {
			return relaywire.Refuse(relaywire.CauseProtocolVersion, "the player in seat %d has an earlier release of the game", m.state.Seat)
		}
	}
	return nil
}

// add seats a newcomer whom the room does not refuse.
func (r *room) add(link Link, e *relaywire.Enter) *Member {
	r.arrivals++
	m := &Member{
		room: r, process: e.Process, attempt: e.Attempt, heard: r.chat.count, firstHeard: r.chat.count,
		state: relaywire.Member{Serial: r.arrivals, Name: e.Name, Data: e.Data},
	}
	if e.Intent == relaywire.IntentWatch {
		m.state.Seat = r.nextSpectatorSeat()
	} else {
		m.state.Sit(r.freeSeats().Take(1 + int(e.Guests)))
	}
	if r.match != nil && !m.state.Seat.IsSpectator() {
		r.match.open &^= m.state.Seats()
		m.state.Ready = true
	}
	i, _ := r.search(m.state.Seat)
	r.members = slices.Insert(r.members, i, m)
	if r.match != nil && r.arbiter != nil {
		r.arbiter.seat(m)
	}
	r.recount(m)
	r.attach(m, link)
	return m
}

// nextSpectatorSeat goes in rotation, so that a session seldom meets a newcomer at a known address.
func (r *room) nextSpectatorSeat() relaywire.Seat {
	last, first, end := &r.lastSpectator, relaywire.FirstSpectator, relaywire.MeshSeats
	if len(r.named())-len(r.players()) >= relaywire.NamedSpectators {
		last, first, end = &r.lastAudience, relaywire.FirstAudience, relaywire.NumSeats
	}
	for taken := true; taken; _, taken = r.search(*last) {
		*last = max((*last+1)%end, first)
	}
	return *last
}

// closeRanks moves the players who sit beyond the room's seats into empty ones. There must be enough.
func (r *room) closeRanks() {
	host, within := r.hostMember(), relaywire.FirstSeats(r.settings.Players)
	players := r.players()
	for _, m := range players {
		kept := m.state.Seats() & within
		m.state.Sit(kept | r.emptySeats().Take(m.state.Seats().Len()-kept.Len()))
	}
	slices.SortFunc(players, func(a, b *Member) int { return a.state.Seat.Compare(b.state.Seat) })
	r.host = host.state.Seat
}
