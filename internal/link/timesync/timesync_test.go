package timesync

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/core/base"
)

const ms = time.Millisecond

func TestRoundTrip(t *testing.T) {
	for name, c := range map[string]struct {
		samples []time.Duration
		mean    time.Duration
	}{
		"a seed alone":                       {nil, 500 * ms},
		"the first sample replaces the seed": {[]time.Duration{40 * ms}, 40 * ms},
		"samples are averaged":               {[]time.Duration{40 * ms, 50 * ms}, 45 * ms},
		"a negative one counts as zero":      {[]time.Duration{-ms}, 0},
		"two strays are left out":            {[]time.Duration{40 * ms, 40 * ms, 40 * ms, 400 * ms, 400 * ms}, 40 * ms},
		"three are a new route":              {[]time.Duration{40 * ms, 40 * ms, 40 * ms, 400 * ms, 400 * ms, 400 * ms}, 400 * ms},
		"unless they are on different sides": {[]time.Duration{200 * ms, 200 * ms, 200 * ms, 400 * ms, 0, 400 * ms}, 200 * ms},
	} {
		var r RoundTrip
		r.Seed(500 * ms)
		for _, sample := range c.samples {
			r.Sample(sample)
		}
		assert.Equal(t, c.mean, r.Mean, name)
	}
}

func TestAutoDelayInEachStateForEachLink(t *testing.T) {
	// The link is looked at for so long, from a delay of 3, at 10 ms a frame and a depth of 1.
	for name, c := range map[string]struct {
		begun         bool
		reach, length time.Duration
		want          int
	}{
		"first look, worse":         {false, 60 * ms, 0, 5},
		"first look, better":        {false, 10 * ms, 0, 3},
		"level":                     {true, 40 * ms, time.Minute, 3},
		"briefly worse":             {true, 60 * ms, 900 * ms, 3},
		"worse":                     {true, 60 * ms, time.Second, 5},
		"far worse":                 {true, time.Second, time.Second, 6},
		"briefly better":            {true, 10 * ms, 7 * time.Second, 3},
		"better, but by too little": {true, 29 * ms, time.Minute, 3},
		"better":                    {true, 0, 8 * time.Second, 1},
	} {
		a, delay := AutoDelay{Min: 1, Max: 6, Depth: 1, Tick: 10 * ms}, 3
		if c.begun {
			a.Update(0, 40*ms, delay)
		}
		for now := time.Duration(0); now <= c.length; now += 100 * ms {
			delay = a.Update(now, c.reach, delay)
		}
		assert.Equal(t, c.want, delay, name)
	}
}

func TestOffsetInEachStateForEachDistance(t *testing.T) {
	for name, c := range map[string]struct {
		samples, distance, quiet int
		fresh, wait              bool
	}{
		"too few samples": {warmUp - 1, 5, 0, false, true},
		"behind":          {warmUp, 0, 0, true, false},
		"level":           {warmUp, 2, 0, true, false},
		"a frame ahead":   {warmUp, 3, 0, true, true},
		"stale":           {warmUp, 3, staleAfter + 1, false, true},
	} {
		var o Offset
		for tick := range c.samples {
			o.Sample(tick, c.distance, 4)
		}
		now := c.samples - 1 + c.quiet
		assert.EqualValues(t, c.distance-2, o.Frames(), name)
		assert.Equal(t, c.fresh, o.Fresh(now), name)
		assert.Equal(t, c.wait, o.WantsWait(now), name)
		o.WeWaited(now, c.distance)
		assert.False(t, o.WantsWait(now), name)
	}
}

func TestNobodyWaitsForAnOffsetThatUnevenRoutesMakeUp(t *testing.T) {
	var o Offset
	for tick := range 40 {
		o.Sample(tick, 3, 4)
		o.Reconcile(0, 0)
	}
	assert.EqualValues(t, 1, o.Measured())
	assert.False(t, o.WantsWait(40))
}

func TestGovernorInEachStateForEachOffset(t *testing.T) {
	for name, c := range map[string]struct {
		engaged     bool
		mean        float64
		least, most float64
	}{
		"at rest, nearly level": {false, 0.5, 0, 0},
		"at rest, ahead":        {false, 1, 0.01, 0.02},
		"at rest, behind":       {false, -1, -0.02, -0.01},
		"engaged, nearly level": {true, 0.5, 0.005, 0.01},
		"far ahead":             {true, 100, 0.15, 0.15},
		"far behind":            {true, -100, -0.051, -0.049},
	} {
		g := Governor{engaged: c.engaged}
		g.Tick(c.mean, 0, c.mean)
		assert.GreaterOrEqual(t, g.Stretch(), c.least, name)
		assert.LessOrEqual(t, g.Stretch(), c.most, name)
		for range 10_000 {
			g.Coast()
		}
		assert.Zero(t, g, name)
	}
}

func TestTicksTimeOnlyRecentFramesOfSmoothPlay(t *testing.T) {
	var ticks Ticks
	for f := range base.Frame(300) {
		ticks.Next()
		ticks.Sent(f)
	}
	known := func(f base.Frame) bool {
		_, ok := ticks.Since(f)
		return ok
	}
	since, _ := ticks.Since(290)
	assert.Equal(t, 9, since)
	assert.Equal(t, []bool{false, true, false}, []bool{known(299 - HistoryFrames), known(290), known(300)})
	ticks.Interrupt()
	assert.False(t, known(290))
}
