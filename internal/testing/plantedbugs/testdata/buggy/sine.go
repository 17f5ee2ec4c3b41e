package buggy

import (
	"math"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
)

// Turret turns, and aims by a sine.
type Turret struct {
	Angle det.Fixed
	AimY  float64
}

func (g *Turret) Step(r rollback.Request[Pad, Turret]) {
	g.Angle += det.Ratio(1, 7) + det.FromInt(r.Inputs[0].Input.Move)/100
	g.AimY = math.Sin(g.Angle.Float64()) // planted
}
