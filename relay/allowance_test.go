package relay_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// heavy is a game whose state is large, and yet free to save.
type heavy struct{ Ballast string }

// meteredClient counts what a session sends through the relay.
type meteredClient struct {
	*relay.Client
	packets, bytes int
}

func (c *meteredClient) SendTo(packet []byte, to socket.Addr) error {
	c.packets++
	c.bytes += len(packet)
	return c.Client.SendTo(packet, to)
}

type heavyGame struct {
	rollback.Session[uint8, heavy]
	sock  *meteredClient
	state heavy
}

func startHeavy(w *world, p *peer, ballast string) *heavyGame {
	builder, err := relay.NewSessionBuilder[uint8, heavy](p.Client)
	require.NoError(w, err)
	builder.WithDesyncDetection(600)
	g := &heavyGame{sock: &meteredClient{Client: p.Client}, state: heavy{ballast}}
	if room := w.room(p); room.Self.IsSpectator() {
		g.Session, err = builder.StartSpectatorSession(room.Host.Addr(), g.sock)
	} else {
		g.Session, err = builder.StartP2PSession(g.sock)
	}
	require.NoError(w, err)
	return g
}

// The relay says nothing of its allowance. The sender keeps to the default, and of a lower
// one has only the drops to go by.
func TestALargeSnapshotKeepsToTheSeatsAllowance(t *testing.T) {
	if testing.Short() {
		t.Skip("plays for long in one goroutine")
	}
	const ms = time.Millisecond
	noise := make([]byte, 10<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, c := range []struct {
		size, allowance, watchers int
		hop                       socket.Conditions
	}{
		{10 << 20, 1 << 20, 1, socket.Conditions{Delay: 20 * ms}},
		{10 << 20, 1 << 20, 1, socket.Conditions{}},
		{10 << 20, 1 << 20, 1, socket.Conditions{Delay: 50 * ms, Jitter: 5 * ms, Loss: 0.01}},
		{5 << 20, 1 << 20, 2, socket.Conditions{Delay: 20 * ms}},
		{2 << 20, 128 << 10, 1, socket.Conditions{Delay: 20 * ms}},
	} {
		t.Run(fmt.Sprintf("%d of %d MiB at %d KiB, %v", c.watchers, c.size>>20, c.allowance>>10, c.hop.Delay), func(t *testing.T) {
			w := newWorld(t, server.Config{Limits: server.Limits{SeatBytesPerSecond: c.allowance}})
			require.NoError(t, w.network.SetConditions(c.hop))
			var games []*heavyGame
			for _, p := range w.start(w.lobby(relay.Settings{Players: 2, Spectators: 2, Code: "ROOM"})) {
				games = append(games, startHeavy(w, p, string(noise[:c.size])))
			}
			w.each = func() {
				for _, g := range games {
					input := func(rollback.PlayerHandle) uint8 { return uint8(g.CurrentFrame()) }
					require.NoError(t, rollback.Tick(g.Session, &g.state, input, func(*heavy, rollback.Request[uint8, heavy]) {}))
				}
			}
			w.run(2 * time.Second)
			for range c.watchers {
				games = append(games, startHeavy(w, w.watch("ROOM"), ""))
			}
			began := w.now()
			for _, g := range games[2:] {
				w.until("the state", func() bool { return len(g.state.Ballast) == c.size })
			}
			took, host, total := w.now().Sub(began), games[0].sock, c.watchers*c.size
			dropped := int(w.server.Stats().Dropped.SeatRate)
			t.Logf("%v, %.2f times the bytes, %d of %d packets dropped", took, float64(host.bytes)/float64(total), dropped, host.packets)
			assert.Less(t, host.bytes, total*5/4)
			if c.allowance == 1<<20 {
				assert.Zero(t, dropped)
			}
			assert.Less(t, dropped, host.packets/10)
			assert.Less(t, took.Seconds(), 1.6*float64(total)/float64(c.allowance))
		})
	}
}
