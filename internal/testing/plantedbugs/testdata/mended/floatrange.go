package mended

import (
	"math"

	"github.com/rollback/rollback"
)

// Rocket speeds up without end, and keeps its altitude in whole metres.
type Rocket struct {
	Thrust   float64
	Altitude int32
}

func (g *Rocket) Step(rollback.Request[Pad, Rocket]) {
	g.Thrust = float64(g.Thrust*1.5) + 1
	g.Altitude = int32(min(g.Thrust, math.MaxInt32))
}
