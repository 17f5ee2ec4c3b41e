package session

import (
	"errors"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/chat"
	"github.com/rollback/rollback/internal/peer/feed"
	"github.com/rollback/rollback/internal/peer/pacer"
	"github.com/rollback/rollback/internal/peer/verifier"
)

// Player is a session that plays.
type Player struct {
	common
	Stats Stats

	topology peer.Topology
	// clocked is nil unless the topology has an arbiter.
	clocked  *clocked
	verifier *verifier.Verifier
	feed     *feed.Feed
	pacer    *pacer.Pacer
	chat     *chat.Chat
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
	// owedDelay is the frames by which the input delay has yet to be lengthened.
	owedDelay int
	// eager is set once the game has called Advance in StateSynchronizing.
	eager bool
	stall stall
}

// NewPlayer returns a session at time zero, which starts shaking hands when
// polled. connect makes its topology.
func NewPlayer[T peer.Topology](cfg contract.Config, host contract.Host, game contract.Game, connect func(peer.Parts, *feed.Feed) T) *Player {
	parts := peer.NewParts(cfg, host, game)
	s := &Player{
		common: common{Parts: parts}, verifier: verifier.New(parts), feed: feed.New(parts), chat: chat.New(parts),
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
		// A game that advances only a running session would never catch up.
		if s.eager || !s.topology.HasState() {
			return StateSynchronizing
		}
	default:
		if s.topology.Paused() {
			return StatePaused
		}
	}
	return StateRunning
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
	case peer.Attached:
		s.verifier.Attach(l, n.Votes)
	case peer.Judged:
		s.verifier.Judge(n.Verdict)
	case peer.Detached:
		s.feed.Forget(l)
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
		s.endStall()
	case peer.Seated:
		s.start()
		s.verifier.Start(n.From)
		s.feed.Reseat()
	case peer.Failed:
		s.finish(n.Err, n.Reason)
	}
}

func (s *Player) start() {
	s.Phase.Start()
	s.Config.Lobby.Played(s.Config.MatchID)
	s.Phase.SetPaused(s.topology.Paused())
}

// End ends the session at once, with a best-effort goodbye.
func (s *Player) End(err error) { s.finish(err, base.Left) }

func (s *Player) finish(err error, reason base.Reason) {
	if s.Ended() {
		return
	}
	// A join that fails may be tried again, so the others go on waiting.
	if *s.Phase == peer.Joining && err != nil && reason == base.Left {
		reason = base.Restarted
	}
	for l := range s.feed.Spectators() {
		if l.Running() || !errors.Is(err, base.ErrIncompatiblePeer) {
			s.feed.Part(l, reason)
		}
	}
	s.end(err, reason)
}

// Poll runs the timers and sends what is due.
func (s *Player) Poll() {
	leaving := s.Phase.Departing()
	s.update()
	if s.Phase.Started() && !s.Config.Local.Empty() {
		s.pacer.Idle(s.Clock.Now() - s.tickedAt)
	}
	// Between two ticks of a match with nothing but inputs to send, nothing is
	// due, unless ticks are too far apart to time the keep-alives.
	local, now := &s.Links.Local, s.Clock.Now()
	if leaving || now >= s.linksAt || local.Tick > local.Idle/4 || now-s.tickedAt >= local.Tick*3/2 {
		s.flush(leaving) // a leaver has no next tick to wait for
	}
}

// update takes what the game has played, and runs the machines if one is due.
func (s *Player) update() {
	// After a goodbye nothing more is confirmed, so that it names the last frame.
	if s.clocked != nil && !s.Ended() {
		s.follow()
	}
	if s.settles() && !s.Phase.SaidGoodbye() {
		s.collect()
	}
	if s.Clock.Now() >= s.serviceAt && !s.Ended() {
		s.service()
	}
}

// settles reports whether the frames that are played are the match's for good. With an
// arbiter they are while joining, too.
func (s *Player) settles() bool {
	return s.Phase.Started() || s.clocked != nil && *s.Phase == peer.Joining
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
		if final.Compared && (s.clocked == nil || final.Frame >= s.clocked.unsaved) {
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
	s.serviceAt = peer.Never
	s.serviceChannels()
	s.apply(s.topology.Watch())
	if (*s.Phase != peer.Joining || s.clocked != nil) && !s.Ended() {
		if err := s.verifier.Compare(); err != nil {
			s.End(err)
		}
		s.feed.Archive()
		s.feed.Watch()
		s.apply(s.topology.Admit())
	}
	if s.Phase.Departing() {
		s.serviceLeave()
	}
	s.linksAt = s.Links.Deadline(s.members.Len())
	s.serviceAt = min(s.serviceAt, s.linksAt, s.topology.Deadline(), s.verifier.Deadline(), s.feed.Deadline())
}
