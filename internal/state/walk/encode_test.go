package walk_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/state/walkbench"
)

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	require.NoError(t, err)
	return data
}

func checksum[T any](t *testing.T, v *T) uint64 {
	sum, err := mustWalker[T](t).Hash(v)
	require.NoError(t, err)
	assert.Equal(t, xxhash.Sum64(encode(t, v)), sum)
	return sum
}

func golden[T any](t *testing.T, v *T, want string) {
	t.Helper()
	assert.Equal(t, hex.EncodeToString(unhex(t, want)), hex.EncodeToString(encode(t, v)))
	assert.NoError(t, mustWalker[T](t).Decode(unhex(t, want), new(walk.Store[T])))
}

// Checksums are the same in every release, so these values never change.
func TestGoldenEncodings(t *testing.T) {
	golden(t, &struct {
		B bool
		I int
		U uint16
		S string
		F float32
		C complex128
	}{true, -2, 0x102, "hi", math.Float32frombits(0xffc00001), complex(math.Copysign(0, -1), math.NaN())},
		"01 feffffffffffffff 0201 026869 0000c07f 0000000000000080 000000000000f87f")
	golden(t, &[3][]uint8{nil, {}, {7, 8}}, "00 01 0301  0708")
	golden(t, &map[uint16]bool{1: true, 256: false}, "0102  0001 00 0100 01")
	golden(t, new(time.Unix(1, 2)), "0c 0100000000000000 02000000")
	golden(t, new(any(int8(5))), "0c 696e7438"+hex.EncodeToString(binary.LittleEndian.AppendUint64(nil, xxhash.Sum64String("i8\n")))+"05")

	type state struct { // the example in docs/formats.md
		Units  []vec
		Target *int32
	}
	s := &state{Units: []vec{{1, 2}, {3, 4}}}
	s.Target = &s.Units[1].Y
	golden(t, s, "0301 0403  01000000 02000000 03000000 04000000")
	golden(t, &struct {
		Target *int32
		Units  []vec
	}{s.Target, s.Units}, "02 06 02 03  03 0400  01000000 02000000 03000000 04000000")
	ring := &list{Value: 1}
	ring.Next = &list{ring, 2}
	golden(t, ring, "01 01000000  0300 02000000")
}

func TestGoldenChecksumsAndShapes(t *testing.T) {
	assert.Equal(t, []uint64{
		0xf95f0714fd2b151d, 0x940fd0224d9e7e64, 0x5114e5593d2107a4,
		0x50337c7bba0b933d, 0x5e47da0a0df7fac6, 0x18583943fa705bf9,
		0xc4b05c37438360e8,
	}, []uint64{
		checksum(t, &[8]uint64{1, 2, 3}), checksum(t, walkbench.NewFlat()), checksum(t, walkbench.NewSlices(1000)),
		checksum(t, walkbench.NewGraph(1000)), checksum(t, walkbench.NewNested(1000)), inventoryChecksum(t),
		mustWalker[walkbench.Graph](t).Shape(),
	})
}

// inventoryChecksum hashes a state whose interface holds a type of this package.
// A type's tag has its import path, so it is given the one that the sum was pinned with.
func inventoryChecksum(t *testing.T) uint64 {
	tag := func(pkg string) []byte {
		name := pkg + ".boxed"
		return append([]byte{byte(len(name) + 8)}, name...)
	}
	state := newInventory(1)
	encoded, err := mustWalker[inventory](t).Encode(nil, state)
	require.NoError(t, err)
	require.Equal(t, xxhash.Sum64(encoded), checksum(t, state))
	here, pinned := reflect.TypeFor[boxed]().PkgPath(), "github.com/rollback/rollback/internal/walk_test"
	return xxhash.Sum64(bytes.Replace(encoded, tag(here), tag(pinned), 1))
}

