package match

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

const (
	leaveWithin = 5 * time.Second
	// goodbyeAfter leaves time for the goodbye to arrive if acknowledgements do not.
	goodbyeAfter = 4 * time.Second
)

type leaving struct {
	active  bool
	since   time.Duration
	goodbye bool // some peers have been told
}

// Leave starts an orderly exit: inputs and checksums are delivered, then
// everyone is told, and the session ends when they have answered.
func (m *Match) Leave() {
	switch {
	case m.ended || m.leaving.active:
		return
	case m.joiner != nil:
		m.End(nil)
		return
	}
	m.leaving, m.dirty = leaving{active: true, since: m.now}, true
	if m.started {
		m.writeRecords()
	}
	m.update()
}

func (m *Match) serviceLeave() {
	elapsed := m.now - m.leaving.since
	late := elapsed >= goodbyeAfter
	// One goodbye makes everyone stop listening to us, so it waits for all who
	// can be reached, and for frames of a lost player that only we may hold.
	if !m.leaving.goodbye && !late {
		for _, l := range m.links {
			if l.running() && !l.interrupted && !l.ep.Delivered() {
				return
			}
		}
	}
	m.leaving.goodbye = true
	done := true
	for _, l := range m.links {
		switch {
		case !l.running() || l.ep.Delivered(), late && l.role != roleSpectator:
			l.ep.Close(m.now, wire.Farewell{Reason: base.Left})
		case late:
			// It must not take the frames that it has for the whole match.
			l.ep.Close(m.now, wire.Farewell{Reason: base.TimedOut})
		}
		gone := m.now-l.ep.LastHeard() >= m.cfg.Timeout
		done = done && (l.ep.State() == protocol.Shutdown || gone)
	}
	if done || elapsed >= leaveWithin {
		m.End(nil)
	}
}
