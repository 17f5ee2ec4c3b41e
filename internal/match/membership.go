package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/roster"
)

// yieldFor is how long we wait to be accused by the other end of a broken link.
const yieldFor = time.Second

// membership is the state of carrying out the roster's decisions.
type membership struct {
	announced roster.News
	// suspicion is the silence after which we tell others that we do not hear a
	// peer: the shortest that any member uses, so that witnesses speak in time.
	suspicion time.Duration
	// newestFrom is the first frame of the newest member.
	newestFrom base.Frame
}

// enlist starts exchanging inputs and checksums with a member from a frame.
func (m *Match) enlist(l *link, from base.Frame) {
	s, peer := m.seats[l.seat], &l.ep.Peer
	l.role, s.link, s.key, s.lastNonce, s.yieldAt = roleMember, l, peer.Key, l.ep.PeerNonce(), 0
	l.ep.Exchange(m.own, s.log, from)
	m.exchangeSums(l, from)
	for id := range m.taken.All() {
		m.seats[id].log.Reserve(retention(peer.QueueLength))
	}
	m.suspicion = min(m.suspicion, max(peer.Notify, m.local.Tick))
	m.local.Idle = min(m.local.Idle, m.suspicion/2)
	if s.key != (wire.SeatKey{}) {
		m.keepRows()
	}
	m.members = append(slices.Clone(m.members), l)
	if from > 0 || m.announced.Silent|m.announced.Awaited != 0 || m.roster.Version() > 0 {
		m.scratch = m.announced.Append(m.scratch[:0])
		l.ep.Announce(m.scratch)
	}
	m.dirty = true
}

func (m *Match) readNews(l *link) error {
	data, ok := l.ep.TakeNews()
	if !ok {
		return nil
	}
	r := wire.NewReader(data)
	news := roster.ReadNews(&r)
	if err := r.Err(); err != nil {
		return err
	}
	for id, e := range news.Seats {
		if e.Held >= m.horizon() {
			return fmt.Errorf("%w: it claims to hold frame %d of seat %d", inputlog.ErrTooFarAhead, e.Held, id)
		}
	}
	if err := m.roster.Hear(l.seat, &news); err != nil {
		return err
	}
	m.closeLost()
	return nil
}

// lose drops seats, and from this moment accepts nothing from them.
func (m *Match) lose(seats base.Set, reason base.Reason) {
	for id := range seats.All() {
		m.roster.Lose(id, reason)
	}
	m.closeLost()
	m.reconcile()
}

func (m *Match) closeLost() {
	m.dirty = true
	for id := range m.roster.Undecided().All() {
		if l := m.seats[id].link; l != nil && !l.closed() {
			m.dismiss(l, false)
		}
	}
}

// dismiss closes the link to a lost member, and tells it who goes on without it.
func (m *Match) dismiss(l *link, answer bool) {
	m.compareWith(l) // its last checksum may be why it quit
	l.ep.Close(m.now, wire.Farewell{Reason: base.DroppedUs, Answer: answer, Group: m.roster.Live()})
	m.members = slices.DeleteFunc(slices.Clone(m.members), func(other *link) bool { return other == l })
	l.transfer = transfer{}
}

func (m *Match) handleFarewell(l *link, f wire.Farewell) {
	switch {
	case l.role == roleGuide:
		l.ep.Close(m.now, wire.Farewell{Reason: base.Restarted, Answer: true})
	case l.role == roleSpectator:
		m.dropSpectator(l, base.Left, true)
	case l.role == roleCandidate, m.leaving.goodbye:
		l.ep.Close(m.now, wire.Farewell{Reason: base.Left, Answer: true})
	case f.Reason == base.Expired:
		m.end(fmt.Errorf("%w: %s gave up waiting after %v", base.ErrReconnectTimeout, l, m.cfg.ReconnectWindow), base.Expired)
	default:
		gone, reason := base.SetOf(l.seat), f.Reason
		if reason != base.Left && reason != base.Restarted {
			// Its whole group has dropped us, or is about to.
			gone, reason = gone|f.Group&m.met(), base.DroppedUs
		}
		for id := range gone.All() {
			m.roster.Lose(id, reason)
		}
		m.dismiss(l, true)
		m.closeLost()
	}
}

// misbehaved drops a peer whose packet had a valid check and impossible content.
func (m *Match) misbehaved(l *link, err error) {
	m.Drops.Malformed++
	m.violate(contract.AboutProtocol, false, "dropping %s, which broke the protocol: %v", l, err)
	switch {
	case l.closed():
	case l.role == roleMember:
		m.lose(base.SetOf(l.seat), base.Misbehaved)
	case l.role == roleSpectator:
		m.dropSpectator(l, base.Misbehaved, false)
	default:
		l.ep.Close(m.now, wire.Farewell{Reason: base.Misbehaved})
	}
}

