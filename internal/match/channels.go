package match

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

// What a player says and hears on its links' reliable channels.

func (m *Match) serviceChannels() {
	// Encoding and compressing are slow, so a poll does them for one link only.
	busy := false
	for _, l := range m.links {
		if !l.talking || !l.running() {
			continue
		}
		if err := m.listen(l, m); err != nil {
			m.misbehaved(l, err)
		}
		if !l.running() || m.ended {
			continue
		}
		if l.wanted && !busy {
			busy = m.takeSnapshot(l)
		}
		if len(l.queue) == 0 || l.role == roleSpectator && l.queue[0].frame > m.released() {
			continue
		}
		if !l.queue[0].packed {
			if busy {
				continue
			}
			busy = true
		}
		if sent, ok := m.pump(l); ok && sent.purpose == forFollowing {
			m.openFeed(l, sent.frame)
		}
	}
}

const (
	// freshSnapshot is the age up to which a saved state is worth sending, rather
	// than asking the game for a new one.
	freshSnapshot = 2 * time.Second
	// snapshotGap keeps a peer that asks again and again from eating our frames.
	snapshotGap = 500 * time.Millisecond
)

// takeSnapshot encodes a confirmed state for a peer, if there is one to hand.
func (m *Match) takeSnapshot(l *link) bool {
	if !m.started || m.joiner != nil || m.now < l.nextSnapshot || !m.game.Fulfilled() ||
		l.role == roleSpectator && m.inDoubt(l.wantedAt) {
		return false
	}
	f, cell := m.layer.Stable()
	oldest := max(l.wantedAt, m.layer.Collected()-base.Frame(m.cfg.Window+m.cfg.Frames(freshSnapshot)), 0)
	var old frameState
	if l.role == roleSpectator {
		if e, ok := m.archive.at(max(l.wantedAt, m.rows.First()), m.released()); ok {
			old, f, oldest = e, e.frame, e.frame
		}
	}
	var before inputlog.Cursor
	if f < oldest || l.wantedFor == forFollowing && m.rows.Seek(&before, f) != nil {
		m.wantSave = m.layer.Collected() >= l.wantedAt
		return false
	}
	l.wanted, l.nextSnapshot = false, m.now+snapshotGap
	if l.wantedFor == forFollowing {
		l.feed.generation++
	}
	data := append(parcelHeader(l.wantedFor, l.feed.generation, before.Record), old.state...)
	if old.state == nil {
		var err error
		if data, err = m.game.Encode(data, cell, contract.ForSnapshot); err != nil {
			m.violate(contract.AboutState, true, "cannot make a snapshot for %s: %v", l, err)
			l.say(msgNoSnapshot, []byte(fmt.Sprintf("%.*s", maxCause, err)))
			return true
		}
	}
	l.queueSnapshot(l.wantedFor, f, data)
	return true
}

func (m *Match) expectsSnapshot(l *link) bool {
	return l.role == roleGuide || l.role == roleMember && (m.cfg.Diagnose || m.repair.donor == l)
}

func (m *Match) onSnapshot(l *link, p parcel) {
	switch {
	case l.role == roleGuide && p.purpose == forFollowing:
		m.joinFrom(l, p)
	case l.role == roleMember && p.purpose == forRepair:
		m.repairFrom(l, p)
	case l.role == roleMember && p.purpose == forDiagnosis && m.cfg.Diagnose:
		l.verify.theirs = frameState{p.frame, p.state}
		m.diagnose(l)
	}
}

func (m *Match) onBadSnapshot(l *link, err error) {
	if l.role == roleGuide {
		m.End(err)
		return
	}
	m.violate(contract.AboutState, true, "%v", err)
	if m.repair.donor == l && m.repair.stage == repairAsked {
		m.repair.fail(err)
	}
}

func (m *Match) onMessage(l *link, kind messageKind, r *wire.Reader) error {
	switch {
	case kind == msgRequest && (l.role == roleMember || l.role == roleGuide):
		// A guide counts us as a member a little before we do.
		l.wantSnapshot(forRepair, r.Frame())
	case kind == msgRequest && l.role == roleSpectator:
		m.restartFeed(l)
		l.wantedAt = r.Frame()
	case kind == msgReady && l.role == roleCandidate:
		l.entry.ready = r.Count()
	case kind == msgMembers && l.role == roleGuide:
		return m.takeMemberList(l, r)
	}
	return nil
}
