package crowd

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/workload"
	"github.com/rollback/rollback/socket"
)

// controls is a kind of input.
type controls[I any] struct {
	// pad returns a player's, which gives the input of a frame.
	pad  func(player int) func(rollback.Frame) I
	bits func(*I) uint64
}

// wander moves an axis by up to a step either way.
func wander[T int8 | int16](random *rand.Rand, axis *T, step, limit int) {
	*axis = T(min(max(int(*axis)+random.IntN(2*step+1)-step, -limit), limit))
}

// gamepad is two sticks, whose axes each move by up to 512 in every frame.
type gamepad [4]int16

var gamepads = controls[gamepad]{
	pad: func(player int) func(rollback.Frame) gamepad {
		random, pad := rand.New(rand.NewPCG(uint64(player), 1)), gamepad{}
		return func(rollback.Frame) gamepad {
			for i := range pad {
				wander(random, &pad[i], 512, math.MaxInt16)
			}
			return pad
		}
	},
	bits: func(g *gamepad) uint64 {
		return uint64(uint16(g[0])) | uint64(uint16(g[1]))<<16 | uint64(uint16(g[2]))<<32 | uint64(uint16(g[3]))<<48
	},
}

// stick has two axes that each move by up to 8 in every frame.
type stick [2]int8

var sticks = controls[stick]{
	pad: func(player int) func(rollback.Frame) stick {
		random, pad := rand.New(rand.NewPCG(uint64(player), 2)), stick{}
		return func(rollback.Frame) stick {
			for i := range pad {
				wander(random, &pad[i], 8, math.MaxInt8)
			}
			return pad
		}
	},
	bits: func(s *stick) uint64 { return uint64(uint8(s[0])) | uint64(uint8(s[1]))<<8 },
}

// buttons is the input of the steady workload.
var buttons = controls[workload.Input]{
	pad: func(player int) func(rollback.Frame) workload.Input { return new(workload.NewPad(player)).At },
	bits: func(in *workload.Input) uint64 {
		return uint64(in.Buttons) | uint64(uint8(in.X))<<16 | uint64(uint8(in.Y))<<24
	},
}

// lines gives each of so many players its line, which is the same both ways.
type lines func(player, players int) socket.Conditions

func alike(roundTrip time.Duration, loss float64) lines {
	return func(int, int) socket.Conditions { return socket.Conditions{Delay: roundTrip / 2, Loss: loss} }
}

// mixed goes evenly from 20 ms and no loss to 250 ms and 10%.
func mixed(player, players int) socket.Conditions {
	share := float64(player) / float64(players-1)
	return socket.Conditions{Delay: 10*ms + time.Duration(share*float64(115*ms)), Loss: share / 10}
}

// crossed is mixed, with the most loss on the shortest line.
func crossed(player, players int) socket.Conditions {
	c := mixed(player, players)
	c.Loss = 0.1 - c.Loss
	return c
}
