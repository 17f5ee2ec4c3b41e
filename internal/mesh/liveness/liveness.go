// Package liveness times the silence of a mesh's members, and the wait for those
// who may return. The time and the roster go in; whom to lose, and whether to
// pause, come out.
package liveness

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/mesh/roster"
	"github.com/rollback/rollback/internal/peer"
)

// yieldFor is how long we wait to be accused by the other end of a broken link.
const yieldFor = time.Second

// Monitor is one member's timers.
type Monitor struct {
	// suspicion is the silence after which we tell others that we do not hear a
	// peer: the shortest that any member uses, so that witnesses speak in time.
	suspicion time.Duration
	// yieldAt is when we leave if a seat has not accused us, or 0 if we are not waiting.
	yieldAt   [base.MaxPlayers]time.Duration
	countdown peer.Countdown
	paused    bool
}

// New returns a monitor with our own time of suspicion, and the reconnect window.
func New(suspicion, window time.Duration) *Monitor {
	return &Monitor{suspicion: suspicion, countdown: peer.Countdown{Window: window}}
}

// Suspicion is the silence after which a member counts as not heard lately.
func (m *Monitor) Suspicion() time.Duration { return m.suspicion }

// Meet starts timing a member, which has its own time of suspicion.
func (m *Monitor) Meet(seat base.Seat, suspicion time.Duration) {
	m.suspicion = min(m.suspicion, suspicion)
	m.Heard(seat)
}

// Heard notes that a member is not under suspicion.
func (m *Monitor) Heard(seat base.Seat) { m.yieldAt[seat] = 0 }

// Judge returns whom to lose now that a survivor has timed out: nobody yet, that
// survivor, or all the others that we have met.
func (m *Monitor) Judge(now time.Duration, r *roster.Roster, suspect base.Seat, met base.Set) base.Set {
	verdict := r.Judge(suspect)
	if verdict == roster.Yield && m.yieldAt[suspect] == 0 {
		m.yieldAt[suspect] = now + yieldFor
	}
	switch {
	case verdict == roster.Accuse:
		return base.SetOf(suspect)
	case verdict == roster.Isolate, now >= m.yieldAt[suspect]:
		return met
	}
	return base.Set{}
}

// Wait is the state of the reconnect window, as of one call of Await.
type Wait struct {
	// Tell is the seats whose time left the game is to be told.
	Tell base.Set
	// Over says that the last awaited seat has just stopped being so.
	Over bool
	// Expired is those that we miss ourselves, and whose window has run out.
	Expired base.Set
}

// Await takes the survivors that have timed out here, and works out with the
// others' news whom the match waits for. behind says that frames before the newest
// member's first are still to be played, which it needs even if another seat is held.
func (m *Monitor) Await(now time.Duration, r *roster.Roster, overdue base.Set, behind bool) Wait {
	away := overdue
	for seat := range r.Survivors().All() {
		theirs := r.Theirs(seat).Awaited
		away = away.Union(theirs.Intersect(r.Survivors()))
		if theirs.Has(r.Self()) {
			away = away.With(seat)
		}
	}
	restarting := r.LostFor(base.Restarted)
	m.paused = !away.Empty() || !restarting.Empty() && !behind
	var w Wait
	w.Tell, w.Over = m.countdown.Update(now, away.Union(restarting))
	for seat := range overdue.Union(restarting).All() {
		if m.Remaining(now, seat) == 0 {
			w.Expired = w.Expired.With(seat)
		}
	}
	return w
}

// Awaited is the seats that the match waits for.
func (m *Monitor) Awaited() base.Set { return m.countdown.Awaited() }

// Remaining is how long one of them still has.
func (m *Monitor) Remaining(now time.Duration, seat base.Seat) time.Duration {
	return m.countdown.Remaining(now, seat)
}

// Paused reports whether play stands still for them.
func (m *Monitor) Paused() bool { return m.paused }

// Deadline takes when the quietest member was last heard.
func (m *Monitor) Deadline(lastHeard time.Duration) time.Duration {
	if !m.Awaited().Empty() {
		return peer.AtOnce
	}
	return lastHeard + m.suspicion
}