func TestShapeIsBlindToNames(t *testing.T) {
	type other struct {
		link *struct {
			rest *other
			n    int32
		}
		sprite func() `rollback:"shared"`
		n      int32
	}
	_ = other{nil, nil, 0}
	assert.Equal(t, mustWalker[list](t).Shape(), mustWalker[other](t).Shape())
	assert.Equal(t, mustWalker[int](t).Shape(), mustWalker[int64](t).Shape())

	seen := map[uint64]reflect.Type{}
	for _, typ := range typesOf(
		int8(0), uint8(0), false, "", []byte{}, [1]byte{}, [2]byte{}, new(byte), map[byte]int{}, map[int]byte{}, list{},
		struct{ A, B int32 }{}, world[vec]{}, world[*list]{}, world[any]{}, world[time.Time]{}, [][]byte{}, [][][]byte{},
	) {
		w, err := walk.NewDynamic(typ)
		require.NoError(t, err)
		assert.Nil(t, seen[w.Shape()], typ)
		seen[w.Shape()] = typ
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func refuses[T any](t *testing.T, data []byte, want string) {
	t.Helper()
	w, store := mustWalker[T](t), new(walk.Store[T])
	var err error
	allocated := allocatedBy(func() { err = w.Decode(data, store) })
	assert.ErrorContains(t, err, want)
	assert.Less(t, allocated, uint64(1<<20+400*len(data)))
	assert.Zero(t, store.Value)
}

func TestDecodeRefuses(t *testing.T) {
	type sprite struct {
		Pixels [1 << 10]byte `rollback:"shared"`
	}
	for _, huge := range []string{"ffffffff07", "ffffffffffffffffff01"} {
		refuses[[]uint64](t, unhex(t, huge+"01"), "declared length")
		refuses[[]sprite](t, unhex(t, huge+"01"), "declared length")
		refuses[[][1 << 20]byte](t, unhex(t, huge+"01"), "declared length")
		refuses[map[int]int](t, unhex(t, "01"+huge), "declared length")
		refuses[*int](t, unhex(t, "0200"+huge+"00"), "declared length")
		refuses[string](t, unhex(t, huge), "ends early")
	}
	// Each of a thousand slices claims the same bytes.
	refuses[[1000][]byte](t, append(bytes.Repeat(unhex(t, "914e01"), 1000), make([]byte, 10_000)...), "declared length")
	refuses[vec](t, unhex(t, "01000000"), "ends early")
	refuses[int8](t, unhex(t, "0100"), "goes on")
	refuses[bool](t, unhex(t, "02"), "neither 0 nor 1")
	refuses[float32](t, unhex(t, "0100c07f"), "canonical")
	refuses[string](t, unhex(t, "8000"), "canonical")
	refuses[map[byte]byte](t, unhex(t, "0102 0200 0100"), "canonical")
	refuses[map[byte]byte](t, unhex(t, "0102 0100 0100"), "canonical")
	refuses[*byte](t, unhex(t, "02000200 0708"), "canonical") // a byte that nothing covers
	refuses[*byte](t, unhex(t, "0900"), "reference")
	refuses[world[*int64]](t, unhex(t, "0300"), "reference") // a pointer read as an integer
	refuses[[2][]byte](t, unhex(t, "0201 030400 07"), "reference")
	refuses[struct {
		A map[byte]byte
		B map[byte]*byte
	}](t, unhex(t, "0100 04"), "reference")
	refuses[actor](t, encode(t, new(any(1))), "cannot hold a int")
	type unregistered struct{ N int }
	refuses[any](t, encode(t, new(any(unregistered{1}))), `walk_test.unregistered" is not registered`)
	slice := encode(t, new(any([]byte(nil))))
	refuses[map[any]bool](t, append(append(unhex(t, "0101"), slice...), 1), "a map key of type []uint8")

	level := encode(t, new(any(boxed{})))
	refuses[any](t, append(bytes.Repeat(level[:len(level)-1], 20_000), 0), "more than 10000 deep")
	if math.MaxInt == math.MaxInt32 {
		refuses[int](t, unhex(t, "0000000001000000"), "32 bits")
	}
}

func TestDecodeRefusesQuadraticWork(t *testing.T) {
	// 3,000 slices of one array of 3,000 pointers, each a little shorter than the last.
	const n = 3000
	windows, array := make([][]*byte, n), make([]*byte, n)
	for i := range windows {
		windows[i] = array[:n-i]
	}
	err := mustWalker[[][]*byte](t).Decode(encode(t, &windows), new(walk.Store[[][]*byte]))
	assert.ErrorContains(t, err, "too many references")
}

type fuzzState struct {
	Creature creature
	Keys     map[any][]uint16
	Floats   map[float32]string
	Shorts   [2]*[2]int16
	Flags    []bool
	Nothing  []struct{}
	Root     *fuzzState
	Count    int
}

func FuzzDecodeState(f *testing.F) {
	for seed := range uint64(20) {
		filler := newFiller(seed)
		filler.budget = int(2 * seed)
		f.Add(encode(f, filler.make(reflect.TypeFor[fuzzState]()).Interface().(*fuzzState)))
	}
	w, store, live := mustWalker[fuzzState](f), new(walk.Store[fuzzState]), new(fuzzState)
	f.Fuzz(func(t *testing.T, data []byte) {
		before := encode(t, &store.Value)
		if w.Decode(data, store) != nil {
			require.Equal(t, before, encode(t, &store.Value))
			return
		}
		require.NoError(t, w.Load(live, store))
		require.Equal(t, data, encode(t, live))
	})
}
