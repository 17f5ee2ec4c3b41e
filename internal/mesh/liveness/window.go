package liveness

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/roster"
	"github.com/rollback/rollback/internal/session"
)

// Window is the reconnect window. Each seat has its own, which runs only while its
// player is away.
type Window struct {
	countdown Countdown
	paused    bool
	// visits is, by seat, the newest word from a session that has come back for it.
	visits [base.MaxPlayers]visit
	// troubled is those who are awaited only because of what their own news shows.
	troubled base.Set
	// calledAt is when Await last ran.
	calledAt time.Duration
}

type visit struct {
	session wire.Nonce
	// heardAt is when it was last heard, and until when it counts as present for that.
	heardAt, until time.Duration
}

// NewWindow returns one of this length, in which nobody is awaited.
func NewWindow(length time.Duration) *Window {
	return &Window{countdown: Countdown{Window: length}}
}

// Visit notes that a session which has come back for a seat, and is getting on with
// its join, was heard. The time between two such words is not absence, and the
// window does not run out within patience of one.
func (w *Window) Visit(seat base.Handle, session wire.Nonce, heardAt, patience time.Duration) {
	v := &w.visits[seat]
	if v.session == session && heardAt <= v.until {
		w.countdown.Extend(seat, heardAt-v.heardAt)
	}
	*v = visit{session, heardAt, heardAt + patience}
}

// Restart gives a seat its whole window again, from some time on.
func (w *Window) Restart(from time.Duration, seat base.Handle) { w.countdown.Restart(from, seat) }

// Absence is what we know of those who are missing.
type Absence struct {
	// Overdue is the survivors that have timed out here.
	Overdue base.Set
	// Ours says that we are out of touch with the lobby, so the absence is our own.
	Ours bool
	// Behind says that frames before the newest member's first are still to be
	// played, or that the sponsor needs some played to let another in. Then play goes
	// on, even though a seat is held.
	Behind bool
}

// Wait is the outcome of one call of Await.
type Wait struct {
	// Tell is the seats whose time left the game is to be told.
	Tell base.Set
	// Over says that the last awaited seat has just stopped being so.
	Over bool
	// Expired is those that we miss ourselves, and whose window has run out.
	Expired base.Set
}

// Await works out, with the others' news, whom the match waits for.
func (w *Window) Await(now time.Duration, r *roster.Roster, a Absence) (wait Wait) {
	if a.Ours {
		for seat := range w.Awaited().All() {
			w.countdown.Extend(seat, now-w.calledAt)
		}
	}
	w.calledAt = now
	missed, troubled := reportedMissing(r)
	missed = missed.Union(a.Overdue)
	away, restarting := missed.Union(troubled), r.LostFor(base.Restarted)
	// The trouble may have been ours, so that time was no absence of theirs.
	absent := missed.Union(restarting)
	for seat := range w.troubled.Intersect(absent).All() {
		w.countdown.Restart(now, seat)
	}
	w.troubled = troubled.Minus(absent)
	w.paused = !away.Empty() || !restarting.Empty() && !a.Behind
	wait.Tell, wait.Over = w.countdown.Update(now, away.Union(restarting))
	for seat := range a.Overdue.Union(restarting).All() {
		present := (a.Ours || now < w.visits[seat].until) && w.countdown.Extendable(seat)
		if w.Remaining(now, seat) == 0 && !present {
			wait.Expired = wait.Expired.With(seat)
		}
	}
	return wait
}

// reportedMissing returns the survivors that the match waits for on another's word. One that
// waits for others is itself troubled if it does not hear us either, or if we no longer
// hear it, since its word may then be out of date.
func reportedMissing(r *roster.Roster) (missed, troubled base.Set) {
	for seat := range r.Survivors().All() {
		switch news := r.Theirs(seat); {
		case news.Awaited.Empty():
		case news.Awaited.Union(news.Silent).Has(r.Self()), r.Silent().Has(seat):
			troubled = troubled.With(seat)
		default:
			missed = missed.Union(news.Awaited.Intersect(r.Survivors()))
		}
	}
	return missed, troubled
}

// Awaited is the seats that the match waits for.
func (w *Window) Awaited() base.Set { return w.countdown.Awaited() }

// Remaining is how long one of them still has.
func (w *Window) Remaining(now time.Duration, seat base.Handle) time.Duration {
	return w.countdown.Remaining(now, seat)
}

// Extended is for how long one's window has stood still.
func (w *Window) Extended(seat base.Handle) time.Duration { return w.countdown.extended[seat] }

// Paused reports whether play stands still for them.
func (w *Window) Paused() bool { return w.paused }

// Deadline is AtOnce while anybody is awaited.
func (w *Window) Deadline() time.Duration {
	if w.Awaited().Empty() {
		return session.Never
	}
	return session.AtOnce
}
