package buggy

import "github.com/rollback/rollback"

// Combo multiplies its score.
type Combo struct {
	Score int
}

func (g *Combo) Step(r rollback.Request[Pad, Combo]) {
	if r.Inputs[0].Input.Fire {
		g.Score = g.Score*10 + 7 // planted
	}
}
