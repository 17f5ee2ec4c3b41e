package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRefereeNamesTheWinnerAndBothCheats(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out))
	for _, want := range []string{
		"player 2 says that player 2 won", "referee: player 0 won",
		"player 1's checksum differs from frame 120", "player 2's checksum differs from frame 120",
	} {
		assert.Contains(t, out.String(), want)
	}
	assert.NotContains(t, out.String(), "player 0's checksum")
}
