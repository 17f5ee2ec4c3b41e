// Package membership is who plays in a mesh, and the exchange of inputs with them: the start,
// losses and their cuts, the reconnect window, and joins. It makes and closes the links to
// players, and carries out what packages roster, liveness, admission and joiner decide.
//
// Local input and packets go in. Final inputs, cuts and joins come out, into the driver.
// Whatever else must follow, it returns as notices.
package membership

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/admission"
	"github.com/rollback/rollback/internal/mesh/joiner"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/mesh/liveness"
	"github.com/rollback/rollback/internal/mesh/roster"
	"github.com/rollback/rollback/internal/session"
)

// seat is one peer's place in the match. It outlives the peer's links.
type seat struct {
	id      base.Handle
	handles base.Set
	addr    contract.Addr
	// moved says that addr was learnt mid-match, so a newcomer's settings lack it.
	moved bool
	// toldTo is the members that we have sent addr, and hint what we were sent.
	toldTo base.Set
	hint   hint
	key    base.SeatKey
	// log is the records of its current incarnation, and intake checks them.
	log    *inputlog.Log
	intake intake

	// link is to its current or last player. It is nil for our own seat, and for
	// one whose player we have never dialled.
	link *links.Link
	// candidate is nil unless a session is waiting to take the seat.
	candidate *candidate
	// lastNonce is that of the newest session to have got a link for this seat.
	lastNonce wire.Nonce
	// silentFrom is when it was last heard, as of when it was last among the silent.
	// Its present silence counts only from countedFrom on.
	silentFrom, countedFrom time.Duration
	// missedInOutage is set if we were out of touch with the lobby at some time since it was last heard.
	missedInOutage bool
	// recallAt is the earliest time for another recall of its player.
	recallAt time.Duration
	// lostAt is when its last cut was decided, and departsAt the frame of the last departure that we wrote for it.
	lostAt    time.Duration
	departsAt base.Frame
}

// Membership is one player's view of the match.
type Membership struct {
	cfg    *contract.Config
	game   contract.Game
	driver *driver.Driver
	links  *links.Table
	clock  *session.Clock
	phase  *session.Phase

	roster     *roster.Roster
	detector   *liveness.Detector
	window     *liveness.Window
	challenger *admission.Challenger
	// search and attempt are nil unless we are joining.
	search  *joiner.Search
	attempt *attempt

	// seats is nil at an index that is not a seat. own is among them.
	seats [base.MaxSeats]*seat
	own   *seat
	// members is the links to the survivors that we have met. It is replaced when
	// one goes, never changed in place, so a loop over it may dismiss them.
	members []*links.Link
	// announced is the news that every member has been given, and initial that which goes without saying.
	announced, initial wire.News
	// metReturning is set once we have met a peer that came back to a match which had begun. It may have left since.
	metReturning bool
	// concluded is set by StopWaiting.
	concluded bool
	// detoured is set while some link needs a carrier.
	detoured bool
	// expired is set if the match has ended because a reconnect window ran out.
	expired bool
	// kicked is whom our game has removed. That stands if we go on to join a match that has them.
	kicked base.Set
	// noted is set if our last record had notes.
	noted bool

	notices  []Notice
	scratch  []byte
	carriers []*links.Link // scratch
}

// New returns one that is about to shake hands with every seat that is not reserved.
func New(cfg *contract.Config, game contract.Game, d *driver.Driver, table *links.Table, clock *session.Clock, phase *session.Phase) *Membership {
	settings := &table.Local.Settings
	m := &Membership{
		cfg: cfg, game: game, driver: d, links: table, clock: clock, phase: phase, challenger: admission.NewChallenger(cfg, table.Port),
		detector: liveness.NewDetector(settings.Notify), window: liveness.NewWindow(cfg.ReconnectWindow),
	}
	self := cfg.Local.First()
	seats := base.SetOf(self)
	for _, remote := range cfg.Remotes {
		seats = seats.With(remote.Handles.First())
	}
	m.roster = roster.New(self, seats, seats.Intersect(settings.Reserved))
	m.initial = m.roster.Ours()
	m.announced = m.initial
	m.own = m.addSeat(contract.SeatConfig{Handles: cfg.Local, Key: settings.Key})
	for _, remote := range cfg.Remotes {
		m.addSeat(remote)
	}
	if !settings.Reserved.Empty() {
		m.driver.Cut(settings.Reserved, base.Vacant)
		m.driver.KeepHistory()
	}
	for id := range m.roster.Survivors().All() {
		m.dial(m.seats[id], links.Member)
	}
	return m
}

