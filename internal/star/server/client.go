package server

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

// stage is how far a client has got.
type stage uint8

const (
	greeting  stage = iota // it has a link, and has not said who it is
	waiting                // it has, and the match's settings are not yet known
	admitted               // it waits for a state to start from
	following              // it has had a Start, and gets the log
	refused                // it has been sent a Refusal
	closed                 // it has been sent a goodbye
	dropped                // it is no longer in the server's lists
)

const (
	// closeWithin bounds the stages in which a client is of no use: greeting, refused and closed.
	closeWithin = 5 * time.Second
	// forgetAfter is the silence after which a link is forgotten. Its session can make another.
	forgetAfter = 30 * time.Second
	// lately is the silence up to which a client counts as there.
	lately = time.Second
)

// client is one link, and the session at its far end.
type client struct {
	*protocol.UdpProtocol
	// EnterRequest is zero while greeting.
	wire.EnterRequest
	server *Server
	addr   socket.Addr
	stage  stage
	since  time.Duration // of the stage
	// nextReportAt is the earliest time at which its progress is passed on again.
	nextReportAt time.Duration
	// unread is set while its channel may hold messages.
	unread bool
	// told is set once it has been sent a result.
	told bool
	// byLog is set once it has been started again from frame 0.
	byLog  bool
	grants ratelimit.Bucket

	inputStream
	feed
	checksums
	chatter
	opener
	transfer
}

// Send implements protocol.Sender.
func (c *client) Send(packet []byte) { c.server.cfg.Send(c.addr, packet) }

func (c *client) enterStage(to stage) {
	c.stage = to
	c.since = c.server.now
}

func (c *client) open() bool { return c.stage < closed }

// inside reports whether it has its seat, or its place as a spectator.
func (c *client) inside() bool { return c.stage == admitted || c.stage == following }

func (c *client) plays() bool { return c.inside() && !c.Handles.Empty() }

func (c *client) watches() bool { return c.inside() && c.Handles.Empty() }

func (c *client) silence() time.Duration { return c.server.now - c.LastHeard() }

func (c *client) there() bool { return c.silence() < lately+c.server.local.Tick }

// seat is the first of a player's.
func (c *client) seat() *seat { return &c.server.seats[c.Handles.First()] }

func (c *client) expired(now time.Duration) bool {
	if c.stage == greeting || c.stage >= refused {
		return now-c.since >= closeWithin
	}
	return c.silence() >= forgetAfter
}

// say sends a small message, unless the client has acknowledged none of thousands.
func (c *client) say(message []byte) { _ = c.Channel().Send(message) }

// refuse tells a session why it cannot go on.
func (s *Server) refuse(c *client, kind wire.RefusalKind, format string, args ...any) {
	c.say(wire.Refusal{Kind: kind, Text: fmt.Sprintf(format, args...)}.Message())
	s.leave(c, refused)
}

func (s *Server) close(c *client, goodbye wire.Goodbye) {
	if c.open() {
		c.Close(s.now, goodbye)
		s.leave(c, closed)
	}
}

func (s *Server) drop(c *client) {
	s.leave(c, dropped)
	if s.byAddr[c.addr] == c {
		delete(s.byAddr, c.addr)
	}
}

// leave ends a link's part. Its players stay present until their inputs have stopped for long enough.
func (s *Server) leave(c *client, to stage) {
	s.keepVotes(c)
	for handle := range c.Handles.All() {
		if s.seats[handle].owner == c {
			s.seats[handle].owner = nil
		}
	}
	c.transfer = transfer{}
	c.enterStage(to)
}

// expel removes a client that has broken the protocol. A player loses its seat.
func (s *Server) expel(c *client) {
	s.stats.Expelled++
	c.votes = nil
	s.disconnect(c, wire.Goodbye{Reason: base.Misbehaved})
}

// disconnect closes a link, and empties its seat for the reason in the goodbye.
func (s *Server) disconnect(c *client, goodbye wire.Goodbye) {
	played := c.plays()
	s.close(c, goodbye)
	if played {
		s.vacate(c.Handles, goodbye.Reason)
	}
}

// receive takes a packet on a link. An error means that the client broke the protocol.
func (s *Server) receive(c *client, packet []byte) error {
	p := &s.packet
	// If our tick is overdue, the packet may have lain in our socket, and times no round trip.
	arrival := protocol.Arrival{Now: s.now, At: s.now, Exact: s.now-s.tickAt < longestPeriod}
	switch err := c.Receive(arrival, packet, p); {
	case err == nil:
	case errors.Is(err, protocol.ErrForeign), errors.Is(err, protocol.ErrDuplicate), errors.Is(err, protocol.ErrClosed):
		return nil
	default:
		return err
	}
	c.unread = c.unread || p.Has&wire.HasReliable != 0
	if p.Has&wire.HasLogAck != 0 && c.stage == following {
		if err := c.acknowledge(p.LogAck); err != nil {
			return err
		}
	}
	if c.plays() && s.phase == running {
		s.clock.heardAt = s.now
		s.hearInPause(c)
		if err := s.takeInputs(c, p); err != nil {
			return err
		}
	}
	if p.Has&wire.HasGoodbye != 0 {
		s.hearGoodbye(c, p.Goodbye.Reason)
	}
	return nil
}

func (s *Server) hearGoodbye(c *client, reason base.Reason) {
	s.listen(c) // its ballot may have come with it
	// A session whose join failed may try again. Nothing else is its to say.
	if reason != base.Restarted {
		reason = base.Left
	}
	if c.plays() && reason == base.Left {
		s.verdict.witness.Cast(c.Handles.First(), result.Ballot{Stage: result.Withdrew})
	}
	s.disconnect(c, wire.Goodbye{Reason: reason, Answer: true})
}
