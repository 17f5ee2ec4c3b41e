// Package bot plays the arena.
//
// A bot stands outside the simulation, as a person does. It looks at its own
// peer's predicted world, which no other peer sees, and only its inputs travel.
// So it need not be deterministic, and every peer still gets the same checksum.
package bot

import (
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/examples/arena/rules"
)

const (
	// A bot holds its course for about as long as a person takes to react.
	minHold, maxHold = 9, 18
	lookAhead        = 5 * det.One
	fightRange       = 22 * det.One
)

// Bot flies one ship.
type Bot struct {
	rand det.Rand
	held rules.Input
	hold int // frames until it thinks again
}

// New returns a bot whose whims follow from the seed.
func New(seed uint64) *Bot { return &Bot{rand: det.NewRand(seed)} }

// Input returns what the bot does next with the ship of that seat.
func (b *Bot) Input(w *rules.World, seat int) rules.Input {
	b.hold--
	if b.hold > 0 {
		return b.held
	}
	b.hold = b.rand.IntBetween(minHold, maxHold)
	me := &w.Ships[seat]
	_, inSight := w.Target(seat)
	b.held = b.steer(w, seat)
	b.held.Fire = inSight && b.rand.Chance(det.One/3)
	b.held.Dash = me.DashRest == 0 && danger(w, seat, me.Pos) > 0 && b.rand.Chance(det.One/4)
	return b.held
}

// steer picks the best of the eight directions, by where each would lead.
func (b *Bot) steer(w *rules.World, seat int) rules.Input {
	from := w.Ships[seat].Pos
	goal, distance := aim(w, seat)
	var best rules.Input
	least := det.MaxFixed
	for _, d := range [...][2]int8{{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}} {
		step := det.Vec2{X: det.FromInt(d[0]), Y: det.FromInt(d[1])}.Normalize().Mul(lookAhead)
		to := from.Add(step)
		if rules.Blocked(to, rules.ShipRadius) || rules.Blocked(from.Lerp(to, det.Half), rules.ShipRadius) {
			continue
		}
		cost := (to.Dist(goal) - distance).Abs() + danger(w, seat, to) + b.rand.FixedBetween(0, 4*det.One)
		if d[0] == -b.held.X && d[1] == -b.held.Y {
			cost += 4 * det.One // or it would shuffle to and fro behind a wall
		}
		if cost < least {
			best, least = rules.Input{X: d[0], Y: d[1]}, cost
		}
	}
	return best
}

// aim returns the place that the bot cares about, and how far from it to stay.
func aim(w *rules.World, seat int) (goal det.Vec2, distance det.Fixed) {
	if w.Star.Wait == 0 {
		return w.Star.Pos, 0
	}
	if target, ok := w.Target(seat); ok {
		return target, fightRange
	}
	for other := range w.Ships {
		if s := &w.Ships[other]; other != seat && s.Flying() {
			return s.Pos, 0
		}
	}
	return det.Vec2{X: rules.Width / 2 * det.One, Y: rules.Height / 2 * det.One}, 0
}

// danger weighs the bolts that are headed for a place, and the drones near it.
func danger(w *rules.World, seat int, at det.Vec2) (sum det.Fixed) {
	for _, bolt := range w.Bolts {
		course, offset := bolt.Vel.Normalize(), at.Sub(bolt.Pos)
		ahead, aside := course.Dot(offset), course.Cross(offset).Abs()
		if bolt.Owner != seat && ahead > 0 && ahead < 20*det.One && aside < rules.ShipRadius+det.One {
			sum += 12 * det.One
		}
	}
	for _, drone := range w.Drones {
		sum += 2 * max(8*det.One-drone.Pos.Dist(at), 0)
	}
	return sum
}
