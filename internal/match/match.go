package match

import (
	"fmt"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/roster"
)

// seat is one peer's place in the match. It outlives the peer's links.
type seat struct {
	match   *Match
	handles base.Set
	players int // the number of handles
	addr    contract.Addr
	moved   bool // addr was learnt mid-match, so a newcomer's settings lack it
	key     wire.SeatKey
	log     *inputlog.Log

	link      *link // to its current or last player; nil for our own
	candidate *link
	// lastNonce is that of the newest session to have got a link for this seat.
	lastNonce wire.Nonce
	yieldAt   time.Duration // when we leave if it has not accused us; 0 if not waiting
}

// Stats counts what a session has done.
type Stats struct {
	Rollbacks, Resimulated, Stalls, Skips uint64
	MaxDepth                              int
	// Depths counts rollbacks by depth; the last entry has all deeper ones.
	Depths [17]uint64
}

// Match is a peer that plays.
type Match struct {
	node
	Stats Stats

	self    base.Seat
	seats   [base.MaxPlayers]*seat
	taken   base.Set // the seats that exist
	own     *inputlog.Log
	roster  *roster.Roster
	members []*link // the running links to survivors
	started bool

	serviceAt time.Duration // when the timers are next to run
	dirty     bool          // something happened that they should see
	heard     bool          // inputs may have arrived since frames were last confirmed
	busy      bool          // some link does more than exchange inputs
	tickedAt  time.Duration // when Advance last sent

	players localPlayers
	pacing
	membership
	checksums
	audience
	repair  repair
	joiner  *joiner
	door    door
	leaving leaving
}

// New returns a session at time zero, which starts shaking hands when polled.
func New(cfg contract.Config, host contract.Host, game contract.Game) *Match {
	m := &Match{self: cfg.Local.First(), dirty: true}
	m.init(cfg, host, game)
	m.own = m.addSeat(contract.SeatConfig{Handles: cfg.Local, Key: m.local.Settings.Key}).log
	var vacant base.Set
	for _, remote := range cfg.Remotes {
		if m.addSeat(remote); remote.Addr == "" {
			vacant |= base.SetOf(remote.Handles.First())
			m.local.Settings.Reserved |= remote.Handles
			m.cut(remote.Handles.First(), base.Vacant)
		}
	}
	m.roster = roster.New(m.self, m.taken, vacant)
	m.announced, m.suspicion = *m.roster.Ours(), m.local.Settings.Notify
	m.startPlayers()
	m.startPacing()
	m.startChecksums(0)
	for id := range m.roster.Survivors().All() {
		m.dial(m.seats[id], roleMember)
	}
	m.startAudience()
	m.started = m.roster.Survivors() == 0
	return m
}

func (m *Match) addSeat(c contract.SeatConfig) *seat {
	s := &seat{match: m, handles: c.Handles, players: c.Handles.Len(), addr: c.Addr, key: c.Key}
	s.log = inputlog.NewStream(retention(m.cfg.QueueLength), m.cfg.Format.MaxRecord(c.Handles.Len()))
	id := c.Handles.First()
	m.seats[id] = s
	m.taken |= base.SetOf(id)
	for handle := range c.Handles.All() {
		m.local.Settings.Seats |= uint64(id) << (4 * handle)
	}
	return s
}

// retention is how many frames of a stream may still be needed by some peer.
// No peer's input is more than its queue length past what it holds of any
// other's, so a survivor lacks at most its own length plus the lost peer's.
func retention(longestQueue int) int { return 2*longestQueue + 2 }

func (m *Match) dial(s *seat, role role) {
	s.link = m.addLink(s.addr, role, handleList(s.handles))
	s.link.seat = s.handles.First()
	s.link.ep = protocol.Dial(&m.local, s.link, s.handles, m.now)
}

// State returns the stage of the session.
func (m *Match) State() State {
	switch {
	case m.ended:
		return StateEnded
	case m.joiner != nil && m.joiner.follower.ready:
		// There is a state to show, and the game must advance it to catch up.
		return StateRunning
	case !m.started:
		return StateSynchronizing
	case m.pause.active:
		return StatePaused
	}
	return StateRunning
}

// Confirmed is the last frame whose result never changes.
func (m *Match) Confirmed() base.Frame {
	if m.joiner != nil {
		// The sponsor's log is not the match's until every member has it.
		return base.NullFrame
	}
	return m.layer.Confirmed()
}

