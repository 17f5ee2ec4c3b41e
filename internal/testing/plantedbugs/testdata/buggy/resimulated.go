package buggy

import "github.com/rollback/rollback"

// Sparks throws sparks at each shot, but not twice.
type Sparks struct {
	Shots int32
	Lit   int32
}

func NewSparks() *Sparks { return &Sparks{} }

func (g *Sparks) Step(r rollback.Request[Pad, Sparks]) {
	if r.Inputs[0].Input.Fire {
		g.Shots++
		if !r.Resimulated { // planted
			g.Lit++
		}
	}
}
