package session

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// How a spectator whose host is gone goes on through another player. It asks each
// as a late spectator would, and the first to send a snapshot or its log is its new host. Until
// then nothing has changed, so if none does, it ends as it would have.

// heirGap is the time between asking one player and the next, so that mostly one is enough.
const heirGap = 250 * time.Millisecond

// heirs is the search for a new host. Its zero value is none.
type heirs struct {
	since time.Duration
	// unasked is the players who are yet to be dialled, from nextAt on.
	unasked []contract.Addr
	nextAt  time.Duration
	asked   []*peer.Link
}

// seekHeirs starts the search, and reports whether there is anyone to ask.
func (s *Spectator) seekHeirs(reason base.Reason) bool {
	if reason == base.Kicked || reason == base.TooFarBehind || reason == base.Expired || !s.Phase.Started() {
		return false
	}
	s.heirs = heirs{since: s.Clock.Now()}
	for _, addr := range s.Config.OtherHosts {
		if addr != s.link.Addr && s.Config.Lobby.Departure(addr) == base.Present {
			s.heirs.unasked = append(s.heirs.unasked, addr)
		}
	}
	s.Phase.SetPaused(false)
	return len(s.heirs.unasked) > 0
}

// pursueHeirs moves the search along, and reports whether it has found a host or may yet.
func (s *Spectator) pursueHeirs() bool {
	h, now := &s.heirs, s.Clock.Now()
	if len(h.unasked) > 0 && (now >= h.nextAt || len(h.asked) == 0) {
		h.asked = append(h.asked, s.Links.Dial(h.unasked[0], peer.Guide, nil, base.Set{}))
		h.unasked = h.unasked[1:]
		h.nextAt = now + heirGap
	}
	for _, l := range slices.Clone(h.asked) {
		if s.listenToHeir(l) {
			return true
		}
		silent := l.Age(now) >= s.Config.Timeout && s.Links.TimedOut(l) && s.Clock.MayJudge()
		if silent || s.Config.SyncTimeout > 0 && now-h.since >= s.Config.SyncTimeout {
			s.dismissHeir(l, false)
		}
	}
	return len(h.unasked)+len(h.asked) > 0
}

// listenToHeir reports whether a player has sent its snapshot, and so become the host.
func (s *Spectator) listenToHeir(l *peer.Link) bool {
	if !l.Running() || !l.Talking() {
		return false
	}
	s.heirs.nextAt = s.Clock.Now() + heirGap
	for m, err := range s.Links.Messages(l, true) {
		switch {
		case err != nil || m.Kind == wire.MsgNoSnapshot:
			s.dismissHeir(l, false)
		case m.Kind == wire.MsgSnapshot && m.Parcel.Purpose.Feeds():
			s.adoptHeir(l)
			s.restart(&m.Parcel)
			return true
		}
	}
	return false
}

func (s *Spectator) adoptHeir(l *peer.Link) {
	for _, other := range slices.Clone(s.heirs.asked) {
		if other != l {
			s.dismissHeir(other, false)
		}
	}
	s.heirs = heirs{}
	s.mourned = s.mourned.With(s.HostSeat())
	s.link = l
	l.Handles = l.Peer.Claims.List()
	s.redial = nil
	s.gone = base.Present
	s.hostEnd = 0
	s.hostAwaits = base.Set{}
	s.audit.Answered()
	s.meetHost()
	l.Tell(contract.Event{Kind: contract.Synchronized})
}

func (s *Spectator) dismissHeir(l *peer.Link, answer bool) {
	if i := slices.Index(s.heirs.asked, l); i >= 0 {
		s.heirs.asked = slices.Delete(s.heirs.asked, i, i+1)
		l.Close(s.Clock.Now(), wire.Farewell{Reason: base.Left, Answer: answer})
	}
}

// handleOther takes a packet from a player that is not the host: one that is being
// asked, or that was the host once. The game hears nothing of either.
func (s *Spectator) handleOther(l *peer.Link, packet []byte) {
	if !wire.IsHello(packet) {
		if p, err := s.Links.Receive(l, packet); err != nil || p != nil && p.Has&wire.HasFarewell != 0 {
			s.dismissHeir(l, err == nil)
		}
		return
	}
	h, ok := s.Links.ParseHello(l, packet)
	if !ok || l.Closed() {
		return
	}
	if outcome, _ := l.Hello(s.Clock.Now(), &h, false); outcome == protocol.Incompatible || outcome == protocol.Refused {
		s.dismissHeir(l, false)
	}
}
