package match

import (
	"crypto/ed25519"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// The door answers hellos from sessions that we have no link with. It keeps
// nothing for one, and sends it less than it sent, until it has echoed a
// challenge and so shown that it receives at its address.
type door struct{ knocks int }

const (
	// maxKnocks bounds the strangers' hellos answered in one poll.
	maxKnocks = 64
	// proofKnocks is what checking a signature counts for, since it is slow.
	proofKnocks = 16
	// challengeLife is how long a challenge stays good, at most.
	challengeLife = 16 * time.Second
	// maxBarred bounds the removed spectators that are remembered.
	maxBarred = 64
)

// knock handles a stranger's hello. Incumbent is the link at its address, if any.
func (m *Match) knock(h *wire.Hello, from contract.Addr, incumbent *link) {
	s := m.claimedSeat(h)
	open := m.opensTo(h, s, incumbent)
	if m.door.knocks++; !h.Request || m.door.knocks > maxKnocks || m.joiner != nil || !open && incumbent == nil {
		if incumbent == nil {
			m.Drops.UnknownSender++
		} else {
			m.Drops.Unexpected++
		}
		return
	}
	out := &link{node: &m.node, addr: from}
	if !open {
		m.turnAway(out, h, incumbent)
		return
	}
	// The challenge depends on who came last, so that a delayed hello of an
	// earlier session can never displace a later one.
	var last wire.Nonce
	if s != nil {
		last = s.lastNonce
	} else if incumbent != nil {
		last = incumbent.ep.PeerNonce()
	}
	challenge := m.derive(from, uint64(h.Nonce), uint64(last), uint64(m.now/challengeLife))
	var expects base.Set
	if s != nil {
		expects = s.handles
	}
	status := wire.StatusChallenge
	switch {
	case h.Echo != challenge || h.Version != wire.Version || !h.Status.HasSettings():
	case protocol.Compare(&m.local.Settings, expects, h) != nil:
		// Our settings let it name the difference.
		status = wire.StatusJoining
	case s == nil:
		status = m.letWatch(h, from, incumbent)
	default:
		status = m.letPlay(h, from, s)
	}
	if status != admitted {
		m.local.Answer(out, h, challenge, status, expects)
	}
}

// admitted stands for no status: the new link has answered by itself.
const admitted wire.Status = 0xff

// claimedSeat returns the remote seat with the first handle that h claims.
func (m *Match) claimedSeat(h *wire.Hello) *seat {
	if claims := h.Settings.Claims; claims != 0 {
		if s := m.seatOf(int(claims.First())); s != nil && s.handles != m.cfg.Local {
			return s
		}
	}
	return nil
}

// opensTo reports whether a stranger like this one could be let in.
func (m *Match) opensTo(h *wire.Hello, s *seat, incumbent *link) bool {
	switch {
	case m.leaving.active:
		return false
	case h.Version != wire.Version:
		return m.cfg.LateSpectators > 0 || m.rows != nil
	case s != nil:
		return s.key != wire.SeatKey{} || m.mayReplace(s, incumbent)
	}
	return h.Settings.Claims == 0 && m.cfg.LateSpectators > 0
}

// mayReplace reports whether a seat's player can start again from frame 0,
// because the match has not begun and we hold none of its input.
func (m *Match) mayReplace(s *seat, at *link) bool {
	return !m.started && at != nil && s.link == at && at.running() && s.log.End().Offset == 0 && s.log.Next() == 0
}

func (m *Match) turnAway(out *link, h *wire.Hello, incumbent *link) {
	m.Drops.Unexpected++
	status := wire.StatusRunning
	if incumbent.ep.PeerNonce() == 0 {
		// It was expected, and we gave up on it before it came.
		reason := incumbent.feed.reason
		if incumbent.role == roleMember && m.roster.Entry(incumbent.seat).Lost == base.Kicked {
			reason = base.Kicked
		}
		switch reason {
		case base.Incompatible:
			if protocol.Compare(&m.local.Settings, 0, h) != nil {
				status = wire.StatusStarting
			}
		case base.Kicked:
			status = wire.StatusBarred
		case base.TimedOut, base.TooFarBehind:
			status = wire.StatusTooLate
		}
	}
	m.local.Answer(out, h, m.local.Nonce, status, 0)
}

// isLate reports whether a spectator was unknown at the start.
func (m *Match) isLate(l *link) bool {
	return !slices.ContainsFunc(m.cfg.Spectators, func(c contract.SpectatorConfig) bool { return c.Addr == l.addr })
}

func (m *Match) letWatch(h *wire.Hello, from contract.Addr, incumbent *link) wire.Status {
	var handles []int
	switch {
	case incumbent != nil && incumbent.role != roleSpectator && !incumbent.closed():
		return wire.StatusRunning
	case incumbent != nil && incumbent.feed.reason == base.Kicked:
		return wire.StatusBarred
	case incumbent != nil && incumbent.role == roleSpectator && (!incumbent.closed() || !m.isLate(incumbent)):
		handles = incumbent.handles
	case !m.makeSpectatorRoom():
		return wire.StatusFull
	default:
		handle := m.cfg.Players
		for m.spectatorOf(handle) != nil {
			handle++
		}
		handles = []int{handle}
	}
	l := m.addLink(from, roleSpectator, handles)
	l.ep = protocol.Accept(&m.local, l, h, wire.StatusJoining, m.now)
	l.event(contract.Event{Kind: contract.Synchronized})
	m.restartFeed(l)
	return admitted
}

// makeSpectatorRoom reports whether one more late spectator fits, and forgets
// the oldest of too many that are gone.
func (m *Match) makeSpectatorRoom() bool {
	var watching int
	var gone []*link
	for _, l := range m.links {
		switch {
		case l.role != roleSpectator || !m.isLate(l):
		case l.closed():
			gone = append(gone, l)
		default:
			watching++
		}
	}
	if len(gone) >= maxBarred {
		m.removeLink(gone[0])
	}
	return watching < m.cfg.LateSpectators
}

func (m *Match) letPlay(h *wire.Hello, from contract.Addr, s *seat) wire.Status {
	id, incumbent := s.handles.First(), m.byAddr[from]
	m.door.knocks += proofKnocks
	switch {
	case s.key != wire.SeatKey{} && !ed25519.Verify(s.key[:], proofText(m.cfg.MatchID, h.Nonce, h.Echo), h.Proof):
		return wire.StatusBadToken
	case barred(m.roster.Entry(id).Lost):
		return wire.StatusBarred
	case !m.started && m.roster.Lost().Has(id):
		// There is nothing to join yet, and we may turn out to be a newcomer too.
		return wire.StatusRunning
	case incumbent != nil && !incumbent.closed() && incumbent != s.link && incumbent != s.candidate:
		// Somebody else is at that address, until they time out.
		return wire.StatusRunning
	}
	role, status := roleCandidate, wire.StatusJoining
	if m.mayReplace(s, incumbent) {
		role, status = roleMember, wire.StatusStarting
		m.members = slices.DeleteFunc(slices.Clone(m.members), func(l *link) bool { return l == incumbent })
	} else if !m.roster.Lost().Has(id) {
		// The token proves that the session we knew is gone.
		m.lose(base.SetOf(id), base.Restarted)
	}
	if s.candidate != nil {
		m.dropCandidate(s)
	}
	l := m.addLink(from, role, handleList(s.handles))
	l.seat, s.lastNonce = id, h.Nonce
	l.ep = protocol.Accept(&m.local, l, h, status, m.now)
	if role == roleMember {
		m.enlist(l, 0)
	} else {
		s.candidate = l
	}
	return admitted
}

func barred(reason base.Reason) bool { return reason == base.Kicked || reason == base.Misbehaved }
