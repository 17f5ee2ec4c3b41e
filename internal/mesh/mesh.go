// Package mesh is the topology without a server: every player has a link to every
// other, and a frame is final when all their inputs have come. It carries out what
// the machines in the folders below it decide.
package mesh

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/admission"
	"github.com/rollback/rollback/internal/mesh/joiner"
	"github.com/rollback/rollback/internal/mesh/liveness"
	"github.com/rollback/rollback/internal/mesh/roster"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/feed"
)

// seat is one peer's place in the match. It outlives the peer's links.
type seat struct {
	id      base.Seat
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
	link *peer.Link
	// candidate is nil unless a session is waiting to take the seat.
	candidate *candidate
	// lastNonce is that of the newest session to have got a link for this seat.
	lastNonce wire.Nonce
	// silentFrom is when it was last heard, as of when it was last among the silent.
	// Its present silence counts only from reprievedAt on.
	silentFrom, reprievedAt time.Duration
	// recallAt is the earliest time for another recall of its player.
	recallAt time.Duration
}

// Mesh implements peer.Topology.
type Mesh struct {
	peer.Parts
	feed   *feed.Feed
	roster *roster.Roster
	judge  *liveness.Judge
	window *liveness.Window
	door   *admission.Door
	// search and attempt are nil unless we are joining.
	search  *joiner.Search
	attempt *attempt

	// seats is nil at an index that is not a seat. own is among them.
	seats [base.MaxSeats]*seat
	own   *seat
	// members is the links to the survivors that we have met. It is replaced when
	// one goes, never changed in place, so a loop over it may dismiss them.
	members []*peer.Link
	// announced is the news that every member has been given.
	announced wire.News
	// detoured is set while some link needs a carrier.
	detoured bool
	// expired is set if the match has ended because a reconnect window ran out.
	expired bool
	// kicked is whom our game has removed. That stands if we go on to join a match that has them.
	kicked base.Set

	notices  []peer.Notice
	scratch  []byte
	carriers []*peer.Link // scratch
}

// New returns a mesh that is about to shake hands with every seat that is not reserved.
func New(parts peer.Parts, f *feed.Feed) *Mesh {
	cfg, settings := parts.Config, &parts.Links.Local.Settings
	m := &Mesh{
		Parts: parts, feed: f, door: admission.NewDoor(cfg, parts.Links),
		judge: liveness.NewJudge(settings.Notify), window: liveness.NewWindow(cfg.ReconnectWindow),
	}
	self := cfg.Local.First()
	seats := base.SetOf(self)
	for _, remote := range cfg.Remotes {
		seats = seats.With(remote.Handles.First())
	}
	m.roster = roster.New(self, seats, seats.Intersect(settings.Reserved))
	m.announced = m.roster.Ours()
	m.own = m.addSeat(contract.SeatConfig{Handles: cfg.Local, Key: settings.Key})
	for _, remote := range cfg.Remotes {
		m.addSeat(remote)
	}
	if !settings.Reserved.Empty() {
		m.Timeline.Cut(settings.Reserved, base.Vacant)
		m.Timeline.KeepHistory()
	}
	for id := range m.roster.Survivors().All() {
		m.dial(m.seats[id], peer.Member)
	}
	return m
}

func (m *Mesh) addSeat(c contract.SeatConfig) *seat {
	s := &seat{
		id: c.Handles.First(), handles: c.Handles, addr: c.Addr, key: c.Key,
		log:    inputlog.NewStream(retention(m.Config.QueueLength), m.Config.Format.MaxRecord(c.Handles.Len())),
		intake: newIntake(m.Parts, m.roster, c.Handles),
	}
	m.seats[s.id] = s
	return s
}

// retention is how many frames of a stream may still be needed by some peer.
// No peer's input is more than its queue length past what it holds of any
// other's, so a survivor lacks at most its own length plus the lost peer's.
func retention(longestQueue int) int { return 2*longestQueue + 2 }

// others is every seat but ours.
func (m *Mesh) others() base.Set { return m.roster.Seats().Without(m.own.id) }

func (m *Mesh) dial(s *seat, role peer.Role) {
	s.link = m.Links.Dial(s.addr, role, s.handles.List(), s.handles)
}

// hangUp closes a link and forgets it.
func (m *Mesh) hangUp(l *peer.Link, reason base.Reason) {
	l.Close(m.Clock.Now(), wire.Farewell{Reason: reason})
	m.Links.Remove(l)
}

func (m *Mesh) notify(n peer.Notice) { m.notices = append(m.notices, n) }

// tell has the game told something about a seat.
func (m *Mesh) tell(s *seat, e contract.Event) {
	e.Addr = s.addr
	e.Handles = s.handles.List()
	m.notify(peer.Notice{Kind: peer.Tell, Event: e})
}

// fail has the session ended. The caller does nothing more.
func (m *Mesh) fail(err error, reason base.Reason) {
	m.notify(peer.Notice{Kind: peer.Failed, Err: err, Reason: reason})
}

// done returns the notices of the call in hand.
func (m *Mesh) done() []peer.Notice {
	notices := m.notices
	m.notices = m.notices[:0]
	return notices
}

