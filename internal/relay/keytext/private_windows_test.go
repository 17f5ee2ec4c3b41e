package keytext

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"
)

func TestOnWindowsOnlyItsOwnerCanReadASecret(t *testing.T) {
	const everyone = ";WD)"
	listOf := func(path string) string {
		list, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
		require.NoError(t, err)
		return list.String()
	}
	dir := t.TempDir()
	open, err := windows.SecurityDescriptorFromString("D:(A;OICI;FA;;;WD)")
	require.NoError(t, err)
	acl, _, err := open.DACL()
	require.NoError(t, err)
	require.NoError(t, windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, acl, nil))

	ticket, key, plain := filepath.Join(dir, "ticket"), filepath.Join(dir, "key"), filepath.Join(dir, "plain")
	require.NoError(t, os.WriteFile(plain, nil, 0o600))
	require.Contains(t, listOf(plain), everyone, "a mode does nothing")
	require.NoError(t, os.WriteFile(ticket, nil, 0o600))
	require.NoError(t, WriteFile(ticket, "secret"))
	require.NoError(t, CreateFile(key, "secret"))
	assert.NotContains(t, listOf(ticket), everyone)
	assert.NotContains(t, listOf(key), everyone)
	assert.ErrorIs(t, CreateFile(key, "another"), os.ErrExist)
}
