package membership

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/follower"
	"github.com/rollback/rollback/internal/mesh/joiner"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/mesh/liveness"
	"github.com/rollback/rollback/internal/session"
)

// A newcomer's side of a join.

// attempt is a joiner, and the sponsor's log as far as it has come.
type attempt struct {
	*joiner.Joiner
	log *follower.Follower
	// mustAsk is set until the sponsor has been told where that is to resume.
	mustAsk bool
	// heartbeatAt is the earliest time to tell the sponsor again that we are busy.
	heartbeatAt time.Duration
	meter       session.CatchUpMeter
	// left is the members of an open world that have said goodbye since the sponsor's last list. The next will lack them.
	left base.Set
}

// newAttempt keeps the state and the rows that the last one had got, if any.
func (m *Membership) newAttempt() {
	log := follower.New(m.cfg, m.game, m.driver)
	resumes := m.attempt != nil && m.attempt.Stage() != joiner.Weighing && m.attempt.log.Place() != wire.Place{}
	if resumes {
		log = m.attempt.log
		log.ForgetFeed()
	}
	m.links.Local.Settings.Resumes = resumes
	m.attempt = &attempt{Joiner: m.search.Attempt(m.clock.Now(), m.own.id), log: log, mustAsk: resumes}
}

func (a *attempt) receive(l *links.Link, p *wire.Packet) error {
	if a.Stage() == joiner.Seeking || l.Seat() != a.Sponsor() {
		return nil
	}
	return a.log.Receive(&l.Link, p)
}

// HasState reports whether a session that is Joining has a state to show.
func (m *Membership) HasState() bool {
	return m.attempt != nil && m.attempt.log.State() != follower.Waiting
}

// startJoining turns a session that meant to start a match into a newcomer.
func (m *Membership) startJoining() {
	m.notify(Notice{Kind: MustJoin})
	cfg := m.cfg
	m.search = joiner.NewSearch(m.clock.Now(), joiner.Patience{Sync: cfg.SyncTimeout, Timeout: cfg.Timeout, Window: cfg.ReconnectWindow})
	if !m.window.Awaited().Empty() {
		m.notify(Notice{Kind: Report, Event: contract.Event{Kind: contract.Unpaused}})
		m.notify(Notice{Kind: Awaiting})
	}
	m.window = liveness.NewWindow(cfg.ReconnectWindow)
	m.newAttempt()
	m.driver.BeginCatchUp()
	for _, l := range m.links.All() {
		switch l.Role {
		case links.Candidate:
			m.dropCandidate(m.seats[l.Seat()])
		case links.Member:
			m.removeMember(l)
			l.Role = links.Upstream
			// A peer that took us for a starter has restarted too, and is no member.
			if l.Closed() || l.Running() && l.PeerStatus != wire.StatusJoining {
				m.dial(m.seats[l.Seat()], links.Upstream)
			}
		}
	}
}

func (m *Membership) retryJoin() {
	m.links.RenewNonce()
	m.newAttempt()
	for id := range m.others().All() {
		if s := m.seats[id]; s.link != nil {
			m.hangUp(s.link, base.Restarted)
			m.dial(s, links.Upstream)
		}
	}
}

// upstreamLeft takes a member's goodbye.
func (m *Membership) upstreamLeft(l *links.Link, reason base.Reason) {
	l.Close(m.clock.Now(), wire.Goodbye{Reason: base.Restarted, Answer: true})
	switch reason {
	case base.Left:
		m.search.Left(l.Seat())
		if a := m.attempt; m.cfg.SeatHold > 0 && a.List().Version > 0 && a.Stage() != joiner.Named && l.Seat() != a.Sponsor() {
			a.left = a.left.With(l.Seat())
		}
	case base.Expired:
		m.search.Expired(l.Seat())
	}
}

// hearUpstream takes a member's message. An error means that it broke the protocol.
func (m *Membership) hearUpstream(l *links.Link, msg *session.Message) error {
	switch a := m.attempt; {
	case m.phase.Departing():
	case msg.Kind == wire.MsgMembers:
		return m.takeList(l, msg.Body)
	case msg.Kind == wire.MsgNoSnapshot && a.Follow(l.Seat()):
		m.fail(msg.Cause, base.Left)
	case msg.Kind == wire.MsgSnapshot && msg.Snapshot.Purpose.Feeds() && a.Follow(l.Seat()):
		if err := m.links.Opening.Followed(&l.Link); err != nil {
			m.fail(err, base.Left)
		} else if err := a.log.Restart(&l.Link, &msg.Snapshot); err != nil {
			m.fail(err, base.Left)
		}
	default:
		return m.hearOfSeat(msg)
	}
	return nil
}

