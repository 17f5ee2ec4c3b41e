package buggy

import "github.com/rollback/rollback"

// Item is something to carry.
type Item interface{ Weight() int32 }

// Sword is an Item.
type Sword struct{ Length int32 }

func (s Sword) Weight() int32 { return 2 * s.Length }

// Hero picks up swords.
type Hero struct {
	Held Item // planted
}

func (g *Hero) Step(r rollback.Request[Pad, Hero]) {
	if r.Inputs[0].Input.Fire {
		g.Held = Sword{Length: int32(r.Frame)}
	}
}
