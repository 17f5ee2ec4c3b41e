package membership

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// How members come and go, and how the survivors of a loss agree on it.

// addMember starts exchanging inputs with a member from a frame.
func (m *Membership) addMember(l *links.Link, from base.Frame) {
	s, local := m.seats[l.Seat()], &m.links.Local
	l.Role = links.Member
	l.Exchange(m.own.log, s.log, from)
	s.link = l
	m.metReturning = m.metReturning || l.Peer.Standing == base.Returning
	s.key = l.Peer.Key
	s.lastNonce = l.PeerNonce()
	m.forgetTold(s)
	for id := range m.roster.Seats().All() {
		m.seats[id].log.Reserve(retention(l.Peer.QueueLength))
	}
	m.detector.Meet(max(l.Peer.Notify, local.Tick))
	local.Idle = min(local.Idle, m.detector.Suspicion()/2)
	if s.key != (base.SeatKey{}) {
		m.driver.KeepHistory()
	}
	m.members = append(m.members, l)
	m.links.Opening.Meet(&l.Link)
	if from > 0 || m.announced != m.initial {
		m.announce(l)
	}
	m.notify(Notice{Kind: MemberAdded, Link: l, Inputs: s.log, From: from, Since: m.roster.From(s.id)})
}

// removeMember undoes addMember, if it was done.
func (m *Membership) removeMember(l *links.Link) {
	if i := slices.Index(m.members, l); i >= 0 {
		m.members = slices.Delete(slices.Clone(m.members), i, i+1)
		m.notify(Notice{Kind: MemberRemoved, Link: l, From: m.driver.Arrived() + 1})
	}
}

// dismiss closes the link to a lost member, and tells it who goes on without it.
func (m *Membership) dismiss(l *links.Link, answer bool) {
	goodbye := wire.Goodbye{Reason: base.DroppedUs, Answer: answer, Group: m.roster.Live()}
	if m.roster.Entry(l.Seat()).Lost == base.Kicked && l.Met() {
		goodbye.Reason = base.Kicked
	}
	l.Close(m.clock.Now(), goodbye)
	m.removeMember(l)
}

// met is the survivors that we have shaken hands with. Only they are dropped
// wholesale: a session that dropped those it never met would start a match alone.
func (m *Membership) met() (seats base.Set) {
	for _, l := range m.members {
		seats = seats.With(l.Seat())
	}
	return seats
}

// partlyMet reports whether we are starting, and have yet to meet some of a group.
func (m *Membership) partlyMet(group base.Set) bool {
	return *m.phase == session.Starting && !group.Intersect(m.roster.Survivors()).Minus(m.met()).Empty()
}

// giveUpStart is for a session that is parted from a group before it has met all of
// it, and reports whether that is so. Those whom it met later would believe its news
// and drop the rest. So it asks to join instead, or ends if it has no token, with the error that cause makes.
func (m *Membership) giveUpStart(group base.Set, cause func() error) bool {
	if !m.partlyMet(group) {
		return false
	}
	if m.cfg.Token == nil {
		m.fail(cause(), base.Left)
		return true
	}
	m.startJoining()
	m.retryJoin()
	return true
}

func droppedAtStart() error {
	return fmt.Errorf("%w: we were parted from the other players before we had met them all", base.ErrRefused)
}

func (m *Membership) cutOffAtStart() error {
	return fmt.Errorf("%w: we lost touch with the players that we had met, and %s", base.ErrSyncTimeout, m.unanswered(m.roster.Survivors()))
}

// lose drops seats, and from this moment accepts nothing from them.
func (m *Membership) lose(seats base.Set, reason base.Reason) {
	if seats.Empty() {
		return
	}
	for id := range seats.All() {
		m.roster.Lose(id, reason)
	}
	m.dismissLost()
	m.reconcile()
}