func (m *Membership) addSeat(c contract.SeatConfig) *seat {
	s := &seat{
		id: c.Handles.First(), handles: c.Handles, addr: c.Addr, key: c.Key, departsAt: base.NullFrame,
		log:    inputlog.NewStream(retention(m.cfg.QueueLength), m.cfg.Format.MaxRecord(c.Handles.Len())),
		intake: m.newIntake(c.Handles),
	}
	m.seats[s.id] = s
	return s
}

// retention is how many frames of a stream may still be needed by some peer.
// No peer's input is more than its queue length past what it holds of any
// other's, so a survivor lacks at most its own length plus the lost peer's.
func retention(longestQueue int) int { return 2*longestQueue + 2 }

// others is every seat but ours.
func (m *Membership) others() base.Set { return m.roster.Seats().Without(m.own.id) }

func (m *Membership) dial(s *seat, role links.Role) {
	s.link = m.links.Dial(s.addr, role, s.handles.List(), s.handles)
}

// hangUp closes a link and forgets it.
func (m *Membership) hangUp(l *links.Link, reason base.Reason) {
	l.Close(m.clock.Now(), wire.Goodbye{Reason: reason})
	m.links.Remove(l)
}

// Link returns the link to a seat's current or last player, or nil.
func (m *Membership) Link(seat base.Handle) *links.Link { return m.seats[seat].link }

// Reach is Link, or that to the seat's candidate if it has one.
func (m *Membership) Reach(seat base.Handle) *links.Link { return m.seats[seat].reach() }

// Count is the number of other members that we have met.
func (m *Membership) Count() int { return len(m.members) }

// Paused reports whether the match waits for a player to return.
func (m *Membership) Paused() bool { return m.window.Paused() }

// Lost reports whether a seat is empty, and whether the match waits for its player.
func (m *Membership) Lost(seat base.Handle) (lost, awaited bool) {
	return m.roster.Lost().Has(seat), m.window.Awaited().Has(seat)
}

// HandleHello takes a hello that a player's link has handled.
func (m *Membership) HandleHello(l *links.Link, h *wire.Hello, outcome protocol.Outcome) []Notice {
	answersUs := !h.Request && h.Echo == m.links.Local.Nonce
	switch {
	case l.Role == links.Upstream && answersUs && h.Status == wire.StatusStarting && m.attempt.Needs(l.Seat()):
		// It met us before we knew that the match was running, and only a new
		// nonce tells it that we are not that starter.
		m.retryJoin()
	case answersUs && h.Status == wire.StatusGone && outcome == protocol.Refused && !m.phase.Started():
		if m.attempt == nil {
			m.startJoining()
		}
		m.search.Expired(l.Seat())
	case l.Role != links.Member:
	case *m.phase == session.Starting && l.PeerStatus == wire.StatusJoining:
		m.startJoining()
	case outcome == protocol.Established:
		m.addMember(l, 0)
	}
	return m.takeNotices()
}

// Receive takes a packet that a player's link has checked.
func (m *Membership) Receive(l *links.Link, p *wire.Packet) []Notice {
	var err error
	switch l.Role {
	case links.Member:
		err = m.receiveStreams(l, p)
	case links.Upstream:
		err = m.attempt.receive(l, p)
		if errors.Is(err, base.ErrSerialization) {
			m.fail(err, base.Left) // which is no fault of the member's
			return m.takeNotices()
		}
	}
	switch {
	case err != nil:
	case p.Has&wire.HasGoodbye != 0:
		m.takeGoodbye(l, p.Goodbye)
	case p.Has&wire.HasNews != 0 && l.Role == links.Member:
		err = m.takeNews(l)
	}
	m.blame(l, err)
	return m.takeNotices()
}

