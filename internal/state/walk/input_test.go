package walk_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rollback/rollback/internal/state/walk"
)

type pad struct {
	Buttons uint16
	X, Y    int8
}

type keys struct {
	Up, Down bool
	Aim      uint16
}

type padded struct {
	fire bool
	aim  float64
	_    int32
	slot int
}

type orders struct {
	Chat  string
	Moves []struct {
		Units []uint16
		To    [2]float32
		Queue bool
	}
	Keys [40]struct {
		Down bool
		Held uint16
	}
	Marks []struct{}
	Count uint
}

func inputCodec[I any](t require.TestingT) *walk.InputCodec[I] {
	c, err := walk.NewInputCodec[I]()
	require.NoError(t, err)
	return c
}

func goldenInput[I any](t *testing.T, v I, shape, encoding string, wantFixed bool) {
	t.Helper()
	c, want := inputCodec[I](t), unhex(t, encoding)
	assert.Equal(t, shape, c.Shape())
	assert.Equal(t, append([]byte{9}, want...), c.Append([]byte{9}, &v))
	if size, fixed := c.Size(); assert.Equal(t, wantFixed, fixed) && fixed {
		assert.Len(t, want, size)
	}
	var got I
	require.NoError(t, c.Decode(want, &got))
	assert.Equal(t, v, got)
	for n := range want {
		assert.Error(t, c.Decode(want[:n], &got))
	}
	assert.Error(t, c.Decode(append(want, 0), &got))
	assert.Equal(t, v, got)
}

func TestGoldenInputs(t *testing.T) {
	goldenInput(t, pad{0x281, -91, 60}, "{u16,i8,i8}", "8102 a5 3c", true)
	goldenInput(t, padded{fire: true, aim: 1, slot: -2}, "{bool,f64,i64}", "01 000000000000f03f feffffffffffffff", true)
	goldenInput(t, keys{true, false, 7}, "{bool,bool,u16}", "01 00 0700", true)
	goldenInput(t, struct{}{}, "{}", "", true)
	goldenInput(t, [2]complex64{1i}, "[2]c64", "00000000 0000803f 00000000 00000000", true)
	goldenInput(t, [][]string{{"a", ""}, nil}, "[][]string", "02 02 0161 00 00", false)
}

func TestInputsThatAreEqualEncodeAlike(t *testing.T) {
	c := inputCodec[[]float32](t)
	assert.Equal(t, c.Append(nil, new([]float32)), c.Append(nil, &[]float32{}))
	assert.Equal(t, unhex(t, "01 0000c07f"), c.Append(nil, &[]float32{math.Float32frombits(0xff800001)}))
}

func TestInputTypesAreRefusedWithThePath(t *testing.T) {
	type tree struct{ Children []tree }
	type blank struct{ _ [100]byte }
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		".Field[]: an input holds only":                  second(walk.NewInputCodec[world[[]*int]]()),
		"not map[int]int":                                second(walk.NewInputCodec[map[int]int]()),
		"not interface {}":                               second(walk.NewInputCodec[any]()),
		"tree.Children[].Children: an input may not":     second(walk.NewInputCodec[tree]()),
		"ignoring.Cache: all of an input is sent":        second(walk.NewInputCodec[ignoring]()),
		".Field: the elements of []walk_test.blank take": second(walk.NewInputCodec[world[[]blank]]()),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestInputDecodeRefuses(t *testing.T) {
	assert.ErrorContains(t, inputCodec[keys](t).Decode([]byte{0, 2, 0, 0}, new(keys)), "neither 0 nor 1")
	assert.ErrorContains(t, inputCodec[bool](t).Decode([]byte{2}, new(bool)), "neither 0 nor 1")
	assert.ErrorContains(t, inputCodec[float32](t).Decode(unhex(t, "0100c07f"), new(float32)), "canonical")
	assert.ErrorContains(t, inputCodec[string](t).Decode(unhex(t, "8000"), new(string)), "canonical")
	assert.ErrorContains(t, inputCodec[string](t).Decode(unhex(t, "ffffffff07"), new(string)), "declared length")
	assert.ErrorContains(t, inputCodec[[]int](t).Decode(unhex(t, "ffffffff07"), new([]int)), "declared length")
}

func TestDecodedInputsShareNothing(t *testing.T) {
	old, data := []byte{1, 2}, []byte{2, 7, 8}
	v := old
	require.NoError(t, inputCodec[[]byte](t).Decode(data, &v))
	clear(data)
	assert.Equal(t, [][]byte{{1, 2}, {7, 8}}, [][]byte{old, v})
}

func requireInputStaysOnTheStack[I any](t *testing.T) {
	c := inputCodec[I](t)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		var in, out I
		var buf [64]byte
		if c.Decode(c.Append(buf[:0], &in), &out) != nil {
			t.Fail()
		}
	}))
}

func TestFixedInputsAllocateNothing(t *testing.T) {
	requireInputStaysOnTheStack[pad](t)
	requireInputStaysOnTheStack[keys](t)
	requireInputStaysOnTheStack[padded](t)
}

func TestGeneratedInputsSurvive(t *testing.T) {
	c, generator := inputCodec[orders](t), rapid.Make[orders]()
	rapid.Check(t, func(t *rapid.T) {
		v := generator.Draw(t, "input")
		var got orders
		require.NoError(t, c.Decode(c.Append(nil, &v), &got))
		require.Equal(t, fmt.Sprint(v), fmt.Sprint(got)) // which prints nil and empty slices alike
	})
}

func FuzzDecodeInput(f *testing.F) {
	c, generator := inputCodec[orders](f), rapid.Make[orders]()
	for seed := range 5 {
		f.Add(c.Append(nil, new(generator.Example(seed))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var v orders
		if c.Decode(data, &v) != nil {
			require.Zero(t, v)
		} else if again := c.Append(nil, &v); !bytes.Equal(again, data) {
			t.Fatalf("%x came back as %x", data, again)
		}
	})
}
