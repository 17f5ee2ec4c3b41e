package room

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

type room struct {
	saves
	table       *Table
	place       *list.Element
	quota       *Quota
	number      uint64
	code        string
	gameVersion string
	settings    relaywire.Settings

	members       []*Member // by seat
	host          relaywire.Seat
	arrivals      uint32
	arrivedAt     time.Duration // the last
	lastSpectator relaywire.Seat
	lastAudience  relaywire.Seat
	headcount     headcount
	audienceSays  ratelimit.Bucket
	round         relaywire.Round
	match         *match         // nil in the lobby
	arbiter       *arbiter       // of the match, or for some moments of the last one; or nil
	witnesses     []*witness     // of its latest matches, oldest first
	since         time.Duration  // when the lobby or the match began
	playedAt      time.Duration  // when a player last sent a packet
	rollCall      *time.Duration // since when the lobby has been ready to start, or nil
	bans          []addressHash
	chat          chat
	listing       directory.Listing // as it stands in the table's indexes
}

func (r *room) search(seat relaywire.Seat) (int, bool) {
	if i := int(seat); i < len(r.members) && r.members[i].state.Seat == seat { // as for every player of a full room
		return i, true
	}
	return slices.BinarySearchFunc(r.members, seat, func(m *Member, s relaywire.Seat) int { return cmp.Compare(m.state.Seat, s) })
}

func (r *room) players() []*Member {
	n, _ := r.search(relaywire.FirstSpectator)
	return r.members[:n]
}

// bySerial returns a player, or nil.
func (r *room) bySerial(serial uint32) *Member {
	if i := slices.IndexFunc(r.players(), func(m *Member) bool { return m.state.Serial == serial }); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *room) otherVersion(e *relaywire.Enter) *relaywire.Error {
	return relaywire.Refuse(relaywire.CauseGameVersion, "the room plays %q, and this is %q", r.gameVersion, e.GameVersion)
}

func (r *room) hostMember() *Member {
	i, _ := r.search(r.host)
	return r.members[i]
}

// attach tells a member's new link everything, and the others what changed.
func (r *room) attach(m *Member, link Link) {
	if !m.state.Connected {
		m.state.Connected = true
		r.tellOf(m, &relaywire.MemberState{Member: m.state})
	}
	m.link = link
	m.expelled = false
	clear(m.verdicts[:])
	m.address = r.hashAddress(link.Address())
	m.changed()
	for _, seen := range r.seenBy(m) {
		link.Send(relaywire.Encode(&relaywire.MemberState{Member: seen.state}))
	}
	state := &relaywire.RoomState{
		Code: r.code, Settings: r.settings, Self: m.state.Seat, Host: r.host, Round: r.round,
		Said: m.said, Invitation: r.invitation(m.state.Seat),
	}
	for _, w := range r.witnesses {
		state.LastMatch = w.matchID
	}
	if r.match != nil {
		r.match.tellLineup([]*Member{m})
		state.Started = true
		state.Start = r.match.start
	}
	link.Send(relaywire.Encode(state))
	if len(r.audience()) > 0 {
		link.Send(relaywire.Encode(r.unnamed(m.state.Seat.InAudience())))
	}
	m.Deliver()
}

func (r *room) deliver() {
	for _, m := range r.members {
		m.Deliver()
	}
}

func tell(members []*Member, message relaywire.Message) {
	encoded := relaywire.Encode(message)
	for _, m := range members {
		if m.link != nil {
			m.link.Send(encoded)
		}
	}
}

// remove frees a seat. The room closes with its last player.
func (r *room) remove(now time.Duration, m *Member, why *relaywire.Error) {
	for _, w := range r.witnesses {
		w.unseat(now, m, why.Cause)
	}
	if m.departed == nil && r.keepsOpenFor(m) {
		m.depart(now, why)
		return
	}
	i, _ := r.search(m.state.Seat)
	r.members = slices.Delete(r.members, i, i+1)
	m.release(why)
	players := r.players()
	if len(players) == 0 {
		r.close(relaywire.Refuse(relaywire.CauseRoomClosed, "its last player has left"))
		return
	}
	if r.reopensSeats() {
		r.match.open = r.emptySeats()
	}
	if m.state.Seat == r.host {
		r.host = slices.MinFunc(players, bySeniority).state.Seat
	}
	if r.arbiter != nil {
		r.arbiter.setHost(r.host)
		r.arbiter.unseat(now, m, why.Cause)
	}
	m.changed()
	r.recount(m)
	r.tellOf(m, &relaywire.MemberLeft{Seat: m.state.Seat, Host: r.host, Cause: why.Cause})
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
	r.members = nil
	if r.arbiter != nil {
		r.arbiter.Close(timeZero.Add(r.table.sweptAt)) // so that its log is a whole replay
	}
	for _, w := range r.witnesses {
		w.close()
	}
	r.forget()
	if r.epoch != 0 {
		r.table.closing[relaywire.KeyOf(r.code)] = true
		r.table.unsummarized = append(r.table.unsummarized, r)
		r.changed()
	}
	r.table.cfg.Logger.Debug("room closed", "room", r.number, "why", why.Detail)
}

func (r *room) forget() {
	r.members, r.closed = nil, true
	r.relist()
	r.quota.Rooms--
	r.countArbitrated(-1)
	r.closeArbiter()
	r.table.order.Remove(r.place)
	delete(r.table.rooms, relaywire.KeyOf(r.code))
}

func (r *room) sweep(now time.Duration) {
	if now-r.queuedAt >= refreshInterval {
		r.enqueue()
	}
	switch cfg := &r.table.cfg; {
	case r.match == nil && now-r.since >= cfg.LobbyTimeout:
		r.close(relaywire.Refuse(relaywire.CauseRoomExpired, "its match did not start within %v", cfg.LobbyTimeout))
	case r.match != nil && r.settings.Open:
		// One who plays alone in a mesh sends no packet.
		if len(r.players()) == 1 && !r.settings.Arbiter {
			r.playedAt = max(r.playedAt, r.members[0].lastHeard())
		}
		if now-max(r.since, r.playedAt) >= cfg.MatchTimeout {
			r.close(relaywire.Refuse(relaywire.CauseRoomExpired, "nobody has played in it for %v", cfg.MatchTimeout))
		}
	case r.match != nil && now-r.since >= cfg.MatchTimeout:
		r.close(relaywire.Refuse(relaywire.CauseRoomExpired, "this relay ends a match after %v", cfg.MatchTimeout))
	}
	for _, w := range r.witnesses {
		w.sweep(now)
	}
	r.sweepArbiter(now)
	// Removing the last player empties the list, hence the second condition.
	for i := len(r.members) - 1; i >= 0 && i < len(r.members); i-- {
		if why := r.members[i].expiry(now); why != nil {
			r.remove(now, r.members[i], why)
		}
	}
	r.sweepPresence(now)
	r.sweepQueued(now)
	r.chat.expire(now)
	r.sweepAudience(now)
	r.proceed(now)
}
