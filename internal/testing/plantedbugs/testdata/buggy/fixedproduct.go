package buggy

import (
	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
)

// Puck slides, with friction.
type Puck struct{ X, Speed, Friction det.Fixed }

func NewPuck() *Puck { return &Puck{Friction: det.One * 9 / 10} }

func (g *Puck) Step(r rollback.Request[Pad, Puck]) {
	g.Speed += det.FromInt(r.Inputs[0].Input.Move)
	g.Speed = g.Speed * g.Friction // planted
	g.X += g.Speed
}
