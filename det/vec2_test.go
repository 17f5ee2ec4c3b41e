package det_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/det"
)

func TestVectorProductsRoundOnce(t *testing.T) {
	r := det.NewRand(5)
	eachPair(10000, func(x, y det.Fixed) {
		v, w := det.Vec2{X: x, Y: y}, det.Vec2{X: sample(&r), Y: sample(&r)}
		square := plus(times(x, x), times(y, y))
		require.Equal(t, narrowed(plus(times(x, w.X), times(y, w.Y))), v.Dot(w), "%v %v", v, w)
		require.Equal(t, narrowed(minus(times(x, w.Y), times(y, w.X))), v.Cross(w), "%v %v", v, w)
		require.Equal(t, narrowed(square), v.LenSq(), v)
		require.Equal(t, rootOf(square), v.Len(), v)
	})
}

func TestNormalizeKeepsItsPrecisionAtEveryLength(t *testing.T) {
	var worst float64
	eachPair(3000, func(x, y det.Fixed) {
		unit := det.Vec2{X: x, Y: y}.Normalize()
		if x == 0 && y == 0 {
			require.Zero(t, unit)
			return
		}
		length := precise().Sqrt(precise().SetInt(plus(times(x, x), times(y, y))))
		worst = max(worst, stepsOff(unit.X, precise().Quo(number(x), length)), stepsOff(unit.Y, precise().Quo(number(y), length)))
	})
	t.Logf("worst error: %.5f steps", worst)
	require.Less(t, worst, 1.001)
}

func TestRotationErrorGrowsWithLength(t *testing.T) {
	r := det.NewRand(6)
	for range 500 {
		v, angle := det.Vec2{X: sample(&r) / 2, Y: sample(&r) / 2}, r.Angle()
		sin, cos := bigSinCos(radians(angle))
		x, y := precise().Quo(number(v.X), number(det.One)), precise().Quo(number(v.Y), number(det.One))
		got, bound := v.Rotate(angle), 1+v.Len().Float64()
		require.LessOrEqual(t, stepsOff(got.X, precise().Sub(precise().Mul(x, cos), precise().Mul(y, sin))), bound)
		require.LessOrEqual(t, stepsOff(got.Y, precise().Add(precise().Mul(x, sin), precise().Mul(y, cos))), bound)
		require.Equal(t, v.Perp(), v.Rotate(det.Pi/2))
	}
}

func TestVectorBasics(t *testing.T) {
	vec := func(x, y int) det.Vec2 { return det.Vec2{X: det.FromInt(x), Y: det.FromInt(y)} }
	v := vec(6, -8)
	require.Equal(t, vec(7, -6), v.Add(vec(1, 2)))
	require.Equal(t, vec(5, -10), v.Sub(vec(1, 2)))
	require.Equal(t, vec(-6, 8), v.Neg())
	require.Equal(t, vec(3, -4), v.Mul(det.Half))
	require.Equal(t, vec(12, -16), v.Div(det.Half))
	require.Equal(t, vec(4, -4), v.Lerp(vec(2, 0), det.Half))
	require.Equal(t, 5*det.One, v.Dist(vec(3, -4)))
	require.Equal(t, v, v.ClampLen(10*det.One))
	require.Zero(t, v.ClampLen(-det.One))
	require.Less(t, v.ClampLen(5*det.One).Dist(vec(3, -4)), 8*det.Epsilon)
	eachPair(3000, func(x, y det.Fixed) {
		require.LessOrEqual(t, det.Vec2{X: x, Y: y}.ClampLen(7*det.One).Len(), 7*det.One)
	})
}
