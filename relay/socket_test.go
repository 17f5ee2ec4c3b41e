package relay_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/allocs"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

func TestConformsOnABadNetwork(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	require.NoError(t, w.network.SetConditions(socket.Conditions{Jitter: 40 * time.Millisecond, Loss: 0.1, Duplicate: 0.1, Corrupt: 0.05}))
	require.NoError(t, sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: "seat-0", AddrB: "seat-1", Wait: w.step}))
}

func TestConformsOverUDP(t *testing.T) {
	if runtime.GOOS == "js" {
		t.Skip("there is no UDP")
	}
	s, err := server.Listen("127.0.0.1:0", server.Config{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	cfg := relay.Config{Address: s.Addr(), Key: s.PublicKey()}
	a, err := relay.Create(cfg, relay.Settings{Players: 2})
	require.NoError(t, err)
	a.SetReady(true)
	room, err := a.WaitRoom(t.Context())
	require.NoError(t, err)
	b, err := relay.Join(cfg, room.Code)
	require.NoError(t, err)
	b.SetReady(true)
	_, err = b.WaitStart(t.Context())
	require.NoError(t, err)
	require.NoError(t, sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: "seat-0", AddrB: "seat-1"}))
}

// The bubble's clock is virtual, and it fails if a goroutine is left behind.
func TestAGameThatDoesNotPollKeepsItsSeatAndTheLatestPackets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, a, b := startedPair(t, server.Config{})
		b.frozen = true
		w.each = func() { time.Sleep(tick) }
		loading, err := relay.Rejoin(relay.Config{GameVersion: "game 1", Socket: w.listen("loading")}, w.ticket(b))
		require.NoError(t, err)
		w.run(30 * time.Second)
		for i := range uint16(1500) {
			require.NoError(t, a.SendTo(binary.BigEndian.AppendUint16(nil, i), "seat-1"))
			w.step()
		}
		w.run(time.Second)

		assert.Empty(t, a.story())
		buf := make([]byte, 2)
		for want := uint16(1500 - 1024); want < 1500; want++ {
			_, _, err = loading.ReceiveFrom(buf)
			require.NoError(t, err)
			require.Equal(t, want, binary.BigEndian.Uint16(buf))
		}
		require.NoError(t, loading.Close())
	})
}

func TestAFullPacketFitsTheSmallestIPv6MTU(t *testing.T) {
	w, a, _ := startedPair(t, server.Config{})
	require.NoError(t, a.SendTo(make([]byte, socket.MaxPacketSize), "seat-1"))
	w.run(time.Second)
	stats := w.server.Stats()
	assert.EqualValues(t, 1, stats.Packets)
	assert.EqualValues(t, 1126, stats.Bytes)
	assert.ErrorIs(t, a.SendTo(make([]byte, 1280-48-26+1), "seat-1"), relay.ErrInvalidRequest)
}

func TestPlayMakesNoGarbage(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	buf, received := make([]byte, 40), 0
	second := func() {
		for range 60 {
			_ = a.SendTo(buf, "seat-1")
			w.step()
			if _, _, err := b.ReceiveFrom(buf); err == nil {
				received++
			}
		}
	}
	second()
	assert.Zero(t, allocs.PerRun(5, second))
	assert.Greater(t, received, 400)
}

func TestASeatHasOneAddress(t *testing.T) {
	seat, ok := relay.SeatOf(relay.Seat(17).Addr())
	assert.True(t, ok)
	assert.Equal(t, relay.Seat(17), seat)
	for _, addr := range []socket.Addr{"", "1", "seat-", "seat-01", "seat--1", "seat-2160", "127.0.0.1:1"} {
		_, ok := relay.SeatOf(addr)
		assert.False(t, ok, addr)
	}
}

func TestTheClientLinksNeitherTheServerNorAnOptionalTransport(t *testing.T) {
	if runtime.GOOS == "js" {
		t.Skip("there are no processes")
	}
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(deps), "internal/relay/relayclient")
	assert.NotRegexp(t, "relay/server|internal/relay/relayhub|internal/relay/room|websocket|pion|net/http", string(deps))
}

func TestALargeLobbyStartsThroughATunnelThatDropsFragments(t *testing.T) {
	w := newWorld(t, server.Config{})
	require.NoError(t, w.network.SetConditions(socket.Conditions{Delay: 20 * time.Millisecond, MTU: 1200}))
	players := w.start(w.lobby(relay.Settings{Players: 8, Data: make([]byte, 1024)}))
	assert.Len(t, w.room(players[7]).Data, 1024)
}

func TestANameIsTriedAtBothItsAddresses(t *testing.T) {
	for _, bind := range []string{"[::1]:0", "127.0.0.1:0"} {
		s, err := server.Listen(bind, server.Config{})
		if err != nil {
			t.Skip("needs both families on loopback: ", err)
		}
		relay.StubLookup(t, netip.IPv6Loopback(), netip.MustParseAddr("127.0.0.1"))
		address := fmt.Sprint("relay.test:", netip.MustParseAddrPort(s.Addr()).Port())
		c, err := relay.Create(relay.Config{Address: address}, relay.Settings{Players: 1})
		require.NoError(t, err)
		c.SetReady(true)
		_, err = c.WaitStart(t.Context())
		assert.NoError(t, err, bind)
		assert.NoError(t, errors.Join(c.Close(), s.Close()))
	}
}

// In a long-hidden tab, the client runs only when a message arrives.
func TestAClientWithoutTimersKeepsItsRoom(t *testing.T) {
	w := newWorld(t, server.Config{})
	tab := &hiddenTab{MemorySocket: w.listen("tab")}
	host, err := relay.Create(relay.Config{Address: relayAddr, GameVersion: "game 1", Socket: tab, Clock: w.now}, relay.Settings{Players: 2, Code: "ROOM"})
	require.NoError(t, err)
	var events []relay.Event
	w.each = func() {
		if tab.arrived() || host.State() == relay.StateConnecting {
			events = append(events, host.Events()...)
		}
	}
	w.run(5 * time.Minute)
	require.NoError(t, w.join("ROOM").Err())
	w.run(time.Second)
	assert.Equal(t, []string{`entered: seat 0 ""`, `member joined: seat 1 "peer 0"`}, (&peer{events: events}).story())
}

type hiddenTab struct {
	*socket.MemorySocket
	inbox socket.Inbox
}

func (h *hiddenTab) arrived() (some bool) {
	buf := make([]byte, 1500)
	for n, from, err := h.MemorySocket.ReceiveFrom(buf); err == nil; n, from, err = h.MemorySocket.ReceiveFrom(buf) {
		h.inbox.Put(buf[:n], from)
		some = true
	}
	return some
}

func (h *hiddenTab) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	return h.inbox.ReceiveFrom(buf)
}
