// Package proctest builds commands and drives them as real processes, for tests.
// It waits on what a process prints, never for a length of time.
package proctest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Go runs the go command in dir, offline and outside any workspace, and returns
// its output. It skips the test where processes cannot be started.
func Go(t testing.TB, dir string, args ...string) string {
	t.Helper()
	if runtime.GOARCH == "wasm" {
		t.Skip("this platform has no processes")
	}
	cmd := exec.CommandContext(t.Context(), "go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), "GOPROXY=off", "GOWORK=off")
	out, err := cmd.Output()
	require.NoError(t, err, "go %s\n%s", strings.Join(args, " "), stderr.String())
	return string(out)
}

// Build compiles the command in dir, and returns the path of an executable that
// lasts as long as the test.
func Build(t testing.TB, dir string) string {
	t.Helper()
	abs, err := filepath.Abs(dir)
	require.NoError(t, err)
	exe := filepath.Join(t.TempDir(), filepath.Base(abs))
	if runtime.GOOS == "windows" {
		exe += ".exe"
	}
	Go(t, dir, "build", "-buildvcs=false", "-ldflags=-w", "-o", exe, ".")

	// go test reuses a result until a file that the test itself read has changed.
	for source := range strings.Lines(Go(t, dir, "list", "-buildvcs=false", "-deps", "-f", "{{if not .Standard}}{{.Dir}}{{end}}", ".")) {
		_, err := os.ReadDir(strings.TrimSpace(source))
		require.NoError(t, err)
	}
	return exe
}

var handedOut sync.Map

// FreeUDPAddr returns a loopback address for a command that must be told its
// port beforehand. The port is below those that systems hand out for ":0", so
// no other test takes it in the meantime. Prefer a command that prints its port.
func FreeUDPAddr(t testing.TB) string {
	t.Helper()
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		if _, used := handedOut.LoadOrStore(addr, true); used {
			continue
		}
		if conn, err := net.ListenPacket("udp", addr); err == nil {
			require.NoError(t, conn.Close())
			return addr
		}
	}
	require.FailNow(t, "found no free UDP port on loopback")
	return ""
}
