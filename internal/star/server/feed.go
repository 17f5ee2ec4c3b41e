package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// How the log gets to the clients, and how long it is kept.

const (
	// retention is how far a client may fall behind before it needs a snapshot.
	retention = 2 * time.Minute
	// handOverDepth is how much log a player keeps for a successor, besides the broadcast delay.
	handOverDepth = 15 * time.Second

	// repeatBytes is how much of what is unacknowledged goes again in each packet, so
	// that a loss costs a tick. A spectator can afford to wait for a resend.
	repeatBytes, spectatorRepeatBytes = 600, 200
	// A backlog goes at between leastPace and mostPace bytes a tick, and at most inFlight ahead.
	leastPace = wire.MaxPacket
	mostPace  = 24 * wire.MaxPacket
	inFlight  = 256 << 10
	// quiet is the silence after which a client only gets keep-alives.
	quiet = 500 * time.Millisecond
)

// feed is one client's place in the log.
type feed struct {
	// generation is that of its last Start, and answered says that it has acknowledged that.
	generation uint8
	answered   bool
	// acked is the first byte that it lacks, sent the first that has not gone since the last
	// resend, and furthest the first that never has.
	acked, sent, furthest wire.Position
	// movedAt is when acked last grew, or everything after it was sent.
	movedAt time.Duration
	pace    int
	// goal is where the packets of the flush at goalAt end.
	goal   wire.Position
	goalAt time.Duration
}

// start tells a client where its log begins, and sends it from there.
func (s *Server) start(c *client, origin wire.Origin, from wire.Position) {
	if s.phase == running {
		s.seal()
	}
	c.feed = feed{generation: c.generation + 1, acked: from, sent: from, furthest: from, pace: 2 * leastPace, goalAt: -1}
	c.request = request{}
	c.downloads = nil
	c.enterStage(following)
	message := wire.Start{
		Generation: c.generation, Origin: origin, End: c.end(), Votes: int32(s.voting.next),
		Keep: int(s.frames(handOverDepth + s.cfg.BroadcastDelay)), Late: s.phase == running,
		Tolerance: s.cfg.Tolerance, BroadcastDelay: s.cfg.BroadcastDelay,
		Timeout: s.settings.Timeout, Notify: s.settings.Notify, ReconnectWindow: s.settings.ReconnectWindow,
		Pauses: s.pauseTerms().Rules,
	}
	if s.settings.InPlace {
		message.Keep = int(base.MaxFrame)
	}
	c.say(message.Message())
	s.tellPause(c)
	if c.plays() {
		s.openVotes(c, origin)
	}
}

// startAt is start for a client that will load a snapshot of frame f.
func (s *Server) startAt(c *client, f base.Frame) {
	ledger := s.log.Before(f)
	for part := range slices.Chunk(ledger.Append(nil), protocol.MaxMessage/2) {
		c.say(append([]byte{byte(wire.MsgLedger)}, part...))
	}
	s.start(c, wire.FromSnapshot, ledger.Position)
}

func (c *client) acknowledge(ack wire.LogAck) error {
	switch {
	case ack.Generation != c.generation:
		return nil
	case ack.Position > c.furthest:
		return fmt.Errorf("%w: it acknowledges byte %d of the log, which was never sent", codec.ErrMalformed, ack.Position)
	case ack.Position > c.acked:
		c.pace = min(c.pace+int(ack.Position-c.acked)/16, mostPace)
		c.acked = ack.Position
		c.movedAt = c.server.now
	}
	c.answered = true
	if c.plays() {
		c.server.broadcast.held = max(c.server.broadcast.held, c.acked)
	}
	return nil
}

// end is the first byte of the log that a client may not have yet.
func (c *client) end() wire.Position {
	switch {
	case c.stage != following || c.acked < c.server.log.First():
		return c.acked
	case c.watches():
		return max(c.server.broadcast.released, c.acked)
	}
	return c.server.log.End()
}

func (c *client) hasClock() bool {
	return c.inside() && c.opened() && (c.server.phase == running || c.server.phase == over)
}

// Fresh implements protocol.Piggyback.
func (c *client) Fresh(time.Duration) bool {
	return c.hasClock() && c.silence() < quiet+c.server.local.Tick && (c.plays() || c.acked < c.end())
}

