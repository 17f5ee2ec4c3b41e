package rules

import (
	"slices"

	"github.com/rollback/rollback/det"
)

const (
	boltSpeed   = det.One * 8 / 10
	boltRadius  = det.One / 4
	boltLife    = 100
	spreadAngle = det.Pi / 12
)

// Bolt is a shot. It bounces off one wall, and never hurts its owner.
type Bolt struct {
	Body
	Owner   int
	Life    int // frames left
	Bounced bool
}

// Target returns what a seat's gun aims at: the nearest rival or drone in
// sight. The gun aims itself because a keyboard steers in eight directions only.
func (w *World) Target(seat int) (pos det.Vec2, ok bool) {
	from, nearest := w.Ships[seat].Pos, det.MaxFixed
	consider := func(p det.Vec2) {
		if d := from.Dist(p); d > 0 && d < nearest && Visible(from, p) {
			pos, nearest, ok = p, d, true
		}
	}
	for other, s := range w.Ships {
		if other != seat && s.Flying() {
			consider(s.Pos)
		}
	}
	for _, d := range w.Drones {
		if d.Warmup == 0 {
			consider(d.Pos)
		}
	}
	return pos, ok
}

func (w *World) fire(seat int) {
	s := &w.Ships[seat]
	s.Reload, s.Energy = reloadTime, s.Energy-ShotCost
	aim := s.Facing
	if target, ok := w.Target(seat); ok {
		aim = target.Sub(s.Pos).Normalize()
	}
	fan := 0
	if s.Spread > 0 {
		fan = 1
	}
	for i := -fan; i <= fan; i++ {
		vel := aim.Rotate(spreadAngle.Mul(det.FromInt(i))).Mul(boltSpeed)
		w.Bolts = append(w.Bolts, Bolt{Body: Body{s.Pos, vel}, Owner: seat, Life: boltLife})
	}
	w.Cues.Emit(Cue{CueShot, seat, s.Pos})
}

func (w *World) moveBolts() {
	for i := range w.Bolts {
		b := &w.Bolts[i]
		b.Life--
		if b.move(boltRadius, det.One) {
			w.Cues.Emit(Cue{CueSpark, b.Owner, b.Pos})
			if b.Bounced {
				b.Life = 0
			}
			b.Bounced = true
		}
		if b.Life > 0 {
			w.strike(b)
		}
	}
	w.Bolts = slices.DeleteFunc(w.Bolts, func(b Bolt) bool { return b.Life <= 0 })
}

// strike spends a bolt on the first thing that it touches. A dashing ship sends
// it back instead, as its own.
func (w *World) strike(b *Bolt) {
	for seat := range w.Ships {
		s := &w.Ships[seat]
		if seat == b.Owner || !s.Flying() || !s.near(b.Pos, ShipRadius+boltRadius) {
			continue
		}
		if s.Dashing > 0 {
			*b = Bolt{Body: Body{b.Pos, b.Vel.Neg()}, Owner: seat, Life: boltLife}
			w.Cues.Emit(Cue{CueParry, seat, b.Pos})
			return
		}
		b.Life, s.Vel = 0, s.Vel.Add(b.Vel.Mul(det.Half)).ClampLen(dashSpeed)
		w.hurt(seat, b.Owner)
		return
	}
	for i, d := range w.Drones {
		if d.Warmup == 0 && d.near(b.Pos, DroneRadius+det.One) {
			b.Life = 0
			w.Ships[b.Owner].Score++
			w.Cues.Emit(Cue{CueDrone, b.Owner, d.Pos})
			w.Drones = slices.Delete(w.Drones, i, i+1)
			return
		}
	}
}
