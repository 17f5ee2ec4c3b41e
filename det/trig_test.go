package det_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/det"
)

func precise() *big.Float           { return new(big.Float).SetPrec(160) }
func number(x det.Fixed) *big.Float { return precise().SetInt64(int64(x)) }

var bigPi, _ = precise().SetString("3.14159265358979323846264338327950288419716939937510")

// radians measures an angle as the package does, with Pi as half a turn.
func radians(x det.Fixed) *big.Float {
	return precise().Quo(precise().Mul(number(x%(2*det.Pi)), bigPi), number(det.Pi))
}

func bigSinCos(x *big.Float) (sin, cos *big.Float) {
	sums := [4]*big.Float{precise(), precise(), precise(), precise()}
	term := number(1)
	for n := range det.Fixed(56) {
		sums[n%4].Add(sums[n%4], term)
		term.Quo(term.Mul(term, x), number(n+1))
	}
	return precise().Sub(sums[1], sums[3]), precise().Sub(sums[0], sums[2])
}

// stepsOff returns how many Epsilon lie between got and want.
func stepsOff(got det.Fixed, want *big.Float) float64 {
	off, _ := precise().Sub(number(got), precise().Mul(want, number(det.One))).Float64()
	return math.Abs(off)
}

func TestSineAndCosineError(t *testing.T) {
	var worst, worstTrue float64
	r := det.NewRand(3)
	eachPair(2000, func(x, _ det.Fixed) {
		sin, cos := bigSinCos(radians(x))
		worst = max(worst, stepsOff(x.Sin(), sin), stepsOff(x.Cos(), cos))

		x = r.FixedBetween(-2*det.Pi, 2*det.Pi)
		sin, cos = bigSinCos(precise().Quo(number(x), number(det.One)))
		worstTrue = max(worstTrue, stepsOff(x.Sin(), sin), stepsOff(x.Cos(), cos))
	})
	t.Logf("worst error: %.5f steps, and %.5f against true radians within a turn of zero", worst, worstTrue)
	require.Less(t, worst, 0.501)
	require.Less(t, worstTrue, 1.6)
}

func TestAtan2Error(t *testing.T) {
	var worst float64
	check := func(y, x det.Fixed) {
		got := det.Atan2(y, x)
		require.InDelta(t, math.Atan2(y.Float64(), x.Float64()), got.Float64(), 1e-9)
		if x == 0 && y == 0 {
			return
		}
		// The tangent of the error is the cross product over the dot product.
		sin, cos := bigSinCos(radians(got))
		cross := precise().Sub(precise().Mul(cos, number(y)), precise().Mul(sin, number(x)))
		dot := precise().Add(precise().Mul(cos, number(x)), precise().Mul(sin, number(y)))
		worst = max(worst, stepsOff(0, cross.Quo(cross, dot)))
	}
	eachPair(1000, check)
	r := det.NewRand(4)
	for range 2000 {
		check(det.Fixed(r.Uint64()), det.Fixed(r.Uint64()))
	}
	t.Logf("worst error: %.5f steps", worst)
	require.Less(t, worst, 0.501)
}

func TestQuarterTurnsAndSymmetriesAreExact(t *testing.T) {
	for i, v := range []det.Vec2{{Y: -det.One}, {X: det.One}, {Y: det.One}, {X: -det.One}} {
		angle := det.Fixed(i-1) * det.Pi / 2
		require.Equal(t, v, det.Polar(det.One, angle+2000*det.Pi))
		require.Equal(t, angle, v.Angle())
	}
	require.Equal(t, det.Pi/4, det.Atan2(1, 1))
	eachPair(3000, func(x, y det.Fixed) {
		x, y = x/2, y/2
		require.Equal(t, -x.Sin(), (-x).Sin())
		require.Equal(t, x.Cos(), (-x).Cos())
		require.Equal(t, x.Sin(), (x + 2*det.Pi).Sin())
		require.LessOrEqual(t, x.Sin().Abs(), det.One)
		if y != 0 {
			require.Equal(t, -det.Atan2(y, x), det.Atan2(-y, x))
		}
	})
}
