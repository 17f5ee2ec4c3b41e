package session

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

const (
	leaveWithin = 5 * time.Second
	// goodbyeAfter leaves time for the goodbye to arrive if acknowledgements do not.
	goodbyeAfter = 4 * time.Second
)

// Leave starts an orderly exit: inputs and checksums are delivered, then
// everyone is told, and the session ends when they have answered.
func (s *Player) Leave() {
	switch {
	case s.Ended() || s.Phase.Departing():
		return
	case *s.Phase == peer.Joining:
		s.End(nil)
		return
	}
	s.Phase.Leave()
	s.leftAt = s.Clock.Now()
	s.serviceAt = peer.AtOnce
	if s.Phase.Started() {
		_, _, notices := s.topology.Publish()
		s.apply(notices)
	}
	s.update()
}

func (s *Player) serviceLeave() {
	s.serviceAt = peer.AtOnce
	now := s.Clock.Now()
	late := now-s.leftAt >= goodbyeAfter
	// One goodbye makes everyone stop listening to us, so it waits for all who
	// can be reached, and for frames of a lost player that only we may hold.
	owed := func(l *peer.Link) bool { return l.Running() && !l.Interrupted() && !l.Delivered() }
	if !s.Phase.SaidGoodbye() && !late && slices.ContainsFunc(s.Links.All(), owed) {
		return
	}
	s.Phase.SayGoodbye()
	done := true
	for _, l := range s.Links.All() {
		switch {
		case !l.Running() || l.Delivered(), late && l.Role != peer.Spectator:
			l.Close(now, wire.Farewell{Reason: base.Left})
		case late:
			// It must not take the frames that it has for the whole match.
			l.Close(now, wire.Farewell{Reason: base.TimedOut})
		}
		gone := now-l.LastHeard() >= s.Config.Timeout
		done = done && (l.State() == protocol.Shutdown || gone)
	}
	if done || now-s.leftAt >= leaveWithin {
		s.End(nil)
	}
}
