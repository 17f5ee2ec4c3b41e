package server

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/link/wire"
)

// messagesPerTick bounds the work that one link can ask for.
const messagesPerTick = 256

// listen hears what has come on a client's reliable channel.
func (s *Server) listen(c *client) {
	for i := 0; i < messagesPerTick && c.unread && c.open(); i++ {
		message, ok := c.Channel().Receive()
		c.unread = ok
		if !ok || c.stage == refused {
			continue
		}
		kind, body, err := wire.SplitMessage(message)
		if err == nil {
			err = s.hear(c, kind, body)
		}
		if err != nil {
			s.expel(c)
		}
		// A part of a log may take long to unpack.
		if c.asked == logUpload && i >= 16 {
			return
		}
	}
}

// hear routes one message. An error means that the client broke the protocol.
func (s *Server) hear(c *client, kind wire.MessageKind, body []byte) error {
	// A session says who it is once. What it queued before that was meant for its last link.
	if (kind == wire.MsgEnter) != (c.stage == greeting) {
		return nil
	}
	switch kind {
	case wire.MsgEnter:
		return s.enter(c, body)
	case wire.MsgSnapshot:
		return s.takePart(c, body)
	case wire.MsgNoSnapshot:
		s.decline(c, fmt.Sprintf("player %d says %.*q", c.Handles.First(), wire.MaxCause/2, body))
	case wire.MsgBuild:
		c.build = wire.ParseBuild(body)
	case wire.MsgRequest, wire.MsgRestart:
		return s.hearRequest(c, kind, body)
	case wire.MsgWholeLog:
		s.startByLog(c)
	case wire.MsgChat:
		return s.hearChat(c, body)
	case wire.MsgMended:
		return s.hearMended(c, body)
	case wire.MsgLast:
		return s.hearLast(c, body)
	case wire.MsgCast:
		return s.hearBallot(c, body)
	case wire.MsgCatchUp:
		return s.hearCatchUp(c, body)
	case wire.MsgOffer, wire.MsgFetch, wire.MsgPiece, wire.MsgProgress:
		return s.hearParcel(c, kind, body)
	case wire.MsgPauseWish:
		return s.hearPauseWish(c, body)
	case wire.MsgKick:
		return s.hearKick(c, body)
	}
	return nil
}

func (s *Server) hearRequest(c *client, kind wire.MessageKind, body []byte) error {
	from, err := wire.ParseRequest(body)
	if err != nil || c.stage != following || s.phase != running {
		return err
	}
	from = min(max(from, 0), s.log.Tip.Complete())
	if kind == wire.MsgRestart {
		s.requestStart(c, from)
	} else {
		c.request = request{kind: toRepair, from: from, fresh: from, since: s.now}
	}
	return nil
}

// hearCatchUp passes a player's progress on to the others who are listening, at most twice a second.
func (s *Server) hearCatchUp(c *client, body []byte) error {
	report, err := wire.ParseCatchUp(body)
	if err != nil || !c.shares() || c.Handles.Empty() || s.now < c.nextReportAt {
		return err
	}
	c.nextReportAt = s.now + time.Second/2
	report.Seat = c.Handles.First()
	for _, other := range s.clients {
		if other != c && other.plays() && other.there() && other.Channel().Hungry() {
			other.say(report.Message())
		}
	}
	return nil
}

func (s *Server) hearKick(c *client, body []byte) error {
	handle, err := wire.ParseKick(body)
	if err != nil || !c.plays() {
		return err
	}
	s.updateHost() // it may have changed since the sender last heard
	if c.Handles.Has(s.cfg.Host) && s.everyone().Minus(c.Handles).Has(handle) {
		s.Kick(handle)
	}
	return nil
}
