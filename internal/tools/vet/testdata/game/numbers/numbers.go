//rollback:deterministic
package numbers

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

type world struct {
	x, y, cell, thrust, speed float64
	score, combo, seed, best  int
	room                      int
	noise                     uint
	wide                      int64
	list                      []int
	rng                       *rand.Rand
}

func use(...any) {}

func (w *world) floats() {
	w.thrust *= 1.5
	use(int32(w.thrust))               // want `int32\(w.thrust\) differs between architectures if the float does not fit, and thrust is multiplied without limit; clamp`
	use(int(math.Floor(w.thrust / 2))) // want `thrust is multiplied`
	use(uint32(w.x))                   // want `it may be negative; convert it to int64 first`
	use(uint64(math.Round(w.x - 1)))   // want `it may be negative`
	slope := w.y / (w.x - w.cell)
	use(int(slope))                      // want `\(w.x - w.cell\) may be zero`
	use(int(w.x / float64(len(w.list)))) // want `may be zero`
	use(int64(math.Inf(1)))              // want `no integer holds`
}

func (w *world) safeFloats() {
	w.speed = min(w.speed*1.5, 100)
	use(int(w.x), int(w.x/w.cell), int32(w.speed), uint8(w.x), int32(min(w.thrust, math.MaxInt32)))
	use(uint32(int64(w.x)), uint32(max(w.x, 0)), uint64(math.Abs(w.x)/3), uint32(w.rng.Float64()*9))
}

func (w *world) guarded() {
	if len(w.list) == 0 || w.y < 0 {
		return
	}
	use(int(w.x/float64(len(w.list))), uint32(w.y))
}

func (w *world) ints(name string, x, y int) {
	w.score = w.score*10 + 7             // want `w.score is multiplied until it overflows.*32 bits on 386`
	w.seed = w.seed * 48271 % 2147483647 // want `w.seed \* 48271 overflows before it is reduced`
	w.noise ^= w.noise << 13             // want `w.noise is multiplied`
	hash := 0
	for _, r := range name {
		hash = hash<<5 - hash + int(r) // want `hash is multiplied`
	}
	use(x*73856093 ^ y)             // want `x \* 73856093 may overflow`
	use(x<<32 | y)                  // want `x << 32 may overflow`
	use(int(w.rng.Uint64()) % 6)    // want `int\(w.rng.Uint64\(\)\) may not fit`
	use(int(w.rng.Uint32()) % 6)    // want `may not fit`
	use(w.rng.Int())                // want `rand.Rand.Int works on 32 bits`
	use(bits.LeadingZeros(w.noise)) // want `bits.LeadingZeros works on 32 bits`
	use(bits.UintSize)              // want `bits.UintSize differs`
	w.best = math.MaxInt            // want `math.MaxInt differs`
}

func (w *world) safeInts(digits string, x, y int) {
	if w.combo < 64 {
		w.combo *= 2
	}
	if len(w.list) == w.room {
		w.room *= 2
	}
	w.wide = w.wide*31 + 7
	x = (x*1103515245 + 12345) & 0x7fffffff
	y = (y*31 + 7) % 1000
	n, nearest := 0, math.MaxInt
	for _, r := range digits {
		n = n*10 + int(r-'0')
		nearest = min(nearest, n)
	}
	use(uint32(x*73856093^y), x<<16, int(w.wide), int(w.rng.Uint64()%6), int(w.rng.Uint32()>>1), int(w.rng.Uint64())&7, w.rng.IntN(6))
}
