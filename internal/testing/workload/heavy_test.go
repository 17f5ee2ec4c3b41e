package workload

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func delayOf(t *testing.T, m *HeavyMatch, player int) int {
	delay, err := m.Players[player].Session.InputDelay(rollback.PlayerHandle(player))
	require.NoError(t, err)
	return delay
}

func startHeavy(t *testing.T, h Heavy) *HeavyMatch {
	m, err := h.Start()
	require.NoError(t, err)
	return m
}

func TestABudgetHoldsTheFrameRateAndGivesItsDelayBack(t *testing.T) {
	for _, h := range []Heavy{
		{Arbiter: true, RoundTrip: 143 * time.Millisecond}, {Arbiter: true, RoundTrip: 250 * time.Millisecond, Loss: 0.02},
		{RoundTrip: 143 * time.Millisecond, Loss: 0.02}, {RoundTrip: 220 * time.Millisecond},
	} {
		t.Run(fmt.Sprintf("%+v", h), func(t *testing.T) {
			h.Players, h.Budget = 16, HeavyBudget
			if testing.Short() {
				h.Players = 3
			}
			m := startHeavy(t, h)
			m.Load(HeavyStep)
			require.NoError(t, m.Run(4*time.Second))
			require.NoError(t, m.Run(20*time.Second))
			for i, p := range m.Players {
				assert.GreaterOrEqual(t, min(p.Ticks, p.Frames), 58*20)
				require.NotEmpty(t, p.Events)
				assert.LessOrEqual(t, len(p.Events), 3, "%v", p.Events)
				last := p.Events[len(p.Events)-1]
				assert.True(t, last.Fits, last)
				assert.Equal(t, HeavyStep, last.Step)
				assert.Equal(t, last.AddedDelay, delayOf(t, m, i))
				assert.GreaterOrEqual(t, last.Longest, HeavyBudget-2*HeavyStep, "it takes no more delay than it needs")
			}
			m.Load(0)
			require.NoError(t, m.Run(6*time.Second))
			for i, p := range m.Players {
				assert.Zero(t, delayOf(t, m, i))
				assert.GreaterOrEqual(t, p.Frames, 58*6)
			}
		})
	}
}

func TestOnlyTheSlowMachinePays(t *testing.T) {
	for _, arbiter := range []bool{false, true} {
		m := startHeavy(t, Heavy{Players: 3, RoundTrip: 200 * time.Millisecond, Arbiter: arbiter, Adjust: func(player int, b *Builder) {
			if player == 0 {
				b.WithFrameBudget(HeavyBudget)
			}
		}})
		other := m.Players[1]
		before := other.Session.Stats()
		m.Players[0].Step = HeavyStep
		require.NoError(t, m.Run(10*time.Second))
		assert.Positive(t, delayOf(t, m, 0))
		require.NoError(t, m.Run(10*time.Second))
		assert.Zero(t, m.Players[0].Late)
		assert.Equal(t, 600, other.Frames)

		settled := other.Session.Stats()
		m.Players[0].Step = 0
		require.NoError(t, m.Run(10*time.Second))
		assert.Zero(t, delayOf(t, m, 0))
		after := other.Session.Stats()
		assert.Equal(t, settled.Skips+settled.Stalls, after.Skips+after.Stalls, "nobody waits while it gives the delay back")
		assert.Zero(t, delayOf(t, m, 1))
		assert.Greater(t, after.Rollbacks, before.Rollbacks)
	}
}

func TestABudgetSaysWhenNothingFits(t *testing.T) {
	m := startHeavy(t, Heavy{Players: 2, RoundTrip: 100 * time.Millisecond, Budget: HeavyBudget})
	m.Load(14 * time.Millisecond)
	require.NoError(t, m.Run(10*time.Second))
	require.NoError(t, m.Run(5*time.Second))
	p := m.Players[0]
	assert.GreaterOrEqual(t, p.Ticks, 58*5, "without rollbacks the step still fits a frame")
	last := p.Events[len(p.Events)-1]
	assert.False(t, last.Fits)
	assert.Regexp(t, `^a step takes 14ms, .* a tick takes up to 14ms; nothing more can be done to fit the budget of 12.5ms$`, last.String())

	m.Load(0)
	require.NoError(t, m.Run(5*time.Second))
	assert.True(t, p.Events[len(p.Events)-1].Fits)
}

func TestSetInputDelayTakesTheDelayFromTheBudget(t *testing.T) {
	for _, arbiter := range []bool{false, true} {
		m := startHeavy(t, Heavy{Players: 2, RoundTrip: 200 * time.Millisecond, Arbiter: arbiter, Budget: HeavyBudget})
		m.Load(HeavyStep)
		require.NoError(t, m.Run(4*time.Second))
		p := m.Players[0]
		require.Greater(t, delayOf(t, m, 0), 1)
		require.NoError(t, p.Session.SetInputDelay(0, 1))
		require.NoError(t, m.Run(6*time.Second))
		assert.Equal(t, 1, delayOf(t, m, 0))
		last := p.Events[len(p.Events)-1]
		assert.Zero(t, last.AddedDelay)
		assert.False(t, last.Fits)
	}
}

func TestAPauseLeavesTheAddedDelayAsItIs(t *testing.T) {
	for _, arbiter := range []bool{false, true} {
		m := startHeavy(t, Heavy{Players: 3, RoundTrip: 200 * time.Millisecond, Arbiter: arbiter, Budget: HeavyBudget})
		p := m.Players[0]
		p.Step = HeavyStep
		require.NoError(t, m.Run(15*time.Second))
		delay := delayOf(t, m, 0)
		require.NoError(t, p.Session.PauseMatch())
		require.NoError(t, m.Run(5*time.Second))
		assert.Equal(t, p.Session.CurrentFrame(), m.Players[1].Session.CurrentFrame())
		require.NoError(t, m.Players[1].Session.ResumeMatch())
		require.NoError(t, m.Run(4*time.Second))
		assert.InDelta(t, delay, delayOf(t, m, 0), 1)
		require.NoError(t, m.Run(4*time.Second))
		assert.GreaterOrEqual(t, p.Frames, 58*4)
	}
}
