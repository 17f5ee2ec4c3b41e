package mended

import "github.com/rollback/rollback"

// Medic handles one of a frame's messages.
type Medic struct{ Health int32 }

func (g *Medic) Step(r rollback.Request[Pad, Medic]) {
	hurt, heal := make(chan int32, 1), make(chan int32, 1)
	if heal <- 1; r.Inputs[0].Input.Fire {
		hurt <- 5
	}
	if len(hurt) > 0 {
		g.Health -= <-hurt
	} else {
		g.Health += <-heal
	}
}
