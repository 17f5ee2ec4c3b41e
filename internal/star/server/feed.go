package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/parity"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// How the log gets to the clients.

const (
	// repeatBytes is how much of what is unacknowledged goes again in each packet, so
	// that a loss costs a tick. A log that grows too fast for that has parity instead.
	repeatBytes, spectatorRepeatBytes = 600, 200
	// A backlog goes at between leastPace and mostPace bytes a tick more than the log grows by.
	leastPace = wire.MaxPacket
	mostPace  = 24 * wire.MaxPacket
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
	// pages is the count of the last page of lines that it was sent.
	pages int
	protection
}

// start tells a client where its log begins, and sends it from there.
func (s *Server) start(c *client, origin wire.Origin, from wire.Position) {
	if s.phase == running {
		s.seal()
	}
	c.feed = feed{generation: c.generation + 1, acked: from, sent: from, furthest: from, pace: 2 * leastPace, goalAt: -1}
	c.protection = protection{from: from}
	c.request = request{}
	c.downloads = nil
	c.enterStage(following)
	message := wire.Start{
		Generation: c.generation, Origin: origin, End: c.end(), Votes: int32(s.voting.next),
		Keep: int(s.frames(handOverDepth + s.cfg.BroadcastDelay)), Late: s.phase == running, Whole: s.quorum.whole,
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
	c.protection.reported = ack.Loss
	if c.plays() {
		c.seat().acked = c.acked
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
	if news := &c.server.news; c.pages != news.pages && c.plays() && b.Lines(news.page) {
		c.pages = news.pages
	}
	piece := wire.LogPiece{Clock: c.server.clockReading(), Jumps: c.server.clock.jumps, Position: c.sent}
	if until := min(c.goal, c.sent+wire.Position(b.Room()-wire.LogOverhead)); until > c.sent {
		piece.Data = c.server.log.Bytes(c.sent, until)
		c.sent += wire.Position(len(piece.Data))
		c.furthest = max(c.furthest, c.sent)
	}
	b.Log(piece)
	return c.sent < c.goal || c.addParity(b)
}

// plan chooses the bytes of one flush, which go from sent to goal.
func (c *client) plan(now time.Duration) {
	end, repeat := c.end(), wire.Position(repeatBytes)
	slack := 3*c.server.local.Tick + 2*c.RTT.Jitter
	growth := c.server.growth.mean()
	if c.watches() {
		repeat = spectatorRepeatBytes
		slack *= 2
		growth *= spectatorEvery
	}
	c.sent = min(max(c.sent, c.acked), end)
	if c.sent > c.acked && now-c.movedAt > c.RTT.Mean+slack {
		c.sent = c.acked
		c.pace = max(c.pace/2, leastPace)
	}
	c.goalAt = now
	c.goal = min(end, c.sent+wire.Position(growth+c.pace), c.acked+parity.MaxAhead)
	// Until it has read its Start, it would throw a backlog away.
	if !c.answered {
		c.sent = c.acked
		c.goal = min(end, c.acked+repeat)
	}
	if c.planParity(growth) {
		repeat = wire.Position(c.repeatBeside(growth))
	}
	c.sent = max(min(c.sent, c.goal-repeat), c.acked)
	if c.sent == c.acked {
		c.movedAt = now
	}
}
