package det

import (
	"math"
	"math/bits"
)

// wide is a two's complement number with 64 bits on each side of the point. It
// holds the product of two Fixed values exactly, so that a formula rounds once.
type wide struct{ hi, lo uint64 }

func product(x, y Fixed) wide {
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	// Read as unsigned, a negative factor is 2⁶⁴ too large.
	hi -= uint64(x>>63&y) + uint64(y>>63&x)
	return wide{hi, lo}
}

func (w wide) negative() bool { return int64(w.hi) < 0 }

func (w wide) neg() wide {
	lo, borrow := bits.Sub64(0, w.lo, 0)
	return wide{-w.hi - borrow, lo}
}

// add returns w+v, or a value far outside the range of Fixed and of the right
// sign if the sum does not fit.
func (w wide) add(v wide) wide {
	lo, carry := bits.Add64(w.lo, v.lo, 0)
	sum := wide{w.hi + v.hi + carry, lo}
	switch {
	case w.negative() != v.negative() || sum.negative() == w.negative():
		return sum
	case w.negative():
		return wide{hi: 1 << 63}
	}
	return wide{hi: math.MaxInt64}
}

func (w wide) above(v wide) bool { return w.hi > v.hi || w.hi == v.hi && w.lo > v.lo }

// fixed rounds w toward zero and saturates.
func (w wide) fixed() Fixed {
	negative := w.negative()
	if negative {
		w = w.neg()
	}
	if w.hi>>fracBits != 0 {
		return saturate(math.MaxUint64, negative)
	}
	return saturate(w.hi<<fracBits|w.lo>>fracBits, negative)
}

// sqrt returns the root of w, which is not negative, rounded down.
func (w wide) sqrt() Fixed {
	if w == (wide{}) {
		return 0
	}
	if w.hi >= 1<<62 {
		return MaxFixed
	}
	// The float is only a guess, good to some 50 bits. One Newton step from it
	// lands on the root or just above, so the result does not depend on it.
	guess := uint64(math.Sqrt(float64(w.hi)*(1<<64) + float64(w.lo)))
	q, _ := bits.Div64(w.hi, w.lo, guess)
	sum, carry := bits.Add64(guess, q, 0)
	root := saturate(carry<<63|sum>>1, false)
	if product(root, root).above(w) {
		root--
	}
	return root
}

// quotient returns ±num/den as a Fixed.
func quotient(num, den uint64, negative bool) Fixed {
	if num == 0 {
		return 0
	}
	if num>>fracBits >= den {
		return saturate(math.MaxUint64, negative)
	}
	q, _ := bits.Div64(num>>fracBits, num<<fracBits, den)
	return saturate(q, negative)
}

func magnitude[T integer](n T) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// saturate returns the Fixed of that many steps and that sign, or the limit.
func saturate(steps uint64, negative bool) Fixed {
	if negative {
		return Fixed(-min(steps, 1<<63))
	}
	return Fixed(min(steps, math.MaxInt64))
}