func (m *Membership) dismissLost() {
	for id := range m.roster.Undecided().All() {
		if l := m.seats[id].link; l != nil && !l.Closed() {
			m.dismiss(l, false)
		}
	}
}

var errGone = errors.New("is already disconnected")

// Kick removes a remote seat for good.
func (m *Membership) Kick(seat base.Handle) ([]Notice, error) {
	if m.roster.Entry(seat).Lost > base.Restarted {
		return nil, errGone
	}
	m.kicked = m.kicked.With(seat)
	m.lose(base.SetOf(seat), base.Kicked)
	return m.takeNotices(), nil
}

// Expel drops a player that has broken the protocol.
func (m *Membership) Expel(l *links.Link) []Notice {
	m.expel(l)
	return m.takeNotices()
}

// blame expels a player if there is an error, which says how it broke the protocol.
func (m *Membership) blame(l *links.Link, err error) {
	if err != nil {
		l.Blame(err)
		m.expel(l)
	}
}

func (m *Membership) expel(l *links.Link) {
	if l.Role == links.Member && !l.Closed() {
		m.lose(base.SetOf(l.Seat()), base.Misbehaved)
	}
	l.Close(m.clock.Now(), wire.Goodbye{Reason: base.Misbehaved})
}

// takeNews hears a member's news, if it has sent any since the last call.
func (m *Membership) takeNews(l *links.Link) error {
	data, ok := l.TakeNews()
	if !ok {
		return nil
	}
	news, err := wire.ParseNews(data)
	if err != nil {
		return err
	}
	for id, e := range news.Seats {
		if e.Held >= m.horizon() {
			return fmt.Errorf("%w: it claims to hold frame %d of seat %d", inputlog.ErrTooFarAhead, e.Held, id)
		}
	}
	if news.Last != m.roster.Theirs(l.Seat()).Last {
		m.notify(Notice{Kind: MemberLeaving, Link: l, Last: news.Last})
	}
	if err := m.roster.Hear(l.Seat(), &news); err != nil {
		return err
	}
	m.dismissLost()
	return nil
}

// hearOfSeat takes what a member says of another seat, which it may do while we are
// still joining. An error means that it broke the protocol.
func (m *Membership) hearOfSeat(msg *session.Message) error {
	switch msg.Kind {
	case wire.MsgKey:
		return m.hearKey(msg.Body)
	case wire.MsgAddress:
		return m.hearAddress(msg.Body)
	}
	return nil
}

func (m *Membership) hearKey(body []byte) error {
	id, key, err := wire.ParseKeyOfSeat(body)
	// Only of a player that we never met, or this would be a way to take its seat.
	if s := m.seats[id]; err == nil && m.others().Has(id) && s.lastNonce == 0 && s.key == (base.SeatKey{}) {
		s.key = key
	}
	return err
}

func (m *Membership) takeGoodbye(l *links.Link, f wire.Goodbye) {
	switch {
	case m.phase.SaidGoodbye():
		l.Close(m.clock.Now(), wire.Goodbye{Reason: base.Left, Answer: true})
	case l.Role == links.Upstream:
		m.upstreamLeft(l, f.Reason)
	case l.Role == links.Candidate:
		l.Close(m.clock.Now(), wire.Goodbye{Reason: base.Left, Answer: true})
		if f.Reason == base.Left && m.roster.Entry(l.Seat()).Lost == base.Restarted {
			m.roster.Lose(l.Seat(), base.Left)
		}
	case f.Reason == base.Expired && !m.ending():
		m.expire(fmt.Errorf("%w: %s gave up waiting after %v", base.ErrReconnectTimeout, l, m.cfg.ReconnectWindow))
	case f.Reason == base.Left || f.Reason == base.Expired:
		m.roster.Lose(l.Seat(), base.Left)
		m.roster.HearResult(l.Seat(), f.Result)
		m.dismiss(l, true)
	case f.Reason == base.Restarted:
		m.roster.Lose(l.Seat(), f.Reason)
		m.dismiss(l, true)
	case f.Reason == base.Kicked && m.partlyMet(f.Group):
		// To ask to join would only be refused, and have the others hold our seat meanwhile.
		m.fail(fmt.Errorf("%w: %s says that we were removed from it", base.ErrRefused, l), base.Left)
	case m.giveUpStart(f.Group, droppedAtStart):
	default:
		// Its whole group has dropped us, or is about to.
		for id := range f.Group.Intersect(m.met()).With(l.Seat()).All() {
			m.roster.Lose(id, base.DroppedUs)
		}
		m.dismiss(l, true)
		m.dismissLost()
	}
}

