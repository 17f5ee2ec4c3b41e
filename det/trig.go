package det

import "math/bits"

// Pi is π rounded toward zero. Angles are in radians, with Pi taken as exactly
// half a turn: the sine of Pi is 0, and adding 2 * Pi to an angle changes
// nothing, however often it is done. Pi/2, Pi/4 and Pi/8 are exact. Against true
// radians, a sine or cosine is within 1.6 of [Epsilon] for up to a turn either way.
const Pi Fixed = 13493037704

// The series are summed with 62 fraction bits, 30 more than the result keeps.
const (
	fineBits  = 62
	fineOne   = 1 << fineBits
	guardBits = fineBits - fracBits

	// π/Pi, Pi/π and tan(π/8).
	toRadians   = 0x400000000aa26d78
	fromRadians = 0x3ffffffff55d9287
	tanEighthPi = 0x1a827999fcef3242
)

// Sin returns the sine of the angle x, to within 0.501 of [Epsilon]. See [Pi]
// for how angles are measured.
func (x Fixed) Sin() Fixed {
	x %= 2 * Pi
	negative := x < 0
	x = x.Abs()
	if x >= Pi {
		x, negative = x-Pi, !negative
	}
	radians := fineMul(uint64(min(x, Pi-x))<<guardBits, toRadians)
	return saturate(coarse(sineSeries(radians)), negative)
}

// Cos returns the cosine of the angle x, with the accuracy of [Fixed.Sin].
func (x Fixed) Cos() Fixed { return (x%(2*Pi) + Pi/2).Sin() }

// Atan2 returns the angle from the positive x axis to the point (x, y), from
// -Pi to [Pi] and to within 0.501 of [Epsilon]. That of the origin is 0.
func Atan2(y, x Fixed) Fixed {
	rise, run := magnitude(int64(y)), magnitude(int64(x))
	var angle Fixed
	switch {
	case rise == 0:
	case rise <= run:
		angle = arctan(fineDiv(rise, run))
	default:
		angle = Pi/2 - arctan(fineDiv(run, rise))
	}
	if x < 0 {
		angle = Pi - angle
	}
	if y < 0 {
		return -angle
	}
	return angle
}

// arctan takes a slope from 0 to 1.
func arctan(slope uint64) Fixed {
	if slope <= tanEighthPi {
		return arctanSeries(slope)
	}
	// The series converges slowly near 1, so measure back from the diagonal.
	return Pi/4 - arctanSeries(fineDiv(fineOne-slope, fineOne+slope))
}

// sineSeries sums x - x³/3! + … + x¹⁷/17!, for x from 0 to π/2.
func sineSeries(x uint64) uint64 {
	square := fineMul(x, x)
	var sum uint64
	for _, coefficient := range [...]uint64{
		fineOne / 355687428096000, fineOne / 1307674368000, fineOne / 6227020800,
		fineOne / 39916800, fineOne / 362880, fineOne / 5040, fineOne / 120, fineOne / 6, fineOne,
	} {
		sum = coefficient - fineMul(square, sum)
	}
	return fineMul(x, sum)
}

// arctanSeries sums x - x³/3 + … + x²⁹/29, for x from 0 to tan(π/8).
func arctanSeries(x uint64) Fixed {
	square := fineMul(x, x)
	var sum uint64
	for _, coefficient := range [...]uint64{
		fineOne / 29, fineOne / 27, fineOne / 25, fineOne / 23, fineOne / 21,
		fineOne / 19, fineOne / 17, fineOne / 15, fineOne / 13, fineOne / 11,
		fineOne / 9, fineOne / 7, fineOne / 5, fineOne / 3, fineOne,
	} {
		sum = coefficient - fineMul(square, sum)
	}
	return Fixed(coarse(fineMul(fineMul(x, sum), fromRadians)))
}

func fineMul(x, y uint64) uint64 {
	hi, lo := bits.Mul64(x, y)
	return hi<<(64-fineBits) | lo>>fineBits
}

// fineDiv needs num <= den and den > 0.
func fineDiv(num, den uint64) uint64 {
	q, _ := bits.Div64(num>>(64-fineBits), num<<fineBits, den)
	return q
}

// coarse rounds to the nearest step of a Fixed.
func coarse(x uint64) uint64 { return (x + 1<<(guardBits-1)) >> guardBits }
