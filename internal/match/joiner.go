package match

import (
	"fmt"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/roster"
)

// joiner is one attempt to take our seat in a match that is already running.
// Until every member has settled the view that includes us, nothing that we
// hold is needed by anyone, so on any trouble we say so and start afresh.
type joiner struct {
	follower follower
	sponsor  *link
	list     memberList
	readyFor int // the version of the list that we last said we were ready for
	// views is each member's newest news.
	views [base.MaxPlayers]roster.News
}

func (j *joiner) receive(l *link, p *wire.Packet) error {
	if l != j.sponsor {
		return nil
	}
	return j.follower.receive(l, p)
}

// startJoining turns a session that meant to start a match into a newcomer.
func (m *Match) startJoining() {
	m.joiner, m.members = &joiner{follower: newFollower(&m.node)}, nil
	for _, l := range m.links {
		if l.role == roleCandidate {
			m.dropCandidate(m.seats[l.seat])
		}
		if l.role != roleMember {
			continue
		}
		// A peer that took us for a starter has restarted too, and is no guide.
		if l.role = roleGuide; l.closed() || l.running() && l.ep.PeerStatus != wire.StatusJoining {
			m.dial(m.seats[l.seat], roleGuide)
		}
	}
}

func (m *Match) retryJoin() {
	m.renewNonce()
	m.joiner = &joiner{follower: newFollower(&m.node)}
	for id := range m.taken.All() {
		if s := m.seats[id]; s.link != nil {
			s.link.ep.Close(m.now, wire.Farewell{Reason: base.Restarted})
			m.removeLink(s.link)
		}
	}
	for id := range m.taken.All() {
		if s := m.seats[id]; s.link != nil {
			m.dial(s, roleGuide)
		}
	}
}

// isSponsor reports whether l is our sponsor. The first member to act as one is.
func (j *joiner) isSponsor(l *link) bool {
	if j.sponsor == nil {
		j.sponsor = l
	}
	return j.sponsor == l
}

func (m *Match) joinFrom(l *link, p parcel) {
	if m.joiner.isSponsor(l) && m.joiner.list.note == nil {
		if err := m.joiner.follower.restart(l, p); err != nil {
			m.End(err)
		}
	}
}

func (m *Match) takeMemberList(l *link, r *wire.Reader) error {
	j, list := m.joiner, memberList{version: r.Count(), target: r.Frame()}
	referral := list.version == 0
	if referral && j.sponsor != nil || !referral && !j.isSponsor(l) || j.list.note != nil {
		return nil
	}
	list.note = append(list.note, r.Prefixed(wire.MaxPacket)...)
	list.noteFrame, list.view = r.Frame(), roster.ReadNews(r)
	for id := range m.taken.All() {
		s := m.seats[id]
		list.from[id] = r.Frame()
		key, moved, addr := r.Bytes(len(s.key)), r.Int(1) == 1, contract.Addr(r.Prefixed(maxAddr))
		if r.Err() != nil || id == m.self {
			continue
		}
		copy(s.key[:], key)
		s.moved = s.moved || moved
		// Our own settings know best, unless the member has come from elsewhere since.
		live, linked := list.view.Seats[id].Lost == base.Present, s.link != nil && s.link.running()
		if live && !linked && addr != "" && addr != s.addr && (moved || s.link == nil) {
			m.redirect(s, addr)
		}
	}
	if r.Err() != nil || (list.note != nil) != (list.view.Seats[m.self].Lost == base.Present) ||
		list.note != nil && list.from[m.self] != list.target || list.view.Seats[l.seat].Lost != base.Present {
		return fmt.Errorf("%w: the list of members", wire.ErrMalformed)
	}
	if !referral {
		j.list = list
	}
	return nil
}

func (m *Match) redirect(s *seat, addr contract.Addr) {
	if other := m.byAddr[addr]; other != nil && other.running() {
		return
	}
	if s.link != nil {
		m.removeLink(s.link)
	}
	s.addr = addr
	m.dial(s, roleGuide)
}

// guides is the members that the sponsor has told us of.
func (m *Match) guides() (seats base.Set) {
	for id := range (m.taken &^ base.SetOf(m.self)).All() {
		if m.joiner.list.version > 0 && m.joiner.list.view.Seats[id].Lost == base.Present {
			seats |= base.SetOf(id)
		}
	}
	return seats
}

