// Package base holds the few types and limits that every layer shares.
package base

import (
	"math"
	"math/bits"
)

// Frame counts simulation steps from 0.
type Frame int32

const (
	// NullFrame is the frame before the first.
	NullFrame Frame = -1
	// MaxFrame is where a match ends. The margin keeps sums of a frame and a
	// queue length from overflowing.
	MaxFrame Frame = math.MaxInt32 - 1<<21
)

// Limits on a match.
const (
	MaxPlayers     = SetWidth
	MaxSeats       = 16 // the players of a mesh
	MaxInputSize   = 1024
	MaxWindow      = 128
	MaxDelay       = 128
	MaxQueueLength = 4096
	MaxGameVersion = 128
)

// Handle is a player's number. A peer is named by the lowest handle that it controls, its seat.
type Handle uint8

// SeatKey is the public half of a seat's token; zero if the seat has none.
type SeatKey [32]byte

// Standing is what a process has had to do with the match that it asks for.
type Standing uint8

// The standings.
const (
	Fresh     Standing = iota // nothing that it knows of
	Returning                 // the match began before the process did
	Veteran                   // it has played in it, in an earlier session
)

// Reason says why a seat is empty or a link was closed. The values are on the
// wire and in replays.
type Reason uint8

// Where peers know different reasons for one loss, the highest stands.
const (
	Present      Reason = iota // not lost
	Vacant                     // reserved, and never taken
	Restarted                  // its process started again, and means to return
	DroppedUs                  // it went on without us
	TimedOut                   // silent for too long
	Left                       // it said goodbye
	Kicked                     // a player removed it
	Misbehaved                 // it broke the protocol
	TooFarBehind               // a spectator whose next frame has left the backlog
	Incompatible               // a spectator with other settings
	Expired                    // the reconnect window ran out, and the match ends
	NumReasons
)

// CeilPow2 returns the least power of two that is at least n.
func CeilPow2(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }

// After returns the number of a frame that is counted from another. The null frame stays.
func (f Frame) After(first Frame) Frame {
	if f == NullFrame {
		return f
	}
	return first + f
}
