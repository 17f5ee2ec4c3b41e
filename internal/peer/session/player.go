package session

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/feed"
	"github.com/rollback/rollback/internal/peer/pacer"
	"github.com/rollback/rollback/internal/peer/verifier"
)

// Player is a session that plays.
type Player struct {
	common
	Stats Stats

	topology peer.Topology
	verifier *verifier.Verifier
	feed     *feed.Feed
	pacer    *pacer.Pacer
	// members is the seats that are Enlisted and not Dismissed.
	members base.Set

	// serviceAt is the earliest of the machines' deadlines, and linksAt that of
	// the links. Input that any of them may care about makes serviceAt AtOnce.
	serviceAt, linksAt time.Duration
	// tickedAt is when Advance last sent, and leftAt when Leave was called.
	tickedAt, leftAt time.Duration
	// held is set if play was not possible at some point since the last
	// Advance, so that the game may have had no chance to give input.
	held bool
}

// NewPlayer returns a session at time zero, which starts shaking hands when
// polled. connect makes its topology.
func NewPlayer[T peer.Topology](cfg contract.Config, host contract.Host, game contract.Game, connect func(peer.Parts, *feed.Feed) T) *Player {
	parts := peer.NewParts(cfg, host, game)
	s := &Player{
		common: common{Parts: parts}, verifier: verifier.New(parts), feed: feed.New(parts),
		pacer: pacer.New(parts.Config, &parts.Links.Local.Report), held: len(cfg.Remotes) > 0,
	}
	s.topology = connect(parts, s.feed)
	s.feed.Invite()
	// With nobody to wait for, the match starts here.
	s.apply(s.topology.Admit())
	return s
}

// State returns the stage of the session.
func (s *Player) State() State {
	switch *s.Phase {
	case peer.Playing:
		return StateRunning
	case peer.Ended:
		return StateEnded
	case peer.Starting, peer.Withdrawn:
		return StateSynchronizing
	case peer.Joining:
		// Once there is a state to show, the game must advance it to catch up.
		if !s.topology.HasState() {
			return StateSynchronizing
		}
	default:
		if s.topology.Paused() {
			return StatePaused
		}
	}
	return StateRunning
}

// Handle takes one packet.
func (s *Player) Handle(packet []byte, from contract.Addr) {
	l := s.Links.From(from)
	s.Timeline.Expect()
	if wire.IsHello(packet) {
		s.handleHello(l, packet, from)
		return
	}
	p, err := s.Links.Receive(l, packet)
	if err != nil {
		s.expel(l, err)
	}
	if p == nil {
		return
	}
	const routine = wire.HasAck | wire.HasInputs | wire.HasReport | wire.HasReply
	if p.Has&^routine != 0 {
		s.serviceAt = peer.AtOnce
	}
	if l.Role != peer.Spectator {
		s.apply(s.topology.Receive(l, p))
	} else if p.Has&wire.HasFarewell != 0 {
		s.feed.Drop(l, wire.Farewell{Reason: base.Left, Answer: true})
	}
}

