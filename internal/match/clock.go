package match

import (
	"time"

	"github.com/rollback/rollback/internal/link/protocol"
)

// longGap is a time between polls that means that the process, or its clock,
// did something unusual.
const longGap = 250 * time.Millisecond

// maxGraces lets a game that always polls that rarely still time its peers out.
const maxGraces = 3

// clock is the time of the poll in hand, counted from the session's start.
type clock struct {
	now  time.Duration
	when protocol.Arrival

	graceEnd time.Duration
	graces   int // given since timeouts were last judged
}

// Begin starts a poll. The time never decreases.
func (c *clock) Begin(now time.Duration) {
	gap := now - c.now
	c.now = now
	// What we read now arrived at some time since the last poll.
	c.when = protocol.Arrival{Now: now, At: now - gap/2, Exact: gap <= longGap}
	switch {
	case gap > longGap && c.graces < maxGraces:
		c.graces, c.graceEnd = c.graces+1, now+longGap
	case gap <= longGap && now >= c.graceEnd:
		c.graces = 0
	}
}

// mayJudge is false just after a long gap. If the whole machine slept or the
// clock stepped, the peers' silence is not their fault, and they get time for
// one more packet.
func (c *clock) mayJudge() bool { return c.now >= c.graceEnd }
