package membership

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/admission"
	"github.com/rollback/rollback/internal/mesh/links"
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
	// recallableFor is for how long after its start a session accepts such a call.
	recallableFor = time.Minute
)

// recalls reports whether a seat's player may have restarted, and be unable to find us.
func (m *Membership) recalls(s *seat) bool {
	l := s.link
	if l == nil || !l.Peer.Reserved.Has(m.own.id) || s.key == (base.SeatKey{}) || m.cfg.Token == nil {
		return false
	}
	silence, lost := m.clock.Now()-l.LastHeard(), m.roster.Entry(s.id).Lost
	missed := lost == base.Present || lost == base.TimedOut
	return missed && s.candidate == nil && silence >= m.links.Local.Missing() && silence < recallFor && !m.phase.Departing()
}

func (m *Membership) recall(s *seat) {
	now := m.clock.Now()
	if now < s.recallAt || !m.recalls(s) {
		return
	}
	s.recallAt = now + recallEvery
	if m.roster.Lost().Has(s.id) {
		s.recallAt = now + recallLostEvery
	}
	m.links.Recall(s.addr, s.handles, 0)
}

// answerRecall meets the challenge that a recalled player has sent, and reports
// whether the hello was one.
func (m *Membership) answerRecall(h *wire.Hello, incumbent *links.Link) bool {
	if h.Request || h.Status != wire.StatusChallenge || h.Echo != m.links.Local.Nonce || incumbent == nil || incumbent.Role != links.Member {
		return false
	}
	s := m.seats[incumbent.Seat()]
	if s.link != incumbent || !m.recalls(s) || !m.challenger.ChargeSignature() {
		return false
	}
	m.links.Recall(s.addr, s.handles, h.Nonce)
	return true
}

// acceptRecall gives up a match that has only just begun, if the holder of a seat
// that is still vacant in it proves that there is an older one.
func (m *Membership) acceptRecall(h *wire.Hello, from contract.Addr, s *seat) {
	young := m.clock.Now() < recallableFor && m.roster.NewestFrom() == 0 && !m.phase.Departing() && m.cfg.Token != nil
	if !young || s == nil || s.link != nil || s.candidate != nil || m.roster.Entry(s.id).Lost != base.Vacant || m.links.At(from) != nil {
		m.links.Ignore(m.links.At(from))
		return
	}
	challenge, _, passed := m.challenger.Examine(m.clock.Now(), h, from, admission.Place{Handles: s.handles})
	if !passed || !m.challenger.Verify(h, s.key, protocol.ForRecall) {
		if h.Echo != challenge {
			m.links.Answer(from, h, challenge, wire.StatusChallenge, s.handles)
		}
		return
	}
	if m.attempt == nil {
		m.startJoining()
		m.retryJoin()
	}
	m.redirect(s, from)
}
