package budget

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const (
	ms   = time.Millisecond
	tick = 20 * ms
)

// bench is a budget, and the plans that it has changed to.
type bench struct {
	*Budget
	now     time.Duration
	changes []Plan
}

func newBench(cfg Config) *bench { return &bench{Budget: New(cfg)} }

func usual() Config { return Config{Limit: 12 * ms, MostDelay: 20, MaySpace: true, Window: 8} }

// run plays ticks in which so many frames would be guessed. There is a load only while some are.
func (b *bench) run(length time.Duration, depth int, costs Costs) {
	for end := b.now + length; b.now < end; b.now += tick {
		b.Spent(Step, costs.Step)
		b.Spent(Save, costs.Save)
		if depth > b.Delay() {
			b.Spent(Load, costs.Load)
		}
		if b.Tick(b.now, depth) {
			b.changes = append(b.changes, b.plan)
		}
	}
}

func TestItChoosesTheLeastDelayThatFits(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Config)
		depth  int
		costs  Costs
		want   Plan
	}{
		"a light game":           {nil, 8, Costs{10, 10, 10}, Plan{Spacing: 1}},
		"heavy steps":            {nil, 8, Costs{Step: 3 * ms}, Plan{Spacing: 1, Delay: 5}},
		"heavy saves":            {nil, 8, Costs{Save: 3 * ms, Load: 3 * ms}, Plan{Spacing: 5}},
		"heavy saves, nearby":    {nil, 3, Costs{Save: 3 * ms, Load: 3 * ms}, Plan{Spacing: 3}},
		"both":                   {nil, 8, Costs{4 * ms, ms, ms}, Plan{Spacing: 3, Delay: 5}},
		"a fixed save mode":      {func(c *Config) { c.MaySpace = false }, 8, Costs{Save: 3 * ms, Load: 3 * ms}, Plan{Spacing: 1, Delay: 5}},
		"sparse saving":          {func(c *Config) { c.MaySpace, c.Sparse = false, true }, 3, Costs{Step: 2 * ms}, Plan{Spacing: 1, Delay: 3}},
		"runahead":               {func(c *Config) { c.Runahead = 2 }, 8, Costs{Step: 3 * ms}, Plan{Spacing: 1, Delay: 7}},
		"a step that never fits": {nil, 4, Costs{Step: 13 * ms}, Plan{Spacing: 1, Delay: 4, Over: true}},
		"too far":                {nil, 40, Costs{Step: 3 * ms}, Plan{Spacing: 1, Delay: 20, Over: true}},
		"lockstep":               {func(c *Config) { *c = Config{Limit: ms} }, 0, Costs{Step: 2 * ms}, Plan{Spacing: 1, Over: true}},
		"no limit":               {func(c *Config) { c.Limit = 0 }, 3, Costs{ms, ms, 0}, Plan{Spacing: 3}},
		"no limit, heavy steps":  {func(c *Config) { c.Limit = 0 }, 3, Costs{ms, ms, 9 * ms}, Plan{Spacing: 1}},
	} {
		cfg := usual()
		if c.change != nil {
			c.change(&cfg)
		}
		b := newBench(cfg)
		b.run(3*time.Second, c.depth, c.costs)
		assert.Equal(t, c.want, b.plan, name)
		changes := len(b.changes)
		b.run(3*time.Minute, c.depth, c.costs)
		assert.Len(t, b.changes, changes, "%s: it stays", name)
		assert.Equal(t, c.want.Delay, b.Delay(), name)
		b.run(4*time.Second, c.depth, Costs{})
		assert.Equal(t, Plan{Spacing: 1}, b.plan, "%s: the load has gone", name)
	}
}

func TestAHitchChangesNothing(t *testing.T) {
	b := newBench(usual())
	for range 10 {
		b.run(3*time.Second, 8, Costs{Step: ms})
		b.run(400*ms, 30, Costs{Step: ms})
		b.run(3*time.Second, 8, Costs{Step: ms})
	}
	for range 100 {
		b.run(Period, 8, Costs{Step: ms})
		b.Spent(Step, time.Hour)
		b.run(tick, 8, Costs{Step: ms})
	}
	assert.Empty(t, b.changes)
}

func TestALoadThatComesAndGoesIsNotChased(t *testing.T) {
	b := newBench(usual())
	for range 30 {
		b.run(5*time.Second, 8, Costs{Step: 3 * ms})
		b.run(5*time.Second, 8, Costs{})
	}
	assert.LessOrEqual(t, len(b.changes), 7, "%v", b.changes)
	b.run(20*time.Second, 8, Costs{})
	assert.Zero(t, b.Delay())
}

func TestALinkOnTheEdgeOfAFrameIsNotChased(t *testing.T) {
	b := newBench(usual())
	for i := range 100 {
		b.run(3*time.Second, 8+i%2, Costs{Step: 2500 * time.Microsecond})
	}
	assert.Equal(t, []Plan{{Spacing: 1, Delay: 5}, {Spacing: 1, Delay: 6}}, b.changes)
}

func TestASlowLoadIsRememberedWhileThereAreNone(t *testing.T) {
	b := newBench(usual())
	b.run(2*time.Minute, 3, Costs{ms, 30 * ms, 0})
	assert.Equal(t, 3, b.Planned())
	assert.LessOrEqual(t, len(b.changes), 3)
}
