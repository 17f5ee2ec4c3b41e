package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"

	"github.com/rollback/rollback/internal/state/walkbench"
	"github.com/rollback/rollback/internal/testing/workload"
)

// counted is the workloads whose instructions are counted. Each plays so many rounds, of so many units. A
// limit is a little above today's count, which is the same on every amd64 processor with AVX2.
var counted = []struct {
	name, unit    string
	play          func(rounds int) error
	rounds, units int
	limit         float64
}{
	{"steady", "a frame", playMatch(workload.Steady), 24_000, workload.Steady.Players, 6300},
	{"mesh", "a frame", playMatch(workload.Mesh), 24_000, workload.Mesh.Players, 12_700},
	{"in place", "an entity and frame", playInPlace(false), 10, entityFrames, 135},
	{"in place, entities replaced", "an entity and frame", playInPlace(true), 10, entityFrames, 245},
}

const entityFrames = walkbench.Entities * (workload.InPlaceWindow + 1)

func playMatch(s workload.Setup) func(int) error {
	return func(ticks int) error {
		m, err := workload.Start(s)
		if err != nil {
			return err
		}
		return m.Run(ticks)
	}
}

func playInPlace(replace bool) func(int) error {
	return func(rollbacks int) error {
		p, err := workload.NewInPlace(replace)
		for i := 0; err == nil && i < rollbacks; i++ {
			p.Cycle(workload.InPlaceWindow + 1)
		}
		return err
	}
}

// instructionCounts runs this program under callgrind, whose counts do not depend on the machine's load.
func instructionCounts() (figures []workload.Figure, err error) {
	if _, err := exec.LookPath("valgrind"); err != nil || runtime.GOARCH != "amd64" {
		fmt.Fprintln(os.Stdout, "Instructions are not counted: that needs valgrind, on amd64.")
		return nil, nil //nolint:nilerr // The times stand in for them.
	}
	for _, w := range counted {
		warm, warmErr := instructions(w.name, 0)
		all, allErr := instructions(w.name, w.rounds)
		err = errors.Join(err, warmErr, allErr)
		each := (all - warm) / int64(w.rounds*w.units)
		figures = append(figures, workload.Figure{Name: w.name + ": instructions " + w.unit, Value: float64(each), Target: w.limit})
	}
	return figures, err
}

func instructions(name string, rounds int) (int64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command("valgrind", "--tool=callgrind", "--callgrind-out-file="+os.DevNull, self, "-play", name, "-rounds", strconv.Itoa(rounds))
	// Callgrind cannot follow the signals that preempt a goroutine.
	cmd.Env = append(os.Environ(), "GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=1", "GOGC=off")
	out, err := cmd.CombinedOutput()
	found := regexp.MustCompile(`Collected : (\d+)`).FindSubmatch(out)
	if err != nil || found == nil {
		return 0, errors.Join(fmt.Errorf("callgrind gave no count:\n%s", out), err)
	}
	return strconv.ParseInt(string(found[1]), 10, 64)
}

// play is what callgrind runs.
func play(name string, rounds int) error {
	var names []string
	for _, w := range counted {
		if w.name == name {
			return w.play(rounds)
		}
		names = append(names, w.name)
	}
	return fmt.Errorf("there is no workload %q; play one of %q", name, names)
}
