package main

import (
	"math/rand/v2"
	"slices"

	"github.com/rollback/rollback"
)

const (
	players   = 3
	lastFrame = 240 // four seconds, and a multiple of the checksum interval
)

// Input is a player's guess at the number of the moment.
type Input struct{ Guess uint8 }

// World is the score: a point for each frame with the right guess.
type World struct{ Scores [players]int }

// Step plays one frame. From lastFrame on the world stands still.
func (w *World) Step(r rollback.Request[Input, World]) {
	for i, in := range r.Inputs {
		if r.Frame < lastFrame && in.Input.Guess == 1+uint8(r.Frame/20%3) {
			w.Scores[i]++
		}
	}
}

// Winner is the first player with the highest score.
func (w *World) Winner() rollback.PlayerHandle {
	return rollback.PlayerHandle(slices.Index(w.Scores[:], slices.Max(w.Scores[:])))
}

// matchID is known only to this match's players and its referee, so nobody else can watch.
var matchID = rand.Uint64() | 1

// newBuilder has the settings that the players and the referee share.
func newBuilder() *rollback.SessionBuilder[Input, World] {
	return rollback.NewSessionBuilder[Input, World]().WithNumPlayers(players).WithMatchID(matchID)
}
