package room

import (
	"crypto/sha256"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// lingerTime is how long an arbiter may outlast its match, or its room's last player. It
// needs that to answer the players' goodbyes, and to give the spectators the end of the log,
// which a broadcast delay has held back.
const lingerTime = 10 * time.Second

// linger sets when the arbiter closes, unless that is set.
func (a *arbiter) linger(now time.Duration) { a.closeAt = min(a.closeAt, now+lingerTime) }

// keepsOpenFor reports whether removing a member would close the room on spectators whom
// its arbiter still serves.
func (r *room) keepsOpenFor(m *Member) bool {
	players := r.players()
	return len(players) == 1 && players[0] == m && r.arbiter != nil && r.arbiter.Stats().Spectators > 0
}

// depart sends the room's last player away, and leaves a held seat that no token opens.
func (m *Member) depart(now time.Duration, why *relaywire.Error) {
	r := m.room
	m.release(why)
	token := r.table.cfg.Random.Key()
	m.token, m.departed = sha256.Sum256(token[:]), why
	r.table.seats[m.token] = m
	if r.match != nil {
		r.match.open = base.Set{}
	}
	r.arbiter.unseat(now, m, why.Cause)
	r.arbiter.linger(now)
	m.Disconnect(now)
	r.changed()
}

// sweepArbiter closes an arbiter that has lingered long enough.
func (r *room) sweepArbiter(now time.Duration) {
	if a := r.arbiter; a != nil && a.closeAt != Never && (now >= a.closeAt || a.Done()) {
		r.retireArbiter()
	}
}

// expiry returns why a member's seat is to be freed now, or nil.
func (m *Member) expiry(now time.Duration) *relaywire.Error {
	switch {
	case m.departed != nil && m.room.arbiter != nil:
		return nil
	case m.departed != nil:
		return m.departed
	case m.link == nil && now-m.lostAt >= m.hold():
		return &relaywire.Error{Cause: relaywire.CauseSeatExpired}
	}
	return nil
}

// hold returns how long the seat is kept for a member who is out of touch.
func (m *Member) hold() time.Duration {
	r := m.room
	// A host may be in another app, to send the code round. After a match, those who are there go on without it.
	inviting := r.match == nil && !r.settings.Public && m.state.Seat == r.host && !m.expelled
	switch {
	case inviting && (len(r.witnesses) == 0 || r.deserted()):
		return relaywire.HostHold
	case m.awaitsResult() && !r.waitsForNextMatch():
		return relaywire.ResultHold
	}
	return relaywire.SeatHold
}
