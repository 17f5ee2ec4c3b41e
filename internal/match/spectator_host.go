package match

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// How a spectator finds its host, waits for it, and loses it.

func (s *Spectator) handleHello(l *link, packet []byte) {
	h, ok := wire.ParseHello(packet, s.cfg.MatchID)
	if !ok || l == nil {
		s.countStray(l)
		return
	}
	if l.ep.State() < protocol.Running && h.Echo == s.local.Nonce {
		l.handles = handleList(h.Settings.Claims)
	}
	switch outcome, err := s.greet(l, &h, false); {
	case err != nil:
		s.End(err)
	case outcome == protocol.Established:
		s.meetHost()
		// One that joins late waits for its snapshot.
		s.follower.ready, s.absent = l.ep.PeerStatus == wire.StatusStarting, l.ep.Peer.Reserved
	case outcome != protocol.Stranger:
	case s.redial == nil || !l.running():
		s.Drops.Unexpected++
	default:
		s.greetSuccessor(&h)
	}
}

func (s *Spectator) meetHost() {
	peer := &s.link.ep.Peer
	s.seats = protocol.Grouping(peer)
	s.local.Idle = min(s.local.Idle, max(peer.Notify, s.local.Tick)/2)
}

// serviceRedial shakes hands anew while a host that is able to rejoin is silent.
// The nonce is the same, so a host that is merely slow takes no notice.
func (s *Spectator) serviceRedial() {
	if !s.link.interrupted || s.link.ep.Peer.Key == (wire.SeatKey{}) {
		s.redial = nil
		return
	}
	if s.redial == nil {
		s.redial = protocol.Dial(&s.local, s.link, 0, s.now)
	}
	s.redial.Flush(s.now, false)
}

// greetSuccessor takes a hello from another session at the host's address. If it
// turns out to be the host again, we go on from the snapshot that it will send.
func (s *Spectator) greetSuccessor(h *wire.Hello) {
	l := s.link
	if outcome, _ := s.redial.Hello(s.now, h, false); outcome != protocol.Established {
		return
	}
	next := s.redial
	if s.redial = nil; next.Peer.Key != l.ep.Peer.Key {
		return
	}
	l.ep, l.transfer, s.hostWait, s.asked = next, transfer{}, 0, false
	s.follower.forgetFeed()
	s.meetHost()
	l.event(contract.Event{Kind: contract.Synchronized})
}

func (s *Spectator) watchHost() {
	l, window := s.link, s.link.ep.Peer.ReconnectWindow
	if data, ok := l.ep.TakeNews(); ok {
		r := wire.NewReader(data)
		s.hostWait = r.Set()
		s.follower.rows.Reserve(s.cfg.Frames(backlog) + r.Int(s.cfg.Frames(contract.MaxBroadcastDelay)))
	}
	silence, awaited, before := s.watch(l), s.hostWait, s.pause.awaited
	if silence >= s.cfg.Timeout+window && s.mayJudge() {
		s.loseHost(base.TimedOut, false)
		return
	}
	s.serviceRedial()
	if silence >= s.cfg.Timeout && window > 0 {
		awaited |= base.SetOf(l.ep.Peer.Claims.First())
	}
	if before|awaited != 0 && l.running() {
		s.pause.update(s.now, window, awaited, s.seatEvent)
		s.setPaused(awaited != 0, before)
	}
}

// finish ends the session once what a lost host sent has been played.
func (s *Spectator) finish() {
	playing := s.follower.mustLoad || s.follower.behind() > 0 || s.layer.Collected() <= s.layer.Confirmed()
	switch last := s.follower.rows.Next() - 1; {
	case s.gone == base.TooFarBehind:
		s.End(fmt.Errorf("%w: the host %s no longer holds frame %d", base.ErrSpectatorTooFarBehind, s.link, last+1))
	case s.gone == base.Kicked:
		s.End(fmt.Errorf("%w: the host %s removed us", base.ErrRefused, s.link))
	case playing:
	case s.gone == base.Left:
		s.End(nil)
	case s.gone == base.Expired:
		s.End(fmt.Errorf("%w: the match at %s ended after frame %d", base.ErrReconnectTimeout, s.link, last))
	default:
		s.End(fmt.Errorf("%w: %s, after frame %d", base.ErrHostLost, s.link, last))
	}
}

func (s *Spectator) misbehaved(err error) {
	s.Drops.Malformed++
	s.violate(contract.AboutProtocol, false, "dropping the host %s, which broke the protocol: %v", s.link, err)
	s.loseHost(base.Misbehaved, false)
}

func (s *Spectator) loseHost(reason base.Reason, answer bool) {
	if s.gone == base.Present {
		s.gone, s.pause = max(reason, base.DroppedUs), pause{}
		if answer && (reason == base.TimedOut || reason == base.Misbehaved) {
			s.gone = base.DroppedUs
		}
		s.link.ep.Close(s.now, wire.Farewell{Reason: base.Left, Answer: answer})
		s.link.event(contract.Event{Kind: contract.Disconnected, Frame: s.follower.rows.Next() - 1, Reason: s.gone})
	}
}
