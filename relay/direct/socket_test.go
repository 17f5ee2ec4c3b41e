//go:build !js

package direct

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
	"github.com/rollback/rollback/socket/webrtc"
)

// noLeaks fails the test if a goroutine that starts from now on outlives its other clean-ups.
func noLeaks(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
}

// room is a started room on loopback.
type room struct {
	*testing.T
	relay   *server.Server
	clients []*relay.Client
}

func newRoom(t *testing.T, settings relay.Settings, conditions socket.Conditions) *room {
	noLeaks(t)
	s, err := server.Listen("127.0.0.1:0", server.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	r := &room{T: t, relay: s}
	settings.Code = "ROOM"
	for seat := range settings.Players {
		udp, err := socket.ListenUDP("127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = udp.Close() })
		impaired, err := socket.Impair(udp, conditions, uint64(seat))
		require.NoError(t, err)
		if cfg := (relay.Config{Address: s.Addr(), Socket: impaired}); seat == 0 {
			r.seat(relay.Create(cfg, settings))
		} else {
			r.seat(relay.Join(cfg, settings.Code))
		}
	}
	for _, c := range r.clients {
		_, err = c.WaitStart(t.Context())
		require.NoError(t, err)
	}
	return r
}

func (r *room) seat(c *relay.Client, err error) *relay.Client {
	require.NoError(r, err)
	r.Cleanup(func() { _ = c.Close() })
	c.SetReady(true)
	_, err = c.WaitRoom(r.Context())
	require.NoError(r, err)
	r.clients = append(r.clients, c)
	return c
}

// watched is real links, which can be made to lose all that they send.
type watched struct {
	links
	mute   atomic.Bool
	offers atomic.Int32
}

func (w *watched) SendTo(packet []byte, to socket.Addr) error {
	if w.mute.Load() {
		return nil
	}
	return w.links.SendTo(packet, to)
}

func (w *watched) Offer(ctx context.Context, to socket.Addr) (string, error) {
	w.offers.Add(1)
	return w.links.Offer(ctx, to)
}

func (r *room) wrap(client int) *Socket {
	links, err := webrtc.New(webrtc.Config{AllowIP: netip.Addr.IsLoopback})
	require.NoError(r, err)
	s := start(r.clients[client], &watched{links: links})
	r.Cleanup(func() { _ = s.Close() })
	return s
}

func (r *room) until(what string, done func() bool) {
	r.Helper()
	require.Eventually(r, done, 2*time.Minute, 5*time.Millisecond, what)
}

func seatOf(s *Socket) relay.Seat {
	room, _ := s.client.Room()
	return room.Self
}

func (r *room) linked(a, b *Socket) {
	r.Helper()
	r.until("a link", func() bool { return a.PeerErr(seatOf(b)) == nil && b.PeerErr(seatOf(a)) == nil })
}

func (r *room) reaches(from, to socket.NonBlockingSocket, seat relay.Seat, text string) {
	r.Helper()
	buf := make([]byte, 100)
	r.until(text, func() bool {
		_ = from.SendTo([]byte(text), seat.Addr())
		for {
			if n, _, err := to.ReceiveFrom(buf); err != nil || string(buf[:n]) == text {
				return err == nil
			}
		}
	})
}

var pair = relay.Settings{Players: 2, Direct: true}

func TestConformsWhenSignalsAreLostAndReordered(t *testing.T) {
	r := newRoom(t, pair, socket.Conditions{Loss: 0.2, Duplicate: 0.2, Jitter: 30 * time.Millisecond})
	a, b := r.wrap(0), r.wrap(1)
	r.linked(a, b)
	require.NoError(t, sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: "seat-0", AddrB: "seat-1"}))
}

func TestABreakInOneDirectionFallsBackAndALinkOutlivesTheRelay(t *testing.T) {
	r := newRoom(t, pair, socket.Conditions{})
	a, b := r.wrap(0), r.wrap(1)
	r.linked(a, b)
	a.links.(*watched).mute.Store(true)
	r.reaches(a, b, 1, "through the relay")
	a.links.(*watched).mute.Store(false)
	r.linked(a, b)

	require.NoError(t, r.relay.Close())
	r.until("the relay's end", func() bool { return a.client.Err() != nil && b.client.Err() != nil })
	r.reaches(a, b, 1, "without the relay")
	require.NoError(t, b.Close())
	r.until("the end", func() bool { return errors.Is(a.SendTo(nil, "seat-1"), relay.ErrRoomLost) })
}

