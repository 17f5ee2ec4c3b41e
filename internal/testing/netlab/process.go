package netlab

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const roleEnv = "NETLAB_ROLE"

// Main is the TestMain of a package that calls [Lab.Start]. In a process from
// that, it calls play with the role's first word and the rest, and then stays
// until the test ends.
func Main(m *testing.M, play func(role, argument string) error) {
	role, argument, _ := strings.Cut(os.Getenv(roleEnv), " ")
	if role == "" {
		os.Exit(m.Run())
	}
	go func() {
		if err := play(role, argument); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// Process is the test binary, playing a role in a namespace.
type Process struct {
	t     *testing.T
	lines *bufio.Scanner
}

// Start starts a process, which must write nothing to its standard error.
func (l *Lab) Start(namespace, role string) Process {
	self, err := os.Executable()
	require.NoError(l.t, err)
	cmd := exec.CommandContext(l.ctx, "ip", "netns", "exec", namespace, self)
	cmd.Env = append(os.Environ(), roleEnv+"="+role)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(l.t, err)
	_, err = cmd.StdinPipe() // whose end tells the process that the test has died
	require.NoError(l.t, err)
	require.NoError(l.t, cmd.Start())
	l.t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // it may have ended already
		assert.Empty(l.t, stderr.String(), role)
	})
	return Process{l.t, bufio.NewScanner(stdout)}
}

// Expect returns the rest of the next line, which must begin with word.
func (p Process) Expect(word string) string {
	p.t.Helper()
	require.True(p.t, p.lines.Scan(), "the process ended before it said %q", word)
	first, rest, _ := strings.Cut(p.lines.Text(), " ")
	require.Equal(p.t, word, first, rest)
	return rest
}
