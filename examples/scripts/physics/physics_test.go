package physics

import (
	"testing"

	"github.com/jakecoffman/cp/v2"
	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/scripts/internal/savecost"
	"github.com/rollback/rollback/rollbacktest"
)

const boxes = 30

// A world is a pile of boxes in a room, two of which the players push about.
type world struct {
	Space  *cp.Space  `rollback:"unchecked"`
	Bodies []*cp.Body `rollback:"unchecked"`
	Places [boxes]cp.Vector
}

type (
	builder = rollback.SessionBuilder[uint8, world]
	request = rollback.Request[uint8, world]
)

func newWorld() *world {
	w := &world{Space: cp.NewSpace()}
	w.Space.SetGravity(cp.Vector{Y: -100})
	corners := []cp.Vector{{X: -60}, {X: 60}, {X: 60, Y: 200}, {X: -60, Y: 200}}
	for i, corner := range corners {
		w.Space.AddShape(cp.NewSegment(w.Space.StaticBody, corner, corners[(i+1)%len(corners)], 5)).SetFriction(1)
	}
	for i := range boxes {
		body := w.Space.AddBody(cp.NewBody(1, cp.MomentForBox(1, 10, 10)))
		body.SetPosition(cp.Vector{X: float64(i%6*13 - 35 + i/6), Y: float64(12 + i/6*12)})
		w.Space.AddShape(cp.NewBox(body, 10, 10, 0)).SetFriction(0.7)
		w.Bodies = append(w.Bodies, body)
	}
	return w
}

func (w *world) step(r request) {
	for player, in := range r.Inputs {
		push := cp.Vector{X: float64(in.Input%3) - 1, Y: float64(in.Input / 3 % 2)}
		w.Bodies[player].SetForce(push.Mult(400))
	}
	w.Space.Step(1.0 / 60)
	for i, body := range w.Bodies {
		w.Places[i] = body.Position()
	}
}

func TestALossyMatchEqualsAStraightRun(t *testing.T) {
	game := rollbacktest.Game[uint8, world]{New: newWorld, Step: (*world).step, Configure: func(b *builder) { b.WithSaveInPlace(true) }}
	result := rollbacktest.Match(t, game, rollbacktest.Frames(200))
	assert.Positive(t, result.Stats[0].Rollbacks)
	assert.Less(t, result.State.Places[boxes-1].Y, newWorld().Bodies[boxes-1].Position().Y, "the pile has settled")
}

func BenchmarkSaveAndLoad(b *testing.B) {
	input := func(handle rollback.PlayerHandle, f rollback.Frame) uint8 { return uint8(f/20) + uint8(handle) }
	savecost.Game[uint8, world]{New: newWorld, Input: input, Step: (*world).step, Distance: 7, Target: 5}.Run(b)
}
