package walk_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/state/walkbench"
)

func mustWalker[T any](t require.TestingT) *walk.Walker[T] {
	w, err := walk.New[T]()
	require.NoError(t, err)
	return w
}

// againstHand runs both functions in turns and reports the ratio of their
// fastest runs, which other work on the machine disturbs the least.
func againstHand(b *testing.B, ours, hand func() error) {
	const turn = 8 // so that each has warm caches
	fastest := [2]time.Duration{time.Hour, time.Hour}
	for b.Loop() {
		for i, run := range []func() error{ours, hand} {
			for range turn {
				start := time.Now()
				if err := run(); err != nil {
					b.Fatal(err)
				}
				fastest[i] = min(fastest[i], time.Since(start))
			}
		}
	}
	b.ReportMetric(float64(fastest[0]), "ns/op")
	b.ReportMetric(float64(fastest[0])/float64(fastest[1]), "x-hand")
}

func benchmarkState[T any](b *testing.B, state *T, byHand func(dst, src *T), change func()) {
	w, store, plain, live := mustWalker[T](b), new(walk.Store[T]), new(T), new(T)
	hand := func() error { byHand(plain, state); return nil }
	require.NoError(b, w.Save(store, state))
	b.Run("Save", func(b *testing.B) { againstHand(b, func() error { return w.Save(store, state) }, hand) })
	if change != nil {
		b.Run("SaveChanging", func(b *testing.B) {
			againstHand(b, func() error { change(); return w.Save(store, state) }, hand)
		})
	}
	b.Run("Load", func(b *testing.B) { againstHand(b, func() error { return w.Load(live, store) }, hand) })
	b.Run("Hash", func(b *testing.B) { againstHand(b, func() error { _, err := w.Hash(state); return err }, hand) })
}

func BenchmarkFlat(b *testing.B) { benchmarkState(b, walkbench.NewFlat(), walkbench.CopyFlat, nil) }

func BenchmarkSlices(b *testing.B) {
	benchmarkState(b, walkbench.NewSlices(walkbench.Entities), walkbench.CopySlices, nil)
}

// Here the hand-written rival only hashes the entities' memory, padding and all.
func BenchmarkChecksum(b *testing.B) {
	w, s := mustWalker[walkbench.Army](b), walkbench.NewArmy(walkbench.Entities)
	memory := bytes.Repeat([]byte{1}, len(s.Soldiers)*int(unsafe.Sizeof(s.Soldiers[0])))
	againstHand(b, func() error { _, err := w.Hash(s); return err }, func() error { xxhash.Sum64(memory); return nil })
}

func BenchmarkPreallocated(b *testing.B) {
	s := walkbench.NewSlices(walkbench.Entities)
	s.Units, s.Projectiles = slices.Grow(s.Units, 100_000), slices.Grow(s.Projectiles, 100_000)
	benchmarkState(b, s, walkbench.CopySlices, nil)
}

func BenchmarkGraph(b *testing.B) {
	s, i := walkbench.NewGraph(walkbench.Entities), 0
	benchmarkState(b, s, walkbench.CopyGraph, func() { // an actor is replaced, and takes a target
		i = (i + 997) % len(s.Actors)
		a := &walkbench.Actor{Body: s.Actors[i].Body, Target: s.Actors[i/2]}
		s.Actors[i], s.ByID[a.ID] = a, a
	})
}

// Only a map leads to the actors, so they are met in a new order every time.
func BenchmarkMapOnly(b *testing.B) {
	type actors = map[uint32]*walkbench.Actor
	s := walkbench.NewGraph(walkbench.Entities).ByID
	for _, a := range s {
		a.Target = nil
	}
	benchmarkState(b, &s, func(dst, src *actors) {
		if *dst == nil {
			*dst = actors{}
		}
		maps.DeleteFunc(*dst, func(id uint32, _ *walkbench.Actor) bool { return (*src)[id] == nil })
		for id, a := range *src {
			to := (*dst)[id]
			if to == nil {
				to = new(walkbench.Actor)
				(*dst)[id] = to
			}
			*to = *a
		}
	}, nil)
}

// The actors lie in one slice and point to each other there, so their runs overlap.
func BenchmarkInterior(b *testing.B) {
	actors := make([]walkbench.Actor, walkbench.Entities)
	for i := range actors {
		actors[i].ID = uint32(i)
		if i%4 == 0 {
			actors[i].Target = &actors[i*997%len(actors)]
		}
	}
	benchmarkState(b, &actors, func(dst, src *[]walkbench.Actor) {
		*dst = append((*dst)[:0], *src...)
		for i := range *dst {
			if a := &(*dst)[i]; a.Target != nil {
				a.Target = &(*dst)[a.Target.ID]
			}
		}
	}, nil)
}

func BenchmarkNested(b *testing.B) {
	s, i := walkbench.NewNested(walkbench.Entities), 0
	benchmarkState(b, s, walkbench.CopyNested, func() { // a carrier gets new items
		i = (i + 997) % len(s.Carriers)
		s.Carriers[i].Items = make([]uint32, 1+i%8)
	})
}

// Caches make every copy slower per byte as it grows, so growth too is shown against the hand-written one.
func benchmarkGrowth[T any](b *testing.B, name string, build func(entities int) *T, byHand func(dst, src *T)) {
	for _, entities := range []int{2_000, 20_000, 200_000} { // 100 KB to 10 MB
		b.Run(fmt.Sprintf("%s/%d", name, entities), func(b *testing.B) { benchmarkState(b, build(entities), byHand, nil) })
	}
}

func BenchmarkGrowth(b *testing.B) {
	benchmarkGrowth(b, "Slices", walkbench.NewSlices, walkbench.CopySlices)
	benchmarkGrowth(b, "Graph", walkbench.NewGraph, walkbench.CopyGraph)
}

func BenchmarkSmallState(b *testing.B) {
	w := mustWalker[[8]uint64](b)
	var state [8]uint64
	var store walk.Store[[8]uint64]
	for b.Loop() {
		_ = w.Save(&store, &state)
		_ = w.Load(&state, &store)
	}
}

func benchmarkInput[I any](b *testing.B) {
	c, err := walk.NewInputCodec[I]()
	require.NoError(b, err)
	var v I
	buf := c.Append(nil, &v)
	b.Run("Append", func(b *testing.B) {
		for b.Loop() {
			buf = c.Append(buf[:0], &v)
		}
	})
	b.Run("Decode", func(b *testing.B) {
		for b.Loop() {
			_ = c.Decode(buf, &v)
		}
	})
}

func BenchmarkInput(b *testing.B) {
	b.Run("Packed", benchmarkInput[pad])
	b.Run("Bools", benchmarkInput[keys])
	b.Run("Mixed", benchmarkInput[struct {
		Fire bool
		Aim  float32
	}])
}
