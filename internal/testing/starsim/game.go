// Package starsim plays arbitrated matches on a virtual network: real sessions and a real
// arbiter, under a seeded schedule of faults, and an oracle for the arbiter's promises.
package starsim

import (
	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/guestbook"
)

// Input is one that says who gave it, and when.
type Input struct {
	// Serial counts the different inputs that a seat's players have given. It is 0 for none.
	Serial uint32
	// Odd is that of Serial. It gives the type byte strings that do not decode.
	Odd bool
	// Press counts the presses of a match that has those too. It is 0 for none.
	Press uint32 `rollback:"once"`
	// Axes is noise that goes with Serial, in a match with Sticks.
	Axes [3]int16
}

// State is a digest of every input so far.
type State struct {
	Frame  rollback.Frame
	Digest uint64
	// WrongSince, unless 0, is the frame in which it was corrupted.
	WrongSince rollback.Frame
	// Ballast makes a snapshot large. Closure, if it holds a func, makes one an image, or impossible.
	Ballast []byte
	Closure any
	Guests  guestbook.Book
}

// cell is one player's input for one frame, as the game may tell it apart.
type cell struct {
	Input
	absent bool
	// turn is the hash of its arrival or departure.
	turn uint64
}

func mix(digest uint64, c cell) uint64 {
	value := uint64(c.Serial)<<2 ^ uint64(c.Press)<<36
	if c.Odd {
		value |= 1
	}
	if c.absent {
		value |= 2
	}
	for i, axis := range c.Axes {
		value ^= uint64(uint16(axis)) << (16 * (i + 1))
	}
	digest = (digest ^ value) * 0x9e3779b97f4a7c15
	return digest ^ digest>>29
}
