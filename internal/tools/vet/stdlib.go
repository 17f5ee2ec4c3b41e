package vet

import (
	"go/types"
	"slices"
	"strings"
)

const (
	whyGoroutine = "runs in an order that the scheduler chooses; do the work in the step itself"
	whyClock     = "depends on the clock, which differs between peers and in a resimulation; count frames in the state"
	whyRandom    = "gives other numbers on each peer and in a resimulation; keep a seeded det.Rand in the state"
	whyHashSeed  = "uses a seed that differs in every process; use hash/fnv or another unseeded hash"
	whyHost      = "differs between machines; agree on the value before the match and keep it in the state"
	whyZone      = "depends on the machine's time zone; use UTC"
	whyCollector = "depends on when the garbage collector runs; remove things in the step itself"
	whyAddress   = "gives an address, which differs in every process; give each object an ID from a counter in the state"
	whyWidth     = "works on 32 bits on 386 and arm, and on 64 elsewhere; use the function with a size in its name"
	whyArch      = "gives different results on different architectures; "
)

func oneOf(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

// inexactMath maps the functions of package math that have assembly versions
// with their own rounding, contain multiply-adds, or call one that does, to a
// remedy. The others are exact, or round once as IEEE 754 prescribes.
func inexactMath(name string) (remedy string, inexact bool) {
	switch {
	case oneOf(name, "Sin Cos Sincos Tan"):
		return "use det.Fixed's Sin and Cos", true
	case oneOf(name, "Asin Acos Atan Atan2"):
		return "use det.Atan2", true
	case name == "Hypot":
		return "use math.Sqrt(float64(x*x) + float64(y*y)) or det.Vec2's Len", true
	case name == "Pow":
		return "keep to whole exponents, or use a table of constants", true
	}
	return "use a table of constants", oneOf(name, `Acosh Asinh Atanh Cbrt Cosh Erf Erfc Erfcinv Erfinv Exp Exp2
		Expm1 Gamma J0 J1 Jn Lgamma Log Log10 Log1p Log2 Sinh Tanh Y0 Y1 Yn`)
}

// knownHazard says why a function or variable of the standard library is not
// deterministic. The kind is empty if it is.
func knownHazard(obj types.Object) (k kind, why string) {
	name := memberName(obj)
	switch path := obj.Pkg().Path(); {
	case path == "time" && oneOf(name, "Now Since Until Sleep After Tick NewTimer NewTicker Timer.Reset Ticker.Reset"),
		path == "context" && oneOf(name, "WithTimeout WithTimeoutCause WithDeadline WithDeadlineCause Context.Err Context.Done Context.Deadline"):
		return clock, whyClock
	case oneOf(path, "time context") && name == "AfterFunc":
		return clock, "calls its function on another goroutine, at a moment that differs between peers; keep the frame at which it is due in the state"
	case path == "time" && oneOf(name, "Local Time.Local"):
		return host, whyZone
	case path == "time" && name == "LoadLocation":
		return host, "reads the machine's own table of time zones; use time.FixedZone"
	case path == "runtime" && oneOf(name, "SetFinalizer AddCleanup ReadMemStats"), path == "weak" && name == "Pointer.Value":
		return scheduling, whyCollector
	case path == "reflect" && oneOf(name, "Value.Pointer Value.UnsafeAddr"):
		return host, whyAddress
	case isMathRand(path) && oneOf(name, "Rand.Int Rand.Uint"),
		path == "math/bits" && oneOf(name, "LeadingZeros Reverse ReverseBytes RotateLeft Add Sub Mul Div Rem"):
		return intWidth, whyWidth
	case isMathRand(path) && oneOf(name, "Rand.NormFloat64 Rand.ExpFloat64 Zipf.Uint64"):
		return archMath, whyArch + "build the distribution from uniform draws"
	case isMathRand(path) && !strings.Contains(name, ".") && !strings.HasPrefix(name, "New"), path == "crypto/rand":
		return randomness, whyRandom
	case path == "hash/maphash" && oneOf(name, "MakeSeed Bytes String Comparable Hash.Sum Hash.Sum64"):
		return randomness, whyHashSeed
	case path == "os" && oneOf(name, "Getenv LookupEnv ExpandEnv Environ Getpid Getppid Getuid Getwd Hostname Executable UserHomeDir"),
		path == "runtime" && oneOf(name, "NumCPU NumGoroutine GOMAXPROCS"):
		return host, whyHost
	case path == "sync" && name == "WaitGroup.Go", path == "golang.org/x/sync/errgroup" && oneOf(name, "Group.Go Group.TryGo"):
		return scheduling, "starts a goroutine, which " + whyGoroutine
	case path == "math/cmplx" && !oneOf(name, "Conj Inf IsInf IsNaN NaN"):
		return archMath, whyArch + "use det.Vec2"
	case path == "math":
		if remedy, inexact := inexactMath(name); inexact {
			return archMath, whyArch + remedy
		}
	}
	return "", ""
}

func isMathRand(path string) bool { return path == "math/rand" || path == "math/rand/v2" }

// listsMap reports whether a function gives the contents of a map in map order.
func listsMap(obj types.Object) bool {
	return oneOf(obj.Pkg().Path()+"."+memberName(obj), `maps.Keys maps.Values maps.All
		golang.org/x/exp/maps.Keys golang.org/x/exp/maps.Values
		reflect.Value.MapKeys reflect.Value.MapRange sync.Map.Range`)
}

func sortsInPlace(name string) bool {
	return oneOf(strings.TrimPrefix(name, "golang.org/x/exp/"), `slices.Sort slices.SortFunc slices.SortStableFunc
		sort.Sort sort.Stable sort.Slice sort.SliceStable sort.Ints sort.Strings sort.Float64s`)
}

// changesFirstArgument reports whether a builtin or a function of the standard
// library writes through its receiver or first argument. Locks, pools and
// loggers are left out: what they write does not reach the game.
func changesFirstArgument(name string) bool {
	if name == "" {
		return false
	}
	last := name[strings.LastIndex(name, ".")+1:]
	in := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
	}
	switch {
	case in("math/rand.", "math/rand/v2."):
		return strings.Count(name, ".") == 2 && !oneOf(last, "MarshalBinary AppendBinary")
	case in("sync/atomic."):
		return !strings.HasPrefix(last, "Load")
	case in("sync.Map."):
		return !oneOf(last, "Load Range")
	case in("bytes.Buffer.", "strings.Builder."):
		return strings.HasPrefix(last, "Write") || strings.HasPrefix(last, "Read") || oneOf(last, "Reset Truncate Next")
	case in("container/list.List.", "container/heap."):
		return !oneOf(last, "Front Back Len")
	}
	return sortsInPlace(name) || oneOf(name, `clear copy delete maps.Copy maps.DeleteFunc maps.Insert
		slices.Reverse slices.Delete slices.DeleteFunc slices.Compact slices.CompactFunc`)
}
