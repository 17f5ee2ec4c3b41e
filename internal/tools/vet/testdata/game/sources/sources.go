//rollback:deterministic
package sources

import (
	"context"
	crand "crypto/rand"
	"hash/maphash"
	"math"
	old "math/rand"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"
	"weak"
)

type state struct {
	pcg   rand.PCG
	rng   *rand.Rand
	start time.Time
}

func use(...any) {}

func reported(s *state, c chan int, wg *sync.WaitGroup, z complex128) {
	use(time.Now())          // want `time.Now depends on the clock.*count frames`
	use(time.Since(s.start)) // want `time.Since`
	use(time.Now)            // want `time.Now`
	use(rand.IntN(6))        // want `rand.IntN gives other numbers.*det.Rand`
	use(rand.N[int](6))      // want `rand.N`
	use(old.Float64())       // want `rand.Float64`
	use(crand.Reader)        // want `rand.Reader`
	use(maphash.MakeSeed())  // want `maphash.MakeSeed uses a seed`
	use(os.Getenv("SPEED"))  // want `os.Getenv differs between machines`
	use(s.rng.NormFloat64()) // want `rand.Rand.NormFloat64 gives different results`
	use(math.Sin(1))         // want `math.Sin gives different results on different architectures; use det`
	use(math.Hypot(1, 2))    // want `math.Hypot.*math.Sqrt`
	use(math.Pow(2, 0.3))    // want `math.Pow`
	use(math.Pow10(3) + 1)   // want `fused`
	use(1 / z)               // want `complex /`
	go use()                 // want `a goroutine runs in an order`
	wg.Go(func() {})         // want `sync.WaitGroup.Go starts a goroutine`
	select {                 // want `select chooses`
	case <-c:
	default:
	}
}

func fine(s *state, x float64) {
	s.rng = rand.New(rand.NewPCG(1, 2))
	use(s.rng.IntN(6), s.pcg.Uint64(), rand.New(&s.pcg).Float64(), old.New(old.NewSource(1)).Intn(6))
	use(time.Second/60, s.start.Add(time.Second).After(s.start))
	use(math.Sqrt(x), math.Floor(x), math.Abs(x), math.Mod(x, 3), math.FMA(x, x, x), math.Max(x, math.Pi))
	use(math.Pow(x, 2), math.Pow(x, 0.5), math.Pow(1.1, float64(s.pcg.Uint64()%8)))
}

func later(ctx context.Context, s *state, timer *time.Timer, w weak.Pointer[state]) {
	time.AfterFunc(time.Second, func() {}) // want `time.AfterFunc calls its function on another goroutine`
	context.AfterFunc(ctx, func() {})      // want `context.AfterFunc calls`
	timer.Reset(time.Second)               // want `time.Timer.Reset depends on the clock`
	use(ctx.Err())                         // want `context.Context.Err`
	runtime.SetFinalizer(s, nil)           // want `runtime.SetFinalizer depends on when the garbage collector runs`
	use(w.Value())                         // want `weak.Pointer.Value`
	use(uintptr(unsafe.Pointer(s)))        // want `gives an address`
	use(unsafe.Pointer(uintptr(unsafe.Pointer(s))+8), uintptr(unsafe.Pointer(s)) == 0)
}

func zones(s *state, n int64) {
	use(time.Unix(n, 0).Hour()) // want `time.Unix gives a time in the machine's zone; call UTC`
	s.start = time.UnixMilli(n) // want `time.UnixMilli gives`
	day := time.Unix(n, 0)      // want `time.Unix gives`
	use(day.Add(time.Hour).Weekday())
	use(s.start.Local())                               // want `time.Time.Local depends on the machine's time zone`
	use(time.Date(2000, 1, 1, 0, 0, 0, 0, time.Local)) // want `time.Local depends`
	use(time.LoadLocation("Asia/Tokyo"))               // want `time.LoadLocation reads`

	end := time.Unix(n, 0)
	use(time.Unix(n, 0).UTC().Hour(), end.Add(time.Hour).Sub(s.start), s.start.Before(end), s.start.Hour())
}