func (m *Membership) takeList(l *links.Link, body []byte) error {
	list, err := wire.ParseMemberList(body, m.roster.Seats())
	if err != nil {
		return err
	}
	if use, err := m.attempt.TakeList(l.Seat(), list, m.roster.Seats()); !use {
		return err
	}
	m.attempt.left = base.Set{}
	if m.attempt.mustAsk && list.Version > 0 {
		m.attempt.mustAsk = false
		l.Say(m.attempt.log.Place().Message())
	}
	for id := range m.others().All() {
		s, told := m.seats[id], &list.Seats[id]
		s.key = cmp.Or(told.Key, s.key)
		s.moved = s.moved || told.Moved
		// Our own settings know best, unless the member has come from elsewhere since.
		addr := contract.Addr(told.Addr)
		live, linked := list.View.Seats[id].Lost == base.Present, s.link != nil && s.link.Running()
		if !live && m.cfg.SeatHold > 0 && s.link != nil && s.link.Closed() {
			m.redirect(s, s.addr) // for whoever takes it next
		}
		if live && !linked && (s.link == nil || told.Moved && addr != "" && addr != s.addr) {
			m.redirect(s, addr)
		}
	}
	return nil
}

func (m *Membership) redirect(s *seat, addr contract.Addr) {
	if other := m.links.At(addr); other != nil && other.Running() {
		return
	}
	m.links.Remove(s.link)
	s.addr = addr
	m.dial(s, links.Upstream)
}

// CatchUp makes one tick's requests of a session that is Joining.
func (m *Membership) CatchUp() {
	a := m.attempt
	if a.Stage() < joiner.Following || !a.log.Fed() || a.log.Load(&m.seats[a.Sponsor()].link.Link) {
		return
	}
	now := m.clock.Now()
	for range a.log.Share(now) {
		a.log.Play(true)
	}
	if a.log.Behind() > 0 {
		m.search.Advance(now)
	}
}

// heartbeat tells the sponsor, once a second, that we are busy with what it cannot see.
func (m *Membership) heartbeat() {
	a, now := m.attempt, m.clock.Now()
	if l := m.seats[a.Sponsor()].link; now >= a.heartbeatAt && l.Running() {
		a.heartbeatAt = now + time.Second
		l.Say(wire.Ready(0))
	}
}

// Played is how much of its catching up such a session has done, from 0 to 1.
func (m *Membership) Played() float64 { return m.attempt.log.Played() }

func (m *Membership) watchJoin() {
	a, progress := m.attempt, m.survey()
	if o := &m.links.Opening; o.Expected() && m.clock.Now()-o.MovedAt() < time.Second && !m.HasState() {
		m.search.Advance(o.MovedAt())
		if a.Stage() != joiner.Seeking {
			m.heartbeat() // the match's save or content may be coming from another member
		}
	}
	if m.driver.Stopped() {
		m.search.Restart(m.clock.Now())
	}
	if err := m.joinFailure(progress); err != nil {
		m.fail(err, base.Left)
		return
	}
	m.reportCatchUp()
	switch step := a.Next(progress); {
	case step == joiner.Retry:
		m.retryJoin()
	case step == joiner.SayBusy:
		m.heartbeat()
	case step == joiner.SayReady:
		m.seats[a.Sponsor()].link.Say(wire.Ready(a.List().Version))
	case step == joiner.Play && m.game.Fulfilled():
		m.takeSeat()
	}
}

