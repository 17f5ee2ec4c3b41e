package main

import (
	"slices"

	"github.com/rollback/rollback"
)

const (
	gameVersion = "guess 1"
	players     = 3
	lastFrame   = 180 // three seconds
)

// Input is a player's guess at the number of the moment.
type Input struct{ Guess uint8 }

// World is the score: a point for each frame with the right guess.
type World struct {
	Seed   uint64
	Scores [players]int
}

// Number is the right guess for a frame.
func (w *World) Number(frame rollback.Frame) uint8 { return 1 + uint8((w.Seed+uint64(frame/20))%3) }

// Step plays one frame.
func (w *World) Step(r rollback.Request[Input, World]) {
	for i, in := range r.Inputs {
		if in.Input.Guess == w.Number(r.Frame) {
			w.Scores[i]++
		}
	}
	if r.Frame == lastFrame {
		r.Finish()
	}
}

// Winner is the first player with the highest score.
func (w *World) Winner() rollback.PlayerHandle {
	return rollback.PlayerHandle(slices.Index(w.Scores[:], slices.Max(w.Scores[:])))
}
