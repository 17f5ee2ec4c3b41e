// Package chat carries the players' texts, beside the inputs and whether or not frames advance.
package chat

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// A player may send burst texts at once, and then one in each interval.
const (
	burst    = 16
	interval = 250 * time.Millisecond
	// maxBacklog stops texts from filling a channel whose peer takes nothing. One
	// that is merely out of touch gets minutes of the longest, at the highest rate.
	maxBacklog = 1 << 20
)

var (
	errTooFast = fmt.Errorf("%w: a player may send %d messages at once, and then one in %v", base.ErrRateLimited, burst, interval)
	errJoining = fmt.Errorf("%w: a player who is catching up cannot send messages yet", base.ErrNotSynchronized)
	errNoLink  = fmt.Errorf("%w: a player cannot send messages while it shakes hands with the arbiter", base.ErrNotSynchronized)
	errLeaving = fmt.Errorf("%w: a player who is leaving cannot send messages", base.ErrInvalidRequest)
)

// Chat is a player's end. Its spectators get what it sends and what it hears.
type Chat struct {
	peer.Parts
	// restedAt is when the player may send a whole burst again.
	restedAt time.Duration
	// spoken is set once a text has been queued on some link.
	spoken bool
}

// New returns a chat in which nothing has been said.
func New(parts peer.Parts) *Chat { return &Chat{Parts: parts} }

// Send queues a text for everyone, and tells our own game of it.
func (c *Chat) Send(text string) error {
	now := c.Clock.Now()
	switch {
	case len(text) > wire.MaxText || !base.IsText(text):
		return fmt.Errorf("%w: the message is %.40q, of %d bytes; it must be at most %d bytes of UTF-8 without control characters",
			base.ErrInvalidRequest, text, len(text), wire.MaxText)
	case *c.Phase == peer.Joining:
		return errJoining
	case c.Config.Arbitrated && !c.Links.All()[0].Running():
		return errNoLink
	case c.Phase.Departing():
		return errLeaving
	case c.restedAt-now > (burst-1)*interval:
		return errTooFast
	}
	c.restedAt = max(c.restedAt, now) + interval
	c.pass(wire.Text(c.Config.Local.First(), text), func(*peer.Link) bool { return true })
	c.Host.Event(contract.Event{Kind: contract.Message, Handles: c.Config.Local.List(), Text: text})
	return nil
}

// Hear takes a MsgText from a player. An error means that it broke the protocol.
func (c *Chat) Hear(l *peer.Link, body []byte) error {
	_, text, err := wire.ParseText(body, base.MaxSeats)
	if err != nil {
		return err
	}
	c.pass(wire.Text(l.Seat(), text), func(to *peer.Link) bool { return to.Role == peer.Spectator })
	l.Tell(contract.Event{Kind: contract.Message, Text: text})
	return nil
}

func (c *Chat) pass(message []byte, wanted func(*peer.Link) bool) {
	for _, l := range c.Links.All() {
		if wanted(l) && !l.Closed() && l.Channel().Queued() < maxBacklog {
			l.Say(message)
			c.spoken = true
		}
	}
}

// Owes reports whether a link may have a text under way, which a goodbye must not overtake.
func (c *Chat) Owes(l *peer.Link) bool { return c.spoken && l.Talking() && l.Channel().Queued() > 0 }
