package mended

import "github.com/rollback/rollback"

// Grab gives a prize to the first player who reaches for it.
type Grab struct{ Winners []int }

func (g *Grab) Step(r rollback.Request[Pad, Grab]) {
	reached := make(chan int, len(r.Inputs))
	for player, in := range r.Inputs {
		if in.Input.Fire {
			reached <- player
		}
	}
	if len(reached) > 0 {
		g.Winners = append(g.Winners, <-reached)
	}
}
