package walk_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walk"
)

// Under -race, this checks that no pointer to a key is made where there is no key.
func TestEmptyMapsOfEveryFastKind(t *testing.T) {
	type state struct {
		Names   map[string]int
		Numbers map[int64]*int
		Other   map[[2]int]string
	}
	w, err := walk.New[state]()
	require.NoError(t, err)
	live := state{map[string]int{}, map[int64]*int{}, map[[2]int]string{}}
	want, err := w.Hash(&live)
	require.NoError(t, err)
	var saved walk.Store[state]
	for range 3 {
		require.NoError(t, w.Save(&saved, &live))
		live.Names["a"], live.Numbers[1], live.Other[[2]int{}] = 1, new(int), "b"
		require.NoError(t, w.Load(&live, &saved))
		got, err := w.Hash(&live)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
