package rules

import "github.com/rollback/rollback/det"

// Input is what a player does in one frame.
type Input struct {
	// X and Y steer, right and down. Only their signs count.
	X, Y       int8
	Fire, Dash bool
}

// thrust returns the direction of steering, of length One or zero.
func (in Input) thrust() det.Vec2 {
	return vec(int(min(max(in.X, -1), 1)), int(min(max(in.Y, -1), 1))).Normalize()
}