// reconcile decides what can be decided, forwards what others lack, and tells
// them our news if it changed.
func (m *Membership) reconcile() {
	r := m.roster
	for id := range r.Undecided().All() {
		r.Hold(id, m.seats[id].log.Next()-1)
	}
	for id := range r.Decide().All() {
		s, e := m.seats[id], r.Entry(id)
		m.driver.Cut(s.handles, e.Lost)
		s.lostAt = m.clock.Now()
		if !m.finishedWithUs(id) {
			m.tell(s, contract.Event{Kind: contract.Disconnected, Frame: e.Held, Reason: e.Lost})
		}
	}
	r.Settle(m.driver.Collected())
	for id := range r.Lost().All() {
		for _, l := range m.members {
			m.forward(l, m.seats[id])
		}
	}
	m.announceChange()
}

func (m *Membership) announceChange() {
	if m.roster.DiffersFrom(&m.announced) {
		m.announced = m.roster.Ours()
		for _, l := range m.members {
			m.announce(l)
		}
	}
}

func (m *Membership) announce(l *links.Link) {
	m.scratch = m.announced.Append(m.scratch[:0])
	l.Announce(m.scratch)
}

// forward sends a survivor the frames of a lost seat that it lacks.
func (m *Membership) forward(l *links.Link, lost *seat) {
	from, lacks := m.roster.Lacks(l.Seat(), lost.id)
	stream := wire.Stream{Source: uint8(lost.id), Generation: m.roster.Entry(lost.id).Incarnation}
	switch out := l.Stream(stream.Source); {
	case lacks && (out == nil || out.Stream != stream || out.Acked.Frame < from):
		l.Open(stream, lost.log, from)
	case !lacks && out != nil:
		l.Stop(stream.Source)
	}
}

// join makes a seat live, at every member as the note reaches it.
func (m *Membership) join(note wire.JoinNote) {
	s := m.seats[note.Seat]
	was, barred := m.roster.Entry(s.id).Lost, m.roster.Barred(s.id)
	if note.Key != (base.SeatKey{}) && m.isStranger(s, note.Key) {
		s.key = note.Key
		barred = false
		m.kicked = m.kicked.Without(s.id)
	}
	m.roster.Join(note)
	m.driver.Join(s.handles, note.From)
	s.log.Reset(note.From, nil)
	for _, l := range m.members {
		l.Stop(uint8(s.id))
	}
	if c := s.candidate; c != nil && c.link.Running() && c.link.PeerNonce() == note.Nonce {
		m.promote(s, note.From)
	} else {
		// It has given up since, or started yet again.
		m.roster.Lose(s.id, base.Restarted)
	}
	if barred {
		// The sponsor had not yet heard of the kick, which stands.
		m.roster.Lose(s.id, was)
	}
	m.tell(s, contract.Event{Kind: contract.Joined, Frame: note.From})
	m.dismissLost()
}

// promote makes a seat's candidate its player.
func (m *Membership) promote(s *seat, from base.Frame) {
	l := s.candidate.link
	s.candidate = nil
	s.moveTo(l.Addr)
	m.links.Remove(s.link)
	m.addMember(l, from)
	if err := m.takeNews(l); err != nil {
		m.roster.Lose(s.id, base.Misbehaved)
	}
}
