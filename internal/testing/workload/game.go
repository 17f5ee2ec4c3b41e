// Package workload is the standard workloads that docs/performance.md reports
// on. They use only the public API. Tests hold the figures that do not depend on
// the machine, and cmd/bench prints them all.
package workload

import "github.com/rollback/rollback"

// Input is a game pad.
type Input struct {
	Buttons uint16
	X, Y    int8
}

// State is a frame counter and a running hash of each player's inputs.
type State [8]uint64

const multiplier = 6364136223846793005

// Step plays one frame. Players from the seventh on share the last word.
func (s *State) Step(r rollback.Request[Input, State]) {
	s[0]++
	for p := range r.Inputs {
		in, sum := &r.Inputs[p].Input, &s[min(1+p, 7)]
		*sum = *sum*multiplier + (uint64(in.Buttons) | uint64(uint8(in.X))<<16 | uint64(uint8(in.Y))<<24) + 1
	}
}

// Digest folds the state into 32 bits.
func (s *State) Digest() uint32 {
	var h uint64
	for _, word := range s {
		h += word
	}
	return uint32(h ^ h>>32)
}

type splitmix uint64

func (s *splitmix) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Pad is one player's inputs: each is held for 1 to 16 frames, then a button
// flips, and one time in four the stick moves.
type Pad struct {
	random splitmix
	input  Input
	until  rollback.Frame
}

// NewPad returns a player's pad.
func NewPad(player int) Pad {
	p := Pad{random: splitmix(1 + player)}
	p.hold()
	return p
}

func (p *Pad) hold() { p.until += rollback.Frame(1 + p.random.next()%16) }

// At returns the input of a frame. Frames must not go backwards.
func (p *Pad) At(f rollback.Frame) Input {
	for f >= p.until {
		p.input.Buttons ^= 1 << (p.random.next() % 12)
		if p.random.next()%4 == 0 {
			r := p.random.next()
			p.input.X, p.input.Y = int8(r), int8(r>>8)
		}
		p.hold()
	}
	return p.input
}

// Yardstick does the fixed work that times are quoted in.
//
//go:noinline
func Yardstick(x uint64) uint64 {
	for range 1000 {
		x = x*multiplier + 1
	}
	return x
}
