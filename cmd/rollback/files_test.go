//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/proctest"
)

func TestAFilesNameCannotActOnATerminal(t *testing.T) {
	const trick = "é\x1b[2J\u009b\u202e\r\nforged"
	read := func(name string) []byte {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		return content
	}
	named := func(content []byte) string {
		name := filepath.Join(t.TempDir(), trick)
		require.NoError(t, os.WriteFile(name, content, 0o600))
		return name
	}
	golden := read(goldenReplay)
	whole, cut, foreign, timeline := named(golden), named(golden[:len(golden)-20]), named([]byte("text")), named(read(goldenTimeline))
	golden[len(golden)-20]++
	damaged := named(golden)
	for _, args := range [][]string{
		{"replay", "info", cut}, {"replay", "info", foreign}, {"replay", "info", trick}, {"replay", "info", "-" + trick},
		{"replay", "dump", cut}, {"replay", "dump", damaged}, {"replay", "dump", "--to", "1", damaged},
		{"replay", "diff", whole, cut}, {"replay", "diff", whole, damaged}, {"replay", trick},
		{"report", foreign}, {"report", trick}, {"report", "-" + trick},
		{"timeline", timeline}, {"timeline", "-o", "-", timeline}, {"timeline", foreign}, {"timeline", "-o", "missing/" + trick, timeline},
		{"timeline", "-o", timeline, timeline}, {trick},
	} {
		_, out, errs := fileCommand(t, args...)
		assert.Contains(t, out+errs, "é", "%q", args)
		assert.False(t, strings.ContainsAny(out+errs, "\x1b\u009b\u202e\r") || strings.Contains(out+errs, "\nforged"), "%q: %q", args, errs)
	}
	assert.Equal(t, read(goldenTimeline), read(timeline), "the page does not replace its timeline")
}

func TestTheFirstInterruptStopsACommand(t *testing.T) {
	tool := proctest.Build(t, ".")
	golden, err := os.ReadFile(goldenReplay)
	require.NoError(t, err)
	for _, args := range [][]string{{"replay", "info"}, {"replay", "dump"}, {"replay", "diff", goldenReplay}, {"report"}, {"timeline"}} {
		pipe := filepath.Join(t.TempDir(), "pipe")
		require.NoError(t, syscall.Mkfifo(pipe, 0o600))
		cmd := exec.CommandContext(t.Context(), tool, append(args, pipe)...)
		require.NoError(t, cmd.Start())
		writer, err := os.OpenFile(pipe, os.O_WRONLY, 0) // returns once the command has opened it
		require.NoError(t, err)
		_, err = writer.Write(golden[:2])
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.EqualError(t, cmd.Wait(), "signal: interrupt", "%v", args)
		require.NoError(t, writer.Close())
	}
}
