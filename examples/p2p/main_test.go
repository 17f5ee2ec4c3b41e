package main

import (
	"io"
	"log"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// These tests run the game loops on virtual time. Those in internal/testing/e2e run the
// command itself, over UDP.

var quiet = log.New(io.Discard, "", 0)

func sockets(t *testing.T) (a, b, c *socket.MemorySocket) {
	network := socket.NewNetwork(1, nil)
	require.NoError(t, network.SetConditions(socket.Conditions{Delay: 50 * time.Millisecond, Loss: 0.1}))
	listen := func(addr socket.Addr) *socket.MemorySocket {
		sock, err := network.Listen(addr)
		require.NoError(t, err)
		return sock
	}
	return listen("a"), listen("b"), listen("c")
}

func TestEveryoneEndsWithTheSameWorld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := sockets(t)
		var worlds [3]*World
		var errs [3]error
		var wg sync.WaitGroup
		wg.Go(func() { worlds[0], errs[0] = play(quiet, a, 0, "b", "c") })
		wg.Go(func() { worlds[1], errs[1] = play(quiet, b, 1, "a", "") })
		wg.Go(func() { worlds[2], errs[2] = watch(quiet, c, "a") })
		wg.Wait()
		require.Equal(t, [3]error{}, errs)
		assert.Positive(t, worlds[0].Players[0].Score)
		assert.Equal(t, worlds[0], worlds[1])
		assert.Equal(t, worlds[0], worlds[2])
	})
}

func TestABadOpponentFailsTheMatch(t *testing.T) {
	for want, opponent := range map[string]struct {
		bonus int
		quit  rollback.Frame
	}{"desync": {bonus: 1, quit: 2 * lastFrame}, "cut short": {quit: lastFrame / 2}} {
		synctest.Test(t, func(t *testing.T) {
			a, b, _ := sockets(t)
			session, err := newBuilder().AddPlayer(rollback.Remote("a"), 0).AddPlayer(rollback.Local(), 1).StartP2PSession(b)
			require.NoError(t, err)
			var wg sync.WaitGroup
			wg.Go(func() {
				world := NewWorld()
				world.Players[1].Score = opponent.bonus
				for session.CurrentFrame() < opponent.quit && rollback.Tick(session, world, new(pad).read, (*World).Step) == nil {
					time.Sleep(session.TickInterval())
				}
			})
			_, err = play(quiet, a, 0, "b", "")
			wg.Wait()
			assert.ErrorContains(t, err, want)
		})
	}
}