func (m *Match) serviceJoiner() {
	j, guides := m.joiner, m.guides()
	var linked base.Set
	for id := range m.taken.All() {
		l := m.seats[id].link
		if l == nil {
			continue
		}
		silent := l.running() && m.now-l.ep.LastHeard() >= m.cfg.Timeout && m.mayJudge()
		if (l.closed() || silent) && (j.list.version == 0 || guides.Has(id)) {
			m.retryJoin()
			return
		}
		if l.running() && !silent {
			linked |= base.SetOf(id)
		}
	}
	caughtUp := j.follower.ready && !j.follower.mustLoad && j.follower.cursor.Frame >= j.list.target
	switch {
	case m.syncExpired():
		m.End(fmt.Errorf("%w after %v: could not join the running match: %s", base.ErrSyncTimeout, m.cfg.SyncTimeout, m.joinProgress(guides&^linked)))
	case j.list.note != nil:
		m.awaitMembers(guides, linked, caughtUp)
	case caughtUp && j.follower.behind() <= catchUpFrames && guides&^linked == 0 && j.readyFor < j.list.version:
		j.readyFor = j.list.version
		j.sponsor.say(msgReady, wire.AppendInt(nil, j.readyFor))
	}
}

func (m *Match) joinProgress(unlinked base.Set) string {
	var missing []string
	for id := range unlinked.All() {
		if l := m.seats[id].link; l != nil {
			missing = append(missing, unanswered(l))
		}
	}
	switch {
	case len(missing) > 0:
		return strings.Join(missing, "; ")
	case m.joiner.sponsor == nil:
		return "its longest-standing member did not answer"
	case !m.joiner.follower.ready:
		return "the snapshot did not arrive"
	}
	return "we did not catch up; call AdvanceFrame every tick"
}

// awaitMembers starts play once every member has settled the view with us in it.
func (m *Match) awaitMembers(guides, linked base.Set, caughtUp bool) {
	j, settled := m.joiner, true
	if guides&^linked != 0 || j.follower.cursor.Frame > j.list.target {
		m.retryJoin()
		return
	}
	for id := range guides.All() {
		if data, ok := m.seats[id].link.ep.TakeNews(); ok {
			r := wire.NewReader(data)
			j.views[id] = roster.ReadNews(&r)
		}
		for seat, e := range j.views[id].Seats {
			if e.Epoch() > j.list.view.Seats[seat].Epoch() {
				m.retryJoin()
				return
			}
		}
		settled = settled && j.views[id].Settled && j.views[id].SameView(&j.list.view)
	}
	if settled && caughtUp && m.game.Fulfilled() {
		m.takeSeat(guides)
	}
}

// catchUp makes this call's share of the requests that bring us to the present.
func (m *Match) catchUp() error {
	j := m.joiner
	if m.players.held = true; !j.follower.ready || j.follower.load(j.sponsor) {
		return errCatchingUp
	}
	for range min(catchUpFrames, j.follower.behind()) {
		j.follower.play(false)
	}
	m.dirty = true
	return errCatchingUp
}

func (m *Match) takeSeat(guides base.Set) {
	j := m.joiner
	from := j.list.target
	m.joiner, m.started, m.newestFrom = nil, true, from
	m.roster = roster.Restore(m.self, m.taken, &j.list.view, j.list.from)
	m.announced, m.rows = *m.roster.Ours(), j.follower.rows
	m.rows.Reserve(m.cfg.Frames(backlog + m.cfg.BroadcastDelay))
	m.row.Sum = j.follower.row.Sum
	m.layer.Reset(from)
	m.startChecksums(from)
	m.own.Reset(from, nil)
	for handle := range m.cfg.Local.All() {
		m.layer.Lead(int(handle), m.players.delay[handle])
	}
	for id := range (m.taken &^ base.SetOf(m.self)).All() {
		if s := m.seats[id]; guides.Has(id) {
			m.continueStream(s, j)
		} else {
			m.cut(id, j.list.view.Seats[id].Lost)
			if s.link != nil {
				s.link.ep.Close(m.now, wire.Farewell{Reason: base.Restarted})
				m.removeLink(s.link)
				s.link = nil
			}
		}
	}
	for _, l := range m.links {
		if l.role == roleSpectator && l.running() {
			m.restartFeed(l)
		}
	}
	m.seatEvent(m.self, contract.Event{Kind: contract.Joined, Frame: from})
	for id := range guides.All() {
		if err := m.roster.Hear(id, &j.views[id]); err != nil {
			m.misbehaved(m.seats[id].link, err)
		}
	}
}

// continueStream picks a member's stream up at our first frame. Its next delta
// is against its record of the frame before, which the last row lets us rebuild.
func (m *Match) continueStream(s *seat, j *joiner) {
	var record []byte
	for handle := range s.handles.All() {
		record = m.cfg.Format.AppendInput(record, j.follower.row.Inputs[handle])
	}
	if s.link == j.sponsor && j.list.noteFrame == j.list.target-1 {
		record = append(record, j.list.note...)
	}
	s.log.Reset(j.list.target, record)
	m.enlist(s.link, j.list.target)
}
