package session

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// Where a player's packets and messages go.

// Handle takes one packet.
func (s *Player) Handle(packet []byte, from contract.Addr) {
	l := s.sender(packet, from)
	c := s.handle(l, packet, from)
	if c == nil {
		return
	}
	carried := *c // the next packet to be parsed takes its place
	if inner, from, ours := s.topology.Unwrap(l, &carried); ours {
		s.Links.Open(l, &carried)
		s.handle(inner, carried.Packet, from)
		s.Links.Shut()
	}
}

// handle takes a packet from a link, or from a stranger if that is nil. If it only
// carries another, the result is that one.
func (s *Player) handle(l *peer.Link, packet []byte, from contract.Addr) *wire.Carried {
	if wire.IsHello(packet) {
		s.handleHello(l, packet, from)
		return nil
	}
	p, err := s.Links.Receive(l, packet)
	if err != nil {
		s.expel(l, err)
	}
	if p == nil {
		return nil
	}
	const routine = wire.HasAck | wire.HasInputs | wire.HasReport | wire.HasReply | wire.HasCarried
	if p.Has&^routine != 0 {
		s.serviceAt = peer.AtOnce
	}
	switch {
	case l.Role != peer.Spectator && p.Has&wire.HasCarried != 0:
		return &p.Carried
	case l.Role != peer.Spectator:
		s.apply(s.topology.Receive(l, p))
	case p.Has&wire.HasFarewell != 0:
		s.feed.Drop(l, wire.Farewell{Reason: base.Left, Answer: true})
	}
	return nil
}

func (s *Player) handleHello(l *peer.Link, packet []byte, from contract.Addr) {
	h, ok := s.Links.ParseHello(l, packet)
	if !ok {
		return
	}
	s.serviceAt = peer.AtOnce
	outcome, err := protocol.Stranger, error(nil)
	if l != nil {
		outcome, err = s.Links.Greet(l, &h, s.Timeline.Mode() == driver.Borrowing)
	}
	switch {
	case outcome == protocol.Stranger:
		s.apply(s.topology.Knock(&h, from, l))
	case s.Ended() || s.Phase.SaidGoodbye():
	case l.Role == peer.Spectator && err != nil:
		s.Warn(contract.AboutSettings, "dropping a spectator: %v", err)
		s.feed.Drop(l, wire.Farewell{Reason: base.Incompatible})
	case err != nil:
		s.End(err)
	case l.Role != peer.Spectator:
		s.apply(s.topology.Greeted(l, &h, outcome))
	case outcome == protocol.Established:
		s.feed.Welcome(l)
	}
}

// expel drops a peer that sent something with a valid check and impossible content.
func (s *Player) expel(l *peer.Link, cause error) {
	s.Blame(l, cause)
	if l.Role != peer.Spectator {
		s.apply(s.topology.Expel(l))
	} else if !l.Closed() {
		s.feed.Drop(l, wire.Farewell{Reason: base.Misbehaved})
	}
}

// serviceChannels hears and says what is due on the links' reliable channels.
func (s *Player) serviceChannels() {
	spent := false
	for _, l := range s.Links.All() {
		if l.Talking() && l.Running() {
			s.listen(l)
		}
		if l.Talking() && l.Running() {
			spent = s.feed.Serve(l, s.verifier.Doubt(l), spent)
		}
	}
}

func (s *Player) listen(l *peer.Link) {
	expected := l.Role == peer.Guide || l.Role == peer.Member && s.verifier.Expects(l)
	for m, err := range s.Links.Messages(l, expected) {
		if err == nil {
			err = s.hear(l, m)
		}
		if err != nil {
			s.expel(l, err)
		}
	}
}

// hear routes one message. An error means that the peer broke the protocol.
func (s *Player) hear(l *peer.Link, m peer.Message) error {
	if s.clocked != nil {
		if heard, err := s.hearArbiter(l, m); heard {
			return err
		}
	}
	switch {
	case m.Kind == wire.MsgRequest:
		from, err := wire.ParseRequest(m.Body)
		if err != nil {
			return err
		}
		s.feed.Request(l, from)
	case l.Role == peer.Spectator:
	case m.Kind == wire.MsgText:
		return s.chat.Hear(l, m.Body)
	case l.Role == peer.Member && m.Kind == wire.MsgSnapshot:
		s.verifier.Take(l, &m.Parcel)
	case l.Role == peer.Member && m.Kind == wire.MsgBuild:
		s.verifier.HearBuild(l, wire.ParseBuild(m.Body))
	case l.Role == peer.Member && m.Kind == wire.MsgNoSnapshot:
		s.verifier.Miss(l, m.Cause)
	default:
		s.apply(s.topology.Hear(l, m))
	}
	return nil
}
