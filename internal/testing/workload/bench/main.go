// Bench prints the library's figures beside their targets, and fails if one is
// missed. Each is a count, or a ratio of processor times that were taken in turn, so the machine may be busy.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/state/walkbench"
	"github.com/rollback/rollback/internal/testing/cputime"
	"github.com/rollback/rollback/internal/testing/workload"
)

func main() {
	only := flag.String("only", "", "measure only the groups whose names have this in them")
	name := flag.String("play", "", "only play this workload, for a profiler")
	rounds := flag.Int("rounds", 0, "how many ticks or rollbacks to play after its warm-up")
	flag.Parse()
	var err error
	if *name != "" {
		err = play(*name, *rounds)
	} else {
		err = run(*only)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var groups = []struct {
	name    string
	measure func() ([]workload.Figure, error)
}{
	{"instructions", instructionCounts},
	{"frames", thrice(frameTimes)},
	{"traffic", workload.PortableFigures},
	{"arbiter", workload.ArbiterFigures},
	{"budget", workload.HeavyFigures},
	{"copies", thrice(saveTimes)},
	{"checksum", thrice(checksumTime)},
	{"in place", thrice(inPlaceFigures)},
	{"large", thrice(workload.LargeFigures)},
}

func isMissed(f workload.Figure) bool { return f.Target != workload.NoTarget && !f.Met() }

// thrice gives a time that is missed two more tries. Other programs can empty the caches for
// seconds on end, and that is not the same for both sides of a ratio. Slower code misses every try.
func thrice(measure func() ([]workload.Figure, error)) func() ([]workload.Figure, error) {
	return func() ([]workload.Figure, error) {
		figures, err := measure()
		for try := 1; try < 3 && err == nil && slices.ContainsFunc(figures, isMissed); try++ {
			var again []workload.Figure
			again, err = measure()
			for i := range again {
				if isMissed(figures[i]) && again[i].Value < figures[i].Value {
					figures[i] = again[i]
				}
			}
		}
		return figures, err
	}
}

func run(only string) error {
	wanted := func(group string) bool { return strings.Contains(group, only) }
	var figures []workload.Figure
	for _, group := range groups {
		if !wanted(group.name) {
			continue
		}
		more, err := group.measure()
		if err != nil {
			return err
		}
		figures = append(figures, more...)
	}
	missed := 0
	fmt.Fprintf(os.Stdout, "%-64s %9s %9s\n", "", "ours", "limit")
	for _, f := range figures {
		verdict := fmt.Sprintf("%9.5g", f.Target)
		switch {
		case f.Target == workload.NoTarget:
			verdict = ""
		case !f.Met():
			verdict, missed = verdict+"  MISSED", missed+1
		}
		fmt.Fprintf(os.Stdout, "%-64s %9.5g %s\n", f.Name, f.Value, verdict)
	}
	var err error
	if wanted("growth") {
		err = errors.Join(playerGrowth(), spectatorGrowth(), stateGrowth())
	}
	if missed > 0 {
		err = errors.Join(err, fmt.Errorf("%d targets were missed", missed))
	}
	return err
}

// timed returns the time of one call of f, as the mean of so many.
func timed(calls int, f func()) float64 {
	return float64(cputime.Of(func() {
		for range calls {
			f()
		}
	})) / float64(calls)
}

// ratio times a and b in turn, many times, and returns the median of a over b.
// Each turn is about a millisecond, so both meet the machine in the same mood.
func ratio(a, b func()) float64 {
	calls := func(f func()) int {
		f()
		return max(int(float64(time.Millisecond)/max(timed(3, f), 1)), 1)
	}
	callsA, callsB, ratios := calls(a), calls(b), make([]float64, 201)
	for i := range ratios {
		ratios[i] = timed(callsA, a) / timed(callsB, b)
	}
	return median(ratios)
}

var sink uint64

func yardstick() { sink = workload.Yardstick(sink) }

// batch is a whole number of reports and checksums.
const batch = 60

// tickTime returns the yardsticks that one tick of a whole match takes.
func tickTime(s workload.Setup) (yardsticks float64, m *workload.Match, err error) {
	if m, err = workload.Start(s); err == nil {
		yardsticks = ratio(func() { err = errors.Join(err, m.Run(batch)) }, yardstick) / batch
	}
	return yardsticks, m, err
}

func frameTimes() (figures []workload.Figure, err error) {
	figures = append(figures, workload.Figure{Name: "a yardstick, in ns", Value: timed(20_000, yardstick), Target: workload.NoTarget})
	const mostOverBare = 26
	for _, w := range []struct {
		name  string
		setup workload.Setup
	}{{"steady", workload.Steady}, {"mesh", workload.Mesh}} {
		yardsticks, m, err := tickTime(w.setup)
		if err != nil {
			return nil, err
		}
		bare := workload.NewBare(w.setup)
		overBare := ratio(func() { err = errors.Join(err, m.Run(batch)) }, func() { bare.Run(batch) })
		if err != nil {
			return nil, err
		}
		figures = append(figures,
			workload.Figure{Name: w.name + ": time, yardsticks", Value: yardsticks / float64(w.setup.Players), Target: workload.NoTarget},
			workload.Figure{Name: w.name + ": time over the match without the library", Value: overBare, Target: mostOverBare})
	}
	return figures, nil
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

// mostInPlace holds whatever the caches' sizes, and whoever shares them. The count of instructions is the close check.
const mostInPlace = 2.5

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
		{Name: "in place over by hand: save", Value: save, Target: mostInPlace},
		{Name: "in place over by hand: load of the last frame", Value: shallowLoad, Target: mostInPlace},
		{Name: "in place over by hand: load of the oldest", Value: deepLoad, Target: workload.NoTarget},
		{Name: "in place over by hand: that load and 8 saves", Value: (deepLoad + workload.InPlaceWindow*save) / deepest, Target: mostInPlace},
		{Name: "in place: allocations", Value: steady.Allocations(), Target: 0},
		{Name: "in place: memory over the state's size", Value: memory, Target: 3},
		{Name: "in place, entities replaced: save", Value: churnSave, Target: 2 * mostInPlace},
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
