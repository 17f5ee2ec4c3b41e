package buggy

import "github.com/rollback/rollback"

// Miner digs through a level, and is slow on rock.
type Miner struct {
	Dug     *[64]bool `rollback:"shared"` // planted
	At, Ore uint8
}

func NewMiner() *Miner { return &Miner{Dug: new([64]bool)} }

func (g *Miner) Step(r rollback.Request[Pad, Miner]) {
	g.At = (g.At + uint8(r.Inputs[0].Input.Move)) % 64
	if r.Inputs[0].Input.Fire && !g.Dug[g.At] {
		g.Dug[g.At] = true
		g.Ore++
	}
}
