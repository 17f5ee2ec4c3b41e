package relayclient

import (
	"cmp"
	"slices"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// mayRequeue reports whether the machine asked for a quick match, and is still waiting for one.
func (m *Machine) mayRequeue() bool {
	return m.quick != nil && m.room != nil && !m.room.Started && m.room.Round == 0 && !m.leaving
}

// seatGone reports whether an error is the relay's answer to a seat that it freed while we were away.
func (m *Machine) seatGone(e *relaywire.Error) bool {
	return m.cfg.Enter.Intent == relaywire.IntentResume && (e.Cause == relaywire.CauseSeatExpired || e.Cause == relaywire.CauseNoSuchRoom)
}

// requeue asks for a quick match again, at a node or at this one.
func (m *Machine) requeue(at relaywire.Address) {
	if !m.mayRequeue() {
		m.stop(&relaywire.Error{Cause: relaywire.CauseSeatExpired})
		return
	}
	e := &m.cfg.Enter
	e.Intent = relaywire.IntentQuick
	e.Code = ""
	e.Credential = m.credential
	e.Settings = *m.quick
	e.Heard = 0
	e.Requeued = true
	m.kicks = nil
	m.hangUp(0)
	m.next = slices.Insert(m.candidates(), 0, cmp.Or(m.pick(at), m.at))
}

// moving reports whether the machine has given its seat up for another, which it has yet to get.
func (m *Machine) moving() bool { return m.room != nil && m.cfg.Enter.Intent == relaywire.IntentQuick }

// leaveRoom forgets the room that a quick match has replaced.
func (m *Machine) leaveRoom() {
	for _, other := range slices.Clone(m.room.Members) {
		if other.Seat != m.room.Self {
			m.remove(other.Seat, 0)
		}
	}
	clear(m.speakers)
	m.room = nil
}
