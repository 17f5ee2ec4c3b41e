//rollback:deterministic
package fixed

import "github.com/rollback/rollback/det"

const (
	friction = det.One * 9 / 10
	tile     = 16 * det.One
	fps      = 60
	quarter  = det.Half / tile // want `/ on two det.Fixed`
)

type body struct {
	speed det.Fixed
	dice  det.Rand
}

var dice = det.NewRand(1)

func use(...any) {}

func reported(b *body, dt det.Fixed) {
	use(b.speed * dt)           // want `\* on two det.Fixed values works on their raw integers; use the Mul method`
	use((b.speed + dt) / -dt)   // want `use the Div method`
	b.speed *= friction         // want `\*= on two det.Fixed`
	use(dt * 2 * dt)            // want `Mul`
	use(dt * dt * dt)           // want `Mul`
	use(dice.IntN(6))           // want `det.Rand.IntN changes package variable dice`
	det.Shuffle(&dice, []int{}) // want `det.Shuffle changes package variable dice`
}

func fine(b *body, n int, grid []int) {
	direction := det.Fixed(1)
	use(b.speed*3, b.speed/fps, b.speed*det.Fixed(n), b.speed/(det.Fixed(n)+1), b.speed*direction)
	use(int(b.speed/tile), grid[b.speed/tile], b.speed/tile*tile, b.speed%tile)
	use(b.speed.Mul(friction), b.speed.Sin(), b.dice.IntN(6))
}
