package main

import (
	"fmt"
	"strings"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/play"
)

// reach is how far the knot must be pulled.
const reach = 30

// Input is the arrow key that was pressed last: -1, 0 or 1.
type Input int8

// World is a tug of war. Whoever is on the arrow that is called pulls, and the other arrow slips, so the quicker player gains at each call.
type World struct {
	Names []string
	// Knot is towards player 0 while it is negative.
	Knot int
	// Call has stood for CallAge frames.
	Call    Input
	CallAge int
	Rand    det.Rand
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
	w.CallAge++
	if w.CallAge > 60 && w.Rand.IntN(20) == 0 {
		w.Call, w.CallAge = -w.Call, 0
	}
	if w.Winner() != "" {
		r.Finish()
	}
}

// Winner is the name of the player who has the knot, or empty.
func (w *World) Winner() string { return map[int]string{-reach: w.Names[0], reach: w.Names[1]}[w.Knot] }

// Draw returns the picture, which is empty for no world.
func (w *World) Draw() string {
	if w == nil {
		return ""
	}
	rope := strings.Repeat("-", reach+w.Knot) + "O" + strings.Repeat("-", reach-w.Knot)
	call := map[Input]string{-1: "Press LEFT!", 1: "Press RIGHT!"}[w.Call]
	if w.Winner() != "" {
		call = w.Winner() + " has the knot. Up is for a rematch, and Esc quits."
	}
	return fmt.Sprintf("%s |%s| %s\n\n%s\n\n", w.Names[0], rope, w.Names[1], call)
}
