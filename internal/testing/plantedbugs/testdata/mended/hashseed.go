package mended

import (
	"hash/crc32"

	"github.com/rollback/rollback"
)

// Dungeon derives its layout from its name.
type Dungeon struct {
	Layout uint64
	Room   uint8
}

func NewDungeon() *Dungeon {
	return &Dungeon{Layout: uint64(crc32.ChecksumIEEE([]byte("crypt")))}
}

func (g *Dungeon) Step(r rollback.Request[Pad, Dungeon]) {
	if r.Inputs[0].Input.Fire {
		g.Room += uint8(g.Layout >> (g.Room % 32))
	}
}
