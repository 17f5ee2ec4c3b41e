// Package server is the arbiter of one match: it alone writes the log, on its own clock,
// and treats inputs and states as bytes. It is a state machine with no socket, clock or
// goroutine. Its owner gives it every packet that is waiting, and then calls Tick.
package server

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
	"github.com/rollback/rollback/socket"
)

type phase uint8

const (
	recovering phase = iota // a successor waits for the players' logs
	gathering               // the clock has not started
	running
	over
)

const (
	// firstPeriod is the time between ticks until the match's FPS is known.
	firstPeriod = time.Second / 60
	// longestPeriod keeps the links of a game with a low FPS alive.
	longestPeriod = 50 * time.Millisecond
	// idlePeriod is that while there is no client.
	idlePeriod = time.Second
	// spectatorEvery is the ticks from one of a spectator's turns to the next.
	spectatorEvery = 3
)

// Server is the arbiter of one match. It is for one goroutine at a time.
type Server struct {
	// cfg is given, with what the host has added.
	cfg, given Config
	phase      phase
	// now counts the forward steps of the owner's clock, which last read lastTime.
	now      time.Duration
	lastTime time.Time
	// tickAt is when the next tick is due, and ticks counts them.
	tickAt time.Duration
	ticks  int
	// endedAt is when the match became over, and ending why.
	endedAt time.Duration
	ending  base.Reason
	// closed is set by Close.
	closed bool

	local protocol.Local
	// clients is in order of age.
	clients   []*client
	byAddr    map[socket.Addr]*client
	seats     []seat
	responder responder

	// settings is those of the host, or of the player in its place. It, log and writer are nil until one has come.
	settings *wire.EnterRequest
	log      *journal.Log
	writer   *journal.Writer
	// recent is where the log of the last minutes begins. What is older is kept only for replays.
	recent wire.Position
	// short is set by ForgetOldLog.
	short bool

	growth    growth
	clock     clock
	pausing   pausing
	recovery  recovery
	backfill  backfill
	voting    voting
	quorum    quorum
	verdict   verdict
	cache     snapshotCache
	broadcast broadcast
	news      news
	chats     chatLog
	opening   opening
	stats     Stats

	packet  wire.Packet // scratch
	scratch []byte
}

// New returns a server that waits for its players.
func New(cfg Config, now time.Time) (*Server, error) {
	if err := cfg.applyDefaults(); err != nil {
		return nil, err
	}
	s := &Server{cfg: cfg, given: cfg, phase: gathering, lastTime: now, byAddr: map[socket.Addr]*client{}, seats: make([]seat, cfg.Players)}
	s.local = protocol.Local{
		MatchID: cfg.MatchID, Tick: firstPeriod, Idle: protocol.KeepAlive,
		Settings: wire.Settings{Arbitrated: true, Epoch: cfg.Epoch},
	}
	s.local.Line.LimitEach = cfg.SnapshotRate
	if cfg.Successor {
		s.phase = recovering
	}
	for handle := range s.everyone().All() {
		s.seats[handle] = s.newSeat(handle)
		if !cfg.Successor {
			s.seats[handle].chats.Charge(0, chatRate, chatRate.Count-firstChats)
		}
	}
	s.chats.before = make([]wire.ChatCount, cfg.Players)
	s.chats.newest = make([]wire.ChatCount, cfg.Players)
	s.verdict.witness = result.NewWitness(base.Set{})
	if cfg.Result != nil {
		s.restore(*cfg.Result)
	}
	return s, nil
}

func (s *Server) everyone() base.Set { return base.SetBelow(s.cfg.Players) }

func (s *Server) setTime(now time.Time) {
	const longestStep = 24 * time.Hour
	s.now += min(max(now.Sub(s.lastTime), 0), longestStep)
	s.lastTime = now
}

// Handle takes one packet, and does not keep it.
func (s *Server) Handle(from socket.Addr, packet []byte, now time.Time) {
	s.setTime(now)
	c := s.byAddr[from]
	switch {
	case wire.IsHello(packet):
		s.greet(c, from, packet)
	case c != nil:
		if err := s.receive(c, packet); err != nil {
			s.expel(c)
		}
	}
}

// Deadline is when Tick next has work. Handle can bring it forward.
func (s *Server) Deadline() time.Time {
	if len(s.clients) == 0 {
		return s.lastTime.Add(s.tickAt + idlePeriod - s.now)
	}
	return s.lastTime.Add(s.tickAt - s.now)
}

