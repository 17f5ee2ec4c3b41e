package relay_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/allocs"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

func agreeing(c *relay.Config) { c.Direct = true }

// directPair is a started room of two who have agreed. The relay is 30 ms from each, and they are so far apart.
func directPair(w *world, apart time.Duration) (a, b *peer) {
	a = w.create(relay.Settings{Players: 2, Direct: true, Code: "ROOM"}, agreeing)
	b = w.join("ROOM", agreeing)
	require.NoError(w, w.network.SetConditions(socket.Conditions{Delay: 30 * time.Millisecond, Loss: 0.01}))
	w.part(a, b, apart)
	w.start([]*peer{a, b})
	return a, b
}

func (w *world) part(a, b *peer, apart time.Duration) {
	line := socket.Conditions{Delay: apart, Loss: 0.01}
	require.NoError(w, w.network.SetLink(a.link.LocalAddr(), b.link.LocalAddr(), line))
	require.NoError(w, w.network.SetLink(b.link.LocalAddr(), a.link.LocalAddr(), line))
}

func (w *world) linked(a, b *peer) bool {
	return a.DirectErr(w.room(b).Self) == nil && b.DirectErr(w.room(a).Self) == nil
}

// took runs until something holds, and returns for how long.
func (w *world) took(what string, done func() bool) time.Duration {
	w.Helper()
	began := w.now()
	w.until(what, done)
	return w.now().Sub(began)
}

func TestPlayMovesToAPathAndBackWithNoFrameLost(t *testing.T) {
	for name, ways := range map[string][2]bool{"both ways": {true, true}, "one way": {true, false}, "the other": {false, true}} {
		t.Run(name, func(t *testing.T) {
			m := playIn(newWorld(t, server.Config{}))
			a, b := directPair(m.world, 15*time.Millisecond)
			assert.Less(t, m.took("a path", func() bool { return m.linked(a, b) }), 2*time.Second)
			m.run(time.Second)
			forwarded := m.server.Stats().Packets
			m.run(5 * time.Second)
			assert.Equal(t, forwarded, m.server.Stats().Packets, "the relay carries nothing")

			change := func(f func(from, to socket.Addr)) {
				if ways[0] {
					f(a.link.LocalAddr(), b.link.LocalAddr())
				}
				if ways[1] {
					f(b.link.LocalAddr(), a.link.LocalAddr())
				}
			}
			for _, outage := range []time.Duration{time.Second / 2, 10 * time.Second} {
				change(m.network.Cut)
				back := m.took("the relay", func() bool { return a.DirectErr(1) != nil && b.DirectErr(0) != nil })
				assert.Less(t, back, 300*time.Millisecond)
				t.Log("back after", back)
				m.run(outage)
				change(m.network.Heal)
				m.until("the path again", func() bool { return m.linked(a, b) })
			}
			m.agree(a, b)
			for _, p := range []*peer{a, b} {
				assert.Zero(t, m.games[p].absent)
				for _, e := range m.games[p].Events() {
					_, interrupted := e.(rollback.NetworkInterruptedEvent)
					assert.False(t, interrupted, e)
				}
			}
		})
	}
}

func TestAPathIsUsedOnlyWhileItIsTheQuicker(t *testing.T) {
	w := newWorld(t, server.Config{})
	a, b := directPair(w, 100*time.Millisecond)
	w.run(4 * time.Second)
	assert.ErrorContains(t, a.DirectErr(1), "the relay is as quick")
	w.part(a, b, 30*time.Millisecond)
	w.until("the path", func() bool { return w.linked(a, b) })
	w.part(a, b, 100*time.Millisecond)
	w.run(4 * time.Second)
	assert.ErrorContains(t, b.DirectErr(0), "the relay is as quick")
	assert.True(t, w.reaches(a, b))
}

// tapped notes what a client sends past the relay.
type tapped struct {
	socket.NonBlockingSocket
	sent [][]byte
}

func (s *tapped) SendTo(datagram []byte, to socket.Addr) error {
	if to != relayAddr {
		s.sent = append(s.sent, bytes.Clone(datagram))
	}
	return s.NonBlockingSocket.SendTo(datagram, to)
}

