package walk_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walkbench"
)

// fillScalars sets every number, bool and string in v. One float in odds is at an edge of the NaNs.
func fillScalars(r *rand.Rand, v reflect.Value, odds int) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fillScalars(r, v.Field(i), odds)
		}
	case kind == reflect.Array:
		for i := range v.Len() {
			fillScalars(r, v.Index(i), odds)
		}
	case kind == reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case kind == reflect.String:
		v.SetString(strings.Repeat("x", r.IntN(4)))
	case v.CanInt():
		v.SetInt(int64(r.Uint64()))
	case v.CanUint():
		v.SetUint(r.Uint64())
	case r.IntN(odds) > 0:
		v.SetFloat(r.NormFloat64())
	case kind == reflect.Float32:
		*(*uint32)(v.Addr().UnsafePointer()) = r.Uint32()&(1<<31) | []uint32{0x7f800000, 0x7f800001, 0x7fffffff}[r.IntN(3)]
	default:
		v.SetFloat(math.Float64frombits(r.Uint64()&(1<<63) | []uint64{0x7ff << 52, 0x7ff<<52 | 1, 1<<63 - 1}[r.IntN(3)]))
	}
}

func encodesAsItsElements[T any](t *testing.T) {
	const n = 1100
	all, one, r := mustWalker[[n]T](t), mustWalker[T](t), rand.New(rand.NewPCG(1, 2))
	for _, odds := range []int{2, 300, 3000} {
		values := new([n]T)
		fillScalars(r, reflect.ValueOf(values).Elem(), odds)
		var want []byte
		for i := range values {
			var err error
			want, err = one.Encode(want, &values[i])
			require.NoError(t, err)
		}
		got, err := all.Encode(nil, values)
		require.NoError(t, err)
		require.Equal(t, want, got)
		sum, err := all.Hash(values)
		require.NoError(t, err)
		require.Equal(t, xxhash.Sum64(want), sum)
	}
}

// stretch has a run of bytes between paddings.
type stretch[B any] struct {
	First int64
	Gap   int8 `rollback:"shared"`
	Bytes B
	Odd   [3]float32
	Last  float64
}

func TestALongRunEncodesAsItsElementsDo(t *testing.T) {
	type squad struct {
		Morale  float32
		Ready   bool
		Members [17]walkbench.Unit
		Score   float64
		Lost    bool
	}
	for name, test := range map[string]func(*testing.T){
		"float32": encodesAsItsElements[float32], "float64": encodesAsItsElements[float64],
		"no padding": encodesAsItsElements[walkbench.Body], "padding": encodesAsItsElements[walkbench.Soldier],
		"strings": encodesAsItsElements[walkbench.Unit], "nested": encodesAsItsElements[squad],
		"1": encodesAsItsElements[stretch[bool]], "3": encodesAsItsElements[stretch[[3]byte]], "7": encodesAsItsElements[stretch[[7]byte]],
		"13": encodesAsItsElements[stretch[[13]byte]], "63": encodesAsItsElements[stretch[[63]byte]], "65": encodesAsItsElements[stretch[[65]byte]],
	} {
		t.Run(name, test)
	}
}
