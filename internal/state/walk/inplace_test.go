package walk_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/rules"
	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/state/walkbench"
)

func inPlaceWalker[T any](t testing.TB) *walk.Walker[T] {
	w, err := walk.NewWith[T](rules.Current(), true)
	require.NoError(t, err)
	return w
}

func sameInBothModes[T any](t *testing.T, state *T) {
	copied, inPlace := mustWalker[T](t), inPlaceWalker[T](t)
	want, err := copied.Encode(nil, state)
	require.NoError(t, err)
	for _, part := range []walk.Part{walk.Whole, walk.Checked} {
		got, err := inPlace.EncodeView(nil, walk.View[T]{Root: state}, part)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, copied.Shape(), inPlace.ShapeOf(part))
	}
}

func TestAStateThatCanBeCopiedEncodesTheSameInPlace(t *testing.T) {
	sameInBothModes(t, walkbench.NewGraph(100))
	sameInBothModes(t, walkbench.NewNested(100))
	sameInBothModes(t, newInventory(1))
	sameInBothModes(t, newArena())
}

// A town is reached only through maps with pointer keys.
type town struct {
	People int
	Roads  map[*town]int
}

// buildTowns makes the same graph for each seed, at other addresses and in another order.
func buildTowns(seed uint64, change func([]*town)) *town {
	r, towns := rand.New(rand.NewPCG(seed, 0)), make([]*town, 30)
	for _, i := range r.Perm(len(towns)) {
		towns[i] = &town{People: i % 3, Roads: map[*town]int{}}
	}
	for _, i := range r.Perm(len(towns)) {
		towns[i].Roads[towns[(i+1)%len(towns)]] = 1
		towns[i].Roads[towns[i*7%len(towns)]] += 2
	}
	change(towns)
	return towns[0]
}

func TestPointerKeysHashAlikeWhateverTheirOrder(t *testing.T) {
	w, sums := inPlaceWalker[town](t), map[uint64]string{}
	for name, change := range map[string]func([]*town){
		"nothing":       func([]*town) {},
		"a far value":   func(all []*town) { all[17].People = 9 },
		"a far entry":   func(all []*town) { all[17].Roads[all[18]]++ },
		"one more road": func(all []*town) { all[17].Roads[all[3]] = 0 },
		"where a road leads": func(all []*town) {
			all[1].Roads[all[9]] = all[1].Roads[all[7]]
			delete(all[1].Roads, all[7])
		},
	} {
		first, err := w.Hash(buildTowns(0, change))
		require.NoError(t, err)
		for seed := range uint64(20) {
			sum, err := w.Hash(buildTowns(seed, change))
			require.NoError(t, err)
			require.Equal(t, first, sum, name)
		}
		assert.Empty(t, sums[first], name)
		sums[first] = name
	}
}

func TestADifferenceUnderAPointerKeyIsNamed(t *testing.T) {
	type state struct {
		Units  []*vec
		Threat map[*vec]int
	}
	build := func(threat int) *state {
		s := &state{Units: []*vec{{}, {}}}
		s.Threat = map[*vec]int{s.Units[0]: 1, s.Units[1]: threat}
		return s
	}
	found, err := inPlaceWalker[state](t).Diff(build(2), build(3), 5)
	require.NoError(t, err)
	assert.Equal(t, []walk.Difference{{Path: "Threat[a *walk_test.vec]", A: "2", B: "3"}}, found)
}

type (
	recipe struct {
		Cost  [2]int16
		Needs []*recipe
	}
	// A kitchen has every kind of value that only some modes take.
	kitchen struct {
		Recipe  *recipe
		Tagged  []*recipe `rollback:"shared"`
		Cost    *int16
		Menu    map[string]*recipe
		Stock   map[*recipe]int8
		Heat    map[*vec]int8
		Timer   func()
		Column  reflect.Value
		Held    any
		Profile []int8 `rollback:"unchecked"`
		lock    sync.Mutex
	}
)

var (
	bread        = &recipe{Cost: [2]int16{1, 2}}
	menu         = map[string]*recipe{"toast": {Needs: []*recipe{bread, bread}}}
	registerMenu = sync.OnceValue(func() error { return rules.RegisterShared("menu", menu) })
)

func newKitchen() *kitchen {
	return &kitchen{
		Recipe: bread, Tagged: menu["toast"].Needs, Cost: &bread.Cost[1], Menu: menu,
		Stock: map[*recipe]int8{bread: 1, menu["toast"]: 2}, Held: bread, Profile: []int8{1},
	}
}

func TestDefinitionsAreSentByName(t *testing.T) {
	require.NoError(t, registerMenu())
	w, state := inPlaceWalker[kitchen](t), newKitchen()
	state.lock.Lock()
	data, err := w.Encode(nil, state)
	require.NoError(t, err)
	var decoded walk.Store[kitchen]
	require.NoError(t, w.Decode(data, &decoded))
	assert.Equal(t, newKitchen(), &decoded.Value)
	assert.Same(t, &bread.Cost[1], decoded.Value.Cost)
	assert.Same(t, bread, decoded.Value.Held)
	assert.Same(t, &menu["toast"].Needs[0], &decoded.Value.Tagged[0])

	err = w.Decode(bytes.ReplaceAll(data, []byte("menu"), []byte("Menu")), &decoded)
	assert.ErrorContains(t, err, `no shared definition is named "Menu": call RegisterShared`)
	data[bytes.Index(data, []byte("menu"))+len("menu")]++
	assert.ErrorContains(t, w.Decode(data, &decoded), `the shared definition "menu" has no such walk_test.recipe here`)
}

func TestGoldenChecksumOfWhatNoCopyTakes(t *testing.T) {
	require.NoError(t, registerMenu())
	state := newKitchen()
	state.Heat = map[*vec]int8{{1, 2}: 3}
	state.Timer = func() {}
	state.Held = nil
	sum, err := inPlaceWalker[kitchen](t).Hash(state)
	require.NoError(t, err)
	assert.Equal(t, uint64(0x483c154b47f96d15), sum)
}

// FuzzDecodeInPlace decodes what a peer may send, as a snapshot or for a diagnosis.
func FuzzDecodeInPlace(f *testing.F) {
	require.NoError(f, registerMenu())
	w, state := inPlaceWalker[kitchen](f), newKitchen()
	w.Learn(state)
	seed := func(part walk.Part) {
		data, err := w.EncodeView(nil, walk.View[kitchen]{Root: state}, part)
		require.NoError(f, err)
		require.NoError(f, w.DecodePart(data, new(kitchen), part))
		f.Add(data, bool(part))
	}
	seed(walk.Whole)
	seed(walk.Checked)
	state.Heat = map[*vec]int8{{}: 1}
	state.Timer = func() {}
	state.Column = reflect.ValueOf([]int8{1})
	seed(walk.Checked)
	f.Fuzz(func(t *testing.T, data []byte, checked bool) {
		decoded := new(kitchen)
		if w.DecodePart(data, decoded, walk.Part(checked)) != nil {
			return
		}
		_, _ = w.Diff(state, decoded, 5) // it may refuse, but not crash
		if !checked {
			require.Nil(t, decoded.Timer)
			require.NoError(t, w.Load(new(kitchen), storeOf(t, w, decoded)))
		}
	})
}

func storeOf(t *testing.T, w *walk.Walker[kitchen], state *kitchen) *walk.Store[kitchen] {
	store := new(walk.Store[kitchen])
	require.NoError(t, w.Save(store, state))
	return store
}
