package mesh

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/admission"
	"github.com/rollback/rollback/internal/peer"
)

// A player that restarts has no address for the seats that it reserved. If they are
// all that is left of its match, it would start another. So whoever holds such a
// seat calls it back: with a request whose status says that the match is running.

const (
	// We call a silent player every recallEvery, and one that is lost every
	// recallLostEvery, until it has been silent for recallFor.
	recallEvery     = 100 * time.Millisecond
	recallLostEvery = time.Second
	recallFor       = 10 * time.Minute
	// recallableFor is for how long after its start a session heeds such a call.
	recallableFor = time.Minute
)

// recalls reports whether a seat's player may have restarted, and be unable to find us.
func (m *Mesh) recalls(s *seat) bool {
	l := s.link
	if l == nil || !l.Peer.Extended || !l.Peer.Reserved.Has(m.own.id) || s.key == (base.SeatKey{}) || m.Config.Token == nil {
		return false
	}
	silence, lost := m.Clock.Now()-l.LastHeard(), m.roster.Entry(s.id).Lost
	missed := lost == base.Present || lost == base.TimedOut
	return missed && s.candidate == nil && silence >= m.Links.Local.Missing() && silence < recallFor && !m.Phase.Departing()
}

func (m *Mesh) recall(s *seat) {
	now := m.Clock.Now()
	if now < s.recallAt || !m.recalls(s) {
		return
	}
	s.recallAt = now + recallEvery
	if m.roster.Lost().Has(s.id) {
		s.recallAt = now + recallLostEvery
	}
	m.Links.Recall(s.addr, s.handles, 0)
}

// answerRecall meets the challenge that a recalled player has sent, and reports
// whether the hello was one.
func (m *Mesh) answerRecall(h *wire.Hello, incumbent *peer.Link) bool {
	if h.Request || h.Status != wire.StatusChallenge || h.Echo != m.Links.Local.Nonce || incumbent == nil || incumbent.Role != peer.Member {
		return false
	}
	s := m.seats[incumbent.Seat()]
	if s.link != incumbent || !m.recalls(s) || !m.door.Sign() {
		return false
	}
	m.Links.Recall(s.addr, s.handles, h.Nonce)
	return true
}

// heedRecall gives up a match that has only just begun, if the holder of a seat
// that is still vacant in it proves that there is an older one.
func (m *Mesh) heedRecall(h *wire.Hello, from contract.Addr, s *seat) {
	young := m.Clock.Now() < recallableFor && m.roster.NewestFrom() == 0 && !m.Phase.Departing() && m.Config.Token != nil
	if !young || s == nil || s.link != nil || s.candidate != nil || m.roster.Entry(s.id).Lost != base.Vacant || m.Links.At(from) != nil {
		m.Links.Ignore(m.Links.At(from))
		return
	}
	challenge, _, passed := m.door.Examine(m.Clock.Now(), h, from, admission.Place{Handles: s.handles})
	if !passed || !m.door.Entitled(h, s.key, protocol.ForRecall) {
		if h.Echo != challenge {
			m.Links.Answer(from, h, challenge, wire.StatusChallenge, s.handles)
		}
		return
	}
	if m.attempt == nil {
		m.startJoining()
		m.retryJoin()
	}
	m.redirect(s, from)
}
