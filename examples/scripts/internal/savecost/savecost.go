// Package savecost times the saves of a game against its own steps.
package savecost

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

// Game is one of two players that is saved in place.
type Game[I, S any] struct {
	State *S
	Input func(rollback.PlayerHandle, rollback.Frame) I
	Step  func(*S, rollback.Request[I, S])
	// Distance is how far each tick rolls back.
	Distance int
	// Target is the most steps that a save may take as long as.
	Target float64
}

// ticksATurn is long enough for the mix of a game's frames, and short enough that most turns are not interrupted.
const ticksATurn = 4

// Run plays a sync test, and reports the median over its turns of each kind of request's mean time.
func (g Game[I, S]) Run(b *testing.B) {
	session, err := rollback.NewSessionBuilder[I, S]().WithSaveInPlace(true).WithCheckDistance(g.Distance).StartSyncTestSession()
	require.NoError(b, err)
	var means [3][]float64
	var ratios []float64
	for b.Loop() {
		mean := g.turn(b, session)
		for kind := range mean {
			means[kind] = append(means[kind], mean[kind])
		}
		ratios = append(ratios, mean[rollback.SaveGameState]/mean[rollback.AdvanceFrame])
	}
	b.ReportMetric(0, "ns/op")
	for kind, unit := range [...]string{"µs/save", "µs/load", "µs/step"} {
		b.ReportMetric(median(means[kind]), unit)
	}
	b.ReportMetric(median(ratios), "steps/save")
	if ratio := median(ratios); ratio > g.Target {
		b.Errorf("a save takes as long as %.2f steps; the target is %v", ratio, g.Target)
	}
}

// turn returns the mean microseconds of each kind of request.
func (g Game[I, S]) turn(b *testing.B, session *rollback.SyncTestSession[I, S]) (mean [3]float64) {
	var count [3]float64
	for range ticksATurn {
		for _, handle := range session.LocalPlayerHandles() {
			require.NoError(b, session.AddLocalInput(handle, g.Input(handle, session.CurrentFrame())))
		}
		requests, err := session.AdvanceFrame()
		require.NoError(b, err)
		for i, r := range requests {
			start := time.Now()
			rollback.Fulfill(requests[i:i+1], g.State, g.Step)
			mean[r.Kind] += time.Since(start).Seconds() * 1e6
			count[r.Kind]++
			if r.Kind == rollback.SaveGameState {
				r.Cell.SetChecksum(0) // or the sync test's load would save first
			}
		}
	}
	for kind := range mean {
		mean[kind] /= max(count[kind], 1)
	}
	return mean
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
