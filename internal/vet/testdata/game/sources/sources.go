//rollback:deterministic
package sources

import (
	crand "crypto/rand"
	"hash/maphash"
	"math"
	old "math/rand"
	"math/rand/v2"
	"os"
	"sync"
	"time"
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
