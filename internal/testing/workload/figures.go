package workload

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/rollback/rollback"
)

// Figure is a measurement, and the most that it may be.
type Figure struct {
	Name          string
	Value, Target float64
}

// NoTarget is the Target of a figure that is there for comparison.
const NoTarget = -1

// Met reports whether the figure reaches its target.
func (f Figure) Met() bool { return f.Value <= f.Target }

// measuredTicks is the length of a workload after its warm-up.
const measuredTicks = 20_000

// PortableFigures measures all that does not depend on the machine.
func PortableFigures() ([]Figure, error) {
	return collect(trafficFigures, connectFigures, driftFigures, rejoinFigures)
}

func collect(measurements ...func() ([]Figure, error)) ([]Figure, error) {
	var figures []Figure
	for _, measure := range measurements {
		more, err := measure()
		if err != nil {
			return nil, err
		}
		figures = append(figures, more...)
	}
	return figures, nil
}

func measure(s Setup) (Totals, error) {
	m, err := Start(s)
	if err != nil {
		return Totals{}, err
	}
	return m.Measure(measuredTicks)
}

// Allocations counts those of one call of f, exactly. Nothing else may be running.
func Allocations(f func()) uint64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.Mallocs - before.Mallocs
}

func trafficFigures() ([]Figure, error) {
	m, err := Start(Steady)
	if err != nil {
		return nil, err
	}
	var steady Totals
	runtime.GC()
	allocations := Allocations(func() { steady, err = m.Measure(measuredTicks) })
	mesh, meshErr := measure(Mesh)
	lossy, lossyErr := measure(Lossy)
	far, farErr := measure(Far)
	return []Figure{
		// The runtime allocates now and then by itself, so this is rounded as `go test -bench` does.
		{"steady: allocations", math.Floor(1000*steady.PerFrame(int(allocations))) / 1000, 0},
		{"steady: packets", steady.PerFrame(steady.Packets), 1.02},
		{"steady: payload bytes", steady.PerFrame(steady.Bytes), 17},
		{"steady: wire bytes a second", steady.WireRate(), 2750},
		{"mesh: wire bytes a second", mesh.WireRate(), 8800},
		{"lossy: frames resimulated", lossy.PerFrame(lossy.Resimulated), 0.37},
		{"3 players, L = 6: ticks stalled", float64(far.Stalls + far.Skips), 0},
	}, errors.Join(err, meshErr, lossyErr, farErr)
}

func milliseconds(d time.Duration) float64 {
	return float64(d.Round(time.Millisecond) / time.Millisecond)
}

func connectTimes(loss float64) ([]time.Duration, error) {
	times := make([]time.Duration, 41)
	for seed := range times {
		m, err := New(Setup{Players: 2, Latency: 3, Loss: loss, Seed: uint64(seed + 1)})
		if err == nil {
			times[seed], err = m.Connect()
		}
		if err != nil {
			return times, err
		}
	}
	slices.Sort(times)
	return times, nil
}

func connectFigures() ([]Figure, error) {
	clean, cleanErr := connectTimes(0)
	lossy, lossyErr := connectTimes(0.2)
	return []Figure{
		{"connect, no loss: ms", milliseconds(clean[40]), 200},
		{"connect, 20% loss: median ms", milliseconds(lossy[20]), 300},
		{"connect, 20% loss: 90th percentile ms", milliseconds(lossy[36]), 500},
	}, errors.Join(cleanErr, lossyErr)
}

// driftFigures gives the worse of two ways to be slow: ticks that are each a
// little longer, and a tick that is missed now and then.
func driftFigures() ([]Figure, error) {
	var freeze [3]int
	var gap float64
	for pacing := range freeze {
		for _, onGrid := range []bool{false, true} {
			race := Drift(rollback.Pacing(pacing))
			race.OnGrid = onGrid
			laps, err := race.Run()
			if err != nil {
				return nil, err
			}
			freeze[pacing] = max(freeze[pacing], laps[0].LongestFreeze, laps[1].LongestFreeze)
			gap = max(gap, math.Abs(laps[0].Depth-laps[1].Depth))
		}
	}
	return []Figure{
		{"drift: longest freeze, ticks", float64(max(freeze[rollback.PaceBySkipping], freeze[rollback.PaceManually])), 1},
		{"drift: longest freeze with PaceByInterval", float64(freeze[rollback.PaceByInterval]), 0},
		{"drift: difference in mean rollback depth", gap, 0.3},
	}, nil
}

func rejoinFigures() ([]Figure, error) {
	var took []time.Duration
	for seed := range uint64(5) {
		result, err := Rejoin{StateBytes: 1 << 20, Loss: 0.05, Seed: seed}.Run()
		if err != nil {
			return nil, err
		}
		took = append(took, result.Took)
	}
	return []Figure{{"rejoin with 1 MiB, 5% loss: slowest of 5, ms", milliseconds(slices.Max(took)), 3000}}, nil
}
