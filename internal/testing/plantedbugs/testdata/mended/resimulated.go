package mended

import (
	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
)

// Sparks throws sparks at each shot, but not twice.
type Sparks struct {
	Shots int32
	Cues  *effects.Queue[string] `rollback:"-"`
}

func NewSparks() *Sparks { return &Sparks{Cues: new(effects.Queue[string])} }

func (g *Sparks) Step(r rollback.Request[Pad, Sparks]) {
	g.Cues.Begin(r.Frame)
	if r.Inputs[0].Input.Fire {
		g.Shots++
		g.Cues.Emit("spark")
	}
}
