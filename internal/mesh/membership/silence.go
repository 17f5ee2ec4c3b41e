package membership

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/liveness"
	"github.com/rollback/rollback/internal/session"
)

// watchMembers times silence, and moves any flush along.
func (m *Membership) watchMembers() {
	m.follow()
	m.restartTimeouts()
	silent, overdue := m.listen()
	m.roster.Suspect(silent)
	// A leaver waits for nobody, and drops nobody.
	if !m.phase.Departing() {
		if m.leftBehind(silent) && m.giveUpStart(m.roster.Survivors(), m.cutOffAtStart) {
			return
		}
		m.askLobby(silent)
		due, fatal := m.due(overdue.Minus(m.roster.Lost()))
		if fatal {
			return
		}
		lost := m.detector.Decide(m.clock.Now(), m.roster, m.silenceOf(due))
		if !lost.Empty() && lost == m.met() && m.giveUpStart(m.roster.Survivors(), m.cutOffAtStart) {
			return
		}
		m.lose(lost, base.TimedOut)
	}
	if !m.phase.SaidGoodbye() {
		m.reconcile()
	}
}

// listen returns the survivors that we have not heard lately, and those of them
// that have timed out.
func (m *Membership) listen() (silent, overdue base.Set) {
	suspicion := m.detector.Suspicion()
	for id := range m.roster.Survivors().All() {
		s := m.seats[id]
		silence := m.clock.Now() - s.link.LastHeard()
		if silence < suspicion && !s.link.Interrupted() {
			s.missedInOutage = false
			continue
		}
		if s.link.Running() {
			silence = s.link.WatchSilence()
			if m.clock.Passed(max(s.link.LastHeard(), s.countedFrom)+m.cfg.Timeout) && m.mayTimeOut(s) {
				overdue = overdue.With(id)
			}
		}
		if silence >= suspicion {
			silent = silent.With(id)
			s.silentFrom = s.link.LastHeard()
		}
	}
	return silent, overdue
}

// restartTimeouts starts the count afresh for those who fell silent together with a member
// that is heard again. The fault was ours, and says nothing of how long they are gone.
func (m *Membership) restartTimeouts() {
	silent := m.roster.Silent().Intersect(m.met())
	for back := range silent.All() {
		returned := m.seats[back]
		if returned.link.LastHeard() == returned.silentFrom {
			continue
		}
		for id := range silent.All() {
			if s := m.seats[id]; (s.silentFrom - returned.silentFrom).Abs() <= m.detector.Suspicion() {
				s.countedFrom = m.clock.Now()
			}
		}
	}
}

// mayTimeOut is false until the match starts for a player who has played nothing,
// and may yet restart.
func (m *Membership) mayTimeOut(s *seat) bool {
	return s.link.Running() && (*m.phase != session.Starting || !m.untouched(s))
}

// leftBehind reports whether a starter that we met has gone for a match that is said to
// be running. It may be the only one there who knows our key, so we must ask it anew.
func (m *Membership) leftBehind(silent base.Set) bool {
	if *m.phase != session.Starting || m.cfg.Token == nil {
		return false
	}
	gone, running := !m.roster.LostFor(base.Restarted).Empty(), false
	for id := range m.roster.Survivors().All() {
		l := m.seats[id].link
		gone = gone || silent.Has(id) && l.Running() && l.TimedOut()
		running = running || !l.Running() && l.PeerStatus == wire.StatusRunning
	}
	return gone && running
}

// askLobby loses those of the missing players that the lobby knows to be gone for good.
func (m *Membership) askLobby(silent base.Set) {
	for id := range silent.Union(m.roster.LostFor(base.Restarted)).All() {
		if reason := m.cfg.Lobby.Departure(m.seats[id].addr); reason != base.Present {
			m.lose(base.SetOf(id), reason)
		}
	}
	for id := range silent.All() {
		m.seats[id].missedInOutage = m.seats[id].missedInOutage || m.cfg.Lobby.Outage() != nil
	}
	// Its word also takes them off the voters, unless they may have been the match, and we the ones who were away.
	outnumbered := m.roster.MayBeOutnumbered()
	for id := range m.roster.MissingVoters().All() {
		s := m.seats[id]
		away := s.missedInOutage || !m.roster.LostFor(base.DroppedUs).Empty()
		if (!outnumbered || !away) && m.cfg.Lobby.Departure(s.addr) != base.Present {
			m.roster.Withdraw(id)
		}
	}
}

