package sim

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Failure is a seed that the oracle objected to.
type Failure struct {
	Seed uint64
	Err  error
	// Ending says that the seed is one of GenerateEnding.
	Ending bool
}

// String gives the seed, the objection, and the command that replays it.
func (f Failure) String() string {
	text := fmt.Sprintf("seed %d failed %v\n\treplay: go run ./internal/testing/sim/simulate -seed %d", f.Seed, f.Err, f.Seed)
	if f.Ending {
		text += " -ends"
	}
	return text
}

// Search runs count seeds from first on all cores, and stops early once it has
// found so many failures.
func Search(generate func(seed uint64) *Scenario, first, count uint64, enough int) (total Result, failures []Failure) {
	var (
		next    atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < count; i = next.Add(1) - 1 {
				scenario := generate(first + i)
				result, err := Run(scenario, nil)
				mu.Lock()
				total.Add(result)
				if err != nil {
					failures = append(failures, Failure{first + i, err, scenario.finishes()})
				}
				if len(failures) >= enough {
					next.Store(count)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	slices.SortFunc(failures, func(a, b Failure) int { return int(int64(a.Seed - b.Seed)) })
	return total, failures
}

// Shrink returns a simpler scenario that still fails in the same way.
func Shrink(s *Scenario) *Scenario {
	want := failureKind(s)
	for smaller := want != ""; smaller; {
		smaller = false
		for _, change := range simplifications(s) {
			next := &Scenario{s.Match, slices.Clone(s.Peers), slices.Clone(s.Spectators), slices.Clone(s.Lines), slices.Clone(s.Actions), nil}
			change(next)
			if next.String() == s.String() || next.check() != nil {
				continue
			}
			if failureKind(next) == want {
				s, smaller = next, true
				break
			}
		}
	}
	return s
}

var particulars = regexp.MustCompile(`\S*\d\S*`)

// failureKind is the oracle's objection without its times, names and numbers.
func failureKind(s *Scenario) string {
	if _, err := Run(s, nil); err != nil {
		return particulars.ReplaceAllString(err.Error(), "")
	}
	return ""
}

func simplifications(s *Scenario) []func(*Scenario) {
	changes := []func(*Scenario){
		func(s *Scenario) { s.Spectators = s.Spectators[:max(len(s.Spectators)-1, 0)] },
		func(s *Scenario) { s.InputBytes = 0 },
		func(s *Scenario) { s.StateBytes = 0 },
		func(s *Scenario) { s.Diagnose = false },
	}
	// A promise is about the faults as they are.
	if s.Expect == ExpectAnything && len(s.Peers) > 2 {
		changes = append(changes, func(s *Scenario) { s.Peers = s.Peers[:len(s.Peers)-1] })
	}
	for i, a := range s.Actions {
		if s.Expect == ExpectAnything || s.Expect == ExpectNoLoss {
			changes = append(changes, func(s *Scenario) { s.Actions = slices.Delete(s.Actions, i, i+1) })
		}
		changes = append(changes, func(s *Scenario) {
			s.Actions[i] = Action{At: a.At, Do: a.Do, A: a.A, B: a.B, For: a.For, Latency: a.Latency}
		})
	}
	for i := range s.Lines {
		changes = append(changes,
			func(s *Scenario) { s.Lines = slices.Delete(s.Lines, i, i+1) },
			func(s *Scenario) { s.Lines[i].UploadAt, s.Lines[i].UploadFor = 0, 0 },
		)
	}
	for i, p := range s.Peers {
		changes = append(changes, func(s *Scenario) {
			s.Peers[i] = Peer{Handles: 1, Window: 8, Queue: 128, Reserved: p.Reserved, LateSpectators: p.LateSpectators, Start: p.Start}
		})
	}
	return changes
}