// Link implements peer.Topology.
func (m *Mesh) Link(seat base.Seat) *peer.Link { return m.seats[seat].link }

// Paused implements peer.Topology.
func (m *Mesh) Paused() bool { return m.window.Paused() }

// Greeted implements peer.Topology.
func (m *Mesh) Greeted(l *peer.Link, h *wire.Hello, outcome protocol.Outcome) []peer.Notice {
	answersUs := !h.Request && h.Echo == m.Links.Local.Nonce
	switch {
	case l.Role == peer.Guide && answersUs && h.Status == wire.StatusStarting && m.attempt.Needs(l.Seat()):
		// It met us before we knew that the match was running, and only a new
		// nonce tells it that we are not that starter.
		m.retryJoin()
	case answersUs && h.Status == wire.StatusGone && outcome == protocol.Refused && !m.Phase.Started():
		if m.attempt == nil {
			m.startJoining()
		}
		m.search.Expired(l.Seat())
	case l.Role != peer.Member:
	case *m.Phase == peer.Starting && l.PeerStatus == wire.StatusJoining:
		m.startJoining()
	case outcome == protocol.Established:
		m.enlist(l, 0)
	}
	return m.done()
}

// Receive implements peer.Topology.
func (m *Mesh) Receive(l *peer.Link, p *wire.Packet) []peer.Notice {
	var err error
	switch l.Role {
	case peer.Member:
		err = m.receiveStreams(l, p)
	case peer.Guide:
		err = m.attempt.receive(l, p)
		if errors.Is(err, base.ErrSerialization) {
			m.fail(err, base.Left) // which is no fault of the guide's
			return m.done()
		}
	}
	switch {
	case err != nil:
	case p.Has&wire.HasFarewell != 0:
		m.takeFarewell(l, p.Farewell)
	case p.Has&wire.HasNews != 0 && l.Role == peer.Member:
		err = m.takeNews(l)
	}
	m.blame(l, err)
	return m.done()
}

// Hear implements peer.Topology.
func (m *Mesh) Hear(l *peer.Link, msg peer.Message) []peer.Notice {
	switch l.Role {
	case peer.Guide:
		m.blame(l, m.hearGuide(l, &msg))
	case peer.Candidate:
		m.blame(l, m.hearCandidate(l, &msg))
	case peer.Member:
		m.blame(l, m.hearOfSeat(&msg))
	}
	return m.done()
}

// Watch implements peer.Topology.
func (m *Mesh) Watch() []peer.Notice {
	m.door.Renew()
	m.route()
	switch {
	case m.attempt == nil:
		m.watchMembers()
	case *m.Phase == peer.Joining:
		m.watchJoin()
	}
	return m.done()
}

// Admit implements peer.Topology.
func (m *Mesh) Admit() []peer.Notice {
	for id := range m.others().All() {
		m.serveCandidate(m.seats[id])
		m.recall(m.seats[id])
	}
	if *m.Phase == peer.Starting {
		m.begin()
	}
	return m.done()
}

// begin starts the match once we have met every survivor.
func (m *Mesh) begin() {
	switch {
	case len(m.members) == m.roster.Survivors().Len() && m.orphaned():
		m.fail(fmt.Errorf("%w: every player that is left has restarted, so nobody holds its state", base.ErrMatchGone), base.Left)
	case len(m.members) == m.roster.Survivors().Len():
		m.notify(peer.Notice{Kind: peer.Begun})
	case m.SyncExpired():
		err := fmt.Errorf("%w after %v: %s", base.ErrSyncTimeout, m.Config.SyncTimeout, m.unanswered(m.roster.Survivors()))
		if m.orphaned() {
			err = fmt.Errorf("%w: %w", base.ErrMatchGone, err)
		}
		m.fail(err, base.Left)
	}
}

// orphaned reports whether some of those who have met came back to a match that
// had begun, and none of them is in its first session.
func (m *Mesh) orphaned() bool {
	standings := []base.Standing{m.Links.Local.Settings.Standing}
	for _, l := range m.members {
		standings = append(standings, l.Peer.Standing)
	}
	return slices.Contains(standings, base.Returning) && !slices.Contains(standings, base.Fresh)
}

// unanswered describes those of some seats' links that are not running.
func (m *Mesh) unanswered(seats base.Set) string {
	var missing []string
	for id := range seats.All() {
		if l := m.seats[id].link; l != nil && !l.Running() {
			missing = append(missing, l.Unanswered())
		}
	}
	return strings.Join(missing, "; ")
}

// Deadline implements peer.Topology.
func (m *Mesh) Deadline() time.Duration {
	if !m.Phase.Started() || !m.roster.Settled() || !m.roster.Silent().Empty() || m.detoured {
		return peer.AtOnce
	}
	// Nothing else can be due before some member has been silent for a while.
	deadline, patience := m.window.Deadline(), min(m.judge.Suspicion(), m.Links.Local.Missing())
	for _, l := range m.members {
		deadline = min(deadline, l.LastHeard()+patience)
	}
	return deadline
}