func TestNothingGoesPastTheRelayUnlessTheRoomAndBothAgree(t *testing.T) {
	for why, c := range map[string]struct {
		settings    relay.Settings
		host, guest bool
	}{
		"has not taken up":      {relay.Settings{Direct: true}, true, false},
		"has not agreed":        {relay.Settings{Direct: true}, false, true},
		"does not allow":        {relay.Settings{}, true, true},
		"has an arbiter":        {relay.Settings{Direct: true, Arbiter: true}, true, true},
		"nil, and it is sealed": {relay.Settings{Direct: true}, true, true},
	} {
		w := newWorld(t, server.Config{})
		c.settings.Players, c.settings.Code = 2, "ROOM"
		var clients []*relay.Client
		var taps []*tapped
		for i, agrees := range []bool{c.host, c.guest} {
			tap := &tapped{NonBlockingSocket: w.listen([]socket.Addr{"198.51.100.1:5000", "198.51.100.2:5000"}[i])}
			cfg := relay.Config{Address: relayAddr, Clock: w.now, Socket: tap, Direct: agrees}
			open := func() (*relay.Client, error) { return relay.Create(cfg, c.settings) }
			if i > 0 {
				open = func() (*relay.Client, error) { return relay.Join(cfg, "ROOM") }
			}
			client, err := open()
			require.NoError(t, err)
			client.SetReady(true)
			w.peers = append(w.peers, &peer{Client: client})
			clients, taps = append(clients, client), append(taps, tap)
			w.run(time.Second)
		}
		w.run(5 * time.Second)
		_ = clients[0].SendTo([]byte("a secret"), "seat-1") // an arbiter's room refuses it
		if err := clients[0].DirectErr(1); err != nil {
			assert.ErrorContains(t, err, why)
			assert.Empty(t, append(taps[0].sent, taps[1].sent...), why)
			continue
		}
		assert.Equal(t, "nil, and it is sealed", why)
		last := taps[0].sent[len(taps[0].sent)-1]
		assert.Len(t, last, len("a secret")+26)
		assert.NotContains(t, string(last), "secret")
	}
}

func TestAPathFollowsAMoveAndARestartAndEndsWithAKick(t *testing.T) {
	w := newWorld(t, server.Config{})
	a, b := directPair(w, 10*time.Millisecond)
	w.until("a path", func() bool { return w.linked(a, b) })

	require.NoError(t, b.link.Close())
	b.link.MemorySocket = w.listen("203.0.113.9:6000")
	w.run(time.Second)
	assert.True(t, w.reaches(a, b))
	w.until("a path to the new address", func() bool { return w.linked(a, b) })

	a.frozen = true
	again := w.rejoin(w.ticket(a), agreeing)
	w.until("a path to the new process", func() bool { return w.linked(again, b) })
	assert.True(t, w.reaches(b, again))

	w.cut(b) // so that it goes on sending
	require.NoError(t, again.Kick(1))
	w.run(time.Second / 8)
	assert.ErrorContains(t, again.DirectErr(1), "only two players")
	assert.False(t, w.reaches(b, again))
}

func TestFourPlayersLinkAgainInARematchAndSpectatorsDoNot(t *testing.T) {
	w := newWorld(t, server.Config{})
	players := []*peer{w.create(relay.Settings{Players: 4, Spectators: 1, Direct: true, Code: "ROOM"}, agreeing)}
	for range 3 {
		players = append(players, w.join("ROOM", agreeing))
	}
	viewer := w.watch("ROOM", agreeing)
	for range 2 {
		w.start(players)
		w.run(2 * time.Second)
		for i, p := range players {
			for _, other := range players[:i] {
				assert.True(t, w.linked(p, other))
			}
			assert.Error(t, p.DirectErr(w.room(viewer).Self))
			assert.Error(t, viewer.DirectErr(relay.Seat(i)))
		}
		for _, p := range players {
			require.NoError(t, p.ReturnToLobby())
		}
		w.until("the lobby", func() bool { return viewer.State() == relay.StateLobby })
		w.run(time.Second / 2)
		assert.ErrorContains(t, players[0].DirectErr(1), "has not started")
	}
}

func TestAPathAllocatesNothing(t *testing.T) {
	w := newWorld(t, server.Config{})
	a, b := directPair(w, 10*time.Millisecond)
	buf := make([]byte, 100)
	arrived := 0
	second := func() {
		for range time.Second / tick {
			w.elapsed.Add(int64(tick))
			w.server.Poll()
			_ = a.SendTo(buf[:20], "seat-1") // what counts is the arrival
			a.Poll()
			if _, _, err := b.ReceiveFrom(buf); err == nil {
				arrived++
			}
		}
	}
	for range 3 {
		second()
	}
	require.True(t, w.linked(a, b))
	assert.Zero(t, allocs.PerRun(5, second))
	assert.Greater(t, arrived, 400)
}
