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
)

var textRate = ratelimit.Every(textInterval, textBurst)

var (
	errSendTooFast = fmt.Errorf("%w: a player may send %d messages at once, and then one in %v", base.ErrRateLimited, textBurst, textInterval)
	errSendJoining = fmt.Errorf("%w: a player who is catching up cannot send messages yet", base.ErrNotSynchronized)
	errSendLeaving = fmt.Errorf("%w: a player who is leaving cannot send messages", base.ErrInvalidRequest)
)

// Chat is the limits on a player's own texts.
type Chat struct {
	local base.Set
	host  Host
	sent  ratelimit.Bucket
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

// Accept takes a text of our own, and tells our game of it. The caller sends it.
func (c *Chat) Accept(now time.Duration, phase Phase, text string) error {
	switch err := CheckText(text); {
	case err != nil:
		return err
	case phase == Joining:
		return errSendJoining
	case phase.Departing():
		return errSendLeaving
	case !c.sent.Has(now, textRate, 1):
		return errSendTooFast
	}
	c.sent.Charge(now, textRate, 1)
	c.host.Event(contract.Event{Kind: contract.Message, Handles: c.local.List(), Text: text})
	return nil
}
