package buggy

import "github.com/rollback/rollback"

// Bomb goes off some frames after it is lit.
type Bomb struct {
	Fuse, Craters int32
	OnBlast       func() // planted
}

func (g *Bomb) Step(r rollback.Request[Pad, Bomb]) {
	if g.Fuse == 0 && r.Inputs[0].Input.Fire {
		g.Fuse = 30
		g.OnBlast = func() { g.Craters++ }
	}
	if g.Fuse == 1 {
		g.OnBlast()
	}
	g.Fuse = max(g.Fuse-1, 0)
}
