package det_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/det"
)

// operation is one exported function, applied to sampled arguments.
type operation struct {
	name string
	call func(r *det.Rand, v, w det.Vec2) any
}

var operations = []operation{
	{"FromInt", func(_ *det.Rand, v, _ det.Vec2) any { return det.FromInt(int64(v.X)) }},
	{"Ratio", func(_ *det.Rand, v, _ det.Vec2) any { return det.Ratio(int64(v.X), int64(v.Y)) }},
	{"FromFloat", func(_ *det.Rand, v, _ det.Vec2) any { return det.FromFloat(float64(v.X) / 1e9) }},
	{"Atan2", func(_ *det.Rand, v, _ det.Vec2) any { return det.Atan2(v.Y, v.X) }},
	{"Polar", func(_ *det.Rand, v, _ det.Vec2) any { return det.Polar(v.X, v.Y) }},
	{"Fixed.Int", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Int() }},
	{"Fixed.Float64", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Float64() }},
	{"Fixed.Float32", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Float32() }},
	{"Fixed.Sqrt", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Sqrt() }},
	{"Fixed.Abs", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Abs() }},
	{"Fixed.Sign", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Sign() }},
	{"Fixed.Floor", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Floor() }},
	{"Fixed.Ceil", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Ceil() }},
	{"Fixed.Round", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Round() }},
	{"Fixed.Sin", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Sin() }},
	{"Fixed.Cos", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Cos() }},
	{"Fixed.String", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.String() }},
	{"Fixed.Mul", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Mul(v.Y) }},
	{"Fixed.Div", func(_ *det.Rand, v, _ det.Vec2) any { return v.X.Div(v.Y) }},
	{"Fixed.Clamp", func(_ *det.Rand, v, w det.Vec2) any { return v.X.Clamp(w.X, w.Y) }},
	{"Fixed.Lerp", func(_ *det.Rand, v, w det.Vec2) any { return v.X.Lerp(w.X, w.Y) }},
	{"Vec2.Neg", func(_ *det.Rand, v, _ det.Vec2) any { return v.Neg() }},
	{"Vec2.Perp", func(_ *det.Rand, v, _ det.Vec2) any { return v.Perp() }},
	{"Vec2.Len", func(_ *det.Rand, v, _ det.Vec2) any { return v.Len() }},
	{"Vec2.LenSq", func(_ *det.Rand, v, _ det.Vec2) any { return v.LenSq() }},
	{"Vec2.Normalize", func(_ *det.Rand, v, _ det.Vec2) any { return v.Normalize() }},
	{"Vec2.Angle", func(_ *det.Rand, v, _ det.Vec2) any { return v.Angle() }},
	{"Vec2.Add", func(_ *det.Rand, v, w det.Vec2) any { return v.Add(w) }},
	{"Vec2.Sub", func(_ *det.Rand, v, w det.Vec2) any { return v.Sub(w) }},
	{"Vec2.Dot", func(_ *det.Rand, v, w det.Vec2) any { return v.Dot(w) }},
	{"Vec2.Cross", func(_ *det.Rand, v, w det.Vec2) any { return v.Cross(w) }},
	{"Vec2.Dist", func(_ *det.Rand, v, w det.Vec2) any { return v.Dist(w) }},
	{"Vec2.Mul", func(_ *det.Rand, v, w det.Vec2) any { return v.Mul(w.X) }},
	{"Vec2.Div", func(_ *det.Rand, v, w det.Vec2) any { return v.Div(w.X) }},
	{"Vec2.ClampLen", func(_ *det.Rand, v, w det.Vec2) any { return v.ClampLen(w.X) }},
	{"Vec2.Rotate", func(_ *det.Rand, v, w det.Vec2) any { return v.Rotate(w.X) }},
	{"Vec2.Lerp", func(_ *det.Rand, v, w det.Vec2) any { return v.Lerp(w, w.X%det.One) }},
	{"NewRand", func(_ *det.Rand, v, _ det.Vec2) any { return det.NewRand(uint64(v.X)) }},
	{"Rand.Uint64", func(r *det.Rand, _, _ det.Vec2) any { return r.Uint64() }},
	{"Rand.Fork", func(r *det.Rand, _, _ det.Vec2) any { return r.Fork() }},
	{"Rand.Fixed", func(r *det.Rand, _, _ det.Vec2) any { return r.Fixed() }},
	{"Rand.Angle", func(r *det.Rand, _, _ det.Vec2) any { return r.Angle() }},
	{"Rand.IntN", func(r *det.Rand, v, _ det.Vec2) any { return r.IntN(v.X.Int()) }},
	{"Rand.IntBetween", func(r *det.Rand, v, _ det.Vec2) any { return r.IntBetween(v.X.Int(), v.Y.Int()) }},
	{"Rand.FixedBetween", func(r *det.Rand, v, _ det.Vec2) any { return r.FixedBetween(v.X, v.Y) }},
	{"Rand.Chance", func(r *det.Rand, v, _ det.Vec2) any { return r.Chance(v.X) }},
	{"Shuffle", func(r *det.Rand, _, _ det.Vec2) any {
		deck := []int{1, 2, 3, 4, 5, 6, 7}
		det.Shuffle(r, deck)
		return deck
	}},
}

