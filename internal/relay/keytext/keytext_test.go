package keytext

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var data = []byte{0xab, 0xcd, 0xef}

func TestWhatEditorsDoIsPassedOver(t *testing.T) {
	text := SecretKey.Format(data)
	wide := strings.Join(strings.Split(text+"\r\n", ""), "\x00")
	for _, variant := range []string{
		text, "\ufeff" + text + "\r\n", strings.ToUpper(text), "“" + text + "”", "# made in May\r\n\n  " + text + " # live\n",
		text[:16] + "\n" + text[16:], strings.ReplaceAll(text, "-", "–"), text + "\n\x1a",
		"\xff\xfe" + wide + "\x00", "\xfe\xff\x00" + wide, wide + "\x00",
	} {
		got, err := SecretKey.Parse([]byte(variant))
		require.NoError(t, err, "%q", variant)
		assert.Equal(t, data, got)
	}
}

func TestMistakesAreNamedWithoutQuotingTheSecret(t *testing.T) {
	text := SecretKey.Format(data)
	for mistake, want := range map[string]string{
		"# a note\n":                         "empty",
		PublicKey.Format(data):               "a relay's public key, not a relay's secret key",
		"key: " + text:                       `begins with "relay-secret-"`,
		text[:len(text)-1]:                   "cut short or mistyped",
		strings.Replace(text, "ab", "ba", 1): "cut short or mistyped",
		text + " old":                        "only 0 to 9",
		text + "\n" + text:                   "twice",
		strings.Repeat(" ", maxText) + text:  "too long",
	} {
		_, err := SecretKey.Parse([]byte(mistake))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "cdef")
	}
}

func TestFilesArePrivateAndWhole(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	require.NoError(t, CreateFile(path, "first"))
	require.ErrorIs(t, CreateFile(path, "second"), os.ErrExist)
	require.NoError(t, WriteFile(path, "third"))
	assert.ErrorContains(t, WriteFile(dir, "fourth"), "not a regular file")
	text, err := ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "third\n", string(text))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	if info, err := os.Stat(path); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o600, info.Mode().Perm())
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(Ticket.Format(data)))
	f.Add([]byte("\xff\xfe#\x00\n\x00"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if got, err := Ticket.Parse(b); err == nil {
			require.Equal(t, clean([]byte(Ticket.Format(got))), clean(b))
		}
		got, err := Ticket.Parse([]byte(Ticket.Format(b[:min(len(b), 4096)])))
		require.NoError(t, err)
		require.Equal(t, string(b[:min(len(b), 4096)]), string(got))
	})
}
