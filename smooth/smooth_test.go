package smooth_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/smooth"
)

const tick = 20 * time.Millisecond

// A stage has one entity, 0, and a clock.
type stage struct {
	smooth.Smoother[int]
	t   *testing.T
	now time.Time
}

// play is one tick, which steps frames from first on, and ends a tick after the last.
func (s *stage) play(first rollback.Frame, poses ...smooth.Pose) {
	s.now = s.now.Add(tick)
	for i, pose := range poses {
		s.Begin(first + rollback.Frame(i))
		s.Set(0, pose)
	}
	s.Commit(s.now, tick)
}

// at is the pose so many ticks after the last Commit.
func (s *stage) at(ticks float64) smooth.Pose {
	pose, ok := s.At(0, s.now.Add(time.Duration(ticks*float64(tick))))
	require.True(s.t, ok)
	return pose
}

func x(value float64) smooth.Pose { return smooth.Pose{X: value} }

func TestItMovesEvenlyBetweenTicksAndRestsInAStall(t *testing.T) {
	s := stage{t: t}
	s.play(0, x(10))
	assert.Equal(t, x(10), s.at(0), "it is not drawn on the way to its first place")
	s.play(1, smooth.Pose{X: 14, Y: 8, Z: -4})
	assert.Equal(t, []smooth.Pose{x(10), {X: 11, Y: 2, Z: -1}, {X: 14, Y: 8, Z: -4}}, []smooth.Pose{s.at(0), s.at(0.25), s.at(1)})
	s.play(2)
	assert.Equal(t, smooth.Pose{X: 14, Y: 8, Z: -4}, s.at(0.5))
	s.play(2, x(15), x(16))
	assert.Equal(t, 15.0, s.at(0.5).X, "a spectator plays two frames in a tick")
}

func TestARightPredictionAddsNothing(t *testing.T) {
	s := stage{t: t}
	truth := func(f int) smooth.Pose { return smooth.Pose{X: 0.1 * float64(f*f), Angle: 0.7 * float64(f)} }
	s.play(0, truth(0), truth(1))
	for f := 2; f < 50; f++ {
		s.play(rollback.Frame(f-2), truth(f-2), truth(f-1), truth(f)) // rolled back for someone else
		latest, _ := s.Latest(0, s.now)
		require.Equal(t, truth(f), latest)
		require.Equal(t, truth(f), s.at(1))
	}
}

func TestACorrectionGlidesAndEndsExactly(t *testing.T) {
	s := stage{t: t, Smoother: smooth.Smoother[int]{Glide: 4 * tick}}
	s.play(0, x(0), x(0))
	s.play(1, x(8), x(8))
	var drawn []float64
	for f := range rollback.Frame(6) {
		drawn = append(drawn, s.at(0).X)
		s.play(3+f, x(8))
	}
	assert.Equal(t, []float64{0, 2, 4, 6, 8, 8}, drawn)

	s.play(8, x(0)) // a correction with no new frame
	assert.Equal(t, []float64{8, 4}, []float64{s.at(0).X, s.at(2).X})
	s.play(9, x(0))
	s.play(9, x(20), x(20)) // a second, in the middle of the first
	assert.Equal(t, []float64{4, 12, 20}, []float64{s.at(0).X, s.at(2).X, s.at(4).X})
}

func TestAnglesAndEdgesTakeTheShortWay(t *testing.T) {
	s := stage{t: t, Smoother: smooth.Smoother[int]{Turn: 360, WrapX: 100, WrapY: 50, Glide: 2 * tick}}
	s.play(0, smooth.Pose{X: 98, Y: 1, Angle: 350})
	s.play(1, smooth.Pose{X: 6, Y: 47, Angle: 30})
	assert.Equal(t, smooth.Pose{X: 0, Y: 0, Angle: 0}, s.at(0.25))
	s.play(1, smooth.Pose{X: 96, Y: 47, Angle: 350})
	assert.Equal(t, smooth.Pose{X: 1, Y: 47, Angle: 370}, s.at(1))

	radians := stage{t: t}
	radians.play(0, smooth.Pose{Angle: 3})
	radians.play(1, smooth.Pose{Angle: -3})
	assert.InDelta(t, -math.Pi, radians.at(0.5).Angle, 1e-9)
}

func TestWhatJumpsIsNotDrawnOnTheWay(t *testing.T) {
	reborn := smooth.Pose{X: 5, Life: 1}
	for name, c := range map[string]struct {
		jump func(*stage)
		want smooth.Pose
	}{
		"a teleport":                {func(s *stage) { s.play(10, reborn) }, reborn},
		"one that a rollback finds": {func(s *stage) { s.play(8, reborn, reborn, reborn) }, reborn},
		"one that it takes back":    {func(s *stage) { s.play(10, reborn); s.play(10, x(1), x(2)) }, x(2)},
		"a far move":                {func(s *stage) { s.play(10, x(60)) }, x(60)},
		"a far correction":          {func(s *stage) { s.play(9, x(60), x(61)) }, x(61)},
		"a seek forwards":           {func(s *stage) { s.play(90, x(5)) }, x(5)},
		"a seek back":               {func(s *stage) { s.play(3, x(5)) }, x(5)},
		"a snapshot":                {func(s *stage) { s.Reset(); s.play(9, x(4), x(5)) }, x(5)},
		"the frame after a NaN":     {func(s *stage) { s.play(10, x(math.NaN())); s.play(11, x(5)) }, x(5)},
		"an ID that is used again":  {func(s *stage) { s.Begin(10); s.play(10); s.play(11, x(5)) }, x(5)},
	} {
		s := &stage{t: t, Smoother: smooth.Smoother[int]{Snap: 50}}
		s.play(8, x(0))
		s.play(8, x(3), x(3)) // it is gliding
		c.jump(s)
		assert.Equal(t, c.want, s.at(0), name)
	}
}

func TestEntitiesComeAndGoWithoutGarbage(t *testing.T) {
	var s smooth.Smoother[int]
	var now time.Time
	frame := rollback.Frame(0)
	play := func() {
		frame++
		now = now.Add(tick)
		for f := frame - 1; f <= frame; f++ {
			s.Begin(f)
			for id := int(f); id < int(f)+100; id++ {
				s.Set(id, x(float64(id)))
			}
		}
		s.Commit(now, tick)
		_, _ = s.At(int(frame), now)
	}
	for range 2000 {
		play()
	}
	assert.Zero(t, testing.AllocsPerRun(2000, play))
	for id := int(frame) - 5; id < int(frame)+105; id++ {
		pose, ok := s.At(id, now)
		require.Equal(t, id >= int(frame) && id < int(frame)+100, ok, id)
		require.True(t, !ok || pose == x(float64(id)))
	}

	var none *smooth.Smoother[int]
	none.Begin(0)
	none.Set(0, x(1))
	none.Reset()
	none.Commit(now, tick)
	_, ok := none.Latest(0, now)
	assert.False(t, ok)
}
