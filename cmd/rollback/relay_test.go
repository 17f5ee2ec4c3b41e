//go:build !js

package main

import (
	"bufio"
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	_ "github.com/rollback/rollback/relay/websocket"
)

func TestRelayServesWithTheKeyThatItPrints(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "relay.key")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, []string{"relay", "serve", "--bind", "127.0.0.1", "--port", "0", "--key-file", keyFile, "--websocket", "127.0.0.1:0"}, stdout, io.Discard)
		_ = stdout.Close()
	}()
	lines := bufio.NewScanner(printed)
	next := func(prefix string) string {
		require.True(t, lines.Scan())
		return strings.TrimPrefix(lines.Text(), prefix)
	}
	address := next("listening on ")
	key, err := relay.ParsePublicKey(next("public key "))
	require.NoError(t, err)

	for _, address := range []string{address, next("websocket on ")} {
		client, err := relay.Create(relay.Config{Address: address, Key: key}, relay.Settings{Players: 2})
		require.NoError(t, err)
		_, err = client.WaitRoom(t.Context())
		require.NoError(t, err)
		require.NoError(t, client.Close())
	}
	interrupt()
	assert.Zero(t, <-status)

	var again strings.Builder
	assert.Zero(t, run(t.Context(), []string{"relay", "key", "--key-file", keyFile}, &again, io.Discard))
	assert.Equal(t, key.String()+"\n", again.String())
}

func TestRelayWritesARecordOfAMatchThatItsShutdownEnds(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "records")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, []string{"relay", "serve", "--bind", "127.0.0.1", "--port", "0", "--records", folder}, stdout, io.Discard)
		_ = stdout.Close()
	}()
	lines := bufio.NewScanner(printed)
	require.True(t, lines.Scan())
	client, err := relay.Create(relay.Config{Address: strings.TrimPrefix(lines.Text(), "listening on "), Name: "solo"}, relay.Settings{Players: 1})
	require.NoError(t, err)
	defer func() { _ = client.Close() }()
	client.SetReady(true)
	room, err := client.WaitStart(t.Context())
	require.NoError(t, err)
	interrupt()
	require.Zero(t, <-status)

	files, _ := filepath.Glob(filepath.Join(folder, "*"))
	require.Len(t, files, 1)
	record, err := server.LoadRecord(files[0])
	require.NoError(t, err)
	assert.Equal(t, []any{room.MatchID, "abandoned", "solo"}, []any{record.MatchID, record.Outcome.String(), record.Players[0].Name})
}

func TestRelayNamesMistakes(t *testing.T) {
	for args, want := range map[string]string{
		"relay":                                                      "serve",
		"relay run":                                                  `no command "run"`,
		"relay serve 7777":                                           "only options",
		"relay serve --port 70000":                                   "from 0 to 65535",
		"relay serve --bind 127.0.0.1:7777":                          "only the IP address",
		"relay serve --max-rooms -1":                                 "Rooms is -1",
		"relay serve --max-rooms 0":                                  "--max-rooms is 0",
		"relay serve --origin a.example":                             "need --websocket",
		"relay serve --tls-cert a.pem":                               "go together",
		"relay serve --trusted-proxy nginx":                          "10.0.0.0/8",
		"relay serve --lease 2s":                                     "need --redis",
		"relay serve --redis redis://127.0.0.1:1":                    "needs --key-file",
		"relay serve --redis x --key-file k":                         "needs --advertise",
		"relay serve --bind 127.0.0.1 --port 0 --records $RECORDS":   "give the bare path",
		"relay serve --bind 127.0.0.1 --port 0 --records relay.go/x": "--records: mkdir",
		"relay load":                                                 "needs --relay",
		"relay load --relay 127.0.0.1:1 --rooms 0":                   "--rooms is 0",
		"relay load --relay 127.0.0.1:1 --duration 2h":               "at most 1h",
		"relay load --relay 127.0.0.1:1 --spectators 1":              "up to 1000 with --arbiter",
		"relay load --relay 127.0.0.1:1 --players 17":                "or to 256 with --arbiter",
		"relay load --relay 127.0.0.1:1 --metrics 9777":              "give the URL",
		"relay serve --max-arbiter-bytes 1KiB":                       "ArbiterBytes is 1024",
		"relay load --relay 127.0.0.1:1 --credential a":              "needs --key",
		"relay key":                        "needs --key-file",
		"relay key --key-file no-such-key": "no-such-key",
	} {
		var stderr strings.Builder
		assert.NotZero(t, run(t.Context(), strings.Fields(args), io.Discard, &stderr), args)
		assert.Contains(t, stderr.String(), want)
	}
}
