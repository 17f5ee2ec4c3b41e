package scene

import (
	"math"
	"slices"

	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
)

const (
	maxParticles = 1024
	fadeTicks    = 4 // how long a cancelled cue's particles linger
)

type particle struct {
	cue        effects.ID
	pos, vel   Point
	radius     float64
	color      Color
	left, life int // in ticks
}

// burst is the look of one kind of cue.
type burst struct {
	count, life  int
	speed, flash float64
}

var bursts = map[rules.CueKind]burst{
	rules.CueShot:     {0, 5, 0, 5},
	rules.CueSpark:    {4, 12, .4, 3},
	rules.CueDash:     {8, 16, .4, 6},
	rules.CueParry:    {12, 18, .8, 9},
	rules.CueHit:      {12, 22, .7, 9},
	rules.CueKnockout: {48, 50, 1.2, 20},
	rules.CueDrone:    {14, 26, .7, 8},
	rules.CueStar:     {20, 30, .8, 12},
	rules.CueWin:      {120, 150, 2.4, 40},
}

// Update moves the particles one tick on, and takes that tick's changes.
func (s *Scene) Update(changes []effects.Change[rules.Cue]) {
	s.ticks++
	for i := range s.particles {
		s.particles[i].step()
	}
	for _, change := range changes {
		switch {
		case change.Cue.Kind == rules.CueWin:
			// Fireworks for the wrong player cannot be taken back.
			if change.Kind == effects.Confirmed {
				s.burst(change.ID, change.Cue, 0)
			}
		case change.Kind == effects.New, change.Kind == effects.Restored:
			s.burst(change.ID, change.Cue, change.Age)
		case change.Kind == effects.Cancelled:
			for i := range s.particles {
				if p := &s.particles[i]; p.cue == change.ID {
					p.left = min(p.left, fadeTicks)
				}
			}
		}
	}
	s.particles = slices.DeleteFunc(s.particles, func(p particle) bool { return p.left <= 0 })
}

// burst adds a cue's particles, as they are age ticks after it.
func (s *Scene) burst(id effects.ID, cue rules.Cue, age int) {
	look, color := bursts[cue.Kind], colors[cue.Seat]
	switch cue.Kind {
	case rules.CueDrone:
		color = red
	case rules.CueStar:
		color = gold
	}
	add := func(p particle) {
		p.cue, p.pos, p.left = id, at(cue.Pos), p.life
		for range min(age, p.life) {
			p.step()
		}
		if len(s.particles) < maxParticles {
			s.particles = append(s.particles, p)
		}
	}
	add(particle{radius: look.flash, color: color.Mix(white, .3).Dim(.7), life: look.life/3 + 3})
	random := det.NewRand(uint64(id))
	for range look.count {
		add(particle{
			vel:    Point{}.around(random.Angle().Float64(), look.speed*math.Sqrt(random.Fixed().Float64())),
			radius: 1.4,
			color:  color.Mix(white, random.Fixed().Float64()/2).Dim(1.5),
			life:   random.IntBetween(look.life/2, look.life),
		})
	}
}

func (p *particle) step() {
	const drag = .93
	p.pos = Point{p.pos.X + p.vel.X, p.pos.Y + p.vel.Y}
	p.vel = Point{p.vel.X * drag, p.vel.Y * drag}
	p.left--
}

func (s *Scene) drawParticles(painter Painter) {
	for _, p := range s.particles {
		painter.Glow(p.pos, p.radius, p.color.Dim(float64(p.left)/float64(p.life)))
	}
}
