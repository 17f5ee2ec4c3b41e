//go:build !js

package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/directory/directorytest"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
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

// The count is the whole process's, so it covers both clients as well.
func TestAPacketOverUDPMakesNoGarbage(t *testing.T) {
	s, err := server.Listen("127.0.0.1:0", server.Config{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	seated := func(c *relay.Client, err error) *relay.Client {
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, c.Close()) })
		_, err = c.WaitRoom(t.Context())
		require.NoError(t, err)
		return c
	}
	cfg := relay.Config{Address: s.Addr()}
	host, guest := seated(relay.Create(cfg, relay.Settings{Players: 2, Code: "ROOM"})), seated(relay.Join(cfg, "ROOM"))
	packet, to := make([]byte, 17), relay.Seat(1).Addr()
	const runs, pollsPerSend, maxSends = 200, 10_000, 400
	sent, received := 0, 0
	assert.Zero(t, testing.AllocsPerRun(runs, func() {
		for poll := 0; err == nil && sent < maxSends; poll++ {
			if poll%pollsPerSend == 0 { // again, if the system has dropped it
				err = host.SendTo(packet, to)
				sent++
			}
			if _, _, got := guest.ReceiveFrom(packet); got == nil {
				received++
				return
			} else if !errors.Is(got, socket.ErrNoPacket) {
				err = got
			}
			time.Sleep(time.Microsecond) // lets the network poller run on the one thread that AllocsPerRun leaves
		}
	}))
	require.NoError(t, err)
	assert.Equal(t, runs+1, received)
	assert.GreaterOrEqual(t, int(s.Stats().Packets), received)
	assert.LessOrEqual(t, int(s.Stats().Packets), sent)
}

func TestAFleetNamesWhatItLacks(t *testing.T) {
	dir, key := directorytest.NewMemory(time.Now), server.NewKey()
	for want, cfg := range map[string]server.Config{
		"needs a Key":        {Fleet: server.Fleet{Directory: dir}},
		"node's address":     {Key: key, Fleet: server.Fleet{Directory: dir, Address: "0.0.0.0:7777"}},
		"WebSocket URL":      {Key: key, Fleet: server.Fleet{Directory: dir, WebSocketURL: "127.0.0.1:80"}},
		"must be from 1s to": {Key: key, Fleet: server.Fleet{Directory: dir, Lease: time.Minute}},
	} {
		_, err := server.Listen("127.0.0.1:0", cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestANodeAdvertisesOnlyWhatAClientCanDial(t *testing.T) {
	key := server.NewKey()
	start := func(address, url string) (*directorytest.Memory, error) {
		dir := directorytest.NewMemory(time.Now)
		s, err := server.Listen("127.0.0.1:0", server.Config{
			Key: key, Fleet: server.Fleet{Directory: dir, Address: address, WebSocketURL: url},
		})
		if err == nil {
			t.Cleanup(func() { assert.NoError(t, s.Close()) })
		}
		return dir, err
	}
	for _, address := range []string{"127.0.0.1:77777", "127.0.0.1:77x", "127.0.0.1:00", "127.0.0.1 :7777", `"127.0.0.1:7777"`} {
		_, err := start(address, "")
		assert.ErrorContains(t, err, "node's address", address)
	}
	for _, url := range []string{"wss://", "wss://:443", "wss://127.0.0.1:44300000", "wss://127.0.0.1, wss://127.0.0.2"} {
		_, err := start("", url)
		assert.ErrorContains(t, err, "WebSocket URL", url)
	}

	dir, err := start(" [::1]:7777\r", "wss://127.0.0.1/play ")
	require.NoError(t, err)
	reply, err := dir.Sync(t.Context(), directory.Batch{Node: directory.Node{ID: "other"}, Key: key.Public().String(), Serial: 1, Lease: time.Second})
	require.NoError(t, err)
	var advertised []relaywire.Address
	for _, node := range reply.Nodes {
		advertised = append(advertised, node.Address)
	}
	assert.Contains(t, advertised, relaywire.Address{UDP: "[::1]:7777", WebSocket: "wss://127.0.0.1/play"})
}
