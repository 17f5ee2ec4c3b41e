//go:build !js

package server_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func TestASlowAdmissionCheckHoldsUpNobodyElse(t *testing.T) {
	waiting := make(chan struct{})
	var log bytes.Buffer
	s, err := server.Listen("127.0.0.1:0", server.Config{
		Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Admit: func(ctx context.Context, r server.Request) error {
			if r.Name == "slow" {
				close(waiting)
				<-ctx.Done()
			}
			return ctx.Err()
		},
	})
	require.NoError(t, err)
	create := func(name string) *relay.Client {
		c, err := relay.Create(relay.Config{Address: s.Addr(), Name: name}, relay.Settings{Players: 2})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, c.Close()) })
		return c
	}
	create("slow")
	<-waiting
	quick := create("quick")
	room, err := quick.WaitRoom(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, s.Stats().Rooms)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = quick.WaitStart(cancelled)
	assert.ErrorIs(t, err, context.Canceled)

	require.NoError(t, s.Close(), "which ends the slow check")
	assert.ErrorIs(t, s.Close(), net.ErrClosed)
	_, err = quick.WaitStart(t.Context())
	assert.ErrorIs(t, err, relay.ErrRoomLost)
	assert.Contains(t, log.String(), "room opened")
	assert.NotContains(t, log.String(), room.Code)
}

func TestAKeyFileIsMadeOnceAndNeverReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "relay.key")
	first, err := server.LoadOrCreateKey(path)
	require.NoError(t, err)
	second, err := server.LoadOrCreateKey(path)
	require.NoError(t, err)
	assert.Equal(t, first, second)
	parsed, err := server.ParseKey(first.Secret())
	require.NoError(t, err)
	assert.Equal(t, first, parsed)
	assert.Contains(t, fmt.Sprintf("%+v", server.Config{Key: first}), "Key:"+first.Public().String())

	damaged := first.Secret()[:40]
	require.NoError(t, os.WriteFile(path, []byte(damaged), 0o600))
	_, err = server.LoadOrCreateKey(path)
	assert.ErrorContains(t, err, "cut short")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, damaged, string(kept))
}

func TestBadLimitsAreReportedTogether(t *testing.T) {
	_, err := server.Listen("127.0.0.1:0", server.Config{Limits: server.Limits{Rooms: -1, SeatBytesPerSecond: 100}})
	assert.ErrorContains(t, err, "Rooms is -1")
	assert.ErrorContains(t, err, "SeatBytesPerSecond is 100; it must be at least 2048")
}
