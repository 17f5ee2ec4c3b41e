package room

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// awayAfter is the silence after which a player in a lobby shows as not connected, though it has its link.
const awayAfter = 2500 * time.Millisecond

// allAnswer reports whether a lobby is ready to start, and every player has been heard since it
// became so. Each acknowledges the change that made it so, which takes one round trip.
func (r *room) allAnswer(now time.Duration) bool {
	players := r.players()
	unready := func(m *Member) bool { return !m.state.Ready || !m.state.Connected }
	if slices.ContainsFunc(players, unready) || !r.emptySeats().Empty() && !r.hostMember().short && !r.settings.Open {
		r.rollCall = nil
		return false
	}
	if r.rollCall == nil {
		r.rollCall = &now
	}
	return !slices.ContainsFunc(players, func(m *Member) bool { return m.lastHeard() < *r.rollCall })
}

// Answered is for a member whose link may have been heard.
func (m *Member) Answered(now time.Duration) {
	if m.room.rollCall != nil {
		m.room.proceed(now)
	}
}

// sweepPresence shows who has fallen silent in a lobby, and who is back.
func (r *room) sweepPresence(now time.Duration) {
	if r.match != nil {
		return
	}
	for _, m := range r.players() {
		if heard := now-m.lastHeard() < awayAfter; m.link != nil && heard != m.state.Connected {
			m.setConnected(heard)
		}
	}
}

func (m *Member) setConnected(connected bool) {
	r := m.room
	m.state.Connected = connected
	r.tellOf(m, &relaywire.MemberState{Member: m.state})
	if r.listing != r.wantedListing() {
		r.changed()
	}
}
