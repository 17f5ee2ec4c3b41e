package walk_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/state/walkbench"
	"github.com/rollback/rollback/internal/testing/allocs"
)

type inventory struct {
	A, B  []int
	Best  *vec
	Index map[int]int
	Held  any
	Self  *inventory
}

func newInventory(n int) *inventory {
	s := &inventory{[]int{n, n}, []int{-n, -n}, &vec{X: int32(n)}, map[int]int{n: n}, boxed{marks: []int16{int16(n)}}, nil}
	s.Self = s
	return s
}

// Whatever is done to the live state or the store, no other memory is overwritten.
func TestReuseWritesOnlyTheStatesOwnMemory(t *testing.T) {
	type scene struct {
		w     *walk.Walker[inventory]
		live  *inventory
		store *walk.Store[inventory]
	}
	detach := func(from *inventory) *inventory {
		kept := *from
		kept.Self = &kept
		return &kept
	}
	for name, disturb := range map[string]func(s scene) (kept *inventory){
		"the state points to tables": func(s scene) *inventory {
			tables := newInventory(5)
			*s.live = *tables
			return tables
		},
		"the game takes parts out of the state": func(s scene) *inventory {
			defer func() { *s.live = inventory{} }()
			return detach(s.live)
		},
		"the game takes half a slice": func(s scene) *inventory {
			kept := &inventory{A: s.live.A[1:]}
			s.live.A = s.live.A[:1:1]
			return kept
		},
		"two slices share an array":  func(s scene) *inventory { s.live.B = s.live.A; return new(inventory) },
		"the state cannot be walked": func(s scene) *inventory { s.live.Held = func() {}; return new(inventory) },
		"the store points to tables": func(s scene) *inventory {
			s.store.Value = *newInventory(5)
			return s.store.Value.Self
		},
		"a second state is loaded": func(s scene) *inventory {
			other := new(inventory)
			require.NoError(t, s.w.Load(other, s.store))
			return other
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene{mustWalker[inventory](t), new(inventory), new(walk.Store[inventory])}
			require.NoError(t, s.w.Save(s.store, newInventory(1)))
			require.NoError(t, s.w.Load(s.live, s.store))
			kept := disturb(s)
			before := encode(t, kept)
			require.NoError(t, s.w.Save(s.store, newInventory(2)))
			require.NoError(t, s.w.Load(s.live, s.store))
			assert.Equal(t, before, encode(t, kept))
			assert.Equal(t, encode(t, newInventory(2)), encode(t, s.live))
		})
	}
}

func TestCopyBetweenStatesThatShareMemory(t *testing.T) {
	for _, self := range []bool{false, true} {
		w, store, live := mustWalker[inventory](t), new(walk.Store[inventory]), newInventory(1)
		if !self {
			live.Self = nil
		}
		require.NoError(t, w.Save(store, live))
		for _, from := range []*inventory{&store.Value, live} {
			*live, store.Value = *from, *from
			var want []byte
			if from == live {
				store.Value.A, store.Value.B = live.B, live.A
				want = encode(t, &store.Value)
				require.NoError(t, w.Load(live, store))
				assert.Equal(t, want, encode(t, live))
			} else {
				live.A, live.B = live.B, live.A
				want = encode(t, live)
				require.NoError(t, w.Save(store, live))
				assert.Equal(t, want, encode(t, &store.Value))
			}
			live.A[0], live.Best.X, live.Index[9] = live.A[0]+1, live.Best.X+1, len(live.Index)
			live.Held.(boxed).marks[0]++
			assert.Equal(t, want, encode(t, &store.Value))
			require.NoError(t, w.Load(live, store))
		}
		want := encode(t, &store.Value)
		require.NoError(t, w.Save(store, &store.Value))
		assert.Equal(t, want, encode(t, &store.Value))
	}
}

func requireNoAllocation[T any](t *testing.T, state *T) {
	w, stores, live := mustWalker[T](t), make([]walk.Store[T], 2), new(T)
	var err error
	frame := func() {
		for i := range stores {
			for _, e := range []error{w.Save(&stores[i], state), w.Load(live, &stores[i]), w.Save(&stores[i], live)} {
				if e != nil {
					err = e
				}
			}
			if _, e := w.Hash(live); e != nil {
				err = e
			}
		}
	}
	frame()
	assert.Zero(t, allocs.PerRun(3, frame), reflect.TypeFor[T]())
	require.NoError(t, err)
	assert.Equal(t, encode(t, state), encode(t, live))
}

func TestASteadyShapeAllocatesNothing(t *testing.T) {
	requireNoAllocation(t, new([8]uint64))
	requireNoAllocation(t, walkbench.NewFlat())
	requireNoAllocation(t, walkbench.NewSlices(1000))
	requireNoAllocation(t, walkbench.NewGraph(1000))
	requireNoAllocation(t, walkbench.NewNested(1000))
	requireNoAllocation(t, newInventory(1))
	requireNoAllocation(t, &map[vec][]string{{1, 2}: {"a"}, {2, 1}: {"b", "c"}, {3, 3}: nil})
	requireNoAllocation(t, &map[string]map[any]any{"a": {1: 2, "b": wrapper{new(creature)}}, "b": {}})
	requireNoAllocation(t, &struct {
		Hooks [2]func() `rollback:"shared"`
		Items []int
	}{Items: []int{1}})
	for seed := range uint64(20) {
		requireNoAllocation(t, newFiller(seed).make(reflect.TypeFor[creature]()).Interface().(*creature))
	}
}
