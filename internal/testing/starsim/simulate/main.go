// Command simulate plays many seeds of the arbiter's simulator.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/starsim"
)

func main() {
	from := flag.Uint64("from", 1, "the first seed")
	seeds := flag.Uint64("seeds", 2000, "how many to play")
	only := flag.Uint64("seed", 0, "play only this seed, with its trace")
	ends := flag.Bool("ends", false, "play short matches with trouble round their end")
	failures := flag.Int("failures", 100, "stop after so many")
	flag.Parse()
	generate := starsim.Generate
	if *ends {
		generate = starsim.GenerateEnd
	}
	var trace io.Writer
	if *only != 0 {
		*from = *only
		*seeds = 1
		trace = os.Stdout
	}
	debug.SetGCPercent(800)
	var tried, failed, overlapping int
	var played time.Duration
	outcomes := map[rollback.Outcome]int{}
	for seed := *from; seed < *from+*seeds && failed < *failures; seed++ {
		tried++
		w, err := starsim.Play(generate(seed), trace)
		played += w.Now
		for _, p := range w.Processes {
			if result, ok := p.Session.Result(); ok {
				outcomes[result.Outcome]++
			}
		}
		if w.Overlaps() {
			overlapping++
		}
		if err != nil {
			failed++
			fmt.Fprintln(os.Stderr, err)
		}
	}
	fmt.Fprintf(os.Stdout, "%d seeds, %d with overlapping faults, %.1f hours of play: %d failed\n", tried, overlapping, played.Hours(), failed)
	if *ends {
		fmt.Fprintln(os.Stdout, "outcomes:", outcomes)
	}
	if failed > 0 {
		os.Exit(1)
	}
}
