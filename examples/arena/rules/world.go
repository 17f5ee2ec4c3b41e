// Package rules is the arena's simulation: a state, an input and a step
// function. It draws nothing and knows no network, and all its arithmetic is
// package det's, so it gives the same bits on every platform.
//
//rollback:deterministic
package rules

import (
	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/effects"
)

// Version keeps builds with other rules out of a room, and away from a replay.
// Change it whenever the golden checksums change.
const Version = "arena 1"

// The size of a match. Times are in frames.
const (
	MaxPlayers = 4
	FPS        = 60
	Goal       = 15 // points that win a round
	ShipPoints = 3  // for knocking out a rival; a drone is worth 1

	countdownTime = 90
	victoryTime   = 3 * FPS
)

// Nobody stands where a seat could: the owner of a drone's hit, or no winner yet.
const Nobody = -1

// World is the whole state of a match.
type World struct {
	// Frame counts steps, and stops at Length unless that is 0. A state that
	// stands still can be verified by the checksum of any later frame.
	Frame, Length rollback.Frame

	Round     int
	Countdown int // frames until the round begins
	Winner    int // the seat that has won this round, or Nobody
	Victory   int // frames until the next round, once there is a winner

	Ships  []Ship // by player handle
	Bolts  []Bolt
	Drones []Drone
	Star   Star

	NextDrone int // frames until one more appears
	Rand      det.Rand

	// Cues takes what is to be seen and heard, and may be nil. The tag keeps it
	// out of saves, loads and checksums.
	Cues *effects.Queue[Cue] `rollback:"-"`
}

// New returns frame 0 of a match that lasts for length frames, or for ever if
// that is 0. The number of players is brought within 1 to MaxPlayers.
func New(players int, seed uint64, length rollback.Frame) World {
	w := World{
		Length: length,
		Ships:  make([]Ship, min(max(players, 1), MaxPlayers)),
		Rand:   det.NewRand(seed),
	}
	w.beginRound()
	return w
}

// Over reports whether the match has reached its length.
func (w *World) Over() bool { return w.Length > 0 && w.Frame >= w.Length }

// Step plays one frame.
func (w *World) Step(r rollback.Request[Input, World]) {
	w.Cues.Begin(r.Frame)
	if w.Over() {
		return
	}
	w.Frame++
	for seat := range w.Ships {
		w.Ships[seat].Away = r.Inputs[seat].Status == rollback.InputDisconnected
	}
	switch {
	case w.Countdown > 0:
		w.Countdown--
	case w.Winner != Nobody:
		w.Victory--
		if w.Victory == 0 {
			w.beginRound()
		}
	default:
		for seat := range w.Ships {
			w.fly(seat, r.Inputs[seat].Input)
		}
		w.bumpShips()
		w.moveBolts()
		w.moveDrones()
		w.offerStar()
		w.findWinner()
	}
}

func (w *World) beginRound() {
	w.Round++
	w.Countdown, w.Winner = countdownTime, Nobody
	w.Bolts, w.Drones = w.Bolts[:0], w.Drones[:0]
	w.NextDrone, w.Star = FPS, Star{Wait: starWait / 2}
	for seat := range w.Ships {
		ship := &w.Ships[seat]
		ship.Score = 0
		ship.launch(corner(seat))
	}
}

// findWinner ends the round when one ship leads with enough points. A tie plays on.
func (w *World) findWinner() {
	best, leader := Goal-1, Nobody
	for seat, ship := range w.Ships {
		if ship.Score > best {
			best, leader = ship.Score, seat
		} else if ship.Score == best {
			leader = Nobody
		}
	}
	if leader != Nobody {
		w.Winner, w.Victory = leader, victoryTime
		w.Ships[leader].Wins++
		w.Bolts = w.Bolts[:0]
		w.Cues.Emit(Cue{CueWin, leader, w.Ships[leader].Pos})
	}
}
