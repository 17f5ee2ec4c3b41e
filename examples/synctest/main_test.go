package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func TestTheMessageNamesTheField(t *testing.T) {
	nextID = 0
	err := check(buggyStep)
	var mismatch *rollback.MismatchedChecksumError
	require.ErrorAs(t, err, &mismatch)
	require.Equal(t, []rollback.Difference{{Path: "Bullets[0].ID", Ours: "1", Theirs: "2"}}, mismatch.Differences)
	require.ErrorContains(t, err, "Bullets[0].ID")
}

func TestTheFixedGamePasses(t *testing.T) { require.NoError(t, check(fixedStep)) }
