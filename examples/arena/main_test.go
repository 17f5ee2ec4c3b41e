package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func arena(args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = run(args, &out, &errs)
	return code, out.String(), errs.String()
}

func TestMistakesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"fly":                      `no command "fly"`,
		"host":                     "host needs --relay",
		"join --relay 127.0.0.1:1": "join needs --code",
		"watch --players 2":        "not defined: -players",
		"quick":                    "quick needs --relay",
		"--ship barge":             "orb, dart, wing, halo",
		"replay":                   "replay needs a file",
		"replay a b":               `unexpected argument "b"`,
		"replay --bot main.go":     "replay",
		"--frames -1":              "--frames is -1",
		"--netcode psychic":        "psychic",
		"--record nowhere/replay":  "--record",
		"host --bot --relay 127.0.0.1:1 --lag 2s":    "the lag is 2s",
		"host --bot --relay 127.0.0.1:1 --loss NaN":  "the loss is NaN",
		"host --bot --relay 127.0.0.1:1 --players 5": "1 to 4 players, not 5",
	} {
		code, stdout, stderr := arena(strings.Fields(line)...)
		assert.NotZero(t, code, line)
		assert.Empty(t, stdout, line)
		assert.Contains(t, stderr, want, line)
	}
}

func TestHelp(t *testing.T) {
	code, stdout, _ := arena("host", "--help")
	assert.Zero(t, code)
	assert.Contains(t, stdout, "-netcode")
}

func TestAFileThatIsNoTicketIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes")
	require.NoError(t, os.WriteFile(path, []byte("keep me"), 0o600))
	code, _, stderr := arena("host", "--bot", "--relay", "127.0.0.1:1", "--ticket", path)
	assert.Equal(t, 1, code)
	assert.Contains(t, stderr, "ticket")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "keep me", string(content))
}

func TestSoloPlaysThroughItsOwnRelay(t *testing.T) {
	if runtime.GOOS == "js" {
		t.Skip("there is no UDP")
	}
	t.Parallel()
	code, stdout, stderr := arena("--bot", "--frames", "20")
	assert.Zero(t, code, stderr)
	assert.Regexp(t, `^room \w+\nBOT1 is here\n(.*\n)*verified frame 20 checksum [0-9a-f]{16}\n$`, stdout)
}
