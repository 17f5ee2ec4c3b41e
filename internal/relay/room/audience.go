package room

import (
	"time"

	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// The audience is a room's spectators beyond the first relaywire.NamedSpectators. If
// everyone heard of each of them, a room's messages would grow with the square of its
// size. So they are only counted, hear only of the players, and share one limit in the chat.
const (
	// countInterval is the least time between two counts that a room is told.
	countInterval = time.Second
	// audienceSaveInterval is the least time between two saves for the audience's sake.
	audienceSaveInterval = 500 * time.Millisecond
)

var (
	// audienceSayRate bounds the texts of a room's whole audience, and fanSayRate those of one member, so that a few cannot use it up.
	audienceSayRate = ratelimit.Every(250*time.Millisecond, 16)
	fanSayRate      = ratelimit.Every(5*time.Second, 2)
)

// maySay spends a text of the limits, if the member is of the audience, and reports whether they had one.
func (m *Member) maySay(now time.Duration) bool {
	return !m.state.Seat.InAudience() ||
		m.says.Has(now, fanSayRate, 1) && m.room.audienceSays.Take(now, audienceSayRate, 1) && m.says.Take(now, fanSayRate, 1)
}

// headcount says when the members are next told how many spectators they do not see.
type headcount struct {
	stale bool
	at    time.Duration // the earliest time
}

// named returns the members outside the audience.
func (r *room) named() []*Member {
	n, _ := r.search(relaywire.FirstAudience)
	return r.members[:n]
}

func (r *room) audience() []*Member { return r.members[len(r.named()):] }

// seenBy returns the members that a member is told of.
func (r *room) seenBy(m *Member) []*Member {
	if !m.state.Seat.InAudience() {
		return r.named()
	}
	players := r.players()
	return append(players[:len(players):len(players)], m)
}

// tellOf sends a message about a member to those who see it.
func (r *room) tellOf(m *Member, message relaywire.Message) {
	switch seat := m.state.Seat; {
	case seat.InAudience():
		tell([]*Member{m}, message)
	case seat.IsSpectator():
		tell(r.named(), message)
	default:
		tell(r.members, message)
	}
}

// recount notes that a member has come or gone.
func (r *room) recount(m *Member) {
	if seat := m.state.Seat; seat.InAudience() || seat.IsSpectator() && len(r.audience()) > 0 {
		r.headcount.stale = true
	}
}

// unnamed returns the count for a member of the audience, or for any other.
func (r *room) unnamed(inAudience bool) *relaywire.Unnamed {
	if inAudience {
		return &relaywire.Unnamed{Count: uint16(r.spectators() - 1)}
	}
	return &relaywire.Unnamed{Count: uint16(len(r.audience()))}
}

func (r *room) sweepAudience(now time.Duration) {
	if r.headcount.stale && now >= r.headcount.at {
		r.headcount = headcount{at: now + countInterval}
		tell(r.named(), r.unnamed(false))
		tell(r.audience(), r.unnamed(true))
	}
	if r.audienceSaved < r.audienceVersion && now-r.queuedAt >= audienceSaveInterval {
		r.enqueue()
	}
}

// changed notes a change of the member for the directory. One in the audience waits
// for the next of its saves, and holds up no other member's messages.
func (m *Member) changed() {
	r := m.room
	if !m.state.Seat.InAudience() {
		r.changed()
		return
	}
	r.audienceVersion++
	m.audienceVersion = r.audienceVersion
}
