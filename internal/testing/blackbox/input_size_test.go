package blackbox_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func TestInputSizeIsWhatAddLocalInputCounts(t *testing.T) {
	for length := rollback.MaxInputSize - 4; length <= rollback.MaxInputSize; length++ {
		session, err := rollback.NewSessionBuilder[string, int]().StartSyncTestSession()
		require.NoError(t, err)
		input := strings.Repeat("x", length)
		size, err := rollback.InputSize(input)
		require.NoError(t, err)
		assert.Equal(t, size <= rollback.MaxInputSize, session.AddLocalInput(0, input) == nil, "%d bytes", size)
	}
	_, err := rollback.InputSize(map[int]int{})
	assert.ErrorIs(t, err, rollback.ErrSerialization)
}
