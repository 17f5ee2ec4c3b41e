package client

import (
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/smooth"
)

const tickTime = time.Second / rules.FPS

// motion is what smooths the ships. Bolts and drones have no IDs, and fly nearly straight.
type motion struct {
	ships smooth.Smoother[int]
	off   bool
	// tickedAt is when the last tick was due, counted from the first, and moved whether
	// it played a frame. The front end knows how far it is into a tick, and bolts and
	// drones are drawn by that, so the ships keep the same clock.
	tickedAt time.Time
	moved    bool
	stepped  bool
}

func (m *motion) step(w *rules.World, f rollback.Frame) {
	m.stepped = w.Countdown == 0 && w.Winner == rules.Nobody && !w.Over()
	m.ships.Begin(f)
	for seat := range w.Ships {
		if ship := &w.Ships[seat]; ship.Flying() {
			m.ships.Set(seat, smooth.Pose{X: ship.Pos.X.Float64(), Y: ship.Pos.Y.Float64(), Life: w.Round})
		}
	}
}

func (m *motion) commit() {
	m.tickedAt = m.tickedAt.Add(tickTime)
	m.ships.Commit(m.tickedAt, tickTime)
	m.moved = m.stepped
	m.stepped = false
}

// SetSmoothing turns smoothing on, as it starts, or off.
func (c *Client) SetSmoothing(on bool) { c.motion.off = !on }

// Motion says how far from its place in the world each thing is to be drawn, so
// long after the last tick. A front end that draws once a tick uses View.Motion.
func (c *Client) Motion(sinceTick time.Duration) scene.Motion {
	m := c.offsets(c.motion.ships.At, c.motion.tickedAt.Add(sinceTick))
	if c.motion.moved && !c.motion.off {
		m.Behind = 1 - min(float64(sinceTick)/float64(tickTime), 1)
	}
	return m
}

func (c *Client) offsets(poseOf func(seat int, now time.Time) (smooth.Pose, bool), now time.Time) (m scene.Motion) {
	for seat, ship := range c.world.Ships {
		if pose, ok := poseOf(seat, now); ok && !c.motion.off {
			m.Ships[seat] = scene.Point{X: pose.X - ship.Pos.X.Float64(), Y: pose.Y - ship.Pos.Y.Float64()}
		}
	}
	return m
}
