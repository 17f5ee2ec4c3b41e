package walk_test

import (
	"math"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/state/walkbench"
	"github.com/rollback/rollback/internal/testing/allocs"
)

func encode[T any](t testing.TB, v *T) []byte {
	data, err := mustWalker[T](t).Encode(nil, v)
	require.NoError(t, err)
	return data
}

// eachCopy checks the state as it is saved, loaded and decoded.
func eachCopy[T any](t *testing.T, state *T, check func(t *testing.T, got *T)) {
	w, data := mustWalker[T](t), encode(t, state)
	var saved, decoded walk.Store[T]
	loaded := new(T)
	for range 2 {
		require.NoError(t, w.Save(&saved, state))
		require.NoError(t, w.Load(loaded, &saved))
		require.NoError(t, w.Decode(data, &decoded))
	}
	for name, got := range map[string]*T{"saved": &saved.Value, "loaded": loaded, "decoded": &decoded.Value} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, data, encode(t, got))
			check(t, got)
		})
	}
	require.Equal(t, data, encode(t, state), "the original changed")
}

type vec struct{ X, Y int32 }

func TestAliasingSurvives(t *testing.T) {
	type point vec
	type counts map[string]int
	type state struct {
		y           *int32 // comes before the slice that it points into
		units       []vec
		left, right []byte
		grid        [2][3]int
		row         []int
		self        *state
		v           *vec
		p           *point
		m           map[string]int
		named       counts
		held        any
	}
	buf := []byte{0, 1, 2, 3, 4}
	s := &state{units: []vec{{1, 2}, {3, 4}}, left: buf[:3], right: buf[2:], v: &vec{5, 6}, m: map[string]int{"a": 1}}
	s.y, s.row, s.self, s.p, s.named, s.held = &s.units[1].Y, s.grid[1][1:], s, (*point)(s.v), s.m, &s.units[0]
	require.NoError(t, walk.RegisterType[vec]())
	eachCopy(t, s, func(t *testing.T, got *state) {
		assert.Same(t, &got.units[1].Y, got.y)
		assert.Same(t, &got.left[2], &got.right[0])
		assert.Same(t, &got.grid[1][1], &got.row[0])
		assert.Same(t, got, got.self)
		assert.Same(t, got.v, (*vec)(got.p))
		assert.Same(t, &got.units[0], got.held)
		got.m["b"], got.units[0].X, got.left[0], got.v.X = 2, 9, 9, 9
		assert.Equal(t, counts{"a": 1, "b": 2}, got.named)
	})
}

// The first pointer leads to a field of a value whose type only an interface reveals.
func TestPointerToAFieldComesBeforeItsOwner(t *testing.T) {
	type state struct {
		HP    *int16
		Owner any
	}
	c := &creature{hp: 7}
	eachCopy(t, &state{&c.hp, c}, func(t *testing.T, got *state) {
		assert.Same(t, &got.Owner.(*creature).hp, got.HP)
	})
}

func TestCapacityIsKeptAndHoldsNothing(t *testing.T) {
	type state struct{ Head, Tail, Empty []int }
	w, store, live := mustWalker[state](t), new(walk.Store[state]), new(state)
	for _, length := range []int{6, 1} {
		buf := []int{1, 2, 3, 4, 5, 6}
		require.NoError(t, w.Save(store, &state{Head: buf[:length], Tail: buf[3:4], Empty: []int{7, 8}[:length/6]}))
		require.NoError(t, w.Load(live, store))
	}
	for _, got := range []*state{&store.Value, live} {
		assert.Equal(t, []int{1, 0, 0, 4, 0, 0}, got.Head[:cap(got.Head)])
		assert.Equal(t, []int{0, 0}, got.Empty[:cap(got.Empty)])
		assert.Same(t, &got.Head[:4][3], &got.Tail[0])
	}
}

