package main

import (
	"math/rand/v2"

	"github.com/rollback/rollback"
)

const (
	lastFrame = 300 // five seconds, and a multiple of the checksum interval
	trackSize = 64
)

// Input is what one player does in one frame.
type Input struct{ Move int8 }

// World is two players who race for coins on a circular track. It needs no code
// to be saved or compared, although it holds a map.
type World struct {
	Players [2]struct{ Pos, Score int }
	Coins   map[int]int // value by position
}

// NewWorld returns the state of frame 0, which is the same at every peer.
func NewWorld() *World { return &World{Coins: map[int]int{}} }

// Step plays one frame. From lastFrame on the world stands still, so the result
// is there to read while the peers verify it.
func (w *World) Step(r rollback.Request[Input, World]) {
	if r.Frame >= lastFrame {
		return
	}
	w.Coins[int(r.Frame)*37%trackSize]++
	for i, in := range r.Inputs {
		p := &w.Players[i]
		p.Pos = (p.Pos + int(in.Input.Move)%trackSize + trackSize) % trackSize
		p.Score += w.Coins[p.Pos]
		delete(w.Coins, p.Pos)
	}
}

// pad stands in for a controller. Unlike Step, it need not be deterministic.
type pad struct{ held Input }

func (p *pad) read(rollback.PlayerHandle) Input {
	if rand.IntN(10) == 0 {
		p.held.Move = int8(rand.IntN(3) - 1)
	}
	return p.held
}
