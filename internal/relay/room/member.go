package room

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// Member is the holder of a seat. A link may use it from Enter until it is
// dismissed or calls Disconnect.
type Member struct {
	room    *room
	link    Link // nil while the seat is held
	state   relaywire.Member
	token   tokenHash
	process uint64
	attempt uint32
	lostAt  time.Duration
	heardAt time.Duration    // on its last link, once that is gone
	bytes   ratelimit.Bucket // the seat's, so that a new link does not refill it
	served  ratelimit.Bucket // the same for what the arbiter sends to it
	says    ratelimit.Bucket // of its texts, in the audience
	addr    socket.Addr      // at the arbiter
	handles base.Set         // there
	// departed is why the room's last player has gone, while its seat keeps the room open.
	departed *relaywire.Error

	address  addressHash
	expelled bool // from its last link
	short    bool // it has asked to start with empty seats, which counts while it is host

	queuing
	located
	reader
	verdicts [relaywire.KeptMatches]relaywire.Verdict // the latest sent on its link

	audienceVersion uint64 // the room's, at the last change of a member of the audience
}

// Seat returns the member's seat.
func (m *Member) Seat() relaywire.Seat { return m.state.Seat }

func (m *Member) lastHeard() time.Duration {
	if m.link != nil {
		return m.link.HeardAt()
	}
	return m.heardAt
}

// Deliver sends the verdicts and the texts that the member lacks. Its link calls it when
// it has more space, and after Wake.
func (m *Member) Deliver() {
	if m.link != nil {
		m.deliverTexts()
		m.deliverVerdicts()
	}
}

// Route returns the link for a gameplay packet to another seat of the room, or
// nil. Spectators reach players only. With an arbiter nobody reaches anybody else,
// so that no member can burden another's line.
func (m *Member) Route(to relaywire.Seat) Link {
	i, ok := m.room.search(to)
	if !ok || m.room.settings.Arbiter || to == m.state.Seat || to.IsSpectator() && m.state.Seat.IsSpectator() {
		return nil
	}
	return m.room.members[i].link
}

// RouteSignal is Route for a signal, which only the players of a room with
// direct play may send.
func (m *Member) RouteSignal(to relaywire.Seat) Link {
	if !m.room.settings.Direct || m.state.Seat.IsSpectator() {
		return nil
	}
	return m.Route(to)
}

// Spend reports whether the seat may send so many bytes now, and counts them.
func (m *Member) Spend(now time.Duration, bytes int) bool {
	m.notePlay(now)
	return m.bytes.Take(now, m.room.table.cfg.SeatRate, bytes)
}

func (m *Member) notePlay(now time.Duration) {
	if !m.state.Seat.IsSpectator() {
		m.room.playedAt = now
	}
}

// refuse turns a request down, and leaves the seat alone.
func (m *Member) refuse(about relaywire.Request, why *relaywire.Error) {
	m.link.Send(relaywire.Encode(&relaywire.Error{Cause: why.Cause, Detail: why.Detail, About: about}))
}

// announce tells the room, and the directory, of a change of the member's state.
func (m *Member) announce() {
	m.changed()
	m.room.tellOf(m, &relaywire.MemberState{Member: m.state})
}

// Kick removes the member that is named, if m is the host and that
// member is still there.
func (m *Member) Kick(now time.Duration, k *relaywire.Kick) {
	r := m.room
	if m.state.Seat != r.host {
		m.refuse(relaywire.RequestKick, relaywire.Refuse(relaywire.CauseNotHost, "only the host can kick"))
		return
	}
	i := slices.IndexFunc(r.members, func(o *Member) bool {
		return o != m && (o.state.Serial == k.Serial || k.Serial == 0 && k.Seat.InAudience() && o.state.Seat == k.Seat)
	})
	if k.Seat.InAudience() { // of which nobody else is told
		tell([]*Member{m}, &relaywire.MemberLeft{Seat: k.Seat, Host: r.host, Cause: relaywire.CauseKicked})
	}
	if i < 0 && k.Serial == 0 {
		m.refuse(relaywire.RequestKick, relaywire.Refuse(relaywire.CauseBadRequest, "seat %d is empty", k.Seat))
	}
	if i < 0 {
		return
	}
	if k.Ban && !r.ban(r.members[i].address) {
		m.refuse(relaywire.RequestKick, relaywire.Refuse(relaywire.CauseRateLimited, "a room bans at most %d addresses, so this was only a kick", maxBans))
	}
	r.remove(now, r.members[i], relaywire.Refuse(relaywire.CauseKicked, "by the host of room %s", r.code))
}

// Leave gives up the seat for good.
func (m *Member) Leave(now time.Duration) {
	m.room.remove(now, m, &relaywire.Error{Cause: relaywire.CauseLeft, Fatal: true})
}

// Quit is for a client that closed its link on purpose. In the lobby, and for a
// spectator, that is leaving. A player of a match may come back with a ticket.
func (m *Member) Quit(now time.Duration) {
	if m.room.match == nil || m.state.Seat.IsSpectator() {
		m.Leave(now)
	} else {
		m.Disconnect(now)
	}
}

// Expel is Disconnect for a client that was told to end, and so is not waited for long.
func (m *Member) Expel(now time.Duration) {
	m.expelled = true
	m.Disconnect(now)
}

// Disconnect holds the seat for its token.
func (m *Member) Disconnect(now time.Duration) {
	m.heardAt = m.lastHeard()
	m.link = nil
	m.lostAt = now
	m.setConnected(false)
}

func (m *Member) release(why *relaywire.Error) {
	delete(m.room.table.seats, m.token)
	if m.link != nil {
		m.link.Dismiss(why)
		m.link = nil
	}
}
