package mesh

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
)

// How a spectator whose host is gone goes on through another player. It asks each
// as a late spectator would, and the first to resume its feed, or to send a snapshot, is its new host. Until
// then nothing has changed, so if none does, it ends as it would have.

// dialGap is the time between asking one player and the next, so that mostly one is enough.
const dialGap = 250 * time.Millisecond

// failover is the search for a new host. Its zero value is none.
type failover struct {
	since time.Duration
	// unasked is the players who are yet to be dialled, from nextAt on.
	unasked []contract.Addr
	nextAt  time.Duration
	asked   []*links.Link
}

// startFailover starts the search, and reports whether there is anyone to ask.
func (s *Spectator) startFailover(reason base.Reason) bool {
	if reason == base.Kicked || reason == base.TooFarBehind || reason == base.Expired || !s.phase.Started() && !s.links.Opening.Expected() {
		return false
	}
	s.failover = failover{since: s.clock.Now()}
	for _, addr := range s.cfg.OtherHosts {
		if addr != s.link.Addr && s.cfg.Lobby.Departure(addr) == base.Present {
			s.failover.unasked = append(s.failover.unasked, addr)
		}
	}
	s.links.Local.Settings.Resumes = s.follower.Place() != wire.Place{}
	s.phase.SetPaused(false)
	return len(s.failover.unasked) > 0
}

// continueFailover moves the search along, and reports whether it has found a host or may yet.
func (s *Spectator) continueFailover() bool {
	h, now := &s.failover, s.clock.Now()
	if len(h.unasked) > 0 && (now >= h.nextAt || len(h.asked) == 0) {
		h.asked = append(h.asked, s.links.Dial(h.unasked[0], links.Upstream, nil, base.Set{}))
		h.unasked = h.unasked[1:]
		h.nextAt = now + dialGap
	}
	for _, l := range slices.Clone(h.asked) {
		if s.listenToCandidate(l) {
			return true
		}
		silent := l.Age(now) >= s.cfg.Timeout && l.TimedOut() && s.clock.MayTimeOut()
		if silent || s.cfg.SyncTimeout > 0 && now-max(h.since, s.links.Opening.MovedAt()) >= s.cfg.SyncTimeout {
			s.dropCandidate(l, false)
		}
	}
	return len(h.unasked)+len(h.asked) > 0
}

// listenToCandidate reports whether a player has sent its snapshot, and so become the host.
func (s *Spectator) listenToCandidate(l *links.Link) bool {
	if !l.Running() || !l.Talking() {
		return false
	}
	if _, sending := l.Downloaded(); sending || !s.links.Local.Settings.Resumes {
		s.failover.nextAt = s.clock.Now() + dialGap
	}
	for m, err := range l.Messages(true) {
		if err == nil {
			err = s.hearAside(l, &m)
		}
		switch {
		case err != nil || m.Kind == wire.MsgNoSnapshot:
			s.dropCandidate(l, false)
		case m.Kind == wire.MsgSnapshot && m.Snapshot.Purpose.Feeds():
			s.adoptHost(l)
			s.restart(&m.Snapshot)
			return true
		}
	}
	return false
}

func (s *Spectator) adoptHost(l *links.Link) {
	for _, other := range slices.Clone(s.failover.asked) {
		if other != l {
			s.dropCandidate(other, false)
		}
	}
	s.failover = failover{}
	s.links.Local.Settings.Resumes = false
	s.reported = s.reported.With(s.link.Peer.Claims.First())
	s.link = l
	l.Handles = l.Peer.Claims.List()
	s.redial = nil
	s.gone = base.Present
	s.hostResult = result.Result{}
	s.hostEnd = 0
	s.hostAwaits = base.Set{}
	s.audit.Answered()
	s.meetHost()
	l.Tell(contract.Event{Kind: contract.Synchronized})
}

func (s *Spectator) dropCandidate(l *links.Link, answer bool) {
	if i := slices.Index(s.failover.asked, l); i >= 0 {
		s.failover.asked = slices.Delete(s.failover.asked, i, i+1)
		l.Close(s.clock.Now(), wire.Goodbye{Reason: base.Left, Answer: answer})
	}
}

// handleOther takes a packet from a player that is not the host: one that is being
// asked, or that was the host once. The game hears nothing of either.
func (s *Spectator) handleOther(l *links.Link, packet []byte) {
	if !wire.IsHello(packet) {
		if p, err := s.links.HandlePacket(l, packet); err != nil || p != nil && p.Has&wire.HasGoodbye != 0 {
			s.dropCandidate(l, err == nil)
		}
		return
	}
	h, ok := s.links.ParseHello(l, packet)
	if !ok || l.Closed() {
		return
	}
	switch outcome, _ := l.Hello(s.clock.Now(), &h, false); {
	case outcome == protocol.Incompatible, outcome == protocol.Refused:
		s.dropCandidate(l, false)
	case outcome == protocol.Established && s.links.Local.Settings.Resumes:
		l.Say(s.follower.Place().Message())
	}
}
