package membership

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/admission"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// HandleStranger takes a hello from a session that we have no link with. incumbent is
// the link at its address, or nil.
func (m *Membership) HandleStranger(h *wire.Hello, from contract.Addr, incumbent *links.Link) []Notice {
	s := m.claimedSeat(h)
	open := m.opensTo(h, s, incumbent)
	switch {
	case m.answerRecall(h, incumbent):
	case !m.challenger.Charge(h):
		m.links.Ignore(incumbent)
	case *m.phase == session.Ended:
		m.answerTooLate(h, from, s)
	case h.Recalls():
		m.acceptRecall(h, from, s)
	case m.attempt != nil && (!open || !h.Settings.Claims.Empty()):
		// While we join, only spectators can wait with us.
		m.links.Ignore(incumbent)
	case !open && incumbent == nil, m.linkedAlready(h, s):
		m.links.Ignore(incumbent)
	case open:
		m.examine(h, from, s, incumbent)
	default:
		m.links.Ignore(incumbent)
		m.links.Answer(from, h, m.links.Local.Nonce, m.refusalFor(h, incumbent), base.Set{})
	}
	return m.takeNotices()
}

// answerTooLate tells a player who is back with its token that the match has expired.
func (m *Membership) answerTooLate(h *wire.Hello, from contract.Addr, s *seat) {
	if m.expired && s != nil && s.key != (base.SeatKey{}) && s.key == h.Settings.Key && !h.Recalls() {
		m.links.Answer(from, h, m.links.Local.Nonce, wire.StatusGone, base.Set{})
	}
}

// linkedAlready reports whether a hello is from a session that we hear by another way.
func (m *Membership) linkedAlready(h *wire.Hello, s *seat) bool {
	if s == nil {
		return false
	}
	l := s.reach()
	return l != nil && l.Running() && l.PeerNonce() == h.Nonce && m.clock.Now()-l.LastHeard() < m.links.Local.Missing()
}

// claimedSeat returns the remote seat with the first handle that h claims, or nil.
func (m *Membership) claimedSeat(h *wire.Hello) *seat {
	claims := h.Settings.Claims
	if claims.Empty() || int(claims.First()) >= m.cfg.Players || m.own.handles.Has(claims.First()) {
		return nil
	}
	return m.seats[m.links.Local.Settings.SeatOf(claims.First())]
}

// opensTo reports whether a stranger like this one could be let in.
func (m *Membership) opensTo(h *wire.Hello, s *seat, incumbent *links.Link) bool {
	switch {
	case m.phase.Departing():
		return false
	case h.Version != wire.Version:
		return m.driver.Rows() != nil
	case s != nil:
		return s.key != base.SeatKey{} || m.cfg.SeatHold > 0 || m.mayReplace(s, incumbent)
	}
	return h.Settings.Claims.Empty() && m.cfg.LateSpectators > 0
}

// mayReplace reports whether a stranger can start a seat again from frame 0. Without
// a key to prove itself by, it must be at the address of the last.
func (m *Membership) mayReplace(s *seat, at *links.Link) bool {
	return m.untouched(s) && (s.link == at || s.key != base.SeatKey{})
}

// untouched reports whether a seat's first player has met us, and sent no input. Then
// we have confirmed nothing, whether we have started or not.
func (m *Membership) untouched(s *seat) bool {
	first := m.driver.Original() && m.roster.Entry(s.id) == wire.Entry{}
	return first && s.link != nil && s.link.Running() && s.log.End() == inputlog.Position{}
}

// refusalFor is the status for a stranger who cannot be let in, at a known address.
func (m *Membership) refusalFor(h *wire.Hello, incumbent *links.Link) wire.Status {
	if incumbent.PeerNonce() != 0 {
		return wire.StatusRunning
	}
	// It was expected, and we gave up on it before it came.
	switch reason := incumbent.Dropped; {
	case reason == base.Kicked, incumbent.Role == links.Member && m.roster.Entry(incumbent.Seat()).Lost == base.Kicked:
		return wire.StatusBarred
	case reason == base.TimedOut, reason == base.TooFarBehind:
		return wire.StatusTooLate
	case reason == base.Incompatible && protocol.Compare(&m.links.Local.Settings, base.Set{}, h) != nil:
		return wire.StatusStarting // which carries our settings
	}
	return wire.StatusRunning
}

// examine answers a stranger who asks for seat s or, if that is nil, to watch.
func (m *Membership) examine(h *wire.Hello, from contract.Addr, s *seat, incumbent *links.Link) {
	var place admission.Place
	if s != nil {
		place = admission.Place{Handles: s.handles, Last: s.lastNonce}
	} else if incumbent != nil {
		place.Last = incumbent.PeerNonce()
	}
	challenge, status, admitted := m.challenger.Examine(m.clock.Now(), h, from, place)
	switch {
	case !admitted:
	case s == nil:
		m.notify(Notice{Kind: Watching, Addr: from, Hello: h})
	default:
		status, admitted = m.letPlay(h, from, s, incumbent)
	}
	// A new link has answered by itself.
	if !admitted {
		m.links.Answer(from, h, challenge, status, place.Handles)
	}
}

// letPlay gives a link to a stranger who has met our challenge, or returns the refusal.
func (m *Membership) letPlay(h *wire.Hello, from contract.Addr, s *seat, incumbent *links.Link) (refusal wire.Status, admitted bool) {
	lost := m.roster.Lost().Has(s.id)
	key, stranger := s.key, m.isStranger(s, h.Settings.Key)
	if stranger {
		key = h.Settings.Key
	}
	switch {
	case m.cfg.SeatHold > 0 && key != base.SeatKey{} && h.Settings.Key != base.SeatKey{} && h.Settings.Key != key:
		// We hold the seat for its first player, and may have missed that one's whole stay.
		return wire.StatusRunning, false
	case !m.challenger.Verify(h, key, protocol.ForSeat), m.cfg.SeatHold > 0 && key == base.SeatKey{}:
		return wire.StatusBadToken, false
	case stranger && !m.yields(s, from):
		return wire.StatusRunning, false
	case m.bars(s, key):
		return wire.StatusBarred, false
	case m.roster.LostFor(base.DroppedUs).Without(s.id).Len() > m.roster.Live().Len():
		// The match went on without us, and is where it should go.
		return wire.StatusRunning, false
	case !m.phase.Started() && lost:
		// There is nothing to join yet, and we may turn out to be a newcomer too.
		return wire.StatusRunning, false
	case incumbent != nil && !incumbent.Closed() && incumbent != s.link && (s.candidate == nil || incumbent != s.candidate.link):
		// Somebody else is at that address, until they time out.
		return wire.StatusRunning, false
	}
	replace := !stranger && m.mayReplace(s, incumbent)
	switch {
	case stranger && !lost:
		// The lobby has given its seat away.
		m.lose(base.SetOf(s.id), base.Left)
	case replace:
		m.removeMember(s.link)
		m.hangUp(s.link, base.DroppedUs)
	case !lost:
		// The token proves that the session we knew is gone.
		m.lose(base.SetOf(s.id), base.Restarted)
	}
	m.dropCandidate(s)
	s.lastNonce = h.Nonce
	if replace {
		m.addMember(m.links.Accept(from, links.Member, s.handles.List(), h, wire.StatusStarting), 0)
	} else {
		s.candidate = &candidate{link: m.links.Accept(from, links.Candidate, s.handles.List(), h, wire.StatusJoining)}
	}
	return 0, true
}
