package mended

import (
	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
)

// Brawl rolls for damage.
type Brawl struct {
	Damage int64
	Dice   det.Rand
}

func (g *Brawl) Step(r rollback.Request[Pad, Brawl]) {
	if r.Inputs[0].Input.Fire {
		g.Damage += int64(g.Dice.IntN(20))
	}
}
