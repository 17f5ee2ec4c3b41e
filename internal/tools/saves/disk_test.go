package saves

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFailedSaveLeavesTheOneBeforeAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "slot")
	require.NoError(t, Disk{}.Replace(file, strings.NewReader("older")))
	require.NoError(t, Disk{}.Replace(file, strings.NewReader("old")))
	broken := errors.New("broken")
	assert.ErrorIs(t, Disk{}.Replace(file, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))), broken)
	assert.ErrorIs(t, Disk{}.Replace(filepath.Join(dir, "no folder", "slot"), strings.NewReader("new")), os.ErrNotExist)
	kept, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "old", string(kept))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}
