package det

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strconv"
)

// Rand is a random generator to keep, by value, in a game's state: a rollback
// then rewinds it with everything else. A copy repeats the original's numbers.
// The zero value is a generator with a fixed seed. It is not for secrets.
//
// Only the raw bits come from [rand.PCG]. The ranges and the shuffle are this
// package's own, and a seed gives the same results in every release.
type Rand struct{ pcg rand.PCG }

// NewRand returns the generator for a seed, on which all peers must agree.
// Neighbouring seeds give unrelated numbers.
func NewRand(seed uint64) Rand {
	// A PCG takes its seed as its state, and states that are close stay related,
	// so spread the seed over all 128 bits.
	const stream = 0x9e3779b97f4a7c15
	spread := Rand{*rand.NewPCG(seed, stream)}
	return spread.Fork()
}

// Fork draws a new generator from r. Give one to each part of a game, and a
// change in how many numbers one part draws leaves the others as they were.
func (r *Rand) Fork() Rand { return Rand{*rand.NewPCG(r.Uint64(), r.Uint64())} }

// Uint64 returns 64 random bits. It makes *Rand a [rand.Source], but the
// NormFloat64 and ExpFloat64 of a [rand.Rand] are not the same on every architecture.
func (r *Rand) Uint64() uint64 { return r.pcg.Uint64() }

// IntN returns one of 0 to n-1, each equally likely. If n is not positive it
// returns 0 and draws nothing.
func (r *Rand) IntN(n int) int {
	if n <= 0 {
		return 0
	}
	return int(r.below(uint64(n)))
}

// IntBetween returns one of lo to hi, both included and each equally likely. If
// hi is below lo it returns lo and draws nothing.
func (r *Rand) IntBetween(lo, hi int) int { return int(r.between(int64(lo), int64(hi))) }

// Fixed returns a value that is at least 0 and below [One].
func (r *Rand) Fixed() Fixed { return Fixed(r.Uint64() >> (64 - fracBits)) }

// FixedBetween is [Rand.IntBetween] for Fixed values.
func (r *Rand) FixedBetween(lo, hi Fixed) Fixed { return Fixed(r.between(int64(lo), int64(hi))) }

// Chance returns true with probability p: never for 0, always for [One].
func (r *Rand) Chance(p Fixed) bool { return r.Fixed() < p }

// Angle returns an angle that is at least 0 and below 2 * [Pi].
func (r *Rand) Angle() Fixed { return Fixed(r.below(uint64(2 * Pi))) }

// String returns the generator's state in hexadecimal.
func (r Rand) String() string { return "Rand(" + r.digits() + ")" }

// MarshalText writes the state as 32 hexadecimal digits, so that a game's own
// JSON keeps its generator.
func (r Rand) MarshalText() ([]byte, error) { return []byte(r.digits()), nil }

// UnmarshalText reads what MarshalText wrote, and leaves r alone on an error,
// which matches [strconv.ErrSyntax].
func (r *Rand) UnmarshalText(text []byte) error {
	state, err := hex.DecodeString(string(text))
	if err != nil || len(state) != stateSize {
		return fmt.Errorf("det: a generator is %d hexadecimal digits, not %.40q: %w", 2*stateSize, text, strconv.ErrSyntax)
	}
	r.pcg.Seed(binary.BigEndian.Uint64(state), binary.BigEndian.Uint64(state[8:]))
	return nil
}

const stateSize = 16

func (r Rand) digits() string {
	state, _ := r.pcg.MarshalBinary() // cannot fail, and ends with the state
	return hex.EncodeToString(state[len(state)-stateSize:])
}

// Shuffle puts items in a random order, each order equally likely.
func Shuffle[T any](r *Rand, items []T) {
	for i := len(items) - 1; i > 0; i-- {
		j := r.IntN(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}

func (r *Rand) between(lo, hi int64) int64 {
	if hi < lo {
		return lo
	}
	count := uint64(hi-lo) + 1
	if count == 0 { // all 2⁶⁴ values
		return lo + int64(r.Uint64())
	}
	return lo + int64(r.below(count))
}

// below scales 64 bits to the range 0 to n-1, and draws again for the 2⁶⁴ mod n
// patterns that would favour some results: fewer than half, whatever n is.
func (r *Rand) below(n uint64) uint64 {
	for {
		result, rest := bits.Mul64(r.Uint64(), n)
		if rest >= n || rest >= -n%n {
			return result
		}
	}
}
