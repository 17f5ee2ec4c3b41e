package wire

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var create = flag.Bool("create", false, "write the golden packets of a version that has none")

// TestGoldenPackets pins whole packets, checks included. A version's file is
// never rewritten: a new format needs a new Version.
func TestGoldenPackets(t *testing.T) {
	var text strings.Builder
	full, challenge := fullHello(), challengeHello()
	fmt.Fprintf(&text, "hello %x\nchallenge %x\n", full.Append(nil, testMatch), challenge.Append(nil, testMatch))
	for _, c := range packetCases() {
		fmt.Fprintf(&text, "%s %x\n", c.name, c.build())
	}

	path := fmt.Sprintf("testdata/packets-v%d.hex", Version)
	if _, err := os.Stat(path); *create && errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o644))
	}
	golden, err := os.ReadFile(path)
	require.NoError(t, err, "for a new version, run this test with -create")
	require.Equal(t, strings.ReplaceAll(string(golden), "\r\n", "\n"), text.String(), "the format has changed, so raise Version")
}
