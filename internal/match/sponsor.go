package match

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/roster"
)

// A newcomer follows the sponsor's log as a spectator would, and shakes hands
// with every member. Then the sponsor writes a joinNote into its own stream.

// entryState is how far a candidate has got, as its sponsor sees it.
type entryState struct {
	sponsored bool
	told      memberList // as last sent
	view      int        // the roster's version when it was sent
	ready     int        // the version of the newest list that it is ready for
	readyAt   time.Duration
}

// memberList is what a sponsor tells a newcomer. Other members send it with
// version 0, so that a newcomer can find a sponsor whose address it lacks.
//
//	uvarint version
//	uvarint of Target + 1
//	uvarint length, and the joinNote if it has been written
//	uvarint of the frame that holds the note + 1
//	the sponsor's roster.News
//	for each seat: uvarint of its first frame + 1, 32 bytes of key, 1 if it
//	has moved, and the uvarint length and bytes of its address
type memberList struct {
	version int
	// target is the frame that the newcomer must reach before it is ready.
	target    base.Frame
	note      []byte
	noteFrame base.Frame
	view      roster.News
	from      [base.MaxPlayers]base.Frame
}

// maxAddr bounds an address in a memberList.
const maxAddr = 1024

func (m *Match) sendMemberList(l *link, list memberList) {
	if list.view = *m.roster.Ours(); l.entry.sponsored {
		list.version = l.entry.told.version + 1
	}
	b := wire.AppendFrame(wire.AppendInt(nil, list.version), list.target)
	b = list.view.Append(wire.AppendFrame(wire.AppendPrefixed(b, list.note), list.noteFrame))
	for id := range m.taken.All() {
		s, moved := m.seats[id], 0
		if s.moved {
			moved = 1
		}
		b = append(wire.AppendFrame(b, m.roster.From(id)), s.key[:]...)
		b = wire.AppendPrefixed(wire.AppendInt(b, moved), s.addr[:min(len(s.addr), maxAddr)])
	}
	l.say(msgMembers, b)
	l.entry.told, l.entry.view, l.entry.readyAt = list, m.roster.Version(), 0
}

func (m *Match) serviceCandidates() {
	m.feeding = false
	for id := range m.taken.All() {
		s := m.seats[id]
		if s.link != nil && s.link.running() {
			m.finishFeed(s.link)
		}
		switch l := s.candidate; {
		case l == nil:
		case l.closed(), barred(m.roster.Entry(id).Lost), m.now-l.ep.LastHeard() >= m.cfg.Timeout && m.mayJudge():
			m.dropCandidate(s)
		case !m.started || m.leaving.active || !m.roster.Lost().Has(id):
		case m.roster.Sponsor() == m.self:
			m.sponsor(s)
		case !l.talking || l.entry.view != m.roster.Version():
			m.sendMemberList(l, memberList{target: base.MaxFrame, noteFrame: base.NullFrame})
		}
	}
}

// finishFeed stops the feed of a new member once it has every frame before its first.
func (m *Match) finishFeed(l *link) {
	if feed := l.ep.Stream(wire.SourceFeed); feed != nil && feed.Acked.Frame >= feed.Until {
		l.ep.Stop(wire.SourceFeed)
	} else if feed != nil {
		m.feeding = true
	}
}

func (m *Match) dropCandidate(s *seat) {
	s.candidate.ep.Close(m.now, wire.Farewell{Reason: base.DroppedUs})
	m.removeLink(s.candidate)
	s.candidate = nil
}

func (m *Match) sponsor(s *seat) {
	l, e := s.candidate, &s.candidate.entry
	if !e.sponsored {
		e.sponsored = true
		m.restartFeed(l)
		m.sendMemberList(l, memberList{target: base.MaxFrame, noteFrame: base.NullFrame})
	}
	if !m.keepsUp(l, true) {
		m.dropCandidate(s)
		return
	}
	list := e.told
	if fed := l.ep.Stream(wire.SourceFeed) != nil; fed && list.target == base.MaxFrame {
		list.target = m.rows.Next()
	} else if !fed {
		list.target = base.MaxFrame
	}
	if list.target != e.told.target || e.view != m.roster.Version() {
		m.sendMemberList(l, list)
	}
	if m.admissible() != s {
		e.readyAt = 0
		return
	}
	if e.readyAt == 0 {
		e.readyAt = m.now
	}
	// The note rides on our next frame. If none is coming, we add one.
	if (m.pause.active || m.now-e.readyAt > 4*m.local.Tick) && m.own.Next()+2 < m.layer.Room() {
		for handle := range m.cfg.Local.All() {
			if m.layer.Next(int(handle)) == m.own.Next() {
				m.layer.Add(int(handle), m.layer.Guess(int(handle)))
			}
		}
		m.writeRecords()
	}
}

// admissible returns a seat whose candidate can be let in now, or nil.
func (m *Match) admissible() *seat {
	for id := range m.roster.Lost().All() {
		l := m.seats[id].candidate
		if l == nil || !l.entry.sponsored || !l.running() || m.leaving.active || barred(m.roster.Entry(id).Lost) {
			continue
		}
		feed := l.ep.Stream(wire.SourceFeed)
		current := l.entry.ready == l.entry.told.version && l.entry.view == m.roster.Version()
		if current && feed != nil && feed.Unacked() <= m.cfg.Frames(l.ep.RTT.Mean)+catchUpFrames && m.roster.AllSettled() {
			return m.seats[id]
		}
	}
	return nil
}

// admit appends our next record with a note that lets a seat's candidate in.
func (m *Match) admit(s *seat, record []byte) {
	l, at := s.candidate, m.own.Next()
	note := joinNote{seat: l.seat, from: at + 1, nonce: l.ep.PeerNonce()}
	// From its first frame on, the newcomer has no source for a lost seat's inputs.
	for id := range m.roster.Lost().All() {
		note.from = max(note.from, m.roster.Entry(id).Held+1)
	}
	m.own.Append(note.append(slices.Clone(record)))
	_ = m.applyJoin(note) // admissible has checked what it would refuse
	m.sendMemberList(l, memberList{target: note.from, note: note.append(nil), noteFrame: at})
	l.ep.Stream(wire.SourceFeed).Until, m.feeding = note.from, true
}

// applyJoin makes a seat live, at every member as the note reaches it.
func (m *Match) applyJoin(note joinNote) error {
	if err := m.roster.Join(note.seat, note.from); err != nil {
		return err
	}
	s := m.seats[note.seat]
	if len(m.members) == 0 {
		m.verified = max(m.verified, m.layer.Confirmed())
	}
	m.newestFrom, m.dirty = note.from, true
	s.log.Reset(note.from, nil)
	for handle := range s.handles.All() {
		m.layer.Revive(int(handle), note.from)
	}
	for _, l := range m.members {
		l.ep.Stop(uint8(note.seat))
	}
	l := s.candidate
	if l == nil || !l.running() || l.ep.PeerNonce() != note.nonce {
		// It has given up since, or started yet again.
		m.roster.Lose(note.seat, base.Restarted)
	} else {
		if s.link != nil {
			m.removeLink(s.link)
		}
		s.candidate, s.moved, s.addr = nil, s.moved || s.addr != l.addr, l.addr
		m.enlist(l, note.from)
		if err := m.readNews(l); err != nil {
			m.roster.Lose(note.seat, base.Misbehaved)
		}
	}
	m.seatEvent(note.seat, contract.Event{Kind: contract.Joined, Frame: note.from})
	m.closeLost()
	return nil
}
