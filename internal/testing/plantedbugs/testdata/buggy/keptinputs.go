package buggy

import "github.com/rollback/rollback"

// Jumper jumps when the button goes down.
type Jumper struct {
	Before []rollback.PlayerInput[Pad]
	Jumps  int32
}

func (g *Jumper) Step(r rollback.Request[Pad, Jumper]) {
	if r.Inputs[0].Input.Fire && (g.Before == nil || !g.Before[0].Input.Fire) {
		g.Jumps++
	}
	g.Before = r.Inputs // planted
}
