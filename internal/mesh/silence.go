package mesh

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/peer"
)

// watchMembers judges silence, and moves any flush along.
func (m *Mesh) watchMembers() {
	silent, overdue := m.listen()
	m.suspected = m.roster.Silent()
	m.roster.Suspect(silent)
	// A leaver waits for nobody, and accuses nobody.
	if m.Phase.Departing() {
		overdue = base.Set{}
	} else if m.Config.ReconnectWindow > 0 {
		expired := m.await(overdue)
		if !expired.Empty() && !m.Config.PlayOn {
			s := m.seats[expired.First()]
			m.fail(fmt.Errorf("%w: %s (handles %v) did not return within %v", base.ErrReconnectTimeout, s.addr, s.handles, m.Config.ReconnectWindow), base.Expired)
			return
		}
		// The weightier reason reaches the others, and ends their wait too.
		m.lose(expired.Minus(overdue), base.TimedOut)
		overdue = expired.Intersect(overdue)
	}
	for id := range overdue.All() {
		if m.roster.Lost().Has(id) {
			continue
		}
		if lost := m.liveness.Judge(m.Clock.Now(), m.roster, id, m.met()); !lost.Empty() {
			m.lose(lost, base.TimedOut)
		}
	}
	if !m.Phase.SaidGoodbye() {
		m.reconcile()
	}
}

// listen returns the survivors that we have not heard lately, and those of them
// that have timed out.
func (m *Mesh) listen() (silent, overdue base.Set) {
	suspicion := m.liveness.Suspicion()
	for id := range m.roster.Survivors().All() {
		s := m.seats[id]
		silence := m.Clock.Now() - s.link.LastHeard()
		if silence < suspicion && !s.link.Interrupted() {
			m.liveness.Heard(id)
			continue
		}
		if s.link.Running() {
			silence = m.Links.Silence(s.link)
			// Until the match starts, a player who has played nothing may yet restart.
			if silence >= m.Config.Timeout && m.Clock.MayJudge() && !m.mayReplace(s, s.link) {
				overdue = overdue.With(id)
			}
		}
		if silence >= suspicion {
			silent = silent.With(id)
		}
	}
	return silent, overdue
}

// await runs the reconnect window, and returns the seats for which it has run out.
func (m *Mesh) await(overdue base.Set) base.Set {
	now := m.Clock.Now()
	m.roster.Await(overdue)
	wait := m.liveness.Await(now, m.roster, overdue, m.Timeline.Collected() < m.roster.NewestFrom())
	for id := range wait.Tell.All() {
		m.tell(m.seats[id], contract.Event{Kind: contract.Paused, Remaining: m.liveness.Remaining(now, id)})
	}
	if wait.Over {
		m.notify(peer.Notice{Kind: peer.Tell, Event: contract.Event{Kind: contract.Unpaused}})
	}
	if awaited := m.liveness.Awaited(); wait.Over || !awaited.Empty() {
		m.notify(peer.Notice{Kind: peer.Awaiting, Seats: awaited})
	}
	if !m.Clock.MayJudge() {
		return base.Set{}
	}
	return wait.Expired
}
