package mesh

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/follower"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/mesh/liveness"
)

// How a spectator finds its host, waits for it, and loses it.

func (s *Spectator) handleHello(l *links.Link, packet []byte) {
	h, ok := s.links.ParseHello(l, packet)
	if !ok {
		return
	}
	if l == nil {
		s.links.Ignore(l)
		return
	}
	if l.State() < protocol.Running && h.Echo == s.links.Local.Nonce {
		l.Handles = h.Settings.Claims.List()
	}
	switch outcome, err := s.links.HandleHello(l, &h, false); {
	case err != nil:
		s.End(err)
	case outcome == protocol.Established:
		s.meetHost()
		s.absent = l.Peer.Reserved
		// One that comes late waits for its snapshot instead.
		if l.PeerStatus == wire.StatusStarting {
			s.follower.Begin()
			s.phase.Start()
		}
	case outcome != protocol.Stranger:
	case s.redial == nil || !l.Running():
		s.links.Ignore(l)
	default:
		s.greetSuccessor(&h)
	}
}

func (s *Spectator) meetHost() {
	host, local := &s.link.Peer, &s.links.Local
	s.seats = host.Grouping()
	s.countdown.Window = host.ReconnectWindow
	local.Idle = min(local.Idle, max(host.Notify, local.Tick)/2)
}

// serviceRedial shakes hands anew while a host that is able to rejoin is silent.
// The nonce is the same, so a host that is merely slow takes no notice.
func (s *Spectator) serviceRedial() {
	if !s.link.Interrupted() || s.link.Peer.Key == (base.SeatKey{}) {
		s.redial = nil
		s.successorAt = 0
		s.extended = 0
		return
	}
	if s.redial == nil {
		s.redial = protocol.Dial(&s.links.Local, s.link, base.Set{}, s.clock.Now())
	}
	s.redial.Flush(s.clock.Now(), false)
}

// greetSuccessor takes a hello from another session at the host's address. If it
// turns out to be the host again, we go on from the snapshot that it will send.
func (s *Spectator) greetSuccessor(h *wire.Hello) {
	l, next := s.link, s.redial
	if h.Settings.Key == l.Peer.Key {
		s.extendForHost()
	}
	if outcome, _ := next.Hello(s.clock.Now(), h, false); outcome != protocol.Established {
		return
	}
	s.redial = nil
	if next.Peer.Key != l.Peer.Key {
		return
	}
	l.UdpProtocol = next
	l.DropTransfers()
	s.hostAwaits = base.Set{}
	s.audit.Answered()
	s.follower.ForgetFeed()
	s.meetHost()
	l.Tell(contract.Event{Kind: contract.Synchronized})
}

// extendForHost takes word from a host that is back. It answers no handshake until it has
// its seat, which the match may be slow to give. That time is no absence.
func (s *Spectator) extendForHost() {
	now, seat := s.clock.Now(), s.link.Peer.Claims.First()
	if gap := now - s.successorAt; s.successorAt > 0 && gap < s.link.Timeout() {
		s.extended = min(s.extended+gap, liveness.MaxExtension)
		s.countdown.Extend(seat, gap)
	}
	s.successorAt = now
}

func (s *Spectator) watchHost() {
	l, cfg := s.link, s.cfg
	if data, ok := l.TakeNews(); ok {
		news, _ := wire.ParseSpectatorNews(data, cfg.Frames(contract.MaxBroadcastDelay)) // what is wrong reads as zero
		s.hostAwaits = news.Awaited
		s.heldBack = news.Delay
		s.follower.Rows().Reserve(cfg.Frames(driver.Backlog) + news.Delay + cfg.Rewind)
	}
	silence, awaited := l.WatchSilence(), s.hostAwaits
	if s.hostIsGone(silence) {
		s.loseHost(base.TimedOut, false)
		return
	}
	s.serviceRedial()
	if silence-s.extended >= l.Timeout() && s.countdown.Window > 0 {
		awaited = awaited.With(l.Peer.Claims.First())
	}
	if l.Running() {
		s.await(awaited)
	}
}

