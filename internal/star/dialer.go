package star

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// How a session gets its link, keeps it, and loses it.

const (
	// After rollAfter of silence we ask, every rollEvery, whether the arbiter still knows the
	// link. It does not if our address has changed, or it has a successor.
	rollAfter = 400 * time.Millisecond
	rollEvery = 100 * time.Millisecond
	// longestGuess bounds the round trip until it is measured: a handshake also times how rarely the game polled.
	longestGuess = 250 * time.Millisecond
)

type dialer struct {
	// met is set once a handshake has finished. heardAt is when a running link last heard anything.
	met     bool
	heardAt time.Duration
	// rolledAt is when we last called the roll.
	rolledAt time.Duration
	// over is set once a spectator has been told that no more will come, with overErr to end on.
	over    bool
	overErr error
}

// Greeted implements peer.Topology.
func (s *Star) Greeted(l *peer.Link, h *wire.Hello, outcome protocol.Outcome) []peer.Notice {
	s.begin()
	switch outcome {
	case protocol.Progressed:
		s.Links.Local.Settings.Epoch = h.Settings.Epoch
	case protocol.Established:
		s.met = true
		l.RTT.Seed(min(l.RTT.Mean, longestGuess))
		s.heardAt = s.Clock.Now()
		l.Say(s.entrant().Message())
	case protocol.Refused:
		s.end(s.errGone())
	default:
	}
	return s.notices
}

func (s *Star) errGone() error { return fmt.Errorf("%w: %s has ended it", base.ErrMatchGone, s.link) }

func (s *Star) entrant() *wire.Entrant {
	cfg, local := s.Config, &s.Links.Local
	e := &wire.Entrant{
		Session: peer.Derive(&cfg.Secret, "session"), Terms: s.terms, Handles: cfg.Local, Key: local.Settings.Key,
		Holds: s.HasState(), Standing: local.Settings.Standing, Diagnose: cfg.Diagnose, InPlace: cfg.InPlace,
		Timeout: cfg.Timeout, Notify: cfg.Notify, SyncTimeout: cfg.SyncTimeout,
		ReconnectWindow: cfg.ReconnectWindow, BroadcastDelay: cfg.BroadcastDelay, Tolerance: cfg.Tolerance,
	}
	if local.Prove != nil {
		e.Proof = local.Prove(protocol.ForSeat, s.link.Nonce(), s.link.PeerNonce())
	}
	if e.Holds {
		e.Tip = s.log.Tip.Tip
		// These are for a successor that the host does not reach.
		e.BroadcastDelay = s.start.BroadcastDelay
		e.Tolerance = s.start.Tolerance
	}
	for _, remote := range cfg.Remotes {
		if remote.Key != (base.SeatKey{}) {
			e.Reserved = append(e.Reserved, wire.Reservation{Handles: remote.Handles, Key: remote.Key})
		}
	}
	return e
}

// Knock implements peer.Topology. The only stranger that matters is an arbiter that has answered the roll.
func (s *Star) Knock(h *wire.Hello, _ contract.Addr, incumbent *peer.Link) []peer.Notice {
	s.begin()
	l, settings := s.link, &s.Links.Local.Settings
	answers := incumbent == l && l.Running() && !h.Request && h.Probe == wire.Roll && h.Echo == l.Nonce()
	switch {
	case !answers || !h.Settings.Arbitrated || h.Settings.Epoch < settings.Epoch:
		s.Links.Ignore(incumbent)
	case s.Clock.Now()-l.LastHeard() < rollAfter || s.Phase.SaidGoodbye():
	case h.Status == wire.StatusGone:
		s.end(s.errGone())
	default:
		settings.Epoch = h.Settings.Epoch
		s.redial()
	}
	return s.notices
}

// redial gives up the endpoint for a new one. What we hold of the log stays.
func (s *Star) redial() {
	l := s.link
	s.heardAt = l.LastHeard()
	s.Links.RenewNonce()
	l.UdpProtocol = protocol.Dial(&s.Links.Local, l, base.Set{}, s.Clock.Now())
	l.SetRider(s)
	l.DropTransfers()
	s.detach()
	s.outbox.open = false
	s.notify(peer.Notice{Kind: peer.Detached, Link: l})
}

// Watch implements peer.Topology.
func (s *Star) Watch() []peer.Notice {
	s.begin()
	l, cfg, now := s.link, s.Config, s.Clock.Now()
	if l.Running() {
		s.heardAt = l.LastHeard()
		s.Silence(l)
	}
	if l.Running() && now-s.heardAt >= rollAfter && now-s.rolledAt >= rollEvery {
		s.rolledAt = now
		l.CallRoll()
	}
	patience := min(max(cfg.SyncTimeout, cfg.Timeout), peer.Never-cfg.ReconnectWindow) + cfg.ReconnectWindow
	switch {
	case s.over:
		if !s.HasState() || s.Behind() == 0 && !s.Timeline.Uncollected() {
			s.fail(s.overErr)
		}
	case s.Phase.Departing():
	case now-s.heardAt >= cfg.Timeout && cfg.Lobby.Departure(cfg.Arbiter) != base.Present:
		s.end(fmt.Errorf("%w: %s is silent, and its room has closed or gone on", base.ErrHostLost, l))
	case cfg.SyncTimeout == 0:
	case !s.met && s.SyncExpired():
		s.fail(fmt.Errorf("%w after %v: %s", base.ErrSyncTimeout, cfg.SyncTimeout, l.Unanswered()))
	case s.met && s.Clock.Passed(s.heardAt+min(patience, peer.Never-s.heardAt)):
		s.end(fmt.Errorf("%w: %s has been silent for %v", base.ErrHostLost, l, patience))
	}
	return s.notices
}

// Deadline implements peer.Topology. The link's channel is always in use, so its timers run at each poll anyway.
func (*Star) Deadline() time.Duration { return peer.AtOnce }

// end ends a player's session now, and a spectator's once it has played what it has.
func (s *Star) end(err error) {
	s.link.Close(s.Clock.Now(), wire.Farewell{Reason: base.Left, Answer: true})
	if !s.watches() {
		s.fail(err)
	} else if !s.over {
		s.over = true
		s.overErr = err
	}
}

func (s *Star) hearFarewell(f wire.Farewell) {
	switch whole := s.watches() && s.HasState() && f.End > 0 && s.log.Tip.Complete() >= f.End; {
	case f.Reason == base.Left && whole:
		s.end(nil)
	case f.Reason == base.Left, f.Reason == base.Expired:
		s.end(s.errGone())
	case f.Reason == base.Restarted:
		s.end(fmt.Errorf("%w: %s gave our seat to a newer session", base.ErrRefused, s.link))
	case f.Reason == base.Misbehaved:
		s.end(fmt.Errorf("%w: %s says that we broke the protocol", base.ErrRefused, s.link))
	default:
		s.link.Close(s.Clock.Now(), wire.Farewell{Reason: base.Left, Answer: true})
		s.fail(fmt.Errorf("%w: %s says that we were removed from it", base.ErrRefused, s.link))
	}
}

var objections = [...]error{
	wire.OtherTerms: base.ErrIncompatiblePeer, wire.NotAllowed: base.ErrRefused, wire.MatchGone: base.ErrMatchGone,
	wire.Diverged: base.ErrHostLost, wire.NoState: base.ErrSerialization,
}

func (s *Star) hearRefusal(body []byte) error {
	r, err := wire.ParseRefusal(body)
	if err == nil {
		s.fail(fmt.Errorf("%w: %s: %.*s", objections[r.Objection], s.link, 2*wire.MaxCause, r.Text))
	}
	return err
}
