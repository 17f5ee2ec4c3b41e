package membership

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/admission"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// A member's side of a join.

type candidate struct {
	admission.Candidate
	link *links.Link
	// sponsored is set once we have acted as its sponsor.
	sponsored bool
	// nextReportAt is the earliest time at which its progress is told again.
	nextReportAt time.Duration
	// introduced is the links of the members that have been sent its seat's key.
	introduced [base.MaxSeats]*links.Link
}

func (m *Membership) dropCandidate(s *seat) {
	if s.candidate != nil {
		m.hangUp(s.candidate.link, base.DroppedUs)
		s.candidate = nil
	}
}

// DropCandidate gives up on the one at the end of a link.
func (m *Membership) DropCandidate(l *links.Link) { m.dropCandidate(m.seats[l.Seat()]) }

// hearCandidate takes a candidate's message. An error means that it broke the protocol.
func (m *Membership) hearCandidate(l *links.Link, msg *session.Message) error {
	c := m.seats[l.Seat()].candidate
	switch {
	case c == nil || c.link != l:
		return nil
	case msg.Kind == wire.MsgCatchUp:
		return m.hearCatchUp(l, c, msg.Body)
	case msg.Kind != wire.MsgReady:
		return nil
	}
	version, err := wire.ParseReady(msg.Body)
	c.Hear(version)
	return err
}

func (m *Membership) serveCandidate(s *seat) {
	if s.link != nil && s.link.Running() {
		finishFeed(s.link)
	}
	if s.candidate != nil {
		m.introduce(s)
	}
	switch c := s.candidate; {
	case c == nil:
	case c.link.Closed(), m.bars(s, c.link.Peer.Key), c.link.TimedOut():
		m.dropCandidate(s)
	case !m.phase.Started() || m.phase.Departing() || m.driver.Finished() || !m.roster.Lost().Has(s.id):
	case m.roster.Sponsor() == m.own.id:
		m.sponsor(s)
	case c.sponsored:
		m.dropCandidate(s) // we have been outvoted since, and it starts again with another
	default:
		if list, due := c.Refer(m.roster.Version()); due {
			m.sendList(c.link, list, nil)
		}
	}
}

// introduce helps a candidate past the members that never met its seat's first player.
func (m *Membership) introduce(s *seat) {
	// A player that got further than its queue had input from everyone.
	if e := m.roster.Entry(s.id); e.Incarnation > 0 || int(e.Held) > s.candidate.link.Peer.QueueLength {
		return
	}
	for _, l := range m.members {
		if told := &s.candidate.introduced[l.Seat()]; *told != l {
			*told = l
			l.Say(wire.KeyOfSeat(s.id, s.key))
		}
	}
}

// finishFeed stops the feed of a new member once it has every frame before its first.
func finishFeed(l *links.Link) {
	if feed := l.Stream(wire.SourceFeed); feed != nil && feed.Acked.Frame >= feed.Until {
		l.Stop(wire.SourceFeed)
	}
}

func (m *Membership) sendList(l *links.Link, head admission.List, note []byte) {
	list := wire.MemberList{Version: head.Version, Target: head.Target, Note: note, View: m.roster.Ours()}
	for id := range m.roster.Seats().All() {
		s := m.seats[id]
		list.Seats[id] = wire.Member{From: m.roster.From(id), Key: s.key, Moved: s.moved, Addr: string(s.addr)}
	}
	l.Say(list.Append(nil, m.roster.Seats()))
}

func (m *Membership) sponsor(s *seat) {
	c, view := s.candidate, m.roster.Version()
	if list, first := c.Sponsor(view); first {
		c.sponsored = true
		m.notify(Notice{Kind: Sponsoring, Link: c.link})
		m.sendList(c.link, list, nil)
	}
	fed := c.link.Stream(wire.SourceFeed) != nil
	if list, due := c.Update(view, fed, m.driver.Collected()); due {
		m.sendList(c.link, list, nil)
	}
	// The note goes with our next frame. If none is coming, we add one.
	due := m.admissible() == s
	waited := c.Due(m.clock.Now(), due)
	if due && (m.Paused() || waited > 4*m.links.Local.Tick) && m.driver.Pad(m.own.log.Next()) {
		m.publish()
	}
}

// sponsorQueueFull reports whether a candidate is waiting, and the sponsor's input
// reaches so far past the confirmed frame that it cannot add a record for the note.
// Each join leaves it a frame further, until the match plays again.
func (m *Membership) sponsorQueueFull() bool {
	s, queue := m.seats[m.roster.Sponsor()], m.cfg.QueueLength
	if s != m.own {
		queue = s.link.Peer.QueueLength
	}
	for id := range m.roster.Lost().All() {
		if m.seats[id].candidate != nil {
			return m.phase.Started() && !m.driver.Fits(s.log.Next(), queue)
		}
	}
	return false
}

// admissible returns a seat whose candidate can be let in now, or nil.
func (m *Membership) admissible() *seat {
	for id := range m.roster.Lost().All() {
		c := m.seats[id].candidate
		if c == nil || !c.Ready(m.roster.Version()) || !c.link.Running() || m.phase.Departing() || m.bars(m.seats[id], c.link.Peer.Key) {
			continue
		}
		if m.isStranger(m.seats[id], c.link.Peer.Key) && m.own.log.Next() <= m.roster.Entry(id).Held {
			continue // the last player departs in the frame of the note, and so after its cut
		}
		if m.ending() || m.roster.Sponsor() != m.own.id {
			return nil
		}
		feed := c.link.Stream(wire.SourceFeed)
		if feed != nil && feed.Unacked() <= m.cfg.Frames(c.link.RTT.Mean)+driver.CatchUpFrames && m.roster.AllSettled() {
			return m.seats[id]
		}
	}
	return nil
}

// admit appends our next record, with a note that lets a seat's candidate in.
func (m *Membership) admit(s *seat, record []byte) {
	c, at := s.candidate, m.own.log.Next()
	note := wire.JoinNote{Seat: s.id, From: at + 1, Nonce: c.link.PeerNonce(), Votes: m.roster.NewcomerVotes()}
	// From its first frame on, the newcomer has no source for a lost seat's inputs.
	for id := range m.roster.Lost().All() {
		note.From = max(note.From, m.roster.Entry(id).Held+1)
	}
	notes := wire.Notes{Turnover: m.turnover(at), Join: &note}
	if key := c.link.Peer.Key; m.isStranger(s, key) {
		note.Key = key
		notes.Departures = notes.Departures.Union(s.handles)
	}
	m.write(record, notes)
	m.join(note)
	if c.link.Running() {
		m.sendList(c.link, c.Tell(note.From, m.roster.Version()), note.Append(nil))
		c.link.Stream(wire.SourceFeed).Until = note.From
	}
}
