package walk_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walk"
)

type owner struct {
	Items  []uint32
	Name   string
	Pairs  [][2]uint32
	Bytes  []byte
	Unused []float64
}

// randomSlice is nil, empty, short or long, and is not zero in its spare capacity.
func randomSlice[E any](r *rand.Rand, element func() E) []E {
	if r.IntN(10) == 0 {
		return nil
	}
	s := make([]E, r.IntN([]int{2, 9, 20, 70, 1500}[r.IntN(1+r.IntN(5))]))
	for i := range s {
		s[i] = element()
	}
	return s[:r.IntN(len(s)+1)]
}

func isOwnCopy[E comparable](t *testing.T, original, copied []E) {
	want := append(slices.Clone(original), make([]E, cap(original)-len(original))...)
	require.Equal(t, [3]any{original == nil, len(original), cap(original)}, [3]any{copied == nil, len(copied), cap(copied)})
	require.True(t, slices.Equal(want, copied[:cap(copied)]), "its spare capacity is zero")
	require.True(t, cap(copied) == 0 || &copied[:1][0] != &original[:1][0])
}

func TestEntitiesThatOwnSlicesAreSavedWhole(t *testing.T) {
	w, store, r := mustWalker[[]owner](t), new(walk.Store[[]owner]), rand.New(rand.NewPCG(3, 4))
	for range 30 {
		state := make([]owner, 8+r.IntN(300))
		for i := range state {
			state[i] = owner{
				Items: randomSlice(r, r.Uint32), Name: "name",
				Pairs: randomSlice(r, func() [2]uint32 { return [2]uint32{r.Uint32(), 1} }), Bytes: randomSlice(r, func() byte { return 0xff }),
			}
		}
		require.NoError(t, w.Save(store, &state))
		for i, saved := range store.Value {
			isOwnCopy(t, state[i].Items, saved.Items)
			isOwnCopy(t, state[i].Pairs, saved.Pairs)
			isOwnCopy(t, state[i].Bytes, saved.Bytes)
			isOwnCopy(t, state[i].Unused, saved.Unused)
		}
	}
}

func TestOwnedSlicesThatOverlapStillDoInTheCopy(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		state := make([]owner, 3000)
		for i := range state {
			state[i].Items = make([]uint32, 1+r.IntN(16))
		}
		first := r.IntN(len(state))
		second := (first + 1 + r.IntN(len(state)-1)) % len(state)
		last := len(state[first].Items) - 1
		state[second].Items = state[first].Items[last:]
		var store walk.Store[[]owner]
		require.NoError(t, mustWalker[[]owner](t).Save(&store, &state))
		require.Same(t, &store.Value[first].Items[last], &store.Value[second].Items[0])
	}
}
