package main

import (
	"fmt"
	"strings"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/play"
)

// reach is how far the knot must be pulled.
const reach = 20

// Input is an arrow key that has just been pressed: -1, 0 or 1.
type Input int8

// World is a tug of war. Whoever presses the arrow that is called pulls, and the other arrow slips.
type World struct {
	Names []string
	// Knot is towards player 0 while it is negative.
	Knot int
	Call Input
	Rand det.Rand
}

// NewWorld returns the start of a match.
func NewWorld(s play.Setup) *World { return &World{Names: s.Names, Call: 1, Rand: det.NewRand(s.Seed)} }

// Step plays one frame.
func (w *World) Step(r rollback.Request[Input, World]) {
	for player, in := range r.Inputs {
		pull := int(min(max(in.Input, -1), 1) * w.Call)
		w.Knot += pull * (2*player - 1)
	}
	w.Knot = min(max(w.Knot, -reach), reach)
	if r.Frame%90 == 89 {
		w.Call = Input(2*w.Rand.IntN(2) - 1)
	}
	if w.Winner() != "" {
		r.Finish()
	}
}

// Winner is the name of the player who has the knot, or empty.
func (w *World) Winner() string { return map[int]string{-reach: w.Names[0], reach: w.Names[1]}[w.Knot] }

// Draw returns the picture.
func (w *World) Draw() string {
	rope := strings.Repeat("-", reach+w.Knot) + "O" + strings.Repeat("-", reach-w.Knot)
	call := map[Input]string{-1: "Press LEFT!", 1: "Press RIGHT!"}[w.Call]
	if w.Winner() != "" {
		call = w.Winner() + " has the knot"
	}
	return fmt.Sprintf("%s |%s| %s\n\n%s", w.Names[0], rope, w.Names[1], call)
}
