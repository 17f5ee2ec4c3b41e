package buggy

import (
	"hash/maphash"

	"github.com/rollback/rollback"
)

// Dungeon derives its layout from its name.
type Dungeon struct {
	Layout uint64
	Room   uint8
}

func NewDungeon() *Dungeon {
	return &Dungeon{Layout: maphash.String(maphash.MakeSeed(), "crypt")} // planted
}

func (g *Dungeon) Step(r rollback.Request[Pad, Dungeon]) {
	if r.Inputs[0].Input.Fire {
		g.Room += uint8(g.Layout >> (g.Room % 32))
	}
}
