package room

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

type room struct {
	ledger
	table       *Table
	place       *list.Element
	quota       *Quota
	number      uint64
	code        string
	gameVersion string
	settings    relaywire.Settings

	members       []*Member // by seat, so players come first
	host          relaywire.Seat
	arrivals      uint32
	lastSpectator relaywire.Seat
	start         *relaywire.Start // nil in the lobby
	since         time.Duration    // when it opened, and then when it started
}

func (r *room) search(seat relaywire.Seat) (int, bool) {
	if i := int(seat); i < len(r.members) && r.members[i].state.Seat == seat { // as for every player of a full room
		return i, true
	}
	return slices.BinarySearchFunc(r.members, seat, func(m *Member, s relaywire.Seat) int { return cmp.Compare(m.state.Seat, s) })
}

func (r *room) players() []*Member {
	n, _ := r.search(relaywire.MaxPlayers)
	return r.members[:n]
}

func (r *room) otherVersion(e *relaywire.Enter) *relaywire.Error {
	return relaywire.Refuse(relaywire.CauseGameVersion, "the room plays %q, and this is %q", r.gameVersion, e.GameVersion)
}

func (r *room) freeSeat(spectator bool) (relaywire.Seat, *relaywire.Error) {
	players := len(r.players())
	switch {
	case spectator && len(r.members)-players >= int(r.settings.Spectators):
		return 0, relaywire.Refuse(relaywire.CauseRoomFull, "room %s takes %d spectators", r.code, r.settings.Spectators)
	case spectator:
		// In rotation, so that a session seldom meets a newcomer at a known address.
		for taken := true; taken; _, taken = r.search(r.lastSpectator) {
			r.lastSpectator = max((r.lastSpectator+1)%relaywire.NumSeats, relaywire.MaxPlayers)
		}
		return r.lastSpectator, nil
	case r.start != nil:
		return 0, relaywire.Refuse(relaywire.CauseMatchStarted, "room %s takes no new players", r.code)
	case players >= int(r.settings.Players):
		return 0, relaywire.Refuse(relaywire.CauseRoomFull, "room %s takes %d players", r.code, r.settings.Players)
	}
	var seat relaywire.Seat
	for int(seat) < players && r.members[seat].state.Seat == seat {
		seat++
	}
	return seat, nil
}

func (r *room) add(seat relaywire.Seat, link Link, e *relaywire.Enter) *Member {
	r.arrivals++
	m := &Member{
		room: r, process: e.Process, attempt: e.Attempt,
		state: relaywire.Member{Seat: seat, Serial: r.arrivals, Name: e.Name},
	}
	i, _ := r.search(seat)
	r.members = slices.Insert(r.members, i, m)
	r.attach(m, link)
	return m
}

// attach tells a member's new link everything, and the others what changed.
func (r *room) attach(m *Member, link Link) {
	if !m.state.Connected {
		m.state.Connected = true
		r.broadcast(&relaywire.MemberState{Member: m.state})
	}
	m.link = link
	r.changed()
	link.Send(relaywire.Encode(r.state(m.state.Seat)))
}

func (r *room) state(self relaywire.Seat) *relaywire.RoomState {
	state := &relaywire.RoomState{Code: r.code, Settings: r.settings, Self: self, Host: r.host}
	for _, other := range r.members {
		state.Members = append(state.Members, other.state)
	}
	if r.start != nil {
		state.Started, state.Start = true, *r.start
	}
	return state
}

func (r *room) broadcast(message relaywire.Message) {
	encoded := relaywire.Encode(message)
	for _, m := range r.members {
		if m.link != nil {
			m.link.Send(encoded)
		}
	}
}

func (r *room) startIfReady(now time.Duration) {
	players := r.players()
	unready := func(m *Member) bool { return !m.state.Ready || !m.state.Connected }
	if r.start != nil || len(players) < int(r.settings.Players) || slices.ContainsFunc(players, unready) {
		return
	}
	random := r.table.cfg.Random
	r.start, r.since = &relaywire.Start{MatchID: random.Uint64(), Seed: random.Uint64(), Host: r.host}, now
	for _, m := range r.members[len(players):] {
		r.start.Spectators = append(r.start.Spectators, m.state.Seat)
	}
	r.changed()
	r.startVersion = r.version
	r.broadcast(r.start)
	r.table.cfg.Logger.Debug("match started", "room", r.number)
}

// remove frees a seat. The room closes with its last player.
func (r *room) remove(m *Member, why *relaywire.Error) {
	i, _ := r.search(m.state.Seat)
	r.members = slices.Delete(r.members, i, i+1)
	m.release(why)
	r.changed()
	players := r.players()
	if len(players) == 0 {
		r.close(relaywire.Refuse(relaywire.CauseRoomClosed, "its last player has left"))
		return
	}
	if m.state.Seat == r.host {
		r.host = slices.MinFunc(players, bySeniority).state.Seat
	}
	r.broadcast(&relaywire.MemberLeft{Seat: m.state.Seat, Host: r.host, Cause: why.Cause})
}

// bySeniority puts connected members first, and then the longest-standing.
func bySeniority(a, b *Member) int {
	switch {
	case a.state.Connected == b.state.Connected:
		return cmp.Compare(a.state.Serial, b.state.Serial)
	case a.state.Connected:
		return -1
	}
	return 1
}

func (r *room) close(why *relaywire.Error) {
	for _, m := range r.members {
		m.release(why)
	}
	if r.forget(); r.epoch != 0 {
		r.table.closing[relaywire.KeyOf(r.code)] = true
		r.changed()
	}
	r.table.cfg.Logger.Debug("room closed", "room", r.number, "why", why.Detail)
}

func (r *room) forget() {
	r.members, r.closed = nil, true
	r.quota.Rooms--
	r.table.order.Remove(r.place)
	delete(r.table.rooms, relaywire.KeyOf(r.code))
}

func (r *room) sweep(now time.Duration) {
	if now-r.queuedAt >= refreshInterval {
		r.enqueue()
	}
	switch cfg := &r.table.cfg; {
	case r.start == nil && now-r.since >= cfg.LobbyTimeout:
		r.close(relaywire.Refuse(relaywire.CauseRoomExpired, "its match did not start within %v", cfg.LobbyTimeout))
	case r.start != nil && now-r.since >= cfg.MatchTimeout:
		r.close(relaywire.Refuse(relaywire.CauseRoomExpired, "this relay ends a match after %v", cfg.MatchTimeout))
	}
	// Removing the last player empties the list, hence the second condition.
	for i := len(r.members) - 1; i >= 0 && i < len(r.members); i-- {
		if m := r.members[i]; m.link == nil && now-m.lostAt >= relaywire.SeatHold {
			r.remove(m, &relaywire.Error{Cause: relaywire.CauseSeatExpired})
		}
	}
}