// survey returns how the attempt stands, and tells the search what it has seen.
func (m *Membership) survey() joiner.Progress {
	a := m.attempt
	p := joiner.Progress{Now: m.clock.Now(), Loaded: a.log.Fed() && a.log.State() == follower.Following, Frame: a.log.Frame(), InHand: a.log.Behind()}
	received := 0
	for id := range m.others().All() {
		l := m.seats[id].link
		if l == nil {
			continue
		}
		if l.PeerStatus == wire.StatusJoining && !l.Closed() {
			p.Answering = p.Answering.With(id)
			m.search.Heard(id, l.LastHeard())
		}
		if l.PeerStatus == wire.StatusRunning && !l.Closed() {
			m.search.HeardStarter(id, l.LastHeard())
		}
		if m.cfg.Lobby.Departure(l.Addr) != base.Present {
			m.search.Left(id)
		}
		switch {
		case a.left.Has(id):
		case l.Closed(), l.Running() && l.TimedOut():
			p.Broken = p.Broken.With(id)
		case l.Running():
			p.Linked = p.Linked.With(id)
			m.search.Met()
			have, _ := l.Restored()
			received += have
			m.takeView(l)
		}
	}
	m.search.Receive(p.Now, received)
	return p
}

// joinFailure returns the error to end a search with, or nil.
func (m *Membership) joinFailure(p joiner.Progress) error {
	outlook := m.search.Outlook(p.Now, m.others(), !m.attempt.Members().Minus(p.Linked).Empty())
	switch {
	case outlook == joiner.Deserted:
		return fmt.Errorf("%w: its last player left before we had joined", base.ErrMatchGone)
	case outlook == joiner.Expired:
		return fmt.Errorf("%w: %w before we had joined", base.ErrMatchGone, base.ErrReconnectTimeout)
	case !m.clock.MayTimeOut():
	case outlook == joiner.Silent && m.cfg.Lobby.Outage() == nil:
		return fmt.Errorf("%w: its players stopped answering before we had joined", base.ErrMatchGone)
	case outlook == joiner.TooSlow:
		return fmt.Errorf("%w after %v: could not join the running match: %s", base.ErrSyncTimeout, m.cfg.SyncTimeout, m.joinObstacle())
	}
	return nil
}

// takeView passes on a member's news, which matters once we are named.
func (m *Membership) takeView(l *links.Link) {
	if m.attempt.Stage() != joiner.Named {
		return
	}
	if data, ok := l.TakeNews(); ok {
		news, _ := wire.ParseNews(data) // what is wrong reads as a view that is not settled
		m.attempt.Hear(l.Seat(), &news)
	}
}

func (m *Membership) joinObstacle() string {
	switch missing := m.unanswered(m.attempt.Members()); {
	case missing != "":
		return missing
	case m.attempt.Stage() == joiner.Seeking:
		return "its longest-standing member did not answer"
	case !m.HasState() && m.links.Opening.Expected() && m.links.Opening.Share() < 1:
		return "its save or content did not arrive"
	case !m.HasState():
		return "the snapshot did not arrive"
	}
	return "we did not catch up; call AdvanceFrame every tick, with steps that are faster than the match's"
}

func (m *Membership) takeSeat() {
	a := m.attempt
	list := a.List()
	m.attempt = nil
	m.search = nil
	m.links.Local.Settings.Resumes = false
	m.notify(Notice{Kind: Joined, From: list.Target, Paused: m.Paused()})
	m.roster.Restore(list)
	m.announced = m.roster.Ours()
	m.driver.TakeSeat(a.log.Rows(), a.log.Last())
	m.own.log.Reset(list.Target, nil)
	for id := range m.others().All() {
		s := m.seats[id]
		if a.Members().Has(id) {
			s.log.Reset(list.Target, m.lastRecord(a, s))
			m.addMember(s.link, list.Target)
			continue
		}
		m.driver.Cut(s.handles, list.View.Seats[id].Lost)
		s.lostAt = m.clock.Now()
		if s.link != nil {
			m.hangUp(s.link, base.Restarted)
			s.link = nil
		}
	}
	m.tell(m.own, contract.Event{Kind: contract.Joined, Frame: list.Target})
	for id := range a.Members().All() {
		m.blame(m.seats[id].link, m.roster.Hear(id, a.View(id)))
	}
	m.lose(m.kicked.Intersect(m.roster.Survivors()), base.Kicked)
}

// lastRecord rebuilds, from the last row, a member's record of the frame before
// our first. Its next delta is against that, or stands alone.
func (m *Membership) lastRecord(a *attempt, s *seat) (record []byte) {
	for handle := range s.handles.All() {
		record = m.cfg.Format.AppendInput(record, a.log.Last().Inputs[handle])
	}
	return record
}
