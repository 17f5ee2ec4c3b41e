package peer

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
)

// Countdown times the players who may return within the reconnect window.
type Countdown struct {
	Window time.Duration

	awaited base.Set
	// since is when each of awaited was first missed.
	since [base.MaxPlayers]time.Duration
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
		c.since[seat] = now
	}
	over = awaited.Empty() && !c.awaited.Empty()
	c.awaited = awaited
	if fresh.Empty() && now < c.remindAt {
		return base.Set{}, over
	}
	c.remindAt = now + time.Second
	return awaited, over
}

// Remaining is how long an awaited player still has.
func (c *Countdown) Remaining(now time.Duration, seat base.Seat) time.Duration {
	return max(c.since[seat]+c.Window-now, 0)
}
