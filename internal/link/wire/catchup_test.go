package wire

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACatchUpHasExactBytesAndIsChecked(t *testing.T) {
	want := CatchUp{Seat: 3, Received: 1, Played: 0.125, Remaining: 200 * time.Second}
	body := want.Message()[1:]
	assert.Equal(t, "03"+"e807"+"7d"+"c801", fmt.Sprintf("%x", body))
	got, err := ParseCatchUp(body)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	for end := range body {
		_, err = ParseCatchUp(body[:end])
		assert.Error(t, err)
	}
	_, err = ParseCatchUp(CatchUp{Played: 1.5}.Message()[1:])
	assert.Error(t, err)
}
