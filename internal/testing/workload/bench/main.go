// Bench prints the library's figures beside their targets, and fails if one is
// missed. Run it on an idle machine.
package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/state/walkbench"
	"github.com/rollback/rollback/internal/testing/workload"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	var figures []workload.Figure
	for _, measure := range []func() ([]workload.Figure, error){
		frameTimes, workload.PortableFigures, workload.ArbiterFigures, saveTimes, checksumTime, inPlaceFigures,
	} {
		more, err := measure()
		if err != nil {
			return err
		}
		figures = append(figures, more...)
	}
	missed := 0
	fmt.Fprintf(os.Stdout, "%-50s %9s %9s\n", "", "ours", "target")
	for _, f := range figures {
		verdict := fmt.Sprintf("%9.5g", f.Target)
		switch {
		case f.Target == workload.NoTarget:
			verdict = ""
		case !f.Met():
			verdict, missed = verdict+"  MISSED", missed+1
		}
		fmt.Fprintf(os.Stdout, "%-50s %9.5g %s\n", f.Name, f.Value, verdict)
	}
	if err := errors.Join(playerGrowth(), spectatorGrowth(), stateGrowth()); err != nil || missed == 0 {
		return err
	}
	return fmt.Errorf("%d targets were missed", missed)
}

// timed returns the time of one call of f, as the mean of so many.
func timed(calls int, f func()) float64 {
	start := time.Now()
	for range calls {
		f()
	}
	return float64(time.Since(start)) / float64(calls)
}

// ratio times a and b in turn, many times, and returns the median of a over b.
// Each turn is about a millisecond, so both meet the machine in the same mood.
func ratio(a, b func()) float64 {
	calls := func(f func()) int {
		f()
		return max(int(float64(time.Millisecond)/timed(3, f)), 1)
	}
	callsA, callsB, ratios := calls(a), calls(b), make([]float64, 201)
	for i := range ratios {
		ratios[i] = timed(callsA, a) / timed(callsB, b)
	}
	return median(ratios)
}

var sink uint64

func yardstick() { sink = workload.Yardstick(sink) }

// tickTime returns the yardsticks that one tick of a whole match takes.
func tickTime(s workload.Setup) (yardsticks float64, m *workload.Match, err error) {
	const batch = 60 // a whole number of reports and checksums
	if m, err = workload.Start(s); err == nil {
		yardsticks = ratio(func() { err = errors.Join(err, m.Run(batch)) }, yardstick) / batch
	}
	return yardsticks, m, err
}

func frameTimes() ([]workload.Figure, error) {
	steady, _, steadyErr := tickTime(workload.Steady)
	mesh, _, meshErr := tickTime(workload.Mesh)
	return []workload.Figure{
		{Name: "a yardstick, in ns", Value: timed(20_000, yardstick), Target: workload.NoTarget},
		{Name: "steady: time, yardsticks", Value: steady / 2, Target: 0.5},
		{Name: "mesh: time, yardsticks", Value: mesh / 4, Target: 1.4},
	}, errors.Join(steadyErr, meshErr)
}

func saveTimes() (figures []workload.Figure, err error) {
	savings, err := workload.Savings()
	for i := 0; err == nil && i < len(savings); i++ {
		s := savings[i]
		figures = append(figures, workload.Figure{Name: "save over by hand: " + s.Name, Value: ratio(s.Library, s.ByHand), Target: s.Target})
	}
	return figures, err
}

func checksumTime() ([]workload.Figure, error) {
	checksum, plain, err := workload.NewHashing()
	if err != nil {
		return nil, err
	}
	return []workload.Figure{{Name: "checksum over xxHash64: 10,000 with padding", Value: ratio(checksum, plain), Target: 3}}, nil
}

func inPlaceFigures() ([]workload.Figure, error) {
	steady, err := workload.NewInPlace(false)
	if err != nil {
		return nil, err
	}
	churning, err := workload.NewInPlace(true)
	if err != nil {
		return nil, err
	}
	const deepest = workload.InPlaceWindow + 1
	_, shallowLoad := inPlaceRatios(steady, 1)
	save, deepLoad := inPlaceRatios(steady, deepest)
	churnSave, churnLoad := inPlaceRatios(churning, deepest)
	memory, err := workload.InPlaceMemory()
	return []workload.Figure{
		{Name: "in place over by hand: save", Value: save, Target: 2},
		{Name: "in place over by hand: load of the last frame", Value: shallowLoad, Target: 2},
		{Name: "in place over by hand: load of the oldest", Value: deepLoad, Target: workload.NoTarget},
		{Name: "in place over by hand: that load and 8 saves", Value: (deepLoad + workload.InPlaceWindow*save) / deepest, Target: 2},
		{Name: "in place: allocations", Value: steady.Allocations(), Target: 0},
		{Name: "in place: memory over the state's size", Value: memory, Target: 3},
		{Name: "in place, entities replaced: save", Value: churnSave, Target: workload.NoTarget},
		{Name: "in place, entities replaced: load of the oldest", Value: churnLoad, Target: workload.NoTarget},
	}, err
}

// inPlaceRatios is ratio for a save and for the load of a rollback. It leaves out the game's own steps.
func inPlaceRatios(p *workload.InPlace, frames int) (save, load float64) {
	saves, loads := make([]float64, 201), make([]float64, 201)
	for i := range saves {
		// Each side has a turn to fill the cache first.
		p.Cycle(frames)
		saving, loading := p.Cycle(frames)
		p.ByHand()
		byHand := timed(workload.InPlaceWindow, p.ByHand)
		saves[i] = float64(saving) / float64(max(frames-1, 1)) / byHand
		loads[i] = float64(loading) / byHand
	}
	return median(saves), median(loads)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func playerGrowth() error {
	fmt.Fprintln(os.Stdout, "\nper frame and remote peer:  yardsticks  payload bytes")
	for _, players := range []int{2, 4, 8, 16} {
		yardsticks, m, err := tickTime(workload.Setup{Players: players, Latency: 3})
		if err != nil {
			return err
		}
		totals, err := m.Measure(2000)
		if err != nil {
			return err
		}
		links := float64(players - 1)
		fmt.Fprintf(os.Stdout, "%16d players %13.2f %14.1f\n", players, yardsticks/float64(players)/links, totals.PerFrame(totals.Bytes)/links)
	}
	return nil
}

func spectatorGrowth() error {
	fmt.Fprintln(os.Stdout, "\nper frame and spectator, both ends together:  yardsticks")
	alone, _, err := tickTime(workload.Steady)
	for _, spectators := range []int{1, 8, 32} {
		yardsticks, _, runErr := tickTime(workload.Setup{Players: 2, Latency: 3, Spectators: spectators})
		err = errors.Join(err, runErr)
		fmt.Fprintf(os.Stdout, "%16d spectators %28.2f\n", spectators, (yardsticks-alone)/float64(spectators))
	}
	return err
}

func stateGrowth() error {
	fmt.Fprintln(os.Stdout, "\nyardsticks per 100 KB of entities in slices:  save  by hand  checksum")
	for _, bytes := range []int{100e3, 1e6, 10e6} {
		s, err := workload.NewSaving("", 0, walkbench.NewSlices(bytes/int(reflect.TypeFor[walkbench.Body]().Size())), walkbench.CopySlices)
		if err != nil {
			return err
		}
		per := func(f func()) float64 { return ratio(f, yardstick) * 100e3 / float64(bytes) }
		fmt.Fprintf(os.Stdout, "%16d KB %30.1f %8.1f %9.1f\n", bytes/1e3, per(s.Library), per(s.ByHand), per(s.Checksum))
	}
	return nil
}
