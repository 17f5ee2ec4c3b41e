// Package allocs counts a function's allocations, without those that the runtime makes for itself.
//
// testing.AllocsPerRun counts the whole process. On a busy machine a long run is preempted, and the
// scavenger's timer or a collector's worker then allocates once or twice. A count over few runs
// does not round that away.
package allocs

import (
	"runtime"
	"slices"
	"strings"
)

// PerRun is testing.AllocsPerRun: it calls f once, and returns the mean of so many calls more, rounded down.
func PerRun(runs int, f func()) int64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 0
	before := runtimesOwn()
	f()
	var first, last runtime.MemStats
	runtime.MemProfileRate = 1
	runtime.ReadMemStats(&first)
	for range runs {
		f()
	}
	runtime.ReadMemStats(&last)
	runtime.MemProfileRate = 0
	return max(int64(last.Mallocs-first.Mallocs)-(runtimesOwn()-before), 0) / int64(runs)
}

// runtimesOwn counts the runtime's allocations in the memory profile.
func runtimesOwn() (count int64) {
	runtime.GC() // which publishes them
	var records []runtime.MemProfileRecord
	n, fits := 0, false
	for !fits { // making room may itself add a record
		records = make([]runtime.MemProfileRecord, 2*n)
		n, fits = runtime.MemProfile(records, true)
	}
	for i := range n {
		if isRuntimes(records[i].Stack()) {
			count += records[i].AllocObjects
		}
	}
	return count
}

// caches are filled by the runtime at a random one of a type assertion's first uses.
var caches = []string{"runtime.buildTypeAssertCache", "runtime.buildInterfaceSwitchCache"}

func isRuntimes(stack []uintptr) bool {
	frames := runtime.CallersFrames(stack)
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if slices.Contains(caches, frame.Function) {
			return true
		}
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return false
		}
	}
	return true
}
