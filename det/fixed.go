package det

import (
	"cmp"
	"math"
)

// Fixed is a number with 32 bits before the binary point and 32 after: about
// ±2.1 billion, in steps of [Epsilon].
//
// Go's operators add, subtract, negate and compare two Fixed values, as do min
// and max, and they scale one by a plain integer, in constants too:
//
//	const gravity = det.One * 98 / 10
//	half := speed / 2
//
// The product and quotient of two Fixed values are [Fixed.Mul] and [Fixed.Div],
// never * and /. A bare integer counts steps: x + 1 is x + Epsilon, not x + One.
//
// Operators behave as for any int64, so they wrap on overflow. Methods stop at
// [MinFixed] or [MaxFixed] instead, and round toward zero, so that a mirrored
// game plays the same and friction brings a body to rest. Each rounds the exact result
// once, unless it says otherwise.
type Fixed int64

const fracBits = 32

const (
	// One is 1. Write other constants in terms of it: 3 * One, One / 10.
	One Fixed = 1 << fracBits
	// Half is 0.5.
	Half Fixed = One / 2
	// Epsilon is the step between neighbouring values: 2⁻³², about 2.3e-10.
	Epsilon Fixed = 1
	// MaxFixed is the largest value, one step below 2147483648.
	MaxFixed Fixed = math.MaxInt64
	// MinFixed is the smallest value, -2147483648.
	MinFixed Fixed = math.MinInt64
)

// integer leaves out types derived from int64, so that passing a Fixed where a
// whole number is meant does not compile.
type integer interface {
	~int | ~int8 | ~int16 | ~int32 | int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// FromInt returns n as a Fixed, or the nearer limit if it is out of range.
func FromInt[T integer](n T) Fixed {
	return Ratio(n, 1)
}

// Ratio returns num/den. It rounds, and treats a zero den, as [Fixed.Div] does.
func Ratio[T integer](num, den T) Fixed {
	return quotient(magnitude(num), magnitude(den), (num < 0) != (den < 0))
}

// FromFloat returns f rounded toward zero, the nearer limit if it is out of
// range, and 0 for NaN. The conversion is the same everywhere, but a computed f
// may not be: use it for literals and loaded data.
func FromFloat(f float64) Fixed {
	switch {
	case math.IsNaN(f):
		return 0
	case f >= 1<<31:
		return MaxFixed
	case f <= -1<<31:
		return MinFixed
	}
	return Fixed(f * (1 << fracBits))
}

// Int returns the whole part of x, which fits an int on every platform. It
// rounds toward zero; the square of a grid is x.Floor().Int().
func (x Fixed) Int() int { return int(x / One) }

// Float64 returns the float64 nearest to x, for drawing.
func (x Fixed) Float64() float64 { return float64(x) / (1 << fracBits) }

// Float32 returns x with the precision of a float32, for drawing.
func (x Fixed) Float32() float32 { return float32(x.Float64()) }

// Mul returns x times y.
func (x Fixed) Mul(y Fixed) Fixed { return product(x, y).fixed() }

// Div returns x divided by y. Dividing by zero gives [MaxFixed] for a positive
// x, [MinFixed] for a negative x, and 0 for 0.
func (x Fixed) Div(y Fixed) Fixed { return Ratio(int64(x), int64(y)) }

// Sqrt returns the square root of x, or 0 if x is negative.
func (x Fixed) Sqrt() Fixed {
	if x < 0 {
		return 0
	}
	return product(x, One).sqrt()
}

// Abs returns x without its sign. That of [MinFixed] is [MaxFixed].
func (x Fixed) Abs() Fixed { return saturate(magnitude(int64(x)), false) }

// Sign returns -1, 0 or 1 as x is negative, zero or positive.
func (x Fixed) Sign() int { return cmp.Compare(x, 0) }

// Floor returns the greatest whole number that is not above x.
func (x Fixed) Floor() Fixed { return x &^ (One - 1) }

// Ceil returns the least whole number that is not below x.
func (x Fixed) Ceil() Fixed {
	if x > MaxFixed.Floor() {
		return MaxFixed
	}
	return (x + (One - 1)).Floor()
}

// Round returns the nearest whole number, with halves away from zero.
func (x Fixed) Round() Fixed {
	return saturate((magnitude(int64(x))+uint64(Half))&^uint64(One-1), x < 0)
}

// Clamp returns the value from lo to hi that is nearest to x, or lo if hi is
// below lo.
func (x Fixed) Clamp(lo, hi Fixed) Fixed { return max(lo, min(x, hi)) }

// Lerp returns the point a fraction t of the way from x to y: exactly x at 0
// and exactly y at [One]. A t outside that range goes past the ends.
func (x Fixed) Lerp(y, t Fixed) Fixed {
	return product(x, One).add(product(y, t)).add(product(x, t).neg()).fixed()
}
