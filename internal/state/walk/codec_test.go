package walk_test

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/rules"
	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/testing/allocs"
)

// A script cannot be walked without its codec.
type script struct {
	text []byte
	run  func()
}

// A handle is small enough for an interface to hold it directly.
type handle struct{ n *int }

func registerCodecs(t *testing.T) {
	require.NoError(t, rules.RegisterCodec(
		func(dst, src *script) {
			if string(src.text) == "panic" {
				panic("copy")
			}
			dst.text, dst.run = append(dst.text[:0], src.text...), src.run
		},
		func(buf []byte, v *script) ([]byte, error) {
			if string(v.text) == "secret" {
				return nil, errors.New("cannot tell")
			}
			return append(buf, v.text...), nil
		},
		func(data []byte, v *script) error {
			v.text = data
			if data[0] == '!' {
				return errors.New("bad script")
			}
			return nil
		}))
	require.NoError(t, rules.RegisterCodec(
		func(dst, src *handle) { dst.n = new(*src.n) },
		func(buf []byte, v *handle) ([]byte, error) { return append(buf, byte(*v.n)), nil },
		func(data []byte, v *handle) error { v.n = new(int(data[0])); return nil }))
	require.NoError(t, walk.RegisterType[script]())
	require.NoError(t, walk.RegisterType[handle]())
}

func TestCodecsApplyAtAnyDepth(t *testing.T) {
	registerCodecs(t)
	type state struct {
		Main  script
		Many  []script
		Named map[int]script
		Held  []any
		Same  *script
	}
	text := func(s string) script { return script{text: []byte(s)} }
	s := &state{Main: text("a"), Named: map[int]script{1: text("b")}, Held: []any{text("c"), handle{new(4)}}}
	for range 10 {
		s.Many = append(s.Many, text("d"))
	}
	s.Same = &s.Many[9]
	eachCopy(t, s, func(t *testing.T, got *state) {
		assert.Equal(t, s, got)
		assert.Same(t, &got.Many[9], got.Same)
		for _, part := range []script{got.Main, got.Many[0], got.Named[1], got.Held[0].(script)} {
			part.text[0]++
		}
		*got.Held[1].(handle).n++
	})

	s.Held = nil
	w, store := mustWalker[state](t), new(walk.Store[state])
	require.NoError(t, w.Save(store, s))
	assert.Zero(t, allocs.PerRun(3, func() { _ = w.Save(store, s) }), "a codec can reuse its storage")

	table := []byte("table")
	s.Main.text, store.Value.Main.text = table, table
	require.NoError(t, w.Save(store, &state{Main: text("x")}))
	require.NoError(t, w.Load(s, store))
	assert.Equal(t, "table", string(table))
}

func TestCodecFailures(t *testing.T) {
	registerCodecs(t)
	w, store := mustWalker[[]script](t), new(walk.Store[[]script])
	_, err := w.Hash(&[]script{{text: []byte("secret")}})
	assert.ErrorContains(t, err, "encoding a walk_test.script: cannot tell")
	assert.ErrorContains(t, w.Decode([]byte{2, 1, 1, '!'}, store), "decoding a walk_test.script: bad script")
	assert.ErrorContains(t, w.Decode([]byte{2, 1, 0}, store), "panicked")
	assert.PanicsWithValue(t, "copy", func() { _ = w.Save(store, &[]script{{text: []byte("panic")}}) })
	good := []script{{text: []byte("a")}}
	require.NoError(t, w.Save(store, &good))
	assert.Equal(t, good, store.Value)
	assert.ErrorContains(t, rules.RegisterCodec[script](nil, nil, nil), "all three functions")
}

func TestRegisterTypeRefuses(t *testing.T) {
	assert.ErrorContains(t, walk.RegisterType[actor](), "is an interface")
	assert.ErrorContains(t, walk.RegisterType[*world[func()]](), ".Field: func() cannot")
	assert.ErrorContains(t, walk.RegisterType[ignoring](), "ignoring.Cache: a field tagged")
	{
		type twice struct{ N int }
		require.NoError(t, walk.RegisterType[twice]())
		require.NoError(t, walk.RegisterType[*twice]())
	}
	type twice struct{ N int }
	assert.ErrorContains(t, walk.RegisterType[twice](), "another type named")
}

func TestStandardTypes(t *testing.T) {
	type state struct {
		Now, Never time.Time
		Big        *big.Int
		Addr       netip.AddrPort
		Random     *rand.Rand
	}
	require.NoError(t, walk.RegisterType[rand.PCG]())
	s := &state{
		Now: time.Now(), Big: new(big.Int).Lsh(big.NewInt(-3), 100),
		Addr: netip.MustParseAddrPort("127.0.0.1:1"), Random: rand.New(rand.NewPCG(1, 2)),
	}
	eachCopy(t, s, func(t *testing.T, got *state) {
		assert.True(t, got.Now.Equal(s.Now) && got.Never.IsZero() && got.Big.Cmp(s.Big) == 0 && got.Addr == s.Addr)
		assert.Equal(t, rand.NewPCG(1, 2).Uint64(), got.Random.Uint64())
		got.Big.Add(got.Big, big.NewInt(1))
	})
	assert.Equal(t, encode(t, &s.Now), encode(t, new(s.Now.In(time.FixedZone("east", 3600)))))
}

func TestWalkersAndRegistrationsMayRunTogether(t *testing.T) {
	var group sync.WaitGroup
	for seed := range uint64(4) {
		state := newFiller(seed).make(reflect.TypeFor[fuzzState]()).Interface().(*fuzzState)
		group.Go(func() {
			assert.NoError(t, walk.RegisterType[world[vec]]())
			w, err := walk.New[fuzzState]()
			assert.NoError(t, err)
			data, err := w.Encode(nil, state)
			assert.NoError(t, err)
			assert.NoError(t, w.Decode(data, new(walk.Store[fuzzState])))
		})
	}
	registerCodecs(t)
	group.Wait()
}
