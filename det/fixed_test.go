package det_test

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/det"
)

var edges = []det.Fixed{
	0, 1, -1, 2, 3, det.Half, -det.Half, det.One - 1, det.One, -det.One, det.One + 1, 3 * det.One,
	det.Pi, -det.Pi / 2, 46341 * det.One, 1 << 62, -1 << 62, det.MaxFixed - det.One + 1,
	det.MaxFixed - 1, det.MaxFixed, det.MinFixed + 1, det.MinFixed,
}

// sample returns an edge case one time in eight, else a value of any size.
func sample(r *det.Rand) det.Fixed {
	if r.Uint64()%8 == 0 {
		return edges[r.Uint64()%uint64(len(edges))]
	}
	return det.Fixed(r.Uint64()) >> (r.Uint64() % 64)
}

// eachPair calls check with every pair of edge cases, then with n samples.
func eachPair(n int, check func(x, y det.Fixed)) {
	for _, x := range edges {
		for _, y := range edges {
			check(x, y)
		}
	}
	r := det.NewRand(1)
	for range n {
		check(sample(&r), sample(&r))
	}
}

func exact(x det.Fixed) *big.Int    { return big.NewInt(int64(x)) }
func times(x, y det.Fixed) *big.Int { return new(big.Int).Mul(exact(x), exact(y)) }
func plus(x, y *big.Int) *big.Int   { return new(big.Int).Add(x, y) }
func minus(x, y *big.Int) *big.Int  { return new(big.Int).Sub(x, y) }
func narrowed(x *big.Int) det.Fixed { return limited(new(big.Int).Quo(x, exact(det.One))) }
func rootOf(x *big.Int) det.Fixed   { return limited(new(big.Int).Sqrt(x)) }

func limited(x *big.Int) det.Fixed {
	switch {
	case x.IsInt64():
		return det.Fixed(x.Int64())
	case x.Sign() < 0:
		return det.MinFixed
	}
	return det.MaxFixed
}

func TestArithmeticIsExactThenRoundedTowardZeroAndSaturated(t *testing.T) {
	r := det.NewRand(2)
	eachPair(30000, func(x, y det.Fixed) {
		require.Equal(t, narrowed(times(x, y)), x.Mul(y), "%v * %v", x, y)
		if y != 0 {
			require.Equal(t, limited(new(big.Int).Quo(times(x, det.One), exact(y))), x.Div(y), "%v / %v", x, y)
		}
		if x >= 0 {
			require.Equal(t, rootOf(times(x, det.One)), x.Sqrt(), "root of %v", x)
		}
		for _, f := range []det.Fixed{sample(&r), det.MinFixed, det.MaxFixed} {
			want := narrowed(plus(times(x, det.One), minus(times(y, f), times(x, f))))
			require.Equal(t, want, x.Lerp(y, f), "%v to %v at %v", x, y, f)
		}
	})
}

func TestRootsNextToPerfectSquares(t *testing.T) {
	for n := det.Fixed(1); n < 3e9; n += n/64 + 1 {
		for x := n*n - 1; x <= n*n+1; x++ {
			require.Equal(t, rootOf(times(x, det.One)), x.Sqrt(), "root of %v", x)
		}
	}
}

func TestUndefinedResultsAreTheDocumentedOnes(t *testing.T) {
	require.Equal(t, det.MaxFixed, det.Epsilon.Div(0))
	require.Equal(t, det.MinFixed, (-det.Epsilon).Div(0))
	require.Zero(t, det.Fixed(0).Div(0))
	require.Equal(t, det.MinFixed, det.Ratio(-1, 0))
	require.Zero(t, (-det.One).Sqrt())
	require.Equal(t, det.MaxFixed, det.MinFixed.Abs())
	require.Equal(t, det.One, det.Half.Clamp(det.One, 0))
}

