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
		"the game of honest shows: honest won (disputed)",
		"the game of cheat shows: cheat won (agreed)", "the game of accomplice shows: cheat won (agreed)",
		"referee: honest won", "referee: cheat voted for another", "referee: accomplice voted for another",
	} {
		assert.Contains(t, out.String(), want)
	}
	assert.NotContains(t, out.String(), "honest voted")
}