// Tick checks the deadlines and sends each client its packet, once a frame however often it is called.
func (s *Server) Tick(now time.Time) {
	s.setTime(now)
	// An owner that polls once a frame may come a little early, and must not lose the tick.
	period := min(s.local.Tick, longestPeriod)
	if s.now+period/8 < s.tickAt {
		return
	}
	s.tickAt = max(s.tickAt+period, s.now+period/2)
	s.ticks++
	for _, c := range s.clients {
		s.listen(c)
	}
	switch s.phase {
	case recovering:
		s.recover()
	case gathering:
		s.gather()
	case running:
		s.play()
	case over:
		s.admitLatecomers()
	}
	for _, c := range s.clients {
		s.passChats(c)
	}
	s.shareParcel()
	s.announce()
	s.flush()
	s.sweep()
}

// play is one tick of a running match.
func (s *Server) play() {
	s.fetchOldLog()
	s.admitWaiting()
	s.advanceClock()
	s.seeOff()
	s.fill()
	s.watchPause()
	s.countVotes()
	s.judge()
	s.seal()
	s.growth.measure(s.log.End())
	s.release()
	s.serveRequests()
	s.sendNews()
	s.forget()
	s.watchEnd()
}

func (s *Server) seal() {
	if err := s.writer.Seal(); err != nil {
		s.finish(base.Expired)
	}
}

// flush sends what is due. Spectators take turns, since they have no use for every tick.
func (s *Server) flush() {
	const spectatorPumps = 8
	pumps := spectatorPumps
	for i, c := range s.clients {
		switch {
		case !c.watches():
			c.pump(&s.scratch)
		case (s.ticks+i)%spectatorEvery != 0 && c.nextDownload() == nil && c.opened():
			continue
		case pumps > 0 && c.pump(&s.scratch):
			pumps--
		}
		c.Flush(s.now, true)
	}
}

// sweep forgets the links that have ended.
func (s *Server) sweep() {
	for _, c := range s.clients {
		if s.phase == over {
			s.closeWhenSent(c)
		}
		if c.expired(s.now) {
			s.drop(c)
		}
	}
	s.clients = slices.DeleteFunc(s.clients, func(c *client) bool { return c.stage == dropped })
}

// Remove ends the part of whoever is at an address. A player who was Kicked cannot
// come back. Call it while Config.Vouch still knows the address.
func (s *Server) Remove(addr socket.Addr, why base.Reason, now time.Time) {
	s.setTime(now)
	var handles base.Set
	if s.cfg.Vouch != nil {
		handles, _ = s.cfg.Vouch(addr)
	}
	for handle := range s.everyone().All() {
		if seat := &s.seats[handle]; seat.session != 0 && seat.addr == addr {
			handles = handles.With(handle)
		}
	}
	if c := s.byAddr[addr]; c != nil {
		s.close(c, wire.Goodbye{Reason: why})
	}
	handles = handles.Intersect(s.everyone())
	for handle := range handles.All() {
		s.seats[handle].unseated = s.cfg.Vouch != nil
	}
	s.vacate(handles, why)
}

// Players is the number of player handles.
func (s *Server) Players() int { return s.cfg.Players }

// Kick removes a player for good, with all who share its session.
func (s *Server) Kick(handle base.Handle) { s.vacate(s.seats[handle].group, base.Kicked) }

// SetHost names the player who may remove others.
func (s *Server) SetHost(handle base.Handle) { s.cfg.Host = handle }

// Close ends the match now, and tells everyone. An arbiter that will have a successor just stops.
func (s *Server) Close(now time.Time) {
	s.setTime(now)
	s.closed = true
	s.finish(base.Expired)
	for _, c := range s.clients {
		s.close(c, wire.Goodbye{Reason: base.Expired})
	}
}

// Done reports whether the match is over, and everyone has been told. It waits a minute, or
// the reconnect window, for a player who was away when the result was decided.
func (s *Server) Done() bool {
	return s.phase == over && !slices.ContainsFunc(s.clients, (*client).open) && !s.owesResult()
}

// Stats returns how the match is going.
func (s *Server) Stats() Stats {
	stats := s.stats
	stats.Running = s.phase == running
	stats.First = s.opening.First()
	stats.Spectators = s.spectators()
	for _, c := range s.clients {
		stats.Bytes += c.uploaded()
		if c.receiver != nil {
			have, _ := c.receiver.Received()
			stats.Bytes += have
		}
	}
	for held := range s.cache.all {
		stats.Bytes += held.Size()
	}
	stats.Bytes += s.chats.size + s.opening.size()
	if s.log != nil {
		stats.Frame = s.log.Tip.Complete()
		stats.Bytes += s.log.Size()
	}
	if stats.Running {
		stats.Players = s.log.Tip.Present().Len()
	}
	return stats
}
