package mended

import "github.com/rollback/rollback"

const maxArrows = 8

// Quiver holds a limited number of arrows.
type Quiver struct{ Arrows []int32 }

func NewQuiver() *Quiver { return &Quiver{Arrows: make([]int32, 0, maxArrows)} }

func (g *Quiver) Step(r rollback.Request[Pad, Quiver]) {
	if r.Inputs[0].Input.Fire && len(g.Arrows) < maxArrows {
		g.Arrows = append(g.Arrows, int32(r.Frame))
	}
}
