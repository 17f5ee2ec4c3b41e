package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"

	"github.com/rollback/rollback/internal/testing/workload"
)

// counted is the workloads whose instructions are counted, with the most of them that a frame may take, and the most time.
var counted = []struct {
	name                   string
	setup                  workload.Setup
	instructions, overBare float64
}{{"steady", workload.Steady, 6300, 26}, {"mesh", workload.Mesh, 12900, 26}}

// instructionCounts runs this program under callgrind, whose counts do not depend on the machine's load.
func instructionCounts() (figures []workload.Figure, err error) {
	const ticks = 24_000
	if _, err := exec.LookPath("valgrind"); err != nil || runtime.GOARCH != "amd64" {
		fmt.Fprintln(os.Stdout, "Instructions are not counted: that needs valgrind, on amd64.")
		return nil, nil //nolint:nilerr // The times stand in for them.
	}
	for _, w := range counted {
		warm, warmErr := instructions(w.name, 0)
		all, allErr := instructions(w.name, ticks)
		err = errors.Join(err, warmErr, allErr)
		perFrame := (all - warm) / int64(ticks*w.setup.Players)
		figures = append(figures, workload.Figure{Name: w.name + ": instructions a frame", Value: float64(perFrame), Target: w.instructions})
	}
	return figures, err
}

func instructions(name string, ticks int) (int64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command("valgrind", "--tool=callgrind", "--callgrind-out-file="+os.DevNull, self, "-play", name, "-ticks", strconv.Itoa(ticks))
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
func play(name string, ticks int) error {
	for _, w := range counted {
		if w.name != name {
			continue
		}
		m, err := workload.Start(w.setup)
		if err != nil {
			return err
		}
		return m.Run(ticks)
	}
	return fmt.Errorf("there is no workload %q; play steady or mesh", name)
}
