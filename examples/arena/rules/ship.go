package rules

import "github.com/rollback/rollback/det"

// A ship's figures. Times are in frames.
const (
	ShipRadius = 2 * det.One
	MaxHealth  = 3
	ShotCost   = 36 // of Energy, which grows by 1 a frame
	MaxEnergy  = 3 * ShotCost

	cruiseSpeed = det.One * 36 / 100
	dashSpeed   = det.One
	grip        = det.One / 6
	reloadTime  = 10
	dashTime    = 12
	dashRest    = 80
	respawnTime = 90
	spawnShield = 80
	hurtShield  = 24
)

// Ship is a player.
type Ship struct {
	Body
	Facing      det.Vec2 // of length One
	Health      int      // 0 while it waits to return
	Energy      int
	Score, Wins int
	Away        bool // the player is disconnected

	// Frames left of each.
	Reload, Dashing, DashRest, Shield, Spread, Respawn int
}

// Flying reports whether the ship is on the field.
func (s *Ship) Flying() bool { return s.Health > 0 && !s.Away }

func (s *Ship) launch(at det.Vec2) {
	*s = Ship{
		Body: Body{Pos: at}, Facing: centre().Sub(at).Normalize(),
		Health: MaxHealth, Energy: MaxEnergy, Shield: spawnShield,
		Score: s.Score, Wins: s.Wins, Away: s.Away,
	}
}

func (w *World) fly(seat int, in Input) {
	s := &w.Ships[seat]
	if s.Away {
		return
	}
	if s.Health == 0 {
		s.Respawn--
		if s.Respawn == 0 {
			s.launch(w.safestCorner())
		}
		return
	}
	s.Reload, s.Dashing, s.DashRest = max(s.Reload-1, 0), max(s.Dashing-1, 0), max(s.DashRest-1, 0)
	s.Shield, s.Spread, s.Energy = max(s.Shield-1, 0), max(s.Spread-1, 0), min(s.Energy+1, MaxEnergy)

	thrust := in.thrust()
	if thrust != (det.Vec2{}) {
		s.Facing = thrust
	}
	if in.Dash && s.DashRest == 0 {
		s.Dashing, s.DashRest, s.Vel = dashTime, dashRest, s.Facing.Mul(dashSpeed)
		w.Cues.Emit(Cue{CueDash, seat, s.Pos})
	}
	if s.Dashing == 0 {
		s.Vel = s.Vel.Lerp(thrust.Mul(cruiseSpeed), grip)
	}
	s.move(ShipRadius, det.One/4)
	if in.Fire && s.Reload == 0 && s.Energy >= ShotCost {
		w.fire(seat)
	}
}

// safestCorner returns the starting place that is furthest from any ship.
func (w *World) safestCorner() det.Vec2 {
	best, bestRoom := corner(0), det.Fixed(0)
	for i := range MaxPlayers {
		room := det.MaxFixed
		for _, s := range w.Ships {
			if s.Flying() {
				room = min(room, s.Pos.Dist(corner(i)))
			}
		}
		if room > bestRoom {
			best, bestRoom = corner(i), room
		}
	}
	return best
}

// bumpShips pushes touching ships apart. One that dashes hurts the other.
func (w *World) bumpShips() {
	for i := range w.Ships {
		for j := range i {
			a, b := &w.Ships[i], &w.Ships[j]
			if !a.Flying() || !b.Flying() || !a.near(b.Pos, 2*ShipRadius) {
				continue
			}
			push := a.Pos.Sub(b.Pos).Normalize().Mul(det.Half)
			a.Vel, b.Vel = push, push.Neg()
			if a.Dashing > 0 {
				w.hurt(j, i)
			}
			if b.Dashing > 0 {
				w.hurt(i, j)
			}
		}
	}
}

// hurt takes health from a ship that is neither shielded nor dashing.
func (w *World) hurt(seat, by int) {
	s := &w.Ships[seat]
	if s.Shield > 0 || s.Dashing > 0 {
		return
	}
	s.Health--
	if s.Health > 0 {
		s.Shield = hurtShield
		w.Cues.Emit(Cue{CueHit, seat, s.Pos})
		return
	}
	s.Respawn = respawnTime
	if by == Nobody {
		s.Score = max(s.Score-ShipPoints, 0)
	} else {
		w.Ships[by].Score += ShipPoints
	}
	w.Cues.Emit(Cue{CueKnockout, seat, s.Pos})
}
