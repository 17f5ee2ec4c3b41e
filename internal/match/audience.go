package match

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// audience is the confirmed log, and the state of serving it to spectators and
// newcomers.
type audience struct {
	rows     *inputlog.Log // nil until somebody may need it
	wantSave bool          // a snapshot waits for a saved state
	archive  archive
	feeding  bool // a new member still reads the feed
}

// feedState is one reader's place in the confirmed log.
type feedState struct {
	generation int32
	// restarts counts snapshots since the reader last kept up.
	restarts int
	reason   base.Reason // why a spectator was dropped
}

// maxRestarts is how many snapshots running a reader gets before it counts as too slow.
const maxRestarts = maxRepairs + 2

func (m *Match) startAudience() {
	for _, c := range m.cfg.Spectators {
		l := m.addLink(c.Addr, roleSpectator, c.Handles)
		l.ep = protocol.Dial(&m.local, l, 0, m.now)
	}
	if len(m.cfg.Spectators) > 0 || m.cfg.LateSpectators > 0 || m.local.Settings.Reserved != 0 {
		m.keepRows()
	}
	m.startArchive()
}

// keepRows starts the confirmed log, at the next frame to be collected.
func (m *Match) keepRows() {
	if m.rows == nil {
		m.rows = m.newRows()
		m.rows.Reset(m.layer.Collected(), nil)
	}
}

func (n *node) newRows() *inputlog.Log {
	return inputlog.New(n.cfg.Frames(backlog+n.cfg.BroadcastDelay), n.cfg.Format.MaxRecord(n.cfg.Players))
}

// released is the first frame that spectators may not see yet.
func (m *Match) released() base.Frame {
	if m.leaving.active {
		return m.rows.Next()
	}
	return max(m.rows.Next()-base.Frame(m.cfg.Frames(m.cfg.BroadcastDelay)), 0)
}

// welcome starts the feed of a spectator that was expected from the start. If we
// joined later, it may have watched our earlier session, and waits for a snapshot.
func (m *Match) welcome(l *link) {
	if m.joiner == nil && m.roster.From(m.self) == 0 && m.rows.First() == 0 {
		m.openFeed(l, 0)
	} else {
		m.restartFeed(l)
	}
}

func (m *Match) openFeed(l *link, from base.Frame) {
	l.ep.Open(wire.Stream{Source: wire.SourceFeed, Generation: l.feed.generation}, m.rows, from)
	if l.role == roleSpectator {
		l.ep.Stream(wire.SourceFeed).Until = m.released()
		m.tellSpectator(l)
	}
}

// restartFeed gives a reader a snapshot, and the log from there.
func (m *Match) restartFeed(l *link) {
	l.ep.Stop(wire.SourceFeed)
	m.rows.Reserve(m.cfg.Frames(transferBacklog + m.cfg.BroadcastDelay))
	l.wantSnapshot(forFollowing, 0)
	l.feed.restarts++
}

func (m *Match) serviceAudience() {
	for _, l := range m.links {
		switch {
		case l.role != roleSpectator:
		case l.running():
			m.serviceSpectator(l)
		case l.closed():
			if l.ep.State() == protocol.Shutdown && m.isLate(l) && l.feed.reason != base.Kicked {
				m.removeLink(l)
			}
		case m.syncExpired():
			m.violate(contract.AboutHandshake, false, "giving up on a spectator: %s", unanswered(l))
			m.dropSpectator(l, base.TimedOut, false)
		case m.rows.First() > 0 && m.cfg.LateSpectators == 0 && m.roster.From(m.self) == 0:
			m.dropSpectator(l, base.TooFarBehind, false)
		}
	}
}

func (m *Match) serviceSpectator(l *link) {
	if m.watch(l) >= m.cfg.Timeout+m.cfg.ReconnectWindow && m.mayJudge() {
		m.dropSpectator(l, base.TimedOut, false)
		return
	}
	if !m.keepsUp(l, m.cfg.LateSpectators > 0) {
		m.dropSpectator(l, base.TooFarBehind, false)
	} else if feed := l.ep.Stream(wire.SourceFeed); feed != nil {
		feed.Until = m.released()
	}
}

// keepsUp reports whether a reader can go on, if need be from a new snapshot.
func (m *Match) keepsUp(l *link, mayRestart bool) bool {
	feed := l.ep.Stream(wire.SourceFeed)
	switch {
	case feed == nil:
	case feed.Acked.Frame >= m.rows.First():
		if l.feed.restarts > 0 && feed.Unacked() < m.cfg.FPS {
			l.feed.restarts = 0
		}
	case mayRestart && l.feed.restarts < maxRestarts:
		m.restartFeed(l)
	default:
		return false
	}
	return true
}

func (m *Match) dropSpectator(l *link, reason base.Reason, answer bool) {
	last := base.NullFrame
	if feed := l.ep.Stream(wire.SourceFeed); feed != nil {
		last = feed.Acked.Frame - 1
	}
	l.ep.Close(m.now, wire.Farewell{Reason: reason, Answer: answer})
	l.transfer, l.feed.reason = transfer{}, reason
	l.event(contract.Event{Kind: contract.Disconnected, Frame: last, Reason: reason})
}

func (m *Match) tellSpectators() {
	for _, l := range m.links {
		if l.role == roleSpectator && l.running() {
			m.tellSpectator(l)
		}
	}
}

// tellSpectator sends a spectator its news: two bytes of the seats that the match
// is waiting for, and the uvarint frames of broadcast delay, which it must have
// room for when we leave and release them all.
func (m *Match) tellSpectator(l *link) {
	awaited, delay := m.pause.awaited, m.cfg.Frames(m.cfg.BroadcastDelay)
	if delay > 0 {
		awaited = 0 // the spectator is watching another moment
	}
	m.scratch = wire.AppendInt(wire.AppendSet(m.scratch[:0], awaited), delay)
	l.ep.Announce(m.scratch)
}
