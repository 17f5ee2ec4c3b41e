package scene

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/examples/arena/rules"
)

// Hull is the look of a player's ship. All fly alike, so it is no part of the state.
type Hull uint8

// The hulls.
const (
	Orb Hull = iota
	Dart
	Wing
	Halo
)

var hullNames = []string{"orb", "dart", "wing", "halo"}

// String returns the hull's name.
func (h Hull) String() string { return hullNames[int(h)%len(hullNames)] }

// Next goes round the hulls.
func (h Hull) Next() Hull { return (h + 1) % Hull(len(hullNames)) }

// MarshalText returns the same as String.
func (h Hull) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText reads a hull's name.
func (h *Hull) UnmarshalText(text []byte) error {
	i := slices.Index(hullNames, strings.ToLower(strings.TrimSpace(string(text))))
	if i < 0 {
		return fmt.Errorf("no ship %.20q; there are %s", text, strings.Join(hullNames, ", "))
	}
	*h = Hull(i)
	return nil
}

func (h Hull) draw(p Painter, pos Point, facing det.Vec2, c Color) {
	radius, side := rules.ShipRadius.Float64(), det.Vec2{X: -facing.Y, Y: facing.X}
	switch h {
	case Dart:
		for i := range 4 {
			p.Disc(pos.toward(facing, .9*float64(i)-.9), 1.7-.35*float64(i), c)
		}
	case Wing:
		for _, reach := range []float64{-2.1, -1.2, 1.2, 2.1} {
			p.Disc(pos.toward(side, reach).toward(facing, -.3*reach*reach), .85, c)
		}
		p.Disc(pos.toward(facing, .3), 1.4, c)
	case Halo:
		p.Disc(pos, radius, c)
		p.Disc(pos, 1.35, floor)
		p.Disc(pos, .5, c)
	default:
		p.Disc(pos, radius, c)
		p.Disc(pos.toward(facing, -.3), .9, c.Dim(.35))
	}
	p.Disc(pos.toward(facing, 1.6), .8, white)
}
