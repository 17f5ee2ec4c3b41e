package star

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// How a session gets its link, keeps it, and loses it.

// longestGuess bounds the round trip until it is measured: a handshake also times how rarely the game polled.
const longestGuess = 250 * time.Millisecond

type connection struct {
	// met is set once a handshake has finished.
	met bool
	// cast is the ballot that the present link has been given.
	cast result.Ballot
	// lost is set once no more will come, with lostErr to end on. A player ends at once, unless a
	// result is near, and a spectator when it has played what it has.
	lost    bool
	lostErr error
}

func (c *client) dial() {
	c.link.UdpProtocol = protocol.Dial(&c.port.Local, c.link, base.Set{}, c.clock.Now())
	c.link.SetPiggyback(c.source)
}

// redial gives up the endpoint for a new one. What we hold of the log stays.
func (c *client) redial() {
	c.heardAt = c.link.LastHeard()
	c.port.RenewNonce()
	c.dial()
	c.link.DropTransfers()
	c.source.detach()
	c.said.open = false
}

func (c *client) handleHello(packet []byte) {
	h, ok := wire.ParseHello(packet, c.cfg.MatchID)
	if !ok {
		c.port.Drops.BadCheck++
		return
	}
	switch outcome, err := c.link.HandleHello(&h, protocol.Way{}, false); {
	case outcome == protocol.Stranger:
		c.handleStranger(&h)
	case c.phase == session.Ended || c.phase.SaidGoodbye():
	case err != nil:
		c.End(err)
	case outcome == protocol.Progressed:
		c.port.Local.Settings.Epoch = h.Settings.Epoch
	case outcome == protocol.Established:
		c.met = true
		c.heardAt = c.clock.Now()
		c.enteredAt = c.clock.Now()
		c.link.RTT.Seed(min(c.link.RTT.Mean, longestGuess))
		c.cast = c.ballot()
		c.link.Say(c.enterRequest().Message())
	case outcome == protocol.Refused:
		c.lose(c.errGone())
	}
}

// handleStranger takes a hello with another nonce. The only one that matters answers our probe.
func (c *client) handleStranger(h *wire.Hello) {
	l, settings := c.link, &c.port.Local.Settings
	answers := l.Running() && !h.Request && h.Probe == wire.LinkProbe && h.Echo == l.Nonce()
	switch {
	case !answers || !h.Settings.Arbitrated || h.Settings.Epoch < settings.Epoch:
		c.port.Drops.Unexpected++
	case c.clock.Now()-l.LastHeard() < probeAfter || c.phase.SaidGoodbye():
	case h.Status == wire.StatusGone:
		c.lose(c.errGone())
	default:
		settings.Epoch = h.Settings.Epoch
		c.redial()
	}
}

func (c *client) enterRequest() *wire.EnterRequest {
	cfg, local := c.cfg, &c.port.Local
	e := &wire.EnterRequest{
		Session: session.Derive(&cfg.Secret, "session"), Terms: c.terms, Handles: cfg.Local, Key: local.Settings.Key,
		Holds: c.source.hasState(), Standing: local.Settings.Standing, Diagnose: cfg.Diagnose, InPlace: cfg.InPlace,
		Timeout: cfg.Timeout, Notify: cfg.Notify, SyncTimeout: cfg.SyncTimeout,
		ReconnectWindow: cfg.ReconnectWindow, BroadcastDelay: cfg.BroadcastDelay, Tolerance: c.star.Tolerance, SeatHold: cfg.SeatHold,
		Pauses: cfg.Pauses,
		Ballot: c.cast, Credit: c.verifier.credit, Chat: c.heard.place, Records: cfg.Recorder != nil, Opens: c.port.Opening.Expected(),
	}
	if len(cfg.InputShape) > wire.MaxShape && len(cfg.InputShape) <= wire.MaxLongShape {
		e.LongShape = cfg.InputShape
	}
	if local.Prove != nil {
		e.Proof = local.Prove(protocol.ForSeat, c.link.Nonce(), c.link.PeerNonce())
	}
	if e.Holds {
		e.Oldest = c.source.log.First()
		e.Tip = c.source.log.Tip.Tip
		e.Vouches = c.source.mayVouch(e.Tip)
		e.Summed = c.verifier.summed
		// These are for a successor that the host does not reach.
		e.BroadcastDelay = c.source.start.BroadcastDelay
		e.Tolerance = c.source.start.Tolerance
		e.Pauses = c.source.start.Pauses
	}
	for handle := range cfg.Local.All() {
		e.Profiles = append(e.Profiles, cfg.Profiles[handle])
	}
	for _, remote := range cfg.Remotes {
		if remote.Key != (base.SeatKey{}) || remote.Vacant {
			e.Reserved = append(e.Reserved, wire.Reservation{Handles: remote.Handles, Key: remote.Key})
		}
	}
	return e
}

// lose closes the link, since no more will come on it.
func (c *client) lose(err error) {
	c.link.Close(c.clock.Now(), wire.Goodbye{Reason: base.Left, Answer: true})
	if !c.lost {
		c.lost = true
		c.lostErr = err
	}
}

func (c *client) errGone() error { return fmt.Errorf("%w: %s has ended it", base.ErrMatchGone, c.link) }

func (c *client) hearGoodbye(f wire.Goodbye) {
	sawAll := c.cfg.Local.Empty() && c.source.hasState() && f.End > 0 && c.source.log.Tip.Complete() >= f.End
	switch {
	case f.Reason == base.Left && sawAll:
		c.lose(nil)
	case f.Reason == base.Left, f.Reason == base.Expired:
		c.lose(c.errGone())
	case f.Reason == base.Restarted:
		c.lose(fmt.Errorf("%w: %s gave our seat to a newer session", base.ErrRefused, c.link))
	case f.Reason == base.Misbehaved:
		c.lose(fmt.Errorf("%w: %s says that we broke the protocol", base.ErrRefused, c.link))
	default:
		// A spectator that is removed sees no more.
		c.lose(fmt.Errorf("%w: %s says that we were removed from it", base.ErrRefused, c.link))
		c.giveUp()
	}
}

// giveUp ends a session whose link is lost, unless its result is a few ticks away: that ends it in good order.
func (c *client) giveUp() {
	if !c.driver.Finished() && !c.wasTold {
		c.End(c.lostErr)
	}
}

var refusalErrors = [...]error{
	wire.OtherTerms: base.ErrIncompatiblePeer, wire.NotAllowed: base.ErrRefused, wire.MatchGone: base.ErrMatchGone,
	wire.Diverged: base.ErrHostLost, wire.NoState: base.ErrSerialization,
}

func (c *client) hearRefusal(body []byte) error {
	r, err := wire.ParseRefusal(body)
	if err == nil {
		c.lostErr = fmt.Errorf("%w: %s: %.*s", refusalErrors[r.Kind], c.link, 2*wire.MaxCause, r.Text)
		c.lost = true
		c.giveUp()
	}
	return err
}
