package smooth_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/smooth"
)

const tick60 = time.Second / 60

// An engine says how many ticks to run at a refresh, when so much time is owed.
type engine func(owed time.Duration) int

var engines = map[string]engine{
	"the ticks that are due": func(owed time.Duration) int { return int(owed / tick60) },
	// Ebitengine prefers one tick a refresh, up to half a tick early or late.
	"one tick if it can": func(owed time.Duration) int {
		if owed > tick60/2 && owed < 2*tick60 {
			return 1
		}
		return int(max(owed, 0) / tick60)
	},
}

// A screen shows a ship that moves by 1 in each tick.
type screen struct {
	smooth.Smoother[int]
	engine engine
	now    time.Time
	owed   time.Duration
	frame  rollback.Frame
	drawn  float64
}

// refresh runs the loop once, and returns the speed at which the ship has been seen to move.
func (s *screen) refresh(after time.Duration) (speed float64) {
	const stepping, drawing = 200 * time.Microsecond, 500 * time.Microsecond
	s.now = s.now.Add(after)
	s.owed += after
	due := s.engine(s.owed)
	for n := 1; n <= due; n++ {
		s.owed -= tick60
		s.frame++
		s.Begin(s.frame)
		s.Set(0, x(float64(s.frame)))
		s.Commit(s.now.Add(time.Duration(min(n, 3))*stepping), tick60)
	}
	pose, _ := s.At(0, s.now.Add(3*stepping+drawing))
	speed = (pose.X - s.drawn) * float64(tick60) / float64(after)
	s.drawn = pose.X
	return speed
}

// worst is the greatest error of speed in some time, and the most ticks that the picture was behind.
func (s *screen) worst(length, period time.Duration) (miss, behind float64) {
	for range length / period {
		miss = max(miss, math.Abs(s.refresh(period)-1))
		behind = max(behind, float64(s.frame)-s.drawn)
	}
	return miss, behind
}

func TestASteadyShipIsDrawnEvenlyAtAnyRefreshRate(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	rates := []float64{24, 30, 50, 59.94, 60, 60.05, 61, 75, 90, 100, 119.88, 120, 120.1, 144, 165, 239.76, 240.1, 360, 500}
	for range 100 {
		rates = append(rates, 20+dice.Float64()*300)
	}
	var most float64
	for name, engine := range engines {
		for _, rate := range rates {
			s := screen{engine: engine, owed: time.Duration(dice.Int64N(int64(tick60)))}
			period := time.Duration(float64(time.Second) / rate)
			s.worst(time.Second/4, period) // it appears at rest
			miss, behind := s.worst(40*time.Second, period)
			assert.LessOrEqual(t, miss, 0.05, "%s, at %v Hz", name, rate)
			assert.Less(t, behind, 2.5, "%s, at %v Hz", name, rate)
			most = max(most, miss)
		}
	}
	t.Logf("the speed is off by at most %.1f%%", 100*most)
}

func TestMotionIsSoonEvenAgainAfterAHitch(t *testing.T) {
	const period = time.Second / 144
	for _, hitch := range []time.Duration{30 * time.Millisecond, 100 * time.Millisecond, time.Second} {
		for _, madeUp := range []bool{true, false} {
			s := screen{engine: engines["the ticks that are due"]}
			s.worst(time.Second, period)
			if !madeUp {
				s.owed -= hitch - period
			}
			assert.GreaterOrEqual(t, s.refresh(hitch), 0.0, "it never goes back")
			s.worst(time.Second, period)
			miss, _ := s.worst(5*time.Second, period)
			assert.LessOrEqual(t, miss, 0.05, "after %v, made up for: %v", hitch, madeUp)
		}
	}
}

func TestALoopThatMissesItsRateIsDrawnEvenly(t *testing.T) {
	for _, fps := range []time.Duration{30, 45, 55, 59, 62, 120} {
		s := screen{engine: func(time.Duration) int { return 1 }}
		s.worst(8*time.Second, time.Second/fps)
		for range 600 {
			assert.InEpsilon(t, float64(fps)/60, s.refresh(time.Second/fps), 0.05, "at %d FPS", fps)
		}
	}
}
