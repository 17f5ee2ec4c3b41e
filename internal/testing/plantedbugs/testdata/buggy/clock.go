package buggy

import (
	"time"

	"github.com/rollback/rollback"
)

// Cannon needs half a second to reload.
type Cannon struct {
	ReadyAt time.Duration
	Shots   int32
}

func (g *Cannon) Step(r rollback.Request[Pad, Cannon]) {
	now := time.Duration(time.Now().UnixNano()) // planted
	if r.Inputs[0].Input.Fire && now >= g.ReadyAt {
		g.Shots++
		g.ReadyAt = now + time.Second/2
	}
}
