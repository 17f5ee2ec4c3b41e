package walk_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rollback/rollback/internal/state/walk"
)

func drawWalker(t *rapid.T) (*walk.Dynamic, reflect.Type) {
	typ := drawType(t)
	w, err := walk.NewDynamic(typ)
	require.NoError(t, err)
	return w, typ
}

func encoded(t *rapid.T, w *walk.Dynamic, v reflect.Value) []byte {
	data, err := w.Encode(v)
	require.NoError(t, err)
	return data
}

func requireCopy(t *rapid.T, original, duplicate reflect.Value, withCapacity bool) {
	o, err := alike(original, duplicate, withCapacity)
	require.NoError(t, err)
	require.NoError(t, o.separate())
}

func TestGeneratedStatesSurviveCopyingAndEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, typ := drawWalker(t)
		live := reflect.New(typ)
		for range 3 { // from the second round on, storage is reused
			state := newFiller(rapid.Uint64().Draw(t, "seed")).make(typ)
			data := encoded(t, w, state)
			sum, err := w.Hash(state)
			require.NoError(t, err)
			require.Equal(t, xxhash.Sum64(data), sum)

			require.NoError(t, w.Save(state))
			require.NoError(t, w.Load(live))
			decoded := reflect.New(typ)
			require.NoError(t, w.Decode(data, decoded))
			requireCopy(t, state, w.Value, true)
			requireCopy(t, w.Value, live, true)
			requireCopy(t, state, decoded, false)
			for _, v := range []reflect.Value{w.Value, live, decoded} {
				require.Equal(t, data, encoded(t, w, v))
			}
		}
	})
}

// The game changes its state at random, and points it at memory that is not its own.
func TestGeneratedRollbacksLeaveOtherMemoryAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, typ := drawWalker(t)
		seed := rapid.Uint64().Draw(t, "seed")
		live := newFiller(seed).make(typ)
		for range 4 {
			require.NoError(t, w.Save(live))
			requireCopy(t, live, w.Value, true)
			saved := encoded(t, w, live)

			game := newFiller(rapid.Uint64().Draw(t, "game"))
			tables := game.make(typ)
			game.all = nil
			game.adopt(live.Elem(), map[any]bool{})
			game.change(rapid.IntRange(0, 6).Draw(t, "changes"))
			if rapid.Bool().Draw(t, "roll back") {
				before := encoded(t, w, tables)
				require.NoError(t, w.Load(live))
				requireCopy(t, w.Value, live, true)
				require.Equal(t, saved, encoded(t, w, live))
				require.Equal(t, before, encoded(t, w, tables))
			}
		}
	})
}

func TestGeneratedStatesDifferExactlyWhenTheOracleSaysSo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, typ := drawWalker(t)
		seed := rapid.Uint64().Draw(t, "seed")
		f := newFiller(seed)
		a, b := newFiller(seed).make(typ), f.make(typ)
		for range 5 {
			_, unlike := alike(a, b, false)
			differences, err := w.Diff(a, b)
			require.NoError(t, err)
			equal := bytes.Equal(encoded(t, w, a), encoded(t, w, b))
			require.Equal(t, equal, len(differences) == 0)
			if equal {
				require.NoError(t, unlike)
			} else {
				require.Error(t, unlike, "%v", differences)
			}
			f.change(1)
		}
	})
}

func TestGeneratedDamageIsRefusedOrCanonical(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, typ := drawWalker(t)
		f := newFiller(rapid.Uint64().Draw(t, "seed"))
		data := encoded(t, w, f.make(typ))
		for i := 0; i < 10 && len(data) > 0; i++ {
			require.Error(t, w.Decode(data[:f.IntN(len(data))], reflect.New(typ)))
			damaged, decoded := slices.Clone(data), reflect.New(typ)
			damaged[f.IntN(len(data))] = byte(f.IntN(8))
			if w.Decode(damaged, decoded) == nil {
				require.NoError(t, w.Save(decoded))
				requireCopy(t, decoded, w.Value, true)
				require.Equal(t, damaged, encoded(t, w, w.Value))
			}
		}
	})
}
