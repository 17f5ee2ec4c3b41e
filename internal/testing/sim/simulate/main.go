// Simulate runs the deterministic simulator: a range of seeds, or one seed or
// scenario file with its trace.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/rollback/rollback/internal/testing/sim"
)

var (
	seeds   = flag.Uint64("seeds", 1000, "how many seeds to run")
	from    = flag.Uint64("from", 1, "the first of them")
	enough  = flag.Int("failures", 10, "stop after so many failures")
	seed    = flag.Uint64("seed", 0, "run only this seed, with its trace")
	file    = flag.String("file", "", "run only this scenario, with its trace")
	endings = flag.Bool("ends", false, "seeds are of matches that finish, with their trouble round the end")
	shrink  = flag.Bool("shrink", false, "with -seed or -file: first make a failing scenario as simple as possible")
)

func main() {
	flag.Parse()
	debug.SetGCPercent(800)
	run := search
	if *seed != 0 || *file != "" {
		run = replay
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func generate(seed uint64) *sim.Scenario {
	if *endings {
		return sim.GenerateEnding(seed)
	}
	return sim.Generate(seed)
}

func search() error {
	total, failures := sim.Search(generate, *from, *seeds, *enough)
	for _, f := range failures {
		fmt.Fprintln(os.Stdout, f)
	}
	if len(failures) > 0 {
		return fmt.Errorf("%d seeds failed", len(failures))
	}
	fmt.Fprintf(os.Stdout, "seeds %d to %d passed: %.1f simulated hours, %d frames, %d seeds with overlapping faults, %d with home lines\n",
		*from, *from+*seeds-1, total.Time.Hours(), total.Frames, total.Overlapping, total.HomeLines)
	fmt.Fprintf(os.Stdout, "events at all sessions: %d losses, %d joins, %d pause notices, %d desyncs, %d snapshots loaded, %d pauses by players\n",
		total.Losses, total.Joins, total.Pauses, total.Desyncs, total.Snapshots, total.MatchPauses)
	fmt.Fprintf(os.Stdout, "sessions that ended abandoned, unconfirmed, disputed, forfeited and agreed: %v\n", total.Outcomes)
	return nil
}

func replay() error {
	scenario := generate(*seed)
	if *file != "" {
		text, err := os.ReadFile(*file)
		if err != nil {
			return err
		}
		if scenario, err = sim.Parse(string(text)); err != nil {
			return fmt.Errorf("%s: %w", *file, err)
		}
	}
	if *shrink {
		scenario = sim.Shrink(scenario)
	}
	fmt.Fprintln(os.Stdout, scenario)
	_, err := sim.Run(scenario, os.Stdout)
	return err
}
