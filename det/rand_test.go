package det_test

import (
	"encoding/json"
	"math"
	"math/bits"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/det"
)

// requireUniform wants each of n outcomes within five standard deviations of its share.
func requireUniform[T comparable](t *testing.T, n int, draw func() T) {
	t.Helper()
	const share = 2500
	counts := map[T]int{}
	for range n * share {
		counts[draw()]++
	}
	require.Len(t, counts, n)
	for outcome, count := range counts {
		require.InDelta(t, share, count, 5*math.Sqrt(share), "outcome %v", outcome)
	}
}

func TestDrawsAreUniform(t *testing.T) {
	r := det.NewRand(7)
	requireUniform(t, 7, func() int { return r.IntN(7) })
	requireUniform(t, 6, func() int { return r.IntBetween(-2, 3) })
	requireUniform(t, 8, func() det.Fixed { return r.Fixed() / (det.One / 8) })
	requireUniform(t, 8, func() det.Fixed { return r.Angle() / (det.Pi / 4) })
	requireUniform(t, 2, func() bool { return r.Chance(det.Half) })
	requireUniform(t, 4, func() det.Fixed { return r.FixedBetween(det.MinFixed, det.MaxFixed) >> 62 })
	requireUniform(t, 24, func() [4]int {
		deck := [4]int{1, 2, 3, 4}
		det.Shuffle(&r, deck[:])
		return deck
	})
}

// Scaling 64 bits to three quarters of their range without drawing again would
// give every third value twice its share, and a remainder the lowest third.
func TestHugeRangesHaveNoBias(t *testing.T) {
	r := det.NewRand(8)
	draw := func() uint64 { return uint64(r.FixedBetween(det.MinFixed, 1<<62-1)) + 1<<63 }
	requireUniform(t, 3, func() uint64 { return draw() % 3 })
	requireUniform(t, 3, func() uint64 { return draw() >> 62 })
}

func TestNeighbouringSeedsAreUnrelated(t *testing.T) {
	var seed uint64
	requireUniform(t, 16, func() uint64 {
		a, b := det.NewRand(seed), det.NewRand(seed+1)
		seed += 2
		return bits.RotateLeft64(a.Uint64()^b.Uint64(), 2) % 16
	})
}

func TestEmptyRangesDrawNothing(t *testing.T) {
	var r det.Rand
	require.Zero(t, r.IntN(0))
	require.Zero(t, r.IntN(math.MinInt))
	require.Equal(t, 5, r.IntBetween(5, 4))
	require.Equal(t, det.One, r.FixedBetween(det.One, 0))
	det.Shuffle(&r, []int(nil))
	require.Zero(t, r)
	require.Equal(t, 5, r.IntBetween(5, 5))
	require.False(t, r.Chance(0))
	require.True(t, r.Chance(det.One))
}

func TestACopyRepeatsAndAForkDoesNot(t *testing.T) {
	r := det.NewRand(9)
	fork := r.Fork()
	saved := r
	next := r.Uint64()
	require.Equal(t, next, saved.Uint64())
	require.NotEqual(t, next, fork.Uint64())
}

func TestAGeneratorSurvivesJSON(t *testing.T) {
	type save struct{ Dice det.Rand }
	before, after := save{det.NewRand(1)}, save{}
	data, err := json.Marshal(before)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &after))
	require.Equal(t, before, after)

	const pinned = "000102030405060708090a0b0c0d0e0f"
	require.NoError(t, after.Dice.UnmarshalText([]byte(pinned)))
	for _, bad := range []string{"", pinned[2:], pinned + "00", "x" + pinned[1:]} {
		require.ErrorIs(t, after.Dice.UnmarshalText([]byte(bad)), strconv.ErrSyntax)
	}
	require.Equal(t, "Rand("+pinned+")", after.Dice.String())
}
