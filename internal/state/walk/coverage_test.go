package walk

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCoverageAgreesWithComparingEveryPair(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var c coverage
	outcomes := map[bool]int{}
	for range 3000 {
		var spans []span
		overlaps := func(s span) bool {
			return slices.ContainsFunc(spans, func(o span) bool { return o.start < s.end && s.start < o.end })
		}
		draw := func() span {
			size, start := 1+uintptr(r.IntN(1<<r.IntN(19))), 1<<24+uintptr(r.IntN(1<<22))
			if len(spans) > 0 && r.IntN(3) == 0 { // within a byte of another's edge
				other := spans[r.IntN(len(spans))]
				start = []uintptr{other.end, other.start - size}[r.IntN(2)] + uintptr(r.IntN(3)) - 1
			}
			return span{start, start + size}
		}
		c.reset()
		got, want := true, true
		for range r.IntN(12) {
			s := draw()
			got, want = got && c.add(s.start, s.end-s.start), want && !overlaps(s)
			spans = append(spans, s)
		}
		require.Equal(t, want, got && c.seal())
		outcomes[want]++
		for i := 0; i < 5 && want; i++ {
			s := draw()
			require.Equal(t, overlaps(s), c.touches(s))
		}
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), 500)
}

func TestSorterSorts(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var s sorter
	for _, n := range []int{0, 1, minRadixSort - 1, minRadixSort, 3000} {
		for _, mask := range []uint64{0, 1 << 63, 0xff00_0000_0fff_fff8, 1<<64 - 1} {
			s.reset()
			for i := range n {
				s.add(r.Uint64()&mask, i)
			}
			added, got := slices.Clone(s.items), slices.Clone(s.sort())
			require.True(t, slices.IsSortedFunc(got, func(a, b sortItem) int { return cmp.Compare(a.key, b.key) }))
			slices.SortFunc(got, func(a, b sortItem) int { return cmp.Compare(a.index, b.index) })
			require.True(t, slices.Equal(added, got))
		}
	}
}