// Hear takes a message from a player that is not about a desync.
func (m *Membership) Hear(l *links.Link, msg session.Message) []Notice {
	switch l.Role {
	case links.Upstream:
		m.blame(l, m.hearUpstream(l, &msg))
	case links.Candidate:
		m.blame(l, m.hearCandidate(l, &msg))
	case links.Member:
		m.blame(l, m.hearOfSeat(&msg))
	}
	return m.takeNotices()
}

// Watch runs the timers that lose players, or that end our own join.
func (m *Membership) Watch() []Notice {
	m.challenger.Refill()
	m.route()
	switch {
	case m.attempt == nil:
		m.watchMembers()
	case *m.phase == session.Joining:
		m.watchJoin()
	}
	return m.takeNotices()
}

// Admit runs those that let players in, and that start the match.
func (m *Membership) Admit() []Notice {
	for id := range m.others().All() {
		m.serveCandidate(m.seats[id])
		m.recall(m.seats[id])
	}
	if *m.phase == session.Starting {
		m.begin()
	}
	return m.takeNotices()
}

// begin starts the match once we have met every survivor.
func (m *Membership) begin() {
	switch {
	case len(m.members) == m.roster.Survivors().Len() && m.orphaned():
		m.fail(fmt.Errorf("%w: every player that is left has restarted, so nobody holds its state", base.ErrMatchGone), base.Left)
	case len(m.members) == m.roster.Survivors().Len():
		m.startIfReady()
	case m.clock.Expired(m.cfg.SyncTimeout):
		err := fmt.Errorf("%w after %v: %s", base.ErrSyncTimeout, m.cfg.SyncTimeout, m.unanswered(m.roster.Survivors()))
		if m.orphaned() {
			err = fmt.Errorf("%w: %w", base.ErrMatchGone, err)
		}
		m.fail(err, base.Left)
	}
}

// startIfReady waits for everyone to have the match's save or content, if there is any.
func (m *Membership) startIfReady() {
	ready, err := m.links.Opening.Start(func(yield func(*session.Link) bool) {
		for _, l := range m.members {
			if !yield(&l.Link) {
				return
			}
		}
	})
	if err != nil {
		m.fail(err, base.Left)
	} else if ready {
		m.notify(Notice{Kind: Started, Paused: m.Paused()})
	}
}

// orphaned reports whether some of those who have met came back to a match that
// had begun, and none of them is in its first session.
func (m *Membership) orphaned() bool {
	standings := []base.Standing{m.links.Local.Settings.Standing}
	for _, l := range m.members {
		standings = append(standings, l.Peer.Standing)
	}
	return (m.metReturning || standings[0] == base.Returning) && !slices.Contains(standings, base.Fresh)
}

// unanswered describes those of some seats' links that are not running.
func (m *Membership) unanswered(seats base.Set) string {
	var missing []string
	for id := range seats.All() {
		if l := m.seats[id].link; l != nil && !l.Running() {
			missing = append(missing, l.Unanswered())
		}
	}
	return strings.Join(missing, "; ")
}

// Deadline is when those two next need to run, if no packet says otherwise.
func (m *Membership) Deadline() time.Duration {
	if !m.phase.Started() || !m.roster.Settled() || !m.roster.Silent().Empty() || m.detoured {
		return session.AtOnce
	}
	// Nothing else can be due before some member has been silent for a while.
	deadline, patience := m.window.Deadline(), min(m.detector.Suspicion(), m.links.Local.Missing())
	if !m.roster.MissingVoters().Empty() {
		deadline = min(deadline, m.clock.Now()+patience) // the lobby may have word of them
	}
	for _, l := range m.members {
		deadline = min(deadline, l.LastHeard()+patience)
	}
	return deadline
}
