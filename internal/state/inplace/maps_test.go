package inplace_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/inplace"
	"github.com/rollback/rollback/internal/state/rules"
)

// churnMap grows a map past many tables and empties it again, with saves and loads in any order.
func churnMap[K, V comparable](t *testing.T, inSlots bool, key func(int) K, value func(int) V) {
	t.Helper()
	assert.Equal(t, inSlots && rules.MapLayoutIsKnown, inplace.ReadsSlots(reflect.TypeFor[map[K]V]()))
	sizes := []int{6, 40, 2500}
	if testing.Short() {
		sizes = sizes[:2]
	}
	for seed, size := range sizes {
		random, r := rand.New(rand.NewPCG(uint64(seed), 3)), newRig[map[K]V](t)
		state := map[K]V{}
		var saves [4]inplace.Save
		var wanted [len(saves)]map[K]V
		var sums [len(saves)]uint64
		for range 60 {
			deletes := random.IntN(4)
			for range []int{0, 1, 3, size}[random.IntN(4)] {
				if k := key(random.IntN(size)); random.IntN(4) < deletes {
					delete(state, k)
				} else {
					state[k] = value(random.IntN(3))
				}
			}
			i := random.IntN(len(saves))
			if wanted[i] == nil || random.IntN(3) > 0 {
				require.NoError(t, r.Save(&saves[i], &state))
				wanted[i], sums[i] = maps.Clone(state), r.hashLive(&state)
				continue
			}
			require.Equal(t, sums[i], r.hash(r.view(&saves[i])))
			r.load(&state, &saves[i])
			require.True(t, maps.Equal(wanted[i], state), "%T of up to %d", state, size)
		}
	}
}

func TestSlotsAgreeWithReflect(t *testing.T) {
	type padded struct {
		A int8
		B int64
	}
	targets := make([]int, 2500)
	number, pointer := func(i int) int { return i }, func(i int) *int { return &targets[i] }
	churnMap(t, true, number, number)
	churnMap(t, true, func(i int) uint32 { return uint32(i) }, pointer)
	churnMap(t, true, func(i int) uint16 { return uint16(i) }, func(i int) bool { return i > 0 })
	churnMap(t, true, func(i int) [3]byte { return [3]byte{byte(i), byte(i >> 8)} }, func(i int) padded { return padded{1, int64(i)} })
	churnMap(t, true, strconv.Itoa, func(int) struct{} { return struct{}{} })
	churnMap(t, true, func(int) struct{} { return struct{}{} }, strconv.Itoa)
	churnMap(t, true, func(i int) any { return []any{i, strconv.Itoa(i), float64(i)}[i%3] }, func(i int) any { return pointer(i) })
	churnMap(t, true, pointer, func(i int) [128]byte { return [128]byte{127: byte(i)} })
	churnMap(t, false, number, func(i int) [129]byte { return [129]byte{128: byte(i)} })
	churnMap(t, false, func(i int) [20]int64 { return [20]int64{19: int64(i)} }, pointer)
}

func TestALoadKeepsTheLocalFieldsOfAMapsValues(t *testing.T) {
	type sprite struct {
		X       int
		Texture int `rollback:"-"`
	}
	// A NaN cannot be deleted, so the load has to fill that map anew.
	for _, added := range []float64{3, math.NaN()} {
		state, r := map[float64]sprite{1: {X: 1}, 2: {X: 2}}, newRig[map[float64]sprite](t)
		saved := r.save(&state)
		state[1] = sprite{10, 7}
		state[added] = sprite{3, 8}
		delete(state, 2)
		r.load(&state, saved)
		assert.Equal(t, map[float64]sprite{1: {1, 7}, 2: {X: 2}}, state)
	}
}