// due returns those of the overdue whose reconnect window has run out too, if there
// is one. fatal says that the match ends for it.
func (m *Membership) due(overdue base.Set) (due base.Set, fatal bool) {
	if m.cfg.ReconnectWindow == 0 || m.concluded {
		return overdue, false
	}
	expired := m.await(overdue)
	if !expired.Empty() && !m.cfg.PlayOn && !m.ending() {
		s := m.seats[expired.First()]
		m.expire(fmt.Errorf("%w: %s (handles %v) did not return within %v", base.ErrReconnectTimeout, s.addr, s.handles, m.cfg.ReconnectWindow))
		return base.Set{}, true
	}
	// The weightier reason reaches the others, and ends their wait too.
	m.lose(expired.Minus(overdue), base.TimedOut)
	return expired.Intersect(overdue), false
}

// expire ends the match for everyone.
func (m *Membership) expire(err error) {
	m.expired = true
	m.fail(err, base.Expired)
}

func (m *Membership) silenceOf(due base.Set) liveness.Silence {
	if due.Empty() {
		return liveness.Silence{}
	}
	c := liveness.Silence{Due: due, Met: m.met(), PendingSince: session.Never}
	for id := range m.roster.Silent().Intersect(c.Met).Minus(due).All() {
		if s := m.seats[id]; m.mayTimeOut(s) {
			c.Pending = true
			c.PendingSince = min(c.PendingSince, s.link.LastHeard())
		}
	}
	return c
}

// await runs the reconnect window, and returns the seats for which it has run out.
func (m *Membership) await(overdue base.Set) base.Set {
	now := m.clock.Now()
	m.roster.Await(overdue)
	absence := liveness.Absence{Overdue: overdue, Behind: m.driver.Collected() < m.roster.NewestFrom() || m.sponsorQueueFull()}
	for id := range m.window.Awaited().All() {
		absence.Ours = absence.Ours || m.cfg.Lobby.Outage() != nil
		switch c := m.seats[id].candidate; {
		case c == nil || !c.link.Running():
		case m.driver.Stopped():
			m.window.Restart(c.link.LastHeard(), id) // its join may need frames that a player's pause holds back
		case m.makesProgress(id, c):
			m.window.Visit(id, c.link.PeerNonce(), c.link.LastHeard(), m.detector.Suspicion())
		}
	}
	wait := m.window.Await(now, m.roster, absence)
	if !wait.Tell.Empty() && m.cfg.Lobby.Outage() != nil {
		m.notify(Notice{Kind: Report, Event: contract.OutagePause(m.cfg.Lobby)})
		wait.Tell = base.Set{}
	}
	for id := range wait.Tell.All() {
		m.tell(m.seats[id], contract.Event{Kind: contract.Paused, Remaining: m.window.Remaining(now, id)})
	}
	if wait.Over {
		m.notify(Notice{Kind: Report, Event: contract.Event{Kind: contract.Unpaused}})
	}
	if awaited := m.window.Awaited(); wait.Over || !awaited.Empty() {
		m.notify(Notice{Kind: Awaiting, Seats: awaited, Paused: m.Paused()})
	}
	if !m.clock.MayTimeOut() {
		return base.Set{}
	}
	return wait.Expired
}

// makesProgress reports whether a candidate is doing all it can to join. Only its sponsor
// can see that it is not, and then tells the others when the window has run out.
func (m *Membership) makesProgress(id base.Handle, c *candidate) bool {
	blocked := !m.window.Awaited().Intersect(m.roster.Survivors()).Without(id).Empty()
	return c.Progressing(m.clock.Now(), c.link.Progress(), blocked)
}
