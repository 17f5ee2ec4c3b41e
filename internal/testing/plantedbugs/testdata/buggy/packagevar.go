package buggy

import "github.com/rollback/rollback"

var lastID int32

// Spawner numbers its bullets.
type Spawner struct {
	Newest int32
}

func (g *Spawner) Step(r rollback.Request[Pad, Spawner]) {
	if r.Inputs[0].Input.Fire {
		lastID++ // planted
		g.Newest = lastID
	}
}
