package buggy

import (
	"sync"

	"github.com/rollback/rollback"
)

// Grab gives a prize to the first player who reaches for it.
type Grab struct{ Winners []int }

func (g *Grab) Step(r rollback.Request[Pad, Grab]) {
	reached := make(chan int, len(r.Inputs))
	var all sync.WaitGroup
	for player, in := range r.Inputs {
		if in.Input.Fire {
			all.Go(func() { reached <- player }) // planted
		}
	}
	all.Wait()
	if len(reached) > 0 {
		g.Winners = append(g.Winners, <-reached)
	}
}
