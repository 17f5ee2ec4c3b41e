package inplace_test

import (
	"flag"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/inplace"
	"github.com/rollback/rollback/internal/state/rules"
	"github.com/rollback/rollback/internal/state/walk"
)

var seeds = flag.Uint64("seeds", 60, "how many random graphs to save and load")

// A rig is a history and the walker that reads it.
type rig[T any] struct {
	*inplace.History[T]
	t      testing.TB
	walker *walk.Walker[T]
}

func newRig[T any](t testing.TB) rig[T] {
	history, err := inplace.New[T](rules.Current())
	require.NoError(t, err)
	walker, err := walk.NewWith[T](rules.Current(), true)
	require.NoError(t, err)
	return rig[T]{history, t, walker}
}

func (r rig[T]) save(state *T) *inplace.Save {
	saved := new(inplace.Save)
	require.NoError(r.t, r.Save(saved, state))
	return saved
}

func (r rig[T]) load(state *T, saved *inplace.Save) { require.NoError(r.t, r.Load(state, saved)) }

func (r rig[T]) view(saved *inplace.Save) walk.View[T] {
	return walk.View[T]{Root: r.Root(saved), Memory: r.Memory(saved)}
}

func (r rig[T]) hash(v walk.View[T]) uint64 {
	sum, err := r.walker.HashView(v)
	require.NoError(r.t, err)
	return sum
}

func (r rig[T]) hashLive(state *T) uint64 { return r.hash(walk.View[T]{Root: state}) }

// A slot is a save, and what the reference made of the same moment.
type slot struct {
	inplace.Save
	want *reference
	sum  uint64
}

// Saves are loaded in any order, also from branches that a load has left, and
// slot 0 is kept for long, as a replay keeps frame 0.
func TestRandomGraphsAgreeWithAReference(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(5))
	count := *seeds
	if testing.Short() {
		count /= 10
	}
	for seed := range count {
		m, r := newMutator(seed), newRig[node](t)
		slots := make([]slot, 2+seed%7)
		for step := range 150 {
			for range m.IntN(8) {
				m.mutate()
			}
			s := &slots[m.IntN(len(slots))]
			switch roll := m.IntN(10); {
			case s.want == nil || roll < 6 && (s != &slots[0] || step%50 == 0):
				require.NoError(t, r.Save(&s.Save, m.root))
				s.want = referenceOf(m.root)
				s.sum = r.hashLive(m.root)
			case roll < 8:
				checkReading(t, r, m, s, &slots[0])
			default:
				checkLoading(t, r, m, s)
			}
			require.LessOrEqual(t, r.Versions(), 2*(len(slots)+1)+inplace.SpareVersions, "seed %d", seed)
		}
		runtime.GC()
	}
}

func checkReading(t *testing.T, r rig[node], m *mutator, s, other *slot) {
	everything := referenceOf(m.all...)
	require.Equal(t, s.sum, r.hash(r.view(&s.Save)), "a save hashes as the live state did")
	if other.want != nil {
		found, err := r.walker.DiffViews(r.view(&s.Save), r.view(&other.Save), 1)
		require.NoError(t, err)
		require.Equal(t, s.sum != other.sum, len(found) > 0)
	}
	require.Empty(t, everything.changed(nil), "reading a save writes nothing")
}

func checkLoading(t *testing.T, r rig[node], m *mutator, s *slot) {
	everything := referenceOf(m.all...)
	for _, n := range m.all {
		variable(everything, &n.Local)
	}
	r.load(m.root, &s.Save)
	require.Empty(t, s.want.changed(nil), "all that was reached is as it was")
	require.Empty(t, everything.changed(s.want), "nothing else is written")
	require.Equal(t, s.sum, r.hashLive(m.root))
}
