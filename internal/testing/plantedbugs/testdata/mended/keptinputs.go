package mended

import "github.com/rollback/rollback"

// Jumper jumps when the button goes down.
type Jumper struct {
	Before Pad
	Jumps  int32
}

func (g *Jumper) Step(r rollback.Request[Pad, Jumper]) {
	if r.Inputs[0].Input.Fire && !g.Before.Fire {
		g.Jumps++
	}
	g.Before = r.Inputs[0].Input
}
