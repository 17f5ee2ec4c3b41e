package rules

import "github.com/rollback/rollback/det"

// The sizes of what the field itself brings.
const (
	DroneRadius = det.One * 5 / 4
	StarRadius  = det.One * 3 / 2
)

const (
	maxDrones   = 8
	droneWarmup = 45
	starWait    = 8 * FPS
	spreadTime  = 7 * FPS
)

// Drone chases the nearest ship, and bursts on it.
type Drone struct {
	Body
	Warmup int // frames for which it is only a warning
}

// Star mends the ship that takes it, and triples its shots for a while.
type Star struct {
	Pos  det.Vec2
	Wait int // frames until it appears; 0 while it is there
}

// freePlace returns a random place that is clear of the walls.
func (w *World) freePlace() det.Vec2 {
	for range 8 {
		if p := vec(w.Rand.IntN(Width), w.Rand.IntN(Height)); !Blocked(p, 2*ShipRadius) {
			return p
		}
	}
	return centre()
}

func (w *World) moveDrones() {
	// Drones are a lone player's only rivals, so they come thicker and faster
	// with each round. With company they are a side dish.
	gap, speed := 4*FPS, det.One/5
	if len(w.Ships) == 1 {
		level := min(w.Round, 8)
		gap, speed = 70-6*level, det.Ratio(20+2*level, 100)
	}
	w.NextDrone--
	if w.NextDrone == 0 {
		w.NextDrone = gap
		if len(w.Drones) < maxDrones {
			w.Drones = append(w.Drones, Drone{Body{Pos: w.freePlace()}, droneWarmup})
		}
	}
	alive := w.Drones[:0]
	for _, d := range w.Drones {
		if w.chase(&d, speed) {
			alive = append(alive, d)
		}
	}
	w.Drones = alive
}

// chase moves a drone, and reports whether it is still there.
func (w *World) chase(d *Drone, speed det.Fixed) bool {
	if d.Warmup > 0 {
		d.Warmup--
		return true
	}
	seat := w.nearestShip(d.Pos)
	if seat == Nobody {
		return true
	}
	prey := &w.Ships[seat]
	d.Vel = d.Vel.Lerp(prey.Pos.Sub(d.Pos).Normalize().Mul(speed), det.One/20)
	d.move(DroneRadius, det.One)
	if !d.near(prey.Pos, DroneRadius+ShipRadius) {
		return true
	}
	if prey.Dashing > 0 {
		prey.Score++
	}
	w.Cues.Emit(Cue{CueDrone, seat, d.Pos})
	w.hurt(seat, Nobody)
	return false
}

func (w *World) nearestShip(p det.Vec2) int {
	nearest, least := Nobody, det.MaxFixed
	for seat, s := range w.Ships {
		if d := s.Pos.Sub(p).LenSq(); s.Flying() && d < least {
			nearest, least = seat, d
		}
	}
	return nearest
}

func (w *World) offerStar() {
	if w.Star.Wait > 0 {
		w.Star.Wait--
		if w.Star.Wait == 0 {
			w.Star.Pos = w.freePlace()
		}
		return
	}
	seat := w.nearestShip(w.Star.Pos)
	if seat == Nobody || !w.Ships[seat].near(w.Star.Pos, ShipRadius+StarRadius) {
		return
	}
	w.Ships[seat].Health, w.Ships[seat].Spread = MaxHealth, spreadTime
	w.Star.Wait = starWait
	w.Cues.Emit(Cue{CueStar, seat, w.Star.Pos})
}