func TestARestartedPlayerIsLinkedAgainAndAKickedOneIsNot(t *testing.T) {
	r := newRoom(t, pair, socket.Conditions{})
	a, b := r.wrap(0), r.wrap(1)
	r.linked(a, b)
	ticket, _ := a.client.Ticket()
	r.seat(relay.Rejoin(relay.Config{}, ticket))
	again := r.wrap(2)
	r.linked(again, b)
	assert.ErrorIs(t, a.SendTo(nil, "seat-1"), net.ErrClosed)

	require.NoError(t, again.client.Kick(1))
	// The link's end and the relay's news of the kick come in either order.
	r.until("the link's end, and the player's", func() bool {
		return errors.Is(again.links.PeerErr("seat-1"), webrtc.ErrNoLink) && errors.Is(again.PeerErr(1), errNoPlayer)
	})
}

func TestAStrangerInAnOpenRoomInheritsNoLink(t *testing.T) {
	r := newRoom(t, relay.Settings{Players: 2, Direct: true, Open: true}, socket.Conditions{})
	host, last := r.wrap(0), r.wrap(1)
	r.linked(host, last)
	last.client.Leave()
	r.until("a free seat", func() bool {
		room, _ := host.client.Room()
		return len(room.Members) == 1
	})

	stranger := r.seat(relay.Join(relay.Config{Address: r.relay.Addr()}, "ROOM"))
	r.until("a new peer", func() bool { return errors.Is(host.PeerErr(1), errNotAsked) })
	r.reaches(host, stranger, 1, "through the relay")
	r.linked(host, r.wrap(2))
}

func TestAPlayerWhoHasNotOptedInIsShownNoAddressAndSpoilsNothing(t *testing.T) {
	r := newRoom(t, relay.Settings{Players: 3, Direct: true}, socket.Conditions{})
	a, plain, c := r.wrap(0), r.clients[1], r.wrap(2)
	r.linked(a, c)
	r.reaches(a, plain, 1, "there")
	r.reaches(plain, c, 2, "and back")
	assert.ErrorIs(t, a.PeerErr(1), errNotAsked)
	buf, asks := make([]byte, bufferSize), 0
	for n, _, err := plain.Signals().ReceiveFrom(buf); err == nil; n, _, err = plain.Signals().ReceiveFrom(buf) {
		assert.Equal(t, signalHeader, n)
		asks++
	}
	assert.NotZero(t, asks)

	for reason, packet := range map[string][]byte{
		"it has 3 bytes":    {1, 2, 3},
		"it has 1200 bytes": make([]byte, 1200),
		"part 1 of 9":       {byte(kindAnswer), 0, 0, 0, 1, 0, 9},
	} {
		require.NoError(t, plain.Signals().SendTo(packet, "seat-0"))
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.ErrorContains(t, a.PeerErr(1), reason) }, time.Minute, time.Millisecond)
	}
	r.linked(a, c)
}

func TestARoomThatDoesNotAllowItStaysOnTheRelay(t *testing.T) {
	r := newRoom(t, relay.Settings{Players: 2}, socket.Conditions{})
	a, b := r.wrap(0), r.wrap(1)
	r.reaches(a, b, 1, "through the relay")
	r.until("the reason", func() bool { return errors.Is(a.PeerErr(1), errNotAllowed) })
	assert.Zero(t, a.links.(*watched).offers.Load())
}

func TestEachTransportIsLinkedOnlyByThoseWhoImportIt(t *testing.T) {
	t.Parallel()
	for pkg, want := range map[string]struct{ websocket, webrtc bool }{
		"": {}, "/socket": {}, "/relay": {},
		"/relay/websocket": {websocket: true}, "/socket/webrtc": {webrtc: true}, "/relay/direct": {webrtc: true},
	} {
		deps, err := exec.Command("go", "list", "-deps", "github.com/rollback/rollback"+pkg).Output()
		require.NoError(t, err)
		assert.Equal(t, want.websocket, bytes.Contains(deps, []byte("coder/websocket")), pkg)
		assert.Equal(t, want.webrtc, bytes.Contains(deps, []byte("github.com/pion/")), pkg)
	}
}

func TestOneSocketLinksAgainInARematchWithOtherSeats(t *testing.T) {
	r := newRoom(t, relay.Settings{Players: 3, Direct: true}, socket.Conditions{})
	a, b := r.wrap(0), r.wrap(2)
	r.until("a link", func() bool { return a.PeerErr(2) == nil && b.PeerErr(0) == nil })

	r.clients[1].Leave()
	require.NoError(t, r.clients[0].ReturnToLobby())
	r.until("the lobby", func() bool { room, _ := r.clients[0].Room(); return !room.Started && len(room.Members) == 2 })
	require.NoError(t, r.clients[0].SetSettings(relay.Settings{Players: 2, Direct: true}))
	r.until("the move", func() bool { return seatOf(b) == 1 })
	r.clients[0].SetReady(true)
	r.clients[2].SetReady(true)
	r.until("another link", func() bool { return a.PeerErr(1) == nil && b.PeerErr(0) == nil })
	assert.Error(t, a.PeerErr(2))
}