func TestConversions(t *testing.T) {
	require.Equal(t, -128*det.One, det.FromInt(int8(-128)))
	require.Equal(t, det.MinFixed, det.FromInt(math.MinInt32))
	require.Equal(t, det.MinFixed, det.FromInt(int64(math.MinInt64)))
	require.Equal(t, det.MaxFixed, det.FromInt(int64(1<<31)))
	require.Equal(t, det.MaxFixed, det.FromInt(uint64(math.MaxUint64)))
	require.Equal(t, -det.One*2/3, det.Ratio(2, -3))
	for f, want := range map[float64]det.Fixed{
		0.1: det.One / 10, -0.1: -det.One / 10, 1e-30: 0, math.NaN(): 0, 1 << 31: det.MaxFixed,
		math.Inf(1): det.MaxFixed, math.Inf(-1): det.MinFixed, -1e30: det.MinFixed,
	} {
		require.Equal(t, want, det.FromFloat(f), f)
	}
	eachPair(3000, func(x, _ det.Fixed) {
		want, _ := big.NewRat(int64(x), int64(det.One)).Float64()
		require.Equal(t, want, x.Float64())
		require.Equal(t, float32(want), x.Float32())
	})
}

func TestRoundingAgreesWithFloats(t *testing.T) {
	eachPair(3000, func(x, _ det.Fixed) {
		x &^= 1<<11 - 1 // so that a float64 holds it
		f := x.Float64()
		require.Equal(t, det.FromFloat(math.Floor(f)), x.Floor(), x)
		require.Equal(t, det.FromFloat(math.Ceil(f)), x.Ceil(), x)
		require.Equal(t, det.FromFloat(math.Round(f)), x.Round(), x)
		require.Equal(t, det.FromFloat(math.Abs(f)), x.Abs(), x)
		require.Equal(t, det.FromFloat(max(-1, min(f, 3))), x.Clamp(-det.One, 3*det.One), x)
		require.Equal(t, int(f), x.Int(), x)
		require.Equal(t, exact(x).Sign(), x.Sign(), x)
	})
}

func TestFrictionBringsABodyToRest(t *testing.T) {
	for _, speed := range []det.Fixed{det.One, -det.One} {
		for range 300 {
			speed = speed.Mul(det.One * 9 / 10)
		}
		require.Zero(t, speed)
	}
}

func TestText(t *testing.T) {
	for want, x := range map[string]det.Fixed{
		"0": 0, "0.1": det.One / 10, "-9.8": -det.One * 98 / 10, "0.005": det.One / 200, "0.0000000003": 1,
		"0.9999999998": det.One - 1, "-2147483648": det.MinFixed, "2147483647.9999999998": det.MaxFixed,
	} {
		require.Equal(t, want, x.String())
	}
	eachPair(5000, func(x, _ det.Fixed) {
		back, err := det.Parse(x.String())
		require.NoError(t, err)
		require.Equal(t, x, back)
	})
	for _, text := range []string{"", "-", ".", "1e3", "1.2.3", "--1", "-+1", " 1", "1_0", "1x1", "NaN"} {
		_, err := det.Parse(text)
		require.ErrorIs(t, err, strconv.ErrSyntax, text)
	}
	for _, text := range []string{"2147483648", "-2147483648.1", "4294967296", "99999999999999999999999"} {
		_, err := det.Parse(text)
		require.ErrorIs(t, err, strconv.ErrRange, text)
	}
}

func TestJSON(t *testing.T) {
	v := det.Vec2{X: det.One / 10, Y: -det.One}
	data, err := json.Marshal(v)
	require.NoError(t, err)
	require.JSONEq(t, `{"X":"0.1","Y":"-1"}`, string(data))
	var back det.Vec2
	require.NoError(t, json.Unmarshal(data, &back))
	require.Error(t, json.Unmarshal([]byte(`{"X":"fast"}`), &back))
	require.Equal(t, v, back)
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"+.5", "5.", "-0.00000000023283064365386962890625", "0.00000000023283064365386962890624"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := det.Parse(text)
		if err != nil {
			return
		}
		want, ok := new(big.Rat).SetString(text)
		require.True(t, ok)
		steps := new(big.Int).Lsh(want.Num(), 32)
		require.Equal(t, steps.Quo(steps, want.Denom()).String(), exact(got).String())
	})
}
