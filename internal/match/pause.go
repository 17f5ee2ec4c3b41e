package match

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
)

// pause is the wait for peers that may return within the reconnect window.
type pause struct {
	active  bool
	awaited base.Set
	since   [base.MaxPlayers]time.Duration
	remind  time.Duration
}

// update records who is awaited, and passes announce each of them with the time
// left: when it is first missed, then once a second.
func (p *pause) update(now, window time.Duration, awaited base.Set, announce func(base.Seat, contract.Event)) {
	tell := awaited &^ p.awaited
	for id := range tell.All() {
		p.since[id] = now
	}
	if p.awaited = awaited; tell != 0 || now >= p.remind {
		p.remind = now + time.Second
		for id := range awaited.All() {
			announce(id, contract.Event{Kind: contract.Paused, Remaining: max(p.since[id]+window-now, 0)})
		}
	}
}

// setPaused stops or resumes play, and says when it has resumed for good.
func (n *node) setPaused(active bool, wasAwaited base.Set) {
	n.pause.active = active
	if wasAwaited != 0 && n.pause.awaited == 0 {
		n.host.Event(contract.Event{Kind: contract.Unpaused})
	}
}

// servicePause takes the members that have timed out, and returns those whose
// window has run out too.
func (m *Match) servicePause(overdue base.Set) (expired base.Set) {
	m.roster.Ours().Awaited = overdue
	away, restarting := overdue, base.Set(0)
	for id := range m.roster.Survivors().All() {
		theirs := m.roster.Theirs(id).Awaited
		if away |= theirs & m.roster.Survivors(); theirs.Has(m.self) {
			away |= base.SetOf(id)
		}
	}
	for id := range m.roster.Lost().All() {
		if m.roster.Entry(id).Lost == base.Restarted {
			restarting |= base.SetOf(id)
		}
	}
	before := m.pause.awaited
	if before|away|restarting == 0 {
		return 0
	}
	m.pause.update(m.now, m.cfg.ReconnectWindow, away|restarting, m.seatEvent)
	// A newcomer needs the frames before its first, even if another seat is held.
	m.setPaused(away != 0 || restarting != 0 && m.layer.Collected() >= m.newestFrom, before)
	m.tellSpectators()
	for id := range (overdue | restarting).All() {
		if m.now-m.pause.since[id] >= m.cfg.ReconnectWindow && m.mayJudge() {
			expired |= base.SetOf(id)
		}
	}
	if expired != 0 && !m.cfg.PlayOn {
		s := m.seats[expired.First()]
		m.end(fmt.Errorf("%w: %s (handles %v) did not return within %v", base.ErrReconnectTimeout,
			s.addr, handleList(s.handles), m.cfg.ReconnectWindow), base.Expired)
		return 0
	}
	// The weightier reason reaches the others, and ends their wait too.
	m.lose(expired&restarting, base.TimedOut)
	return expired & overdue
}
