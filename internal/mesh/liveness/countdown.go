package liveness

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
)

// MaxExtension bounds the time for which one wait is held open past its limit.
const MaxExtension = 10 * time.Minute

// Countdown times the players who may return within the reconnect window.
type Countdown struct {
	Window time.Duration

	awaited base.Set
	// since is when each of awaited was first missed.
	since [base.MaxSeats]time.Duration
	// extended is how much of the time since then does not count.
	extended [base.MaxSeats]time.Duration
	// remindAt is when the game is next to be told of them.
	remindAt time.Duration
}

// Awaited is the players that Update was last given.
func (c *Countdown) Awaited() base.Set { return c.awaited }

// Update records who is awaited. It returns those that the game is to be told
// of, which is all of them when one is new and then once a second, and whether
// the last of them has just stopped being awaited.
func (c *Countdown) Update(now time.Duration, awaited base.Set) (tell base.Set, over bool) {
	fresh := awaited.Minus(c.awaited)
	for seat := range fresh.All() {
		c.Restart(now, seat)
	}
	over = awaited.Empty() && !c.awaited.Empty()
	c.awaited = awaited
	if fresh.Empty() && now < c.remindAt {
		return base.Set{}, over
	}
	c.remindAt = now + time.Second
	return awaited, over
}

// Restart gives a player the whole window again.
func (c *Countdown) Restart(now time.Duration, seat base.Handle) {
	c.since[seat] = now
	c.extended[seat] = 0
}

// Remaining is how long an awaited player still has.
func (c *Countdown) Remaining(now time.Duration, seat base.Handle) time.Duration {
	return max(c.since[seat]+c.extended[seat]+c.Window-now, 0)
}

// Extend leaves some time out of an awaited player's count.
func (c *Countdown) Extend(seat base.Handle, d time.Duration) {
	c.extended[seat] = min(c.extended[seat]+d, MaxExtension)
}

// Extendable reports whether there is room for more of that.
func (c *Countdown) Extendable(seat base.Handle) bool { return c.extended[seat] < MaxExtension }
