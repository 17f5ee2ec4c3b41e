package room

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

const maxBans = 256

// addressHash stands for a client's address in one room, so that no record has the address itself.
type addressHash uint64

func (r *room) hashAddress(address string) addressHash {
	hash := sha256.Sum256([]byte(r.code + " " + address))
	return addressHash(binary.BigEndian.Uint64(hash[:]))
}

// ban reports whether there was space for it.
func (r *room) ban(a addressHash) bool {
	if !slices.Contains(r.bans, a) && len(r.bans) < maxBans {
		r.bans = append(r.bans, a)
	}
	return slices.Contains(r.bans, a)
}

func (r *room) takenSeats() (taken base.Set) {
	for _, m := range r.players() {
		taken = taken.Union(m.state.Seats())
	}
	return taken
}

func (r *room) emptySeats() base.Set {
	return base.SetBelow(int(r.settings.Players)).Minus(r.takenSeats())
}

// freeSeats are those that a newcomer may take. A seat that has been played stays
// its player's, in the others' sessions, until the match ends, unless the room is open.
func (r *room) freeSeats() base.Set {
	if r.match != nil {
		return r.match.open
	}
	return r.emptySeats()
}

func (r *room) spectators() int { return len(r.members) - len(r.players()) }

// refuses returns why a newcomer cannot have a seat, or nil.
func (r *room) refuses(from string, e *relaywire.Enter) *relaywire.Error {
	watching, free := e.Intent == relaywire.IntentWatch, r.freeSeats().Len()
	switch {
	case slices.Contains(r.bans, r.hashAddress(from)):
		return relaywire.Refuse(relaywire.CauseKicked, "and banned by the host of room %s", r.code)
	case e.Identity != "" && slices.ContainsFunc(r.members, func(m *Member) bool { return m.state.Identity == e.Identity }):
		return relaywire.Refuse(relaywire.CauseDenied, "%q has a seat in room %s already, which its ticket takes back", e.Identity, r.code)
	case watching && r.spectators() >= int(r.settings.Spectators):
		return relaywire.Refuse(relaywire.CauseRoomFull, "room %s takes %d spectators", r.code, r.settings.Spectators)
	case watching:
		return nil
	case e.Guests > 0 && !r.settings.TakesGuests():
		return refuseGuests(r.code)
	case r.match != nil && free == 0 && !r.reopensSeats():
		return relaywire.Refuse(relaywire.CauseMatchStarted, "room %s takes no new players", r.code)
	case r.match != nil && e.Guests > 0:
		return relaywire.Refuse(relaywire.CauseMatchStarted, "room %s takes late players only one at a client", r.code)
	case free == 0:
		return relaywire.Refuse(relaywire.CauseRoomFull, "room %s takes %d players", r.code, r.settings.Players)
	case free <= int(e.Guests):
		return relaywire.Refuse(relaywire.CauseRoomFull, "room %s has seats for %d more, not %d", r.code, free, int(e.Guests)+1)
	}
	return nil
}

func refuseGuests(code string) *relaywire.Error {
	return relaywire.Refuse(relaywire.CauseBadRequest, "room %s is open and has no arbiter, so it takes only one player at a client", code)
}

// reopensSeats reports whether a seat that is given up takes a new player in the match that is on.
func (r *room) reopensSeats() bool {
	return r.settings.Open && r.match != nil && r.match.witness.decidedAt == Never && (r.arbiter == nil || r.arbiter.closeAt == Never)
}

// add seats a newcomer whom the room does not refuse.
func (r *room) add(now time.Duration, link Link, e *relaywire.Enter) *Member {
	r.arrivals++
	r.arrivedAt = now
	m := &Member{
		room: r, process: e.Process, attempt: e.Attempt, reader: r.chat.newReader(),
		queuing: queuing{queued: e.Intent == relaywire.IntentQuick, requeued: e.Requeued},
		state:   relaywire.Member{Serial: r.arrivals, Name: e.Name, Data: e.Data, Identity: e.Identity},
	}
	if e.Intent == relaywire.IntentWatch {
		m.state.Seat = r.takeSpectatorSeat()
	} else {
		m.state.Sit(r.freeSeats().Lowest(1 + int(e.Guests)))
	}
	if r.match != nil && !m.state.Seat.IsSpectator() {
		r.match.open = r.match.open.Minus(m.state.Seats())
		m.state.Ready = true
		r.match.witness.seat(now, m)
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

// takeSpectatorSeat goes in rotation, so that a session seldom meets a newcomer at a known address.
func (r *room) takeSpectatorSeat() relaywire.Seat {
	last, first, end := &r.lastSpectator, relaywire.FirstSpectator, relaywire.FirstAudience
	if len(r.named())-len(r.players()) >= relaywire.NamedSpectators {
		last, first, end = &r.lastAudience, relaywire.FirstAudience, relaywire.NumSeats
	}
	for taken := true; taken; _, taken = r.search(*last) {
		*last = max((*last+1)%end, first)
	}
	return *last
}

// compactSeats moves the players who sit beyond the room's seats into empty ones. There must be enough.
func (r *room) compactSeats() {
	host, within := r.hostMember(), base.SetBelow(int(r.settings.Players))
	players := r.players()
	for _, m := range players {
		kept := m.state.Seats().Intersect(within)
		m.state.Sit(kept.Union(r.emptySeats().Lowest(m.state.Seats().Len() - kept.Len())))
	}
	slices.SortFunc(players, func(a, b *Member) int { return cmp.Compare(a.state.Seat, b.state.Seat) })
	r.host = host.state.Seat
}