// A store remembers which long stretches it has zeroed, while lengths and places change.
func TestLongSpareCapacityHoldsNothing(t *testing.T) {
	type state struct {
		Pools [2][]int32
		Names []string
		Late  *int32
	}
	w, store, f := mustWalker[state](t), new(walk.Store[state]), newFiller(1)
	for round := range 400 {
		var s, want state
		for i := range s.Pools {
			length, capacity := f.IntN(1000), 2000+500*f.IntN(2)
			s.Pools[i], want.Pools[i] = slices.Repeat([]int32{1}, capacity)[:length:capacity], make([]int32, capacity)
			copy(want.Pools[i], s.Pools[i])
		}
		s.Names, want.Names = slices.Repeat([]string{"a"}, 600)[:f.IntN(300):600], make([]string, 600)
		copy(want.Names, s.Names)
		if i := f.IntN(2000); round > 200 && round%2 == 0 {
			s.Late, want.Pools[0][i] = &s.Pools[0][:2000][i], 1
		}
		require.NoError(t, w.Save(store, &s))
		for i, got := range store.Value.Pools {
			require.True(t, slices.Equal(want.Pools[i], got[:cap(got)]), "round %d", round)
		}
		require.True(t, slices.Equal(want.Names, store.Value.Names[:600]), "round %d", round)
	}
}

func TestOddValuesSurvive(t *testing.T) {
	type state struct {
		Nil, Empty []int
		NoMap, Map map[int]int
		Nothing    *struct{}
		Nothings   []struct{}
		Set        map[struct{}]struct{}
		NaNs       map[float64]int
		Zero       float64
		Typed      any
		_          [0]func()
	}
	s := &state{
		Empty: []int{}, Map: map[int]int{}, Nothing: &struct{}{}, Nothings: make([]struct{}, math.MaxInt32),
		Set: map[struct{}]struct{}{{}: {}}, NaNs: map[float64]int{1: 1}, Zero: math.Copysign(0, -1), Typed: (*int16)(nil),
	}
	for i := range 20 {
		s.NaNs[math.NaN()] = i / 2
	}
	eachCopy(t, s, func(t *testing.T, got *state) {
		assert.True(t, got.Nil == nil && got.Empty != nil && got.NoMap == nil && got.Map != nil && got.Nothing != nil)
		assert.Equal(t, []int{math.MaxInt32, 1, 21}, []int{len(got.Nothings), len(got.Set), len(got.NaNs)})
		assert.True(t, math.Signbit(got.Zero))
		assert.Equal(t, (*int16)(nil), got.Typed)
	})
}

type list struct {
	Next  *list
	Value int32
}

func TestAMillionNodeListNeedsNoStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	nodes := 1_000_000
	if raceEnabled {
		nodes /= 20 // which would still overflow the stack
	}
	head := new(list)
	for i := range nodes {
		head.Next = &list{head.Next, int32(i)}
	}
	w, store := mustWalker[list](t), new(walk.Store[list])
	require.NoError(t, w.Decode(encode(t, head), store))
	last, count := &store.Value, 0
	for ; last.Next != nil; last = last.Next {
		count++
	}
	require.Equal(t, nodes, count)
	last.Value = 5
	differences, err := w.Diff(head, &store.Value, 3)
	require.NoError(t, err)
	require.Len(t, differences, 1)
	assert.Regexp(t, `^Next\.Next.{200,260}Next\.Value$`, differences[0].Path)
}

