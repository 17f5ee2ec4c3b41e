package starsim

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSeeds(t *testing.T) {
	// The last ones each found a fault.
	seeds := []uint64{286, 379, 629, 1145}
	for seed := range uint64(150) {
		seeds = append(seeds, seed+1)
	}
	for _, seed := range seeds {
		_, err := Play(Generate(seed), nil)
		require.NoError(t, err)
	}
}
