package mended

import "github.com/rollback/rollback"

// Spawner numbers its bullets.
type Spawner struct {
	Newest int32
	lastID int32
}

func (g *Spawner) Step(r rollback.Request[Pad, Spawner]) {
	if r.Inputs[0].Input.Fire {
		g.lastID++
		g.Newest = g.lastID
	}
}
