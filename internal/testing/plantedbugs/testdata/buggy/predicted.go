package buggy

import "github.com/rollback/rollback"

// Parry counts the blows of players who are there.
type Parry struct{ Blows int32 }

func (g *Parry) Step(r rollback.Request[Pad, Parry]) {
	for _, in := range r.Inputs {
		if in.Status == rollback.InputConfirmed && in.Input.Fire { // planted
			g.Blows++
		}
	}
}
