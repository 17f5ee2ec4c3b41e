package mesh

import (
	"errors"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/parcel"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// Where a player's packets and messages go.

var errOutvoted = errors.New("the host's state is not the majority's; watch through another player")

// Handle takes one packet.
func (p *Player) Handle(packet []byte, from contract.Addr) {
	l := p.links.Route(packet, from)
	c := p.handle(l, packet, from)
	if c == nil {
		return
	}
	carried := *c // the next packet to be parsed takes its place
	if inner, from, ours := p.members.Unwrap(l, &carried); ours {
		p.links.Open(l, &carried)
		p.handle(inner, carried.Packet, from)
		p.links.Shut()
	}
}

// handle takes a packet from a link, or from a stranger if that is nil. If it only
// carries another, the result is that one.
func (p *Player) handle(l *links.Link, packet []byte, from contract.Addr) *wire.Carried {
	if wire.IsHello(packet) {
		p.handleHello(l, packet, from)
		return nil
	}
	parsed, err := p.links.HandlePacket(l, packet)
	if err != nil {
		p.expel(l, err)
	}
	if parsed == nil {
		return nil
	}
	const routine = wire.HasAck | wire.HasInputs | wire.HasReport | wire.HasReply | wire.HasCarried
	if parsed.Has&^routine != 0 {
		p.serviceAt = session.AtOnce
	}
	switch {
	case l.Role != links.Spectator && parsed.Has&wire.HasCarried != 0:
		return &parsed.Carried
	case l.Role != links.Spectator:
		p.apply(p.members.Receive(l, parsed))
	case parsed.Has&wire.HasGoodbye != 0:
		p.feed.Drop(l, wire.Goodbye{Reason: base.Left, Answer: true})
	}
	return nil
}

func (p *Player) handleHello(l *links.Link, packet []byte, from contract.Addr) {
	h, ok := p.links.ParseHello(l, packet)
	if !ok {
		return
	}
	p.serviceAt = session.AtOnce
	outcome, err := protocol.Stranger, error(nil)
	if l != nil {
		outcome, err = p.links.HandleHello(l, &h, p.driver.Mode() == driver.CatchingUp)
	}
	switch {
	case outcome == protocol.Stranger:
		p.apply(p.members.HandleStranger(&h, from, l))
	case p.phase == session.Ended || p.phase.SaidGoodbye():
	case l.Role == links.Spectator && err != nil:
		p.host.Warn(contract.AboutSettings, "dropping a spectator: %v", err)
		p.feed.Drop(l, wire.Goodbye{Reason: base.Incompatible})
	case err != nil:
		p.End(err)
	case l.Role != links.Spectator:
		p.apply(p.members.HandleHello(l, &h, outcome))
	case outcome == protocol.Established:
		p.feed.Welcome(l)
	}
}

// expel drops a peer that sent something with a valid check and impossible content.
func (p *Player) expel(l *links.Link, cause error) {
	l.Blame(cause)
	if l.Role != links.Spectator {
		p.apply(p.members.Expel(l))
	} else if !l.Closed() {
		p.feed.Drop(l, wire.Goodbye{Reason: base.Misbehaved})
	}
}

// serviceChannels hears and says what is due on the links' reliable channels.
func (p *Player) serviceChannels() {
	spent := false
	for _, l := range p.links.All() {
		if l.Talking() && l.Running() {
			l.SendTexts()
			p.listen(l)
		}
		if l.Role == links.Spectator && l.Running() && l.Requested() && p.verifier.StaysOutvoted() {
			p.feed.Refuse(l, errOutvoted)
		}
		if l.Talking() && l.Running() {
			spent = p.feed.Serve(l, p.verifier.Doubt(l), spent)
		}
	}
	if err := p.links.ShareOpening(); err != nil {
		p.fail(err) // so that our offer gets there, and a player with another parcel is told too
	}
}

func (p *Player) listen(l *links.Link) {
	expected := l.Role == links.Upstream || l.Role == links.Member && p.verifier.Expects(&l.Link)
	for m, err := range l.Messages(expected) {
		if err == nil {
			err = p.hear(l, m)
		}
		if err != nil {
			p.expel(l, err)
		}
	}
}

// hear routes one message. An error means that the peer broke the protocol.
func (p *Player) hear(l *links.Link, m session.Message) error {
	switch {
	case parcel.Concerns(m.Kind):
		return p.links.Opening.Hear(&l.Link, &m)
	case m.Kind == wire.MsgRequest:
		return p.hearRequest(l, m.Body)
	case m.Kind == wire.MsgResume:
		return p.hearResume(l, m.Body)
	case m.Kind == wire.MsgWholeLog:
		p.feed.RestartByLog(l)
	case m.Kind == wire.MsgTextKey:
		return l.HearTextKey(m.Body)
	case l.Role == links.Spectator:
	case m.Kind == wire.MsgText:
		return p.hearText(l, m.Body)
	case m.Kind == wire.MsgPause:
		return p.hearPause(l, m.Body)
	case m.Kind == wire.MsgOutcome:
		return p.hearOutcome(l, m.Body)
	case l.Role == links.Member && m.Kind == wire.MsgSnapshot:
		p.verifier.TakeSnapshot(&l.Link, &m.Snapshot)
	case l.Role == links.Member && m.Kind == wire.MsgBuild:
		p.verifier.TakeBuild(&l.Link, wire.ParseBuild(m.Body))
	case l.Role == links.Member && m.Kind == wire.MsgNoSnapshot:
		p.repair.Miss(&l.Link, m.Cause)
	default:
		p.apply(p.members.Hear(l, m))
	}
	return nil
}

func (p *Player) hearRequest(l *links.Link, body []byte) error {
	from, err := wire.ParseRequest(body)
	switch {
	case err != nil:
	case l.Role == links.Spectator:
		p.feed.Request(l, from)
	case l.Role != links.Candidate: // the others count us as a member a little before we do
		l.Request(wire.ForRepair, from)
	}
	return err
}

func (p *Player) hearResume(l *links.Link, body []byte) error {
	at, err := wire.ParsePlace(body)
	if err == nil && (l.Role == links.Spectator || l.Role == links.Candidate) {
		p.feed.Resume(l, at)
	}
	return err
}

// hearText gives a player's text to the game, and to our spectators.
func (p *Player) hearText(l *links.Link, body []byte) error {
	t, err := l.OpenText(body)
	if err != nil {
		return err
	}
	for spectator := range p.feed.Spectators() {
		spectator.SayText(l.Seat(), t.Text)
	}
	l.Tell(contract.Event{Kind: contract.Message, Text: t.Text})
	return nil
}
