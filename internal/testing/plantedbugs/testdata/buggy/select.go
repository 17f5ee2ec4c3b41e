package buggy

import "github.com/rollback/rollback"

// Medic handles one of a frame's messages.
type Medic struct{ Health int32 }

func (g *Medic) Step(r rollback.Request[Pad, Medic]) {
	hurt, heal := make(chan int32, 1), make(chan int32, 1)
	if heal <- 1; r.Inputs[0].Input.Fire {
		hurt <- 5
	}
	select { // planted
	case n := <-hurt:
		g.Health -= n
	case n := <-heal:
		g.Health += n
	}
}
