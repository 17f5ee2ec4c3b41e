// Package lag holds a session's timeline: what each tick did and waited for, its
// file, and what it says of why a match felt laggy. docs/formats.md describes the file.
package lag

import "github.com/rollback/rollback/internal/core/base"

// MaxTicks bounds a timeline.
const MaxTicks = 1 << 18

// A Wait is why a tick played no new frame.
type Wait uint8

// The reasons.
const (
	NoWait    Wait = iota
	ForInput       // of Tick.Awaited
	ForPace        // to let a slower peer catch up
	ForOthers      // a pause, catching up, or leaving
	numWaits
)

// A Tick is one call of AdvanceFrame. Times are in microseconds.
type Tick struct {
	Frame base.Frame // the current one, afterwards
	// Gap is the time since the tick before.
	Gap uint32
	// Spent is the time in its requests: saves, loads and steps.
	Spent   [3]uint32
	Depth   uint8 // of its rollback
	Delay   uint8 // the input delay
	Wait    Wait
	Awaited uint8
}

// A Link is the way to one machine at a tick. It is zero while there is none.
type Link struct {
	Ping uint16 // in milliseconds; at least 1
	// Lost is the packets found missing since the tick before, less those that came late.
	Lost     int16
	Received uint8 // packets, since the tick before
	Jitter   uint8 // in milliseconds
	// Pace is the share of the match's FPS that the player's loop can manage, in percent.
	Pace uint8
	// Unacked is the number of our inputs that it has yet to acknowledge.
	Unacked uint8
	// Filled is the player's inputs that an arbiter was found to have replaced since the tick before.
	Filled uint8
}

// Header is what holds for a whole timeline.
type Header struct {
	Players, FPS, Window uint16
	// Local is empty for a spectator.
	Local      base.Set
	Arbitrated bool
}

// Width is the number of links in a tick. In a mesh a machine's is at its lowest handle.
// With an arbiter, each player's is from that player to the arbiter, and ours follows them.
func (h Header) Width() int {
	if h.Arbitrated {
		return int(h.Players) + 1
	}
	return int(h.Players)
}

// A Timeline is ticks in order, and Width links for each.
type Timeline struct {
	Header
	Ticks []Tick
	Links []Link
	// Averaged is set for a file of version 1, which has no counts of packets. Lost and
	// Received are then percentages of the last three seconds.
	Averaged bool
}

// Link returns the n'th link at the i'th tick.
func (t *Timeline) Link(i, n int) Link { return t.Links[i*t.Width()+n] }
