package session

import (
	"math"
	"time"

	"github.com/rollback/rollback/internal/link/protocol"
)

// A deadline is the time from which a machine needs to run again.
const (
	// AtOnce is the deadline of one that has work in hand.
	AtOnce time.Duration = 0
	// Never is that of one that waits for input alone.
	Never time.Duration = math.MaxInt64
)

// longGap is a time between polls that means that the process, or its clock,
// did something unusual.
const longGap = 250 * time.Millisecond

// maxGraces lets a game that always polls that rarely still time its peers out.
const maxGraces = 3

// Clock is the time of the poll in hand, counted from the session's start.
type Clock struct {
	arrival protocol.Arrival
	// longestGrace is at least longGap.
	longestGrace time.Duration
	// Nobody times out before graceEnd. graces counts those given since somebody last could.
	graceEnd time.Duration
	graces   int
}

// NewClock returns that of a session with this disconnect timeout.
func NewClock(timeout time.Duration) *Clock {
	return &Clock{longestGrace: min(max(timeout/2, longGap), 3*longGap)}
}

// Now is the time of the poll in hand.
func (c *Clock) Now() time.Duration { return c.arrival.Now }

// Arrival says when a packet of that poll came, and by which way.
func (c *Clock) Arrival(way protocol.Way) protocol.Arrival {
	when := c.arrival
	when.Way = way
	return when
}

// Begin starts a poll. The time never decreases.
func (c *Clock) Begin(now time.Duration) {
	gap := now - c.Now()
	// What we read now arrived at some time since the last poll.
	c.arrival = protocol.Arrival{Now: now, At: now - gap/2, Exact: gap <= longGap}
	switch {
	case gap > longGap && c.graces < maxGraces:
		c.graces++
		c.graceEnd = now + min(gap, c.longestGrace)
	case gap <= longGap && now >= c.graceEnd:
		c.graces = 0
	}
}

// MayTimeOut is false just after a long gap. If the whole machine slept or the
// clock stepped, the peers' silence is not their fault, and they get time to
// answer.
func (c *Clock) MayTimeOut() bool { return c.Now() >= c.graceEnd }

// Passed reports whether a peer's time is up, and it is fair to say so.
func (c *Clock) Passed(deadline time.Duration) bool { return c.Now() >= deadline && c.MayTimeOut() }

// Expired reports whether a limit that counts from the session's start has Passed. 0 is none.
func (c *Clock) Expired(limit time.Duration) bool { return limit > 0 && c.Passed(limit) }
