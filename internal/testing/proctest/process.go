package proctest

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds every wait. Only a test that fails meets it.
const patience = 90 * time.Second

// Process is a running command. Use it from the test's own goroutine.
type Process struct {
	t      testing.TB
	name   string
	cmd    *exec.Cmd
	stdin  io.Writer
	out    output
	read   int           // the bytes of output that Expect has passed
	exited chan struct{} // closed once all output is in
}

// output gathers standard output and standard error together.
type output struct {
	mu    sync.Mutex
	text  bytes.Buffer
	grown chan struct{}
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text.Write(b)
	select {
	case o.grown <- struct{}{}:
	default:
	}
	return len(b), nil
}

// Start runs an executable. When the test ends the process is killed, and if
// the test has failed its output is logged.
func Start(t testing.TB, exe string, args ...string) *Process {
	t.Helper()
	p := &Process{
		t: t, name: strings.Join(append([]string{filepath.Base(exe)}, args...), " "),
		cmd: exec.Command(exe, args...), exited: make(chan struct{}),
	}
	p.out.grown = make(chan struct{}, 1)
	p.cmd.Stdout, p.cmd.Stderr = &p.out, &p.out
	var err error
	p.stdin, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the outcome is in ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("output of %s:\n%s", p.name, p.Output())
		}
	})
	return p
}

// Output returns all that the process has printed so far, on both streams.
func (p *Process) Output() string {
	p.out.mu.Lock()
	defer p.out.mu.Unlock()
	return p.out.text.String()
}

// Send writes a line to the process's standard input.
func (p *Process) Send(line string) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.stdin, line)
	require.NoError(p.t, err, "writing to %s", p.name)
}

// Expect waits for a line that matches pattern, after the one that it last
// matched, and returns the match and its groups. The test fails if the process
// ends without printing one.
func (p *Process) Expect(pattern string) []string {
	p.t.Helper()
	re, err := regexp.Compile(pattern)
	require.NoError(p.t, err)
	timeout := time.After(patience)
	for over := false; ; {
		for line := range strings.Lines(p.Output()[p.read:]) {
			if !over && !strings.HasSuffix(line, "\n") {
				break
			}
			p.read += len(line)
			if match := re.FindStringSubmatch(strings.TrimRight(line, "\r\n")); match != nil {
				return match
			}
		}
		require.False(p.t, over, "%s ended without printing %q", p.name, pattern)
		select {
		case <-p.out.grown:
		case <-p.exited:
			over = true
		case <-timeout:
			p.t.Fatalf("%s did not print %q within %v", p.name, pattern, patience)
		}
	}
}

// Wait waits for the process to end, and returns its exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%s did not end within %v", p.name, patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Succeed waits for the process to end with exit code 0, and returns the last
// line that it printed.
func (p *Process) Succeed() string {
	p.t.Helper()
	require.Zero(p.t, p.Wait(), "the exit code of %s", p.name)
	text := strings.TrimRight(p.Output(), "\r\n")
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// Kill ends the process as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended by itself
	<-p.exited
}
