// Package scene says what the arena looks like, in three kinds of shape. A front
// end paints them: in a terminal's cells, or on a canvas.
//
// Nothing here flows back into the rules, so it is free to use floats.
package scene

import (
	"math"

	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/examples/arena/rules"
)

// A scene reaches from (0, 0) to (Width, Height): the field, with a rim of 1.
const (
	Width  = rules.Width + 2
	Height = rules.Height + 2
)

// Color is red, green and blue, each from 0 to 1.
type Color struct{ R, G, B float64 }

// Mix returns the colour a share t of the way to another.
func (c Color) Mix(to Color, t float64) Color {
	return Color{c.R + (to.R-c.R)*t, c.G + (to.G-c.G)*t, c.B + (to.B-c.B)*t}
}

// Dim returns the colour at a share of its brightness.
func (c Color) Dim(share float64) Color { return Color{}.Mix(c, share) }

// Point is a place in the scene.
type Point struct{ X, Y float64 }

func at(v det.Vec2) Point { return Point{v.X.Float64() + 1, v.Y.Float64() + 1} }

func (p Point) toward(v det.Vec2, k float64) Point {
	return Point{p.X + v.X.Float64()*k, p.Y + v.Y.Float64()*k}
}

func (p Point) plus(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

func (p Point) around(angle, radius float64) Point {
	return Point{p.X + radius*math.Cos(angle), p.Y + radius*math.Sin(angle)}
}

// Painter is a front end's surface.
type Painter interface {
	// Rect fills a rectangle.
	Rect(from, to Point, c Color)
	// Disc fills a circle.
	Disc(centre Point, radius float64, c Color)
	// Glow adds light, which fades to nothing at the radius.
	Glow(centre Point, radius float64, c Color)
}

var (
	white  = Color{1, 1, 1}
	gold   = Color{1, .85, .3}
	red    = Color{1, .2, .2}
	floor  = Color{.035, .04, .085}
	tile   = Color{.05, .058, .115}
	rim    = Color{.2, .22, .48}
	stone  = Color{.25, .28, .58}
	ledge  = Color{.42, .47, .85}
	colors = [rules.MaxPlayers]Color{{.15, .85, 1}, {1, .35, .75}, {.5, 1, .3}, {1, .62, .15}}
)

// SeatColor returns the colour of a player's ship.
func SeatColor(seat int) Color { return colors[seat] }

// Scene holds what is seen and is not state: the particles and the hulls. The zero value is ready.
type Scene struct {
	// Hulls are the players' choices, by seat.
	Hulls [rules.MaxPlayers]Hull

	particles []particle
	ticks     int
}

// Motion is how far things are drawn from where the world has them. The zero value draws them there.
type Motion struct {
	Ships [rules.MaxPlayers]Point
	// Behind is the share of their last step that bolts and drones have yet to make.
	Behind float64
}

// Draw paints a world. The ship of the seat self, if any, gets a sight on its target.
func (s *Scene) Draw(p Painter, w *rules.World, m Motion, self int) {
	DrawField(p)
	beat := float64(s.ticks) / rules.FPS * 2 * math.Pi
	if w.Star.Wait == 0 {
		star := at(w.Star.Pos)
		p.Glow(star, 6+math.Sin(beat), gold.Dim(.5))
		for i := range 4 {
			p.Disc(star.around(beat/3+float64(i)*math.Pi/2, 1.7), .5, gold)
		}
		p.Disc(star, 1.1, gold.Mix(white, .6))
	}
	for _, d := range w.Drones {
		pos := at(d.Pos).toward(d.Vel, -m.Behind)
		p.Glow(pos, 3.5+float64(d.Warmup)/12, red.Dim(.4))
		if d.Warmup == 0 {
			p.Disc(pos, rules.DroneRadius.Float64(), red)
			p.Disc(pos, .5, red.Mix(white, .4+.4*math.Sin(3*beat)))
		}
	}
	if self != rules.Nobody && w.Ships[self].Flying() {
		if target, ok := w.Target(self); ok {
			sight := at(target)
			for seat := range w.Ships {
				if w.Ships[seat].Pos == target {
					sight = sight.plus(m.Ships[seat])
				}
			}
			for i := range 4 {
				p.Disc(sight.around((float64(i)+.5)*math.Pi/2, 4), .5, colors[self].Dim(.8))
			}
		}
	}
	for _, b := range w.Bolts {
		pos, c := at(b.Pos).toward(b.Vel, -m.Behind), colors[b.Owner]
		for i := range 4 {
			p.Glow(pos.toward(b.Vel, -1.3*float64(i)), 2, c.Dim(.8-.18*float64(i)))
		}
		p.Disc(pos, .65, c.Mix(white, .75))
	}
	for seat := range w.Ships {
		if ship := &w.Ships[seat]; ship.Flying() {
			drawShip(p, ship, at(ship.Pos).plus(m.Ships[seat]), s.Hulls[seat], colors[seat], beat)
		}
	}
	s.drawParticles(p)
}

// DrawField paints the field with nobody on it.
func DrawField(p Painter) {
	p.Rect(Point{}, Point{Width, Height}, rim)
	p.Rect(Point{1, 1}, Point{Width - 1, Height - 1}, floor)
	const tileW, tileH = 6, 5
	for row := range rules.Height / tileH {
		for col := row % 2; col < rules.Width/tileW; col += 2 {
			x, y := float64(1+col*tileW), float64(1+row*tileH)
			p.Rect(Point{x, y}, Point{x + tileW, y + tileH}, tile)
		}
	}
	for _, wall := range rules.Walls() {
		from, to := at(wall.Min), at(wall.Max)
		p.Rect(Point{from.X + 1, from.Y + 1}, Point{to.X + 1, to.Y + 1}, floor.Dim(.4))
		p.Rect(from, to, stone)
		p.Rect(from, Point{to.X, from.Y + 1}, ledge)
	}
}

func drawShip(p Painter, ship *rules.Ship, pos Point, hull Hull, c Color, beat float64) {
	radius := rules.ShipRadius.Float64()
	for i := range 3 {
		p.Glow(pos.toward(ship.Vel, -4*float64(i+1)), 3-.5*float64(i), c.Dim(.3))
	}
	p.Glow(pos, 6, c.Dim(.35))
	if ship.Spread > 0 {
		for i := range 3 {
			p.Disc(pos.around(beat+float64(i)*2*math.Pi/3, radius+1.3), .55, gold)
		}
	}
	switch {
	case ship.Dashing > 0:
		c = c.Mix(white, .8)
	case ship.Shield > 0:
		p.Glow(pos, radius+2.5, white.Dim(.6))
	}
	hull.draw(p, pos, ship.Facing, c)
}