func (s *Player) handleHello(l *peer.Link, packet []byte, from contract.Addr) {
	h, ok := s.Links.ParseHello(l, packet)
	if !ok {
		return
	}
	s.serviceAt = peer.AtOnce
	outcome, err := protocol.Stranger, error(nil)
	if l != nil {
		outcome, err = s.Links.Greet(l, &h, *s.Phase == peer.Joining)
	}
	switch {
	case s.Ended():
	case outcome == protocol.Stranger:
		s.apply(s.topology.Knock(&h, from, l))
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

// apply carries out what the topology has asked for.
func (s *Player) apply(notices []peer.Notice) {
	for i := range notices {
		s.carryOut(&notices[i])
	}
}

func (s *Player) carryOut(n *peer.Notice) {
	s.serviceAt = peer.AtOnce
	switch l := n.Link; n.Kind {
	case peer.Tell:
		s.Host.Event(n.Event)
	case peer.Enlisted:
		s.members = s.members.With(l.Seat())
		s.verifier.Add(l, n.From, n.Since)
		s.pacer.Add(l.Seat(), pacer.Gauges{Quality: &l.Quality, Sent: l.Own(), Received: n.Inputs})
	case peer.Dismissed:
		s.members = s.members.Without(l.Seat())
		s.verifier.Remove(l)
		s.pacer.Remove(l.Seat())
		l.DropTransfers()
	case peer.Awaiting:
		s.Phase.SetPaused(s.topology.Paused())
		s.feed.Await(n.Seats)
	case peer.Begun:
		s.start()
	case peer.Overtaken:
		s.Phase.Join()
	case peer.Seated:
		s.start()
		s.verifier.Start(n.From)
		s.feed.Reseat()
	case peer.Failed:
		s.end(n.Err, n.Reason)
	}
}

func (s *Player) start() {
	s.Phase.Start()
	s.Phase.SetPaused(s.topology.Paused())
}

// Poll runs the timers and sends what is due.
func (s *Player) Poll() {
	leaving := s.Phase.Departing()
	s.update()
	// Between two ticks of a match with nothing but inputs to send, nothing is
	// due, unless ticks are too far apart to time the keep-alives.
	local, now := &s.Links.Local, s.Clock.Now()
	if leaving || now >= s.linksAt || local.Tick > local.Idle/4 || now-s.tickedAt >= local.Tick*3/2 {
		s.flush(leaving) // a leaver has no next tick to wait for
	}
}

// update takes what the game has played, and runs the machines if one is due.
func (s *Player) update() {
	if *s.Phase != peer.Joining && !s.Ended() {
		s.collect()
	}
	if s.Clock.Now() >= s.serviceAt && !s.Ended() {
		s.service()
	}
}

// collect takes each newly confirmed frame, before its cell or its inputs are reused.
func (s *Player) collect() {
	s.Timeline.Confirm()
	if !s.Timeline.Uncollected() || !s.Game.Fulfilled() {
		return
	}
	for s.Timeline.Uncollected() {
		final, ok := s.Timeline.Collect()
		if !ok {
			return
		}
		var err error
		if final.Compared {
			s.serviceAt = peer.AtOnce
			err = s.verifier.Collect(final)
		}
		if err == nil {
			err = s.Timeline.Commit(final)
		}
		if err != nil {
			s.End(err)
			return
		}
	}
}

// service runs every machine once.
func (s *Player) service() {
	s.linksAt = s.Links.Deadline(s.members.Len())
	s.serviceAt = s.linksAt
	busy := s.linksAt == peer.AtOnce
	if busy {
		s.serviceChannels()
	}
	joining := *s.Phase == peer.Joining
	s.apply(s.topology.Watch())
	if joining || s.Ended() {
		s.serviceAt = peer.AtOnce
		return
	}
	s.endIf(s.verifier.Compare())
	s.feed.Archive()
	if busy {
		s.feed.Watch()
	}
	s.apply(s.topology.Admit())
	if s.Phase.Departing() {
		s.serviceLeave()
	}
	s.serviceAt = min(s.serviceAt, s.topology.Deadline(), s.verifier.Deadline(), s.feed.Deadline())
}

// serviceChannels hears and says what is due on the links' reliable channels.
func (s *Player) serviceChannels() {
	spent := false
	for _, l := range s.Links.All() {
		if l.Talking() && l.Running() {
			s.listen(l)
		}
		if l.Talking() && l.Running() {
			spent = s.feed.Serve(l, s.verifier.Doubt(), spent)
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
	switch {
	case m.Kind == wire.MsgRequest:
		from, err := wire.ParseRequest(m.Body)
		if err != nil {
			return err
		}
		s.feed.Request(l, from)
	case l.Role == peer.Spectator:
	case l.Role == peer.Member && m.Kind == wire.MsgSnapshot:
		s.verifier.Take(l, &m.Parcel)
	case l.Role == peer.Member && m.Kind == wire.MsgNoSnapshot:
		s.verifier.Miss(l, m.Cause)
	default:
		s.apply(s.topology.Hear(l, m))
	}
	return nil
}
