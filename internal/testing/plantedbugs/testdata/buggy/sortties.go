package buggy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rollback/rollback"
)

// Race ranks its runners by lap.
type Race struct {
	Laps   map[string]int32
	Leader string
}

func NewRace() *Race { return &Race{Laps: map[string]int32{"red": 0, "green": 0, "blue": 0}} }

func (g *Race) Step(r rollback.Request[Pad, Race]) {
	for player, name := range []string{"red", "green"} {
		if r.Inputs[player].Input.Fire {
			g.Laps[name]++
		}
	}
	g.Leader = slices.SortedFunc(maps.Keys(g.Laps), func(a, b string) int {
		return cmp.Compare(g.Laps[b], g.Laps[a]) // planted
	})[0]
}
