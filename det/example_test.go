package det_test

import (
	"fmt"

	"github.com/rollback/rollback/det"
)

func ExampleFixed() {
	const gravity = det.One / 4
	height, speed := det.FromInt(10), det.Fixed(0)
	for height > 0 {
		speed += gravity
		height -= speed
	}
	fmt.Println(height, speed, speed.Mul(speed), speed.Sqrt(), det.One/10)
	// Output: -1.25 2.25 5.0625 1.5 0.1
}

func ExampleVec2() {
	ship, target := det.Vec2{}, det.Vec2{X: 30 * det.One, Y: 40 * det.One}
	aim := target.Sub(ship)
	fmt.Println(aim.Len(), aim.Normalize(), aim.Rotate(det.Pi/2))
	// Output: 50 (0.6, 0.8) (-40, 30)
}

func ExampleRand() {
	type World struct{ Dice det.Rand }
	world := World{Dice: det.NewRand(42)}
	saved := world
	roll := world.Dice.IntBetween(1, 6)
	world = saved // a rollback
	fmt.Println(roll == world.Dice.IntBetween(1, 6))
	// Output: true
}
