package relay_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

func startedPair(t *testing.T, cfg server.Config) (w *world, a, b *peer) {
	w = newWorld(t, cfg)
	p := w.start(w.lobby(relay.Settings{Players: 2, Spectators: 1, Code: "ROOM"}))
	w.run(time.Second)
	p[0].story()
	p[1].story()
	return w, p[0], p[1]
}

func TestAChangedPortCostsNothing(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	b.link.MemorySocket = w.listen("198.51.100.1:6000")
	assert.True(t, w.reaches(b, a), "the first packet from the new port")
	assert.True(t, w.reaches(a, b))
	w.run(10 * time.Second)
	assert.Empty(t, append(a.story(), b.story()...))
	assert.Zero(t, w.server.Stats().Reconnects)
}

func TestAChangedHostCostsARoundTrip(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	b.link.MemorySocket = w.listen("203.0.113.9:6000")
	assert.True(t, w.reaches(b, a))
	assert.True(t, w.reaches(a, b))
	w.run(10 * time.Second)
	assert.Empty(t, append(a.story(), b.story()...))
	assert.Zero(t, w.server.Stats().Reconnects)
}

func TestAnOutageHealsByItself(t *testing.T) {
	for outage, seen := range map[time.Duration][]string{
		3 * time.Second:  nil,
		19 * time.Second: {`member disconnected: seat 1 "peer 1"`, `member reconnected: seat 1 "peer 1"`},
	} {
		w, a, b := startedPair(t, server.Config{})
		w.cut(b)
		w.run(outage)
		assert.Equal(t, relay.StateReconnecting, b.State())
		w.heal(b)
		w.run(time.Second)
		assert.Equal(t, seen, a.story())
		assert.Equal(t, []string{"interrupted", "resumed"}, b.story())
		assert.True(t, w.reaches(a, b) && w.reaches(b, a))
	}
}

func TestALinkLastsFiveSecondsAndASeatFifteenMore(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	w.cut(b)
	w.run(4700 * time.Millisecond)
	assert.Empty(t, a.story())
	w.run(600 * time.Millisecond)
	assert.Equal(t, []string{`member disconnected: seat 1 "peer 1"`}, a.story())
	w.run(14400 * time.Millisecond)
	assert.Empty(t, a.story())
	w.run(700 * time.Millisecond)
	assert.Equal(t, []string{`member left: seat 1 "peer 1": relay: seat lost`}, a.story())
	assert.ErrorIs(t, b.Err(), relay.ErrUnreachable)
	assert.ErrorIs(t, w.rejoin(w.ticket(b)).Err(), relay.ErrSeatLost)
}

func TestAProcessThatSleptGetsItsSeatBackOrLearnsWhyNot(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	b.frozen = true
	w.run(12 * time.Second)
	b.frozen = false
	w.run(2 * time.Second)
	assert.True(t, w.reaches(a, b))

	b.frozen = true
	w.run(time.Minute)
	b.frozen = false
	assert.ErrorIs(t, w.closed(b), relay.ErrSeatLost)
}

func TestARelayThatSleptDropsNobody(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	w.elapsed.Add(int64(time.Minute)) // the whole machine, clients and all
	w.run(2 * time.Second)
	assert.True(t, w.reaches(a, b))
	assert.Zero(t, w.server.Stats().Reconnects)
}

func TestAStrangerWithTheCodeCannotTakeAHeldSeat(t *testing.T) {
	for started, want := range map[bool]error{false: relay.ErrRoomFull, true: relay.ErrMatchStarted} {
		w := newWorld(t, server.Config{})
		p := w.lobby(relay.Settings{Players: 2, Code: "ROOM"})
		if started {
			w.start(p)
		}
		path := filepath.Join(t.TempDir(), "ticket")
		require.NoError(t, w.ticket(p[1]).Save(path))
		p[1].frozen = true
		w.run(7 * time.Second)

		assert.ErrorIs(t, w.join("ROOM", w.from("198.51.100.1:5001")).Err(), want, "even from the same IP address")
		assert.ErrorIs(t, w.rejoin(relay.WithOtherToken(w.ticket(p[1]))).Err(), relay.ErrSeatLost)

		ticket, err := relay.LoadTicket(path)
		require.NoError(t, err)
		back := w.rejoin(ticket, func(c *relay.Config) { c.Address = "" })
		assert.Equal(t, relay.Seat(1), w.room(back).Self)
		assert.Equal(t, w.room(p[0]).Seed, w.room(back).Seed)
		assert.Equal(t, ticket, w.ticket(back))
		assert.True(t, w.reaches(p[0], back))

		p[1].frozen = false
		assert.ErrorIs(t, w.closed(p[1]), relay.ErrSeatReplaced, "the old process must not take it back")
		assert.True(t, w.reaches(back, p[0]))
	}
}

func TestCloseKeepsAPlayersSeatAndLeaveDoesNot(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	require.NoError(t, b.Close())
	back := w.rejoin(w.ticket(b))
	require.NoError(t, back.Err())
	back.Leave()
	require.NoError(t, back.Close())
	w.run(time.Second)
	assert.Len(t, w.room(a).Members, 1)
}

func TestWhatHappenedInAnOutageIsToldAfterIt(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 2, Code: "ROOM"})
	p[1].story()
	w.cut(p[1])
	w.run(6 * time.Second)
	p[1].SetReady(true)
	require.NoError(t, p[0].Close())
	w.join("ROOM").SetReady(true)
	w.heal(p[1])
	w.run(2 * time.Second)
	assert.Equal(t, []string{
		"interrupted", "resumed", `member left: seat 0 "peer 0"`, `member joined: seat 0 "peer 2"`,
		`host changed: seat 1 "peer 1"`, `member ready: seat 1 "peer 1"`, "started",
	}, p[1].story())
}

func TestALostRelayIsNamedPromptly(t *testing.T) {
	key := server.NewKey()
	for text, lose := range map[string]func(*world){
		"shut down":       func(w *world) { require.NoError(t, w.server.Close()) },
		"has restarted":   func(w *world) { w.startRelay(server.Config{Key: key}) },
		"key has changed": func(w *world) { w.startRelay(server.Config{}) },
	} {
		w, a, _ := startedPair(t, server.Config{Key: key})
		lose(w)
		w.run(2 * time.Second)
		assert.ErrorIs(t, a.Err(), relay.ErrRoomLost)
		assert.ErrorContains(t, a.Err(), text)
	}
}

func TestHeavyLossIsNoInterruption(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	require.NoError(t, w.network.SetConditions(socket.Conditions{Delay: 50 * time.Millisecond, Loss: 0.2}))
	w.run(2 * time.Minute)
	assert.Empty(t, append(a.story(), b.story()...))
}