// Handle takes one packet.
func (m *Match) Handle(packet []byte, from contract.Addr) {
	l := m.find(from)
	m.heard = true
	if wire.IsHello(packet) {
		m.handleHello(l, packet, from)
		return
	}
	p, err := m.receive(l, packet)
	if p != nil {
		err = m.handlePacket(l, p)
	}
	if err != nil {
		m.misbehaved(l, err)
	}
}

func (m *Match) handlePacket(l *link, p *wire.Packet) error {
	var err error
	switch l.role {
	case roleMember:
		err = m.receiveStreams(l, p)
	case roleGuide:
		err = m.joiner.receive(l, p)
	}
	const routine = wire.HasAck | wire.HasInputs | wire.HasReport | wire.HasReply
	if err != nil || p.Has&^routine == 0 {
		return err
	}
	m.dirty = true
	if p.Has&wire.HasFarewell != 0 {
		m.handleFarewell(l, p.Farewell)
		return nil
	}
	if l.role == roleMember {
		return m.readNews(l)
	}
	return nil
}

// Poll runs the timers and sends what is due.
func (m *Match) Poll() {
	m.update()
	// Between two ticks of a match with nothing but inputs to send, nothing is
	// due, unless ticks are too far apart to time the keep-alives.
	if m.busy || m.leaving.active || m.local.Tick > m.local.Idle/4 || m.now-m.tickedAt >= m.local.Tick*3/2 {
		m.flush(m.leaving.active) // a leaver has no next tick to wait for
	}
}

func (m *Match) update() {
	if m.ended {
		return
	}
	if m.joiner == nil && m.heard {
		m.heard = false
		m.layer.Confirm()
	}
	if m.joiner == nil && m.layer.Collected() <= m.layer.Confirmed() {
		m.collect()
	}
	if (m.now >= m.serviceAt || m.dirty) && !m.ended {
		m.service()
	}
}

// service does all that depends on time, or on news.
func (m *Match) service() {
	m.serviceAt, m.dirty, m.door.knocks = m.now, false, 0
	if m.busy = m.talking || len(m.links) > len(m.members); m.talking {
		m.serviceChannels()
	}
	if m.joiner != nil {
		m.serviceJoiner()
		return
	}
	m.serviceMembers()
	m.compareSums()
	if m.archive.every > 0 {
		m.serviceArchive()
	}
	if len(m.links) > len(m.members) || m.feeding {
		m.serviceAudience()
		m.serviceCandidates()
	}
	if !m.started {
		m.serviceStart()
	}
	if m.leaving.active {
		m.serviceLeave()
	} else if m.calm() {
		// Nothing can be due before some member has been silent for a while.
		m.serviceAt = m.now + m.suspicion
		for _, l := range m.members {
			m.serviceAt = min(m.serviceAt, l.ep.LastHeard()+m.suspicion)
		}
	}
}

// calm reports whether the match is doing nothing but exchanging inputs.
func (m *Match) calm() bool {
	ours := m.roster.Ours()
	return m.started && !m.busy && ours.Settled && ours.Silent == 0 && m.pause.awaited == 0 && m.archive.every == 0
}

func (m *Match) serviceStart() {
	m.started = len(m.members) == m.roster.Survivors().Len()
	if m.started || !m.syncExpired() {
		return
	}
	var missing []string
	for id := range m.roster.Survivors().All() {
		if l := m.seats[id].link; !l.running() {
			missing = append(missing, unanswered(l))
		}
	}
	m.End(fmt.Errorf("%w after %v: %s", base.ErrSyncTimeout, m.cfg.SyncTimeout, strings.Join(missing, "; ")))
}

// collect takes each newly confirmed frame from the sync layer, before its
// cell or its inputs are reused.
func (m *Match) collect() {
	if !m.game.Fulfilled() {
		return
	}
	for m.layer.Collected() <= m.layer.Confirmed() {
		f, cell, ok := m.layer.Collect()
		if !ok {
			return
		}
		if cell >= 0 {
			if err := m.collectState(f, cell); err != nil {
				m.End(err)
				return
			}
		}
		if m.rows == nil && m.cfg.Recorder == nil {
			continue
		}
		row := m.finalRow(f)
		if m.rows != nil {
			m.rows.Append(row)
		}
		if m.cfg.Recorder != nil {
			m.cfg.Recorder.Row(f, row)
		}
	}
}