func (s *Spectator) hostIsGone(silence time.Duration) bool {
	l, lobby := s.link, s.cfg.Lobby
	if !l.Interrupted() || !s.clock.MayTimeOut() {
		return false
	}
	if lobby.Outage() != nil {
		s.outageAt = s.clock.Now()
		return false
	}
	// The time before an outage of our own ended is not the host's absence.
	away := min(silence-s.extended, s.clock.Now()-s.outageAt)
	return away >= l.Timeout()+s.countdown.Window || lobby.Departure(l.Addr) != base.Present
}

func (s *Spectator) await(seats base.Set) {
	now := s.clock.Now()
	tell, over := s.countdown.Update(now, seats)
	if !tell.Empty() && s.cfg.Lobby.Outage() != nil {
		s.host.Event(contract.OutagePause(s.cfg.Lobby))
		tell = base.Set{}
	}
	for seat := range tell.All() {
		s.tell(seat, contract.Event{Kind: contract.Paused, Remaining: s.countdown.Remaining(now, seat)})
	}
	if over {
		s.host.Event(contract.Event{Kind: contract.Unpaused})
	}
	s.phase.SetPaused(!seats.Empty())
}

// endOncePlayed ends the session once what a lost host sent has been played.
func (s *Spectator) endOncePlayed() {
	playing := s.follower.State() == follower.Loading || s.Behind() > 0 || s.driver.Uncollected()
	switch last := s.follower.Rows().Next() - 1; {
	case s.gone == base.TooFarBehind:
		s.End(fmt.Errorf("%w: the host %s no longer holds frame %d", base.ErrSpectatorTooFarBehind, s.link, s.cfg.Shown(last+1)))
	case s.gone == base.Kicked:
		s.End(fmt.Errorf("%w: the host %s removed us", base.ErrRefused, s.link))
	case playing:
	case s.gone == base.Left && last+1 < s.hostEnd:
		s.End(fmt.Errorf("%w: %s left after frame %d, and we have only up to %d", base.ErrHostLost, s.link, s.cfg.Shown(s.hostEnd-1), s.cfg.Shown(last)))
	case s.gone == base.Left:
		if s.hostResult.Outcome != result.Abandoned {
			s.ending.Decide(s.hostResult)
		}
		s.End(nil)
	case s.gone == base.Expired:
		s.End(fmt.Errorf("%w: the match at %s ended after frame %d", base.ErrReconnectTimeout, s.link, s.cfg.Shown(last)))
	default:
		s.End(fmt.Errorf("%w: %s, after frame %d", base.ErrHostLost, s.link, s.cfg.Shown(last)))
	}
}

func (s *Spectator) expelHost(cause error) {
	s.links.Drops.Malformed++
	s.host.Warn(contract.AboutProtocol, "dropping the host %s, which broke the protocol: %v", s.link, cause)
	s.loseHost(base.Misbehaved, false)
}

func (s *Spectator) hostSaidGoodbye(goodbye wire.Goodbye) {
	s.hostEnd = goodbye.End
	s.hostResult = goodbye.Result
	reason := goodbye.Reason
	// These reasons are what the host makes of us, and not why it is gone.
	if reason < base.DroppedUs || reason == base.TimedOut || reason == base.Misbehaved {
		reason = base.DroppedUs
	}
	s.loseHost(reason, true)
}

func (s *Spectator) loseHost(reason base.Reason, answer bool) {
	if s.gone != base.Present {
		return
	}
	s.gone = reason
	// A host with a trusted result has left a match that is over.
	over := s.hostResult.Outcome.Trusted()
	if over || s.driver.Finished() || !s.startFailover(reason) {
		s.phase.Leave()
	}
	s.link.Close(s.clock.Now(), wire.Goodbye{Reason: base.Left, Answer: answer})
	if !over {
		s.link.Tell(contract.Event{Kind: contract.Disconnected, Frame: s.follower.Rows().Next() - 1, Reason: reason})
	}
}
