package relay_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/keytext"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func TestTicketsAndKeysFitInAGamesOwnSettings(t *testing.T) {
	w, a, _ := startedPair(t, server.Config{})
	type saved struct {
		Ticket    relay.Ticket
		Key, None relay.PublicKey
		Netcode   relay.Netcode
	}
	want := saved{Ticket: w.ticket(a), Key: w.server.PublicKey(), Netcode: relay.Lockstep}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	var got saved
	require.NoError(t, json.Unmarshal(text, &got))
	assert.Equal(t, want, got)
	for _, verb := range []string{"%v", "%+v", "%#v"} {
		assert.Equal(t, "ticket for room ROOM at "+relayAddr, fmt.Sprintf(verb, got.Ticket))
	}
	var log strings.Builder
	slog.New(slog.NewJSONHandler(&log, nil)).Info("saved", "ticket", got.Ticket)
	assert.Contains(t, log.String(), `"ticket":"ticket for room ROOM`)
}

// Each pair of files was written by the release that it is named after.
func TestReleasedTicketsAndKeysOpen(t *testing.T) {
	for release, address := range map[string]string{"1448b36": "127.0.0.1:37321", "eea64f8": "127.0.0.1:34874"} {
		path := filepath.Join("testdata", release)
		key, err := server.LoadKey(path + ".key")
		require.NoError(t, err)
		ticket, err := relay.LoadTicket(path + ".ticket")
		require.NoError(t, err)
		assert.Equal(t, "ticket for room GAME at "+address, ticket.String())
		text, err := ticket.MarshalText()
		require.NoError(t, err)
		saved, err := os.ReadFile(path + ".ticket")
		require.NoError(t, err)
		assert.Equal(t, strings.TrimSpace(string(saved)), string(text))

		w := newWorld(t, server.Config{Key: key})
		assert.ErrorIs(t, w.rejoin(ticket).Err(), relay.ErrNoSuchRoom, "so the key that it pins is the relay's")
	}
}

func TestABadTicketFileIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ticket")
	_, err := relay.LoadTicket(path)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	for text, want := range map[string]string{
		"":                               "empty",
		server.NewKey().Secret():         "secret key, not a ticket",
		keytext.Ticket.Format([]byte{2}): "another release",
		keytext.Ticket.Format([]byte{1}): "no room",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err = relay.LoadTicket(path)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, path)
	}
}

func FuzzTicket(f *testing.F) {
	f.Add(append(append([]byte{1}, make([]byte, 96)...), "ROOM host:1"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		var ticket relay.Ticket
		if text := keytext.Ticket.Format(data); ticket.UnmarshalText([]byte(text)) == nil {
			again, err := ticket.MarshalText()
			require.NoError(t, err)
			require.Equal(t, text, string(again))
		}
	})
}
