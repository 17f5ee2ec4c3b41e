package rules

import "github.com/rollback/rollback/det"

// The field's size. Its origin is the top left corner.
const (
	Width  = 78
	Height = 40
)

// Box is a rectangle with upright sides.
type Box struct{ Min, Max det.Vec2 }

var walls = [...]Box{
	{vec(17, 9), vec(20, 17)}, {vec(58, 9), vec(61, 17)},
	{vec(17, 23), vec(20, 31)}, {vec(58, 23), vec(61, 31)},
	{vec(33, 8), vec(45, 10)}, {vec(33, 30), vec(45, 32)},
}

// Walls returns the obstacles on the field.
func Walls() [len(walls)]Box { return walls }

func vec(x, y int) det.Vec2 { return det.Vec2{X: det.FromInt(x), Y: det.FromInt(y)} }

func centre() det.Vec2 { return vec(Width/2, Height/2) }

// corner returns a starting place. The first two lie opposite each other.
func corner(i int) det.Vec2 {
	return [MaxPlayers]det.Vec2{vec(7, 6), vec(Width-7, Height-6), vec(Width-7, 6), vec(7, Height-6)}[i]
}

// Blocked reports whether a body of that radius would touch a wall or the edge.
func Blocked(p det.Vec2, radius det.Fixed) bool {
	if p.X < radius || p.Y < radius || p.X > Width*det.One-radius || p.Y > Height*det.One-radius {
		return true
	}
	for _, b := range walls {
		if p.X > b.Min.X-radius && p.X < b.Max.X+radius && p.Y > b.Min.Y-radius && p.Y < b.Max.Y+radius {
			return true
		}
	}
	return false
}

// Visible reports whether no wall stands between two points.
func Visible(from, to det.Vec2) bool {
	steps := min(from.Dist(to).Int(), Width+Height)
	for i := 1; i < steps; i++ {
		if Blocked(from.Lerp(to, det.Ratio(i, steps)), 0) {
			return false
		}
	}
	return true
}

// Body is anything that moves. Vel is in units a frame.
type Body struct{ Pos, Vel det.Vec2 }

// move goes one frame on, and reports whether it met a wall. The body then
// keeps the share bounce of its speed across that wall.
func (b *Body) move(radius, bounce det.Fixed) (hit bool) {
	if next := (det.Vec2{X: b.Pos.X + b.Vel.X, Y: b.Pos.Y}); Blocked(next, radius) {
		b.Vel.X, hit = -b.Vel.X.Mul(bounce), true
	} else {
		b.Pos = next
	}
	if next := (det.Vec2{X: b.Pos.X, Y: b.Pos.Y + b.Vel.Y}); Blocked(next, radius) {
		b.Vel.Y, hit = -b.Vel.Y.Mul(bounce), true
	} else {
		b.Pos = next
	}
	return hit
}

func (b *Body) near(p det.Vec2, reach det.Fixed) bool {
	return b.Pos.Sub(p).LenSq() < reach.Mul(reach)
}