// AddTo implements protocol.Piggyback.
func (c *client) AddTo(now time.Duration, b *wire.Builder) (more bool) {
	if !c.hasClock() {
		return false
	}
	if c.goalAt != now {
		c.plan(now)
	}
	piece := wire.LogPiece{Clock: c.server.clockReading(), Position: c.sent}
	if until := min(c.goal, c.sent+wire.Position(b.Room()-wire.LogOverhead)); until > c.sent {
		piece.Data = c.server.log.Bytes(c.sent, until)
		c.sent += wire.Position(len(piece.Data))
		c.furthest = max(c.furthest, c.sent)
	}
	b.Log(piece)
	return c.sent < c.goal
}

// plan chooses the bytes of one flush, which go from sent to goal.
func (c *client) plan(now time.Duration) {
	end, repeat := c.end(), wire.Position(repeatBytes)
	slack := 3*c.server.local.Tick + 2*c.RTT.Jitter
	if c.watches() {
		repeat = spectatorRepeatBytes
		slack *= 2
	}
	c.sent = min(max(c.sent, c.acked), end)
	if c.sent > c.acked && now-c.movedAt > c.RTT.Mean+slack {
		c.sent = c.acked
		c.pace = max(c.pace/2, leastPace)
	}
	c.goalAt = now
	c.goal = min(end, c.sent+wire.Position(c.pace), c.acked+inFlight)
	// Until it has read its Start, it would throw a backlog away.
	if !c.answered {
		c.sent = c.acked
		c.goal = min(end, c.acked+repeat)
	}
	c.sent = max(min(c.sent, c.goal-repeat), c.acked)
	if c.sent == c.acked {
		c.movedAt = now
	}
}

// broadcast is how much of the log the spectators may see.
type broadcast struct {
	// held is the most that any player has acknowledged. A successor can have no more,
	// so a spectator never sees an input that is decided again.
	held     wire.Position
	released wire.Position
	// reader stands at released, if there is a broadcast delay.
	reader journal.Ledger
}

func (s *Server) release() {
	b := &s.broadcast
	if s.phase != running {
		return
	}
	if s.cfg.BroadcastDelay == 0 {
		b.released = b.held
		return
	}
	if b.reader.Position < s.log.First() {
		b.reader = s.log.Oldest()
	}
	until := s.log.Tip.Complete() - s.frames(s.cfg.BroadcastDelay)
	for more := true; more && b.reader.Complete() < until; {
		more = s.log.Read(&b.reader, b.held, nil)
	}
	b.released = b.reader.Position
}

// visible is the first frame whose row a client may not see yet.
func (s *Server) visible(c *client) base.Frame {
	if c.Handles.Empty() {
		return s.broadcastFrame()
	}
	return s.log.Tip.Complete()
}

func (s *Server) broadcastFrame() base.Frame {
	if s.cfg.BroadcastDelay > 0 {
		return s.broadcast.reader.Complete()
	}
	return s.log.Tip.Complete()
}

// oldestFor is the first byte from which a client that was away catches up without a snapshot.
func (s *Server) oldestFor(c *client) wire.Position {
	if c.Records {
		return s.log.First()
	}
	return max(s.recent, s.log.First())
}

// KeepsOldLog reports whether the log is kept from its start, for a replay or for those who must join by it.
func (s *Server) KeepsOldLog() bool {
	return !s.short && (s.cfg.KeepLog || s.settings != nil && s.settings.InPlace)
}

// ForgetOldLog gives that up, for an owner that is short of memory.
func (s *Server) ForgetOldLog() { s.short = true }

// forget drops the oldest log, and starts again whoever still needed it.
func (s *Server) forget() {
	const every = 16
	if s.ticks%every != 0 {
		return
	}
	// The snapshot that a delayed spectator starts from is up to a delay older than what it sees.
	keep := s.broadcastFrame() - s.frames(retention+s.cfg.BroadcastDelay)
	if s.settings.InPlace && !s.short {
		keep = base.NullFrame
	}
	s.recent = s.log.Since(keep)
	limit := min(s.cfg.LogLimit, recentLogLimit)
	if s.KeepsOldLog() {
		keep = base.NullFrame
		limit = s.cfg.LogLimit
	}
	s.log.Forget(keep, limit, s.log.End())
	s.recent = max(s.recent, s.log.First())
	for _, c := range s.clients {
		if c.stage == following && c.acked < s.log.First() && c.there() && c.opened() {
			s.requestStart(c, 0)
		}
	}
}
