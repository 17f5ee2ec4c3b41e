package session

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/link/wire"
)

// A player may send textBurst texts at once, and then one in each textInterval.
const (
	textBurst    = 16
	textInterval = 250 * time.Millisecond
	// maxTextBacklog stops texts from filling a channel whose peer takes nothing. One
	// that is merely out of touch gets minutes of the longest, at the highest rate.
	maxTextBacklog = 1 << 20
)

var textRate = ratelimit.Every(textInterval, textBurst)

var (
	errSendTooFast = fmt.Errorf("%w: a player may send %d messages at once, and then one in %v", base.ErrRateLimited, textBurst, textInterval)
	errSendJoining = fmt.Errorf("%w: a player who is catching up cannot send messages yet", base.ErrNotSynchronized)
	errSendLeaving = fmt.Errorf("%w: a player who is leaving cannot send messages", base.ErrInvalidRequest)
)

// Chat carries a player's texts, beside the inputs and whether or not frames advance.
type Chat struct {
	local base.Set
	host  Host
	sent  ratelimit.Bucket
	// used is set once a text has been queued on some link.
	used bool
}

// NewChat returns that of the players with some handles, who have said nothing.
func NewChat(local base.Set, host Host) *Chat { return &Chat{local: local, host: host} }

// CheckText refuses a text that no player may send.
func CheckText(text string) error {
	if len(text) > wire.MaxText || !base.IsText(text) {
		return fmt.Errorf("%w: the message is %.40q, of %d bytes; it must be at most %d bytes of UTF-8 without control characters",
			base.ErrInvalidRequest, text, len(text), wire.MaxText)
	}
	return nil
}

// Accept takes a text of our own, tells our game of it, and returns the message to Pass on.
func (c *Chat) Accept(now time.Duration, phase Phase, text string) ([]byte, error) {
	switch err := CheckText(text); {
	case err != nil:
		return nil, err
	case phase == Joining:
		return nil, errSendJoining
	case phase.Departing():
		return nil, errSendLeaving
	case !c.sent.Has(now, textRate, 1):
		return nil, errSendTooFast
	}
	c.sent.Charge(now, textRate, 1)
	c.host.Event(contract.Event{Kind: contract.Message, Handles: c.local.List(), Text: text})
	return wire.Text(c.local.First(), text), nil
}

// Pass queues a message on a link that is open.
func (c *Chat) Pass(l *Link, message []byte) {
	if !l.Closed() && l.Channel().Queued() < maxTextBacklog {
		l.Say(message)
		c.used = true
	}
}

// Owes reports whether a link may have a text under way, which a goodbye must not overtake.
func (c *Chat) Owes(l *Link) bool { return c.used && l.Talking() && l.Channel().Queued() > 0 }
