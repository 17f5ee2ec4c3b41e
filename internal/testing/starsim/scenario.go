package starsim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Scenario is one match.
type Scenario struct {
	Seed uint64
	// Seats is the number of handles that each session plays. The first is the host.
	Seats []int
	// Lines is each seat's to the arbiter, each way. One that is missing is 16 ms.
	Lines []socket.Conditions
	// Open is the number of seats, at the end, that are reserved and come by a Join.
	Open int

	FPS, Delay, SumInterval int
	// Window is chosen by the game if it is positive.
	Window                                         int
	Lockstep, Commands, Sparse, InPlace, AutoDelay bool
	// Budget gives the players a frame budget, and requests whose cost comes and goes.
	Budget bool
	// Presses has players give inputs with a once field set, also while they are stalled.
	Presses bool
	// Sticks has every input differ from the last in most of its bytes, so that the log has parity.
	Sticks bool
	// Funcs saves in place a state that has had a func since frame 0. InPlace makes its func in the match, and so has no snapshots.
	Funcs            bool
	Repair, Diagnose bool
	// Vouched has the arbiter told who is at each address, as a relay does, in place of keys.
	Vouched                   bool
	Pacing                    rollback.Pacing
	Ballast, LogLimit         int
	Tolerance, BroadcastDelay time.Duration
	// HostsTolerance has the host ask for the tolerance, in place of the arbiter's settings.
	HostsTolerance bool
	// Timeout, if set, is the host's disconnect timeout.
	Timeout time.Duration
	// Chat has the players send texts until the Length.
	Chat bool
	// Named gives the players profiles, and SeatHold opens the world.
	Named    bool
	SeatHold time.Duration

	// Unless FinishOdds is 0, the game finishes in the first frame from FinishFrom on whose digest that divides.
	FinishFrom rollback.Frame
	FinishOdds uint64
	// KeepAfter is how long the arbiter waits to hear that its result is stored.
	KeepAfter time.Duration
	// Restarts has each successor begin as a new arbiter that is told nothing, as a game's own does.
	Restarts bool
	// Hosted says that the arbiter may be inside a player's process.
	Hosted bool

	// Pauses is the rules for the Calls.
	Pauses rollback.PauseRules
	Calls  []Call

	Faults []Fault
	// Length is when the last fault is over. The match then has Settle to come right.
	Length time.Duration
	// Timelines record some processes, by the order in which they start.
	Timelines map[int]*rollback.Timeline
}

// Settle is how long a match goes on after its Length.
const Settle = 6 * time.Second

// Kind is what a fault does.
type Kind uint8

// The kinds. Those before Pause befall one seat or the spectators, for a time unless said.
const (
	Outage   Kind = iota // its line is cut both ways
	Deaf                 // only the way down is
	Mute                 // only the way up is
	Dropouts             // it is cut for 400 ms in every 5 s
	BadLine              // it has 150 ms more each way, jitter, and 20% loss
	Slow                 // its loop manages three quarters of the FPS
	Hidden               // it ticks once a second
	Freeze               // it does not tick
	Crash                // its process dies, and another starts
	Move                 // it gets a new address, for good
	Corrupt              // its state goes wrong, once
	Leave                // for good
	Kick                 // by the host, for good
	Join                 // an open seat's player comes
	Mangle               // its packets are changed at random, and sealed again
	Flood                // it sends each packet forty times, and noise
	Fast                 // its clock and its loop run at twice the speed
	Lie                  // it sends wrong checksums
	Withhold             // it sends none
	Forge                // its snapshots are of a wrong state, and its checksums of the right one

	Pause   // the arbiter is not polled
	Isolate // it is cut off from everyone
	Die     // it is gone, and a successor has its address after the time
	Watch   // a spectator comes
	numKinds
)

var kindNames = strings.Fields(`Outage Deaf Mute Dropouts BadLine Slow Hidden Freeze Crash Move Corrupt Leave Kick Join
	Mangle Flood Fast Lie Withhold Forge Pause Isolate Die Watch`)

func (k Kind) String() string { return kindNames[k] }

// dishonest reports whether a seat with this fault is owed nothing.
func (k Kind) dishonest() bool { return k >= Mangle && k <= Forge }

// Fault is something that happens in a match.
type Fault struct {
	Kind    Kind
	Seat    int
	At, For time.Duration
}

func (f Fault) String() string {
	return fmt.Sprintf("%v(%d) at %v for %v", f.Kind, f.Seat, f.At, f.For)
}

func (s Scenario) String() string {
	type plain Scenario
	var lines []string
	for _, c := range s.Lines {
		lines = append(lines, fmt.Sprintf("%v+%v/%v", c.Delay, c.Jitter, c.Loss))
	}
	s.Lines = nil
	return fmt.Sprintf("%+v, lines %v", plain(s), lines)
}

func (s *Scenario) players() (count int) {
	for _, handles := range s.Seats {
		count += handles
	}
	return count
}

func (s *Scenario) line(seat int) socket.Conditions {
	if seat >= 0 && seat < len(s.Lines) {
		return s.Lines[seat]
	}
	return socket.Conditions{Delay: 16 * time.Millisecond}
}

// has reports whether any fault satisfies a test.
func (s *Scenario) has(test func(Fault) bool) bool {
	for _, f := range s.Faults {
		if test(f) {
			return true
		}
	}
	return false
}

// befalls reports whether a seat has a fault of some kinds.
func (s *Scenario) befalls(seat int, kinds ...Kind) bool {
	for _, kind := range kinds {
		if s.has(func(f Fault) bool { return f.Kind == kind && (f.Seat == seat || kind >= Pause) }) {
			return true
		}
	}
	return false
}

func (s *Scenario) honest(seat int) bool {
	return !s.has(func(f Fault) bool { return f.Seat == seat && f.Kind.dishonest() })
}

// healthy reports whether nothing befalls a seat, or the arbiter. Parity takes some frames to
// make a loss good, so with Sticks its line must have none.
func (s *Scenario) healthy(seat int) bool {
	return s.only(seat) && (!s.Sticks || s.line(seat).Loss == 0)
}

// only reports whether nothing befalls a seat but some kinds, and nothing the arbiter.
func (s *Scenario) only(seat int, kinds ...Kind) bool {
	return !s.has(func(f Fault) bool {
		return f.Kind != Watch && (f.Seat == seat || f.Kind >= Pause) && !slices.Contains(kinds, f.Kind)
	})
}

func (s *Scenario) seatOf(handle rollback.PlayerHandle) (seat int) {
	for rest := int(handle); rest >= s.Seats[seat]; seat++ {
		rest -= s.Seats[seat]
	}
	return seat
}

// Overlaps reports whether one fault begins during another.
func (s *Scenario) Overlaps() bool {
	for i, a := range s.Faults {
		for j, b := range s.Faults {
			if i != j && b.At >= a.At && b.At < a.At+a.For {
				return true
			}
		}
	}
	return false
}
