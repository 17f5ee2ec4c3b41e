package mended

import "github.com/rollback/rollback"

// Glider integrates its speed.
type Glider struct{ X, Speed float64 }

func (g *Glider) Step(r rollback.Request[Pad, Glider]) {
	g.Speed += float64(r.Inputs[0].Input.Move) / 7
	g.X += float64(g.Speed * 0.3)
}