// Games keep replays and play across versions, so these digests never change:
// there is no flag to rewrite them. A new operation adds a line.
func TestResultsArePinned(t *testing.T) {
	var got strings.Builder
	for _, op := range operations {
		r, digest := det.NewRand(2024), sha256.New()
		for range 2000 {
			v, w := det.Vec2{X: sample(&r), Y: sample(&r)}, det.Vec2{X: sample(&r), Y: sample(&r)}
			fmt.Fprintln(digest, op.call(&r, v, w))
		}
		fmt.Fprintf(&got, "%s %x\n", op.name, digest.Sum(nil)[:12])
	}
	want, err := os.ReadFile("testdata/pinned.txt")
	require.NoError(t, err)
	require.Equal(t, strings.ReplaceAll(string(want), "\r", ""), got.String())
}

// Field names and sizes show in a game's checksums and snapshots, and those
// inside the generator belong to the standard library.
func TestLayoutIsPinned(t *testing.T) {
	var layout func(reflect.Type) string
	layout = func(t reflect.Type) string {
		if t.Kind() != reflect.Struct {
			return t.Kind().String()
		}
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+layout(field.Type))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	}
	require.Equal(t, "{X int64; Y int64}", layout(reflect.TypeFor[det.Vec2]()))
	require.Equal(t, "{pcg {hi uint64; lo uint64}}", layout(reflect.TypeFor[det.Rand]()))
}

func TestAStepAllocatesNothing(t *testing.T) {
	r := det.NewRand(1)
	var v det.Vec2
	require.Zero(t, testing.AllocsPerRun(100, func() {
		fork, deck := r.Fork(), [3]int{}
		det.Shuffle(&fork, deck[:])
		v = v.Add(det.Polar(r.Fixed().Sqrt(), r.Angle())).Rotate(v.Angle()).ClampLen(det.One)
	}))
}

func BenchmarkOperations(b *testing.B) {
	x, y := det.Ratio(22, 7), det.Ratio(-5, 3)
	for _, op := range []struct {
		name string
		call func(x, y det.Fixed) det.Fixed
	}{
		{"Mul", det.Fixed.Mul},
		{"Div", det.Fixed.Div},
		{"Sqrt", func(x, _ det.Fixed) det.Fixed { return x.Sqrt() }},
		{"Sin", func(x, _ det.Fixed) det.Fixed { return x.Sin() }},
		{"Atan2", det.Atan2},
	} {
		b.Run(op.name, func(b *testing.B) {
			for b.Loop() {
				op.call(x, y)
			}
		})
	}
}
