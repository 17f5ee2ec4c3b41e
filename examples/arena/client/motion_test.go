package client_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
)

// A screen follows one ship from picture to picture.
type screen struct {
	last  scene.Point
	round int // 0 while the ship is not to be seen
	worst float64
}

func (s *screen) show(w *rules.World, seat int, m scene.Motion) {
	ship := w.Ships[seat]
	now := scene.Point{X: ship.Pos.X.Float64() + m.Ships[seat].X, Y: ship.Pos.Y.Float64() + m.Ships[seat].Y}
	if ship.Flying() && s.round == w.Round {
		s.worst = max(s.worst, math.Hypot(now.X-s.last.X, now.Y-s.last.Y))
	}
	s.last = now
	s.round = 0
	if ship.Flying() {
		s.round = w.Round
	}
}

// Two bots play for 50 s at a round trip of 150 ms. A jump is how far the rival's
// ship moves from one picture to the next, its own flight included.
func TestSmoothingCutsTheWorstJumpToAThird(t *testing.T) {
	s := newStage(t)
	require.NoError(t, s.network.SetConditions(socket.Conditions{Delay: 30 * time.Millisecond}))
	far := socket.Conditions{Delay: 45 * time.Millisecond}
	require.NoError(t, errors.Join(s.network.SetLink("peer2", "relay", far), s.network.SetLink("relay", "peer2", far)))
	host := s.open(client.Config{Options: room(relay.Settings{Players: 2}), Role: client.Host})
	s.open(client.Config{Role: client.Join})
	s.untilFrame(host, 1)

	const tick, refresh = time.Second / rules.FPS, time.Second / 144
	var plain, at60, at144 screen
	var sinceTick time.Duration
	s.until(func() bool {
		v := host.View()
		plain.show(v.World, 1, scene.Motion{})
		at60.show(v.World, 1, v.Motion)
		for ; sinceTick < tick; sinceTick += refresh {
			at144.show(v.World, 1, host.Motion(sinceTick))
		}
		sinceTick -= tick
		return v.World.Frame >= 50*rules.FPS
	})
	t.Logf("ping %v; the worst jump is %.2f plain, and smoothed %.2f at 60 Hz and %.2f at 144 Hz", host.View().Net.Ping, plain.worst, at60.worst, at144.worst)
	assert.InDelta(t, 150, host.View().Net.Ping.Milliseconds(), 20)
	assert.LessOrEqual(t, at60.worst, plain.worst/3)
	assert.LessOrEqual(t, at144.worst, plain.worst/3)

	host.SetSmoothing(false)
	assert.Zero(t, host.Motion(0))
}
