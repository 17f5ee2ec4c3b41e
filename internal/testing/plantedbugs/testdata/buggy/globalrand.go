package buggy

import (
	"math/rand/v2"

	"github.com/rollback/rollback"
)

// Brawl rolls for damage.
type Brawl struct {
	Damage int64
}

func (g *Brawl) Step(r rollback.Request[Pad, Brawl]) {
	if r.Inputs[0].Input.Fire {
		g.Damage += int64(rand.IntN(20)) // planted
	}
}
