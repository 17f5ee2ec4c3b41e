package buggy

import "github.com/rollback/rollback"

// Loot drops coins, and the player picks up one of them a frame.
type Loot struct {
	Coins map[int32]int32
	Purse int32
}

func NewLoot() *Loot { return &Loot{Coins: map[int32]int32{}} }

func (g *Loot) Step(r rollback.Request[Pad, Loot]) {
	if r.Inputs[0].Input.Fire {
		g.Coins[int32(r.Frame)] = int32(r.Frame)
		return
	}
	for at := range g.Coins { // planted
		g.Purse += g.Coins[at]
		delete(g.Coins, at)
		break
	}
}
