package mended

import "github.com/rollback/rollback"

// Swarm wakes a batch of its bees each frame.
type Swarm struct{ Awake int32 }

func (g *Swarm) Step(rollback.Request[Pad, Swarm]) {
	g.Awake += 4
}
