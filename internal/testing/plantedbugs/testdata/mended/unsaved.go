package mended

import "github.com/rollback/rollback"

// Dash has a cooldown.
type Dash struct {
	X        int32
	cooldown int32
}

func (g *Dash) Step(r rollback.Request[Pad, Dash]) {
	if g.cooldown--; g.cooldown <= 0 && r.Inputs[0].Input.Fire {
		g.X += 10
		g.cooldown = 20
	}
}