// serviceMembers judges silence, and moves any flush along.
func (m *Match) serviceMembers() {
	var silent, overdue base.Set
	for id := range m.roster.Survivors().All() {
		s := m.seats[id]
		silence := m.now - s.link.ep.LastHeard()
		if silence < m.suspicion && !s.link.interrupted {
			s.yieldAt = 0
			continue
		}
		if s.link.running() {
			// Until the match starts, a player who has played nothing may yet restart.
			if silence = m.watch(s.link); silence >= m.cfg.Timeout && m.mayJudge() && !m.mayReplace(s, s.link) {
				overdue |= base.SetOf(id)
			}
		}
		if silence >= m.suspicion {
			silent |= base.SetOf(id)
		}
	}
	ours := m.roster.Ours()
	if silent != ours.Silent {
		ours.Silent, m.dirty = silent, true
	}
	if m.leaving.active {
		// A leaver accuses nobody.
		overdue = 0
	}
	if m.cfg.ReconnectWindow > 0 && !m.leaving.active {
		overdue = m.servicePause(overdue)
	}
	for id := range overdue.All() {
		m.judge(id)
	}
	if !m.ended && !m.leaving.goodbye {
		m.reconcile()
	}
}

func (m *Match) judge(id base.Seat) {
	if m.roster.Lost().Has(id) {
		return
	}
	s, verdict := m.seats[id], m.roster.Judge(id)
	if verdict == roster.Yield && s.yieldAt == 0 {
		s.yieldAt = m.now + yieldFor
	}
	switch {
	case verdict == roster.Accuse:
		m.lose(base.SetOf(id), base.TimedOut)
	case verdict == roster.Isolate, m.now >= s.yieldAt:
		m.lose(m.met(), base.TimedOut)
	}
}

// met is the survivors that we have shaken hands with. Only they are dropped
// wholesale: a session that dropped those it never met would start a match alone.
func (m *Match) met() (seats base.Set) {
	for _, l := range m.members {
		seats |= base.SetOf(l.seat)
	}
	return seats
}

// reconcile decides what can be decided, forwards what others lack, and tells
// them our news if it changed.
func (m *Match) reconcile() {
	ours := m.roster.Ours()
	if m.roster.Version() == 0 && m.newestFrom == 0 && ours.Silent == m.announced.Silent &&
		ours.Awaited == m.announced.Awaited && m.roster.Lost() == 0 {
		return
	}
	for id := range m.roster.Undecided().All() {
		m.roster.Hold(id, m.seats[id].log.Next()-1)
	}
	if m.roster.Undecided() != 0 {
		for id := range m.roster.Decide().All() {
			e := m.roster.Entry(id)
			m.cut(id, e.Lost)
			m.seatEvent(id, contract.Event{Kind: contract.Disconnected, Frame: e.Held, Reason: e.Lost})
		}
	}
	ours.Settled = m.roster.Undecided() == 0 && m.layer.Collected() >= m.newestFrom
	for _, l := range m.members {
		m.forward(l)
	}
	if *ours != m.announced {
		m.announced = *ours
		m.scratch = ours.Append(m.scratch[:0])
		for _, l := range m.members {
			l.ep.Announce(m.scratch)
		}
	}
}

func (m *Match) cut(id base.Seat, reason base.Reason) {
	m.heard = true
	for handle := range m.seats[id].handles.All() {
		m.layer.Cut(int(handle), reason)
	}
}

func (m *Match) seatEvent(id base.Seat, e contract.Event) {
	e.Addr, e.Handles = m.seats[id].addr, handleList(m.seats[id].handles)
	m.host.Event(e)
}

// forward sends a survivor the frames of lost seats that it lacks.
func (m *Match) forward(l *link) {
	for id := range m.roster.Lost().All() {
		from, lacks := m.roster.Lacks(l.seat, id)
		stream := wire.Stream{Source: uint8(id), Generation: m.roster.Entry(id).Incarnation}
		switch out := l.ep.Stream(stream.Source); {
		case lacks && (out == nil || out.Stream != stream || out.Acked.Frame < from):
			l.ep.Open(stream, m.seats[id].log, from)
		case !lacks && out != nil:
			l.ep.Stop(stream.Source)
		}
	}
}

// handleHello routes a packet of the handshake.
func (m *Match) handleHello(l *link, packet []byte, from contract.Addr) {
	h, ok := wire.ParseHello(packet, m.cfg.MatchID)
	if !ok {
		m.countStray(l)
		return
	}
	m.dirty = true
	outcome, err := protocol.Stranger, error(nil)
	if l != nil {
		outcome, err = m.greet(l, &h, m.joiner != nil)
	}
	switch {
	case m.ended:
	case outcome == protocol.Stranger:
		m.knock(&h, from, l)
	case l.role == roleSpectator && err != nil:
		m.violate(contract.AboutSettings, false, "dropping a spectator: %v", err)
		m.dropSpectator(l, base.Incompatible, false)
	case err != nil:
		m.End(err)
	case l.role == roleGuide && !h.Request && h.Echo == m.local.Nonce && h.Status == wire.StatusStarting && m.guides().Has(l.seat):
		// It met us before we knew that the match was running, and only a new
		// nonce tells it that we are not that starter.
		m.retryJoin()
	case l.role == roleSpectator && outcome == protocol.Established:
		m.welcome(l)
	case l.role == roleMember && !m.started && l.ep.PeerStatus == wire.StatusJoining:
		m.startJoining()
	case l.role == roleMember && outcome == protocol.Established:
		m.enlist(l, 0)
	}
}

// countStray counts a hello that is damaged, or is of another match.
func (n *node) countStray(l *link) {
	if l == nil {
		n.Drops.UnknownSender++
	} else {
		n.Drops.BadCheck++
	}
}
