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
	// seekFor is how long a session that may be awaited looks for somebody to tell.
	seekFor = time.Second
)

// Leave starts an orderly exit: inputs and checksums are delivered, then
// everyone is told, and the session ends when they have answered.
func (s *Player) Leave() {
	if s.Ended() || s.Phase.Departing() {
		return
	}
	s.Phase.Leave()
	s.leftAt = s.Clock.Now()
	s.serviceAt = peer.AtOnce
	if s.Phase.Started() && s.clocked != nil {
		s.submitHeld()
	} else if s.Phase.Started() {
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
	owed := func(l *peer.Link) bool { return !l.Interrupted() && s.owes(l) }
	if !s.Phase.SaidGoodbye() && !late && slices.ContainsFunc(s.Links.All(), owed) {
		return
	}
	s.Phase.SayGoodbye()
	done := true
	for _, l := range s.Links.All() {
		if !late && s.seeks(l) {
			done = false
			continue
		}
		if late || !s.owes(l) {
			s.part(l)
		}
		gone := now-l.LastHeard() >= s.Config.Timeout
		done = done && (l.State() == protocol.Shutdown || gone)
	}
	if done || now-s.leftAt >= leaveWithin {
		s.End(nil)
	}
}

// owes reports whether a peer has yet to get something that it needs of us.
func (s *Player) owes(l *peer.Link) bool {
	return l.Running() && (!l.Delivered() || s.chat.Owes(l) || l.Role == peer.Spectator && s.feed.Owes(l))
}

// seeks reports whether to finish a handshake only to say goodbye. The peer may have
// finished it already. And a session with a token may have restarted, in which case
// the match is waiting for it.
func (s *Player) seeks(l *peer.Link) bool {
	if *s.Phase != peer.Withdrawn || l.Role == peer.Spectator || l.State() >= protocol.Running {
		return false
	}
	if now := s.Clock.Now(); s.Config.Token == nil && now-l.LastHeard() == l.Age(now) {
		return false // it was never heard
	}
	told := func(l *peer.Link) bool { return l.Acknowledged() && l.PeerStatus == wire.StatusJoining }
	return s.Clock.Now() < max(s.leftAt, l.LastHeard())+seekFor && !slices.ContainsFunc(s.Links.All(), told)
}

func (s *Player) part(l *peer.Link) {
	switch {
	case l.Role != peer.Spectator:
		l.Close(s.Clock.Now(), wire.Farewell{Reason: base.Left})
	case s.owes(l):
		// It must not take the frames that it has for the whole match.
		s.feed.Part(l, base.TimedOut)
	default:
		s.feed.Part(l, base.Left)
	}
}