func TestTaggedFields(t *testing.T) {
	type unit struct {
		Sprite *[]byte    `rollback:"shared"`
		Hooks  [2]func()  `rollback:"shared"`
		Table  []int      `json:"table" rollback:"shared"`
		Extra  any        `rollback:"shared"`
		Done   chan error `rollback:"shared"`
		HP     int
	}
	type player struct {
		Score int
		Lag   int `rollback:"-"`
	}
	type state struct {
		Lock    sync.Mutex `rollback:"-"`
		Units   []unit
		Players [20]player
	}
	w, store := mustWalker[state](t), new(walk.Store[state])
	original := unit{new([]byte), [2]func(){}, []int{1}, new(int), make(chan error), 3}
	live := &state{Units: []unit{original}}
	live.Players[19] = player{1, 1}
	require.NoError(t, w.Save(store, live))
	data := encode(t, live)
	assert.Equal(t, player{1, 0}, store.Value.Players[19])

	live.Units[0], live.Players[19] = unit{HP: 3}, player{1, 2}
	assert.Equal(t, data, encode(t, live))
	live.Players[19].Score++
	require.NoError(t, w.Load(live, store))
	assert.Equal(t, player{1, 2}, live.Players[19])
	assert.Equal(t, original, live.Units[0])
	assert.Same(t, original.Sprite, live.Units[0].Sprite)
	assert.Same(t, &original.Table[0], &live.Units[0].Table[0])

	require.NoError(t, w.Decode(data, store))
	assert.Equal(t, []unit{{HP: 3}}, store.Value.Units)
}

// A copy that hid a pointer from the garbage collector would lose what it points to.
func TestCopiesSurviveGarbageCollection(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	w, store, live := mustWalker[[]creature](t), new(walk.Store[[]creature]), new([]creature)
	for seed := range uint64(30) {
		state := newFiller(seed).make(reflect.TypeFor[[]creature]()).Interface().(*[]creature)
		want := encode(t, state)
		require.NoError(t, w.Save(store, state))
		require.NoError(t, w.Load(live, store))
		runtime.GC()
		require.Equal(t, want, encode(t, live))
	}
}

func TestHandWrittenCopiesAreCorrect(t *testing.T) {
	checkHandCopy(t, walkbench.NewFlat(), walkbench.CopyFlat)
	checkHandCopy(t, walkbench.NewSlices(300), walkbench.CopySlices)
	checkHandCopy(t, walkbench.NewGraph(300), walkbench.CopyGraph)
	checkHandCopy(t, walkbench.NewNested(300), walkbench.CopyNested)
}

func checkHandCopy[T any](t *testing.T, state *T, byHand func(dst, src *T)) {
	plain, store := new(T), new(walk.Store[T])
	byHand(plain, state)
	assert.Zero(t, allocs.PerRun(2, func() { byHand(plain, state) }))
	require.NoError(t, mustWalker[T](t).Save(store, state))
	for _, got := range []*T{plain, &store.Value} {
		o, err := alike(reflect.ValueOf(state), reflect.ValueOf(got), false)
		require.NoError(t, err)
		require.NoError(t, o.separate())
	}
}

// The walker fills these maps as another type, and the test reads them as their own.
func TestMapTwinsAgreeWithTheRealType(t *testing.T) {
	type id int32
	type name string
	for _, key := range typesOf(int16(0), id(0), uint32(0), 0, uintptr(0), int64(0), name("")) {
		for _, value := range typesOf(true, int8(0), float32(0), 0, 0.0, new(int), map[int]int{}) {
			typ := reflect.MapOf(key, value)
			w, err := walk.NewDynamic(typ)
			require.NoError(t, err)
			state, f := reflect.New(typ), newFiller(1)
			state.Elem().Set(reflect.MakeMap(typ))
			for i := range 1000 { // more than one of the map's tables holds
				state.Elem().SetMapIndex(reflect.ValueOf(i).Convert(key), f.temporary(value))
			}
			require.NoError(t, w.Save(state))
			require.Equal(t, 1000, w.Value.Elem().Len())
			for it := state.Elem().MapRange(); it.Next(); {
				got := w.Value.Elem().MapIndex(it.Key())
				if !got.IsValid() || got.IsZero() != it.Value().IsZero() || !got.IsZero() &&
					spell(reflect.Indirect(got)) != spell(reflect.Indirect(it.Value())) {
					require.Fail(t, "an entry is wrong", "%s: %v", typ, it.Key())
				}
			}
		}
	}
}
