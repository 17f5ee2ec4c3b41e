package release_test

import (
	"encoding/json"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/proctest"
	"github.com/rollback/rollback/relay"
)

// Golden files and det's results are opened by their released tests, in TestReleasedExamplesAndGuides.
func TestReleasedFiles(t *testing.T) {
	dir, tool := checkOut(t), proctest.Build(t, filepath.Join(root, "cmd/rollback"))
	want := map[string][]string{
		"replay/v1.replay":     {"700, from 0 to 700", "finished      true"},
		"replay/v2.replay":     {"format        version 2", "finished      true"},
		"report/v1.zip":        {"The fields that differ", "To play its inputs again"},
		"timeline/v1.timeline": {"1201 ticks over 20s", "because of player 2"},
	}
	commands := map[string][]string{"replay": {"replay", "info"}, "report": {"report"}, "timeline": {"timeline", "-o", "-"}}
	for _, name := range filesIn(t, filepath.Join(dir, "testdata")) {
		if path.Dir(name) == "scenarios" {
			continue // the simulator's, which no user stores
		}
		file := filepath.Join(dir, "testdata", name)
		require.Contains(t, want, name, "say what opening it must show")
		out := run(t, dir, nil, tool, append(commands[path.Dir(name)], file)...)
		for _, text := range want[name] {
			assert.Contains(t, out, text, name)
		}
		if path.Dir(name) == "replay" {
			for line := range strings.Lines(run(t, dir, nil, tool, "replay", "dump", file)) {
				require.True(t, json.Valid([]byte(line)), line)
			}
			run(t, dir, nil, tool, "replay", "diff", file, file) // unpacks every keyframe
		}
		// Playing it takes its game's types, which today's tests have.
		assert.True(t, readText(t, file) == readText(t, filepath.Join(root, "testdata", name)), "testdata/%s has been rewritten", name)
		delete(want, name)
	}
	assert.Empty(t, want)
}

// The released commit has no key or ticket in its tree, so its own programs make them.
func TestReleasedKeysAndTickets(t *testing.T) {
	t.Parallel()
	dir := checkOut(t)
	run(t, dir, nil, "go", "mod", "download")
	oldTool, oldArena := proctest.Build(t, filepath.Join(dir, "cmd/rollback")), proctest.Build(t, filepath.Join(dir, "examples/arena"))
	keyFile, ticketFile := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "ticket")
	public := strings.TrimSpace(run(t, dir, nil, oldTool, "relay", "key", "--create", "--key-file", keyFile))
	serve := func(tool string) *proctest.Process {
		return proctest.Start(t, tool, "relay", "serve", "--bind", "127.0.0.1", "--port", "0", "--key-file", keyFile)
	}
	assert.Equal(t, public, serve(proctest.Build(t, filepath.Join(root, "cmd/rollback"))).Expect(`relay-public-\w+`)[0])
	_, err := relay.ParsePublicKey(public)
	require.NoError(t, err)

	address := serve(oldTool).Expect(`^listening on (\S+)`)[1]
	code := proctest.Start(t, oldArena, "host", "--relay", address, "--bot", "--ticket", ticketFile).Expect(`^room (\w+)$`)[1]
	ticket, err := relay.LoadTicket(ticketFile)
	require.NoError(t, err)
	assert.Equal(t, code, ticket.Code())
	text, err := ticket.MarshalText()
	require.NoError(t, err)
	assert.Equal(t, strings.TrimSpace(readText(t, ticketFile)), string(text))
}
