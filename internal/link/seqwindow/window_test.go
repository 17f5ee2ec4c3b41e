package seqwindow

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWindowAgreesWithASet(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var w Window
	seen, next := map[int64]bool{}, int64(0)
	steps := []int64{-Size - 1, -Size, -Size + 1, -64, -3, -1, 0, 1, 2, 63, Size - 1, Size, 1 << 40}
	for range 20_000 {
		n := max(next+steps[rng.IntN(len(steps))], 0)
		fresh := n >= next-Size && !seen[n]
		require.Equal(t, fresh, w.Fresh(uint64(n)), "%d before %d", n, next)
		if fresh {
			w.Mark(uint64(n))
			seen[n], next = true, max(next, n+1)
		}
		require.EqualValues(t, next, w.Next())
	}
}
