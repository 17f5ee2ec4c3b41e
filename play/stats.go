package play

import (
	"time"

	"github.com/rollback/rollback"
)

// Stats is the condition of the network. All but Verified change once a second, so that they can be read.
type Stats struct {
	// Ping is the round trip to the furthest player, or in the lobby to the relay. It is zero until it is known.
	Ping time.Duration
	// InputDelay is in frames.
	InputDelay int
	// Rollbacks and Stalls count the last second's, and Depth is the most frames that one of those rollbacks played
	// again. Late counts its inputs, of any player, that the arbiter replaced. A spectator knows none of them.
	Rollbacks, Depth, Stalls, Late int
	// Loading is our own way into the match, while that is Loading.
	Loading Progress
	// Pauses counts the whole match's.
	Pauses int
	// Verified is the last frame whose state is known to be the other players' too, or [rollback.NullFrame].
	Verified rollback.Frame
}

const (
	// badSeconds with late inputs make a bad line. One gap, as for a reload, has fewer.
	badSeconds = 4
	// calmSeconds in a row without any make it a good one again.
	calmSeconds = 5
)

// lateness judges a player's line by the inputs that the arbiter has replaced.
type lateness struct {
	counting   bool
	total      int
	late, calm int // seconds
}

// second takes the match's total, once a second, and returns how many are new.
func (l *lateness) second(total int) (added int) {
	if l.counting {
		added = max(total-l.total, 0)
	}
	l.counting = true
	l.total = total
	l.calm++
	if added > 0 {
		l.late++
		l.calm = 0
	} else if l.calm >= calmSeconds {
		l.late = 0
	}
	return added
}

// Stats returns the figures of the match, or of the lobby.
func (m *Match[I, S]) Stats() Stats {
	if m.phase < Loading {
		return Stats{Ping: m.relayPing, Verified: rollback.NullFrame}
	}
	stats := m.stats
	if m.phase == Loading {
		stats.Loading = m.loading()
	}
	return stats
}

// loading is the opening's progress until the state is built, and then that of any catching up.
func (m *Match[I, S]) loading() Progress {
	if m.cast.own != (Progress{}) && m.state != nil {
		return m.cast.own
	}
	return Progress{Received: m.received}
}

func (m *Match[I, S]) measure(now time.Time) {
	if s, ok := m.session.(progressing); ok && m.phase == Loading {
		m.received, _ = s.Progress()
	}
	switch s := m.session.(type) {
	case *rollback.P2PSession[I, S]:
		m.stats.Verified = s.LastVerifiedFrame()
	case *rollback.SpectatorSession[I, S]:
		if health := s.SyncHealth(); health.Status == rollback.SyncInSync {
			m.stats.Verified = health.Frame
		}
	}
	if now.Before(m.measureAt) {
		return
	}
	m.measureAt = now.Add(time.Second)
	m.cast.forgetProgress(now.Add(-3 * time.Second))
	if m.client != nil {
		m.relayPing = m.client.Ping()
	}
	switch s := m.session.(type) {
	case *rollback.P2PSession[I, S]:
		m.measureRollbacks(s)
		m.measureLinks(s)
	case *rollback.SpectatorSession[I, S]:
		link, _ := s.NetworkStats() // zero until it is known
		m.stats.Ping = link.Ping
	}
}

func (m *Match[I, S]) measureRollbacks(s *rollback.P2PSession[I, S]) {
	totals := s.Stats()
	m.stats.Rollbacks = int(totals.Rollbacks - m.totals.Rollbacks)
	m.stats.Stalls = int(totals.Stalls - m.totals.Stalls)
	m.stats.Depth = 0
	for depth, count := range totals.RollbackDepths {
		if count > m.totals.RollbackDepths[depth] {
			m.stats.Depth = depth
		}
	}
	m.totals = totals
}

func (m *Match[I, S]) measureLinks(s *rollback.P2PSession[I, S]) {
	m.stats.Ping = 0
	m.stats.Late = 0
	for i := range m.cast.players {
		p, line := &m.cast.players[i], &m.cast.parts[i].line
		var link rollback.NetworkStats
		known := false
		// Our own link is that to the arbiter.
		if m.client != nil && p.Presence <= Idle && (!p.Local || m.room.Arbiter) {
			var err error
			link, err = s.NetworkStats(p.Handle)
			known = err == nil
		}
		if known {
			m.stats.Late += line.second(link.FilledInputs)
		} else {
			*line = lateness{}
		}
		m.stats.Ping = max(m.stats.Ping, link.Ping)
		p.Lagging = line.late >= badSeconds
		p.Ping = link.Ping
		p.Direct = known && m.options.Direct && m.client.DirectErr(m.cast.parts[i].seat) == nil
		if p.Local {
			p.Ping = m.relayPing
			m.stats.InputDelay, _ = s.InputDelay(p.Handle)
		}
	}
}
