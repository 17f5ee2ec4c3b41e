package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// process is one run of the game, with an interpreter of its own.
type process struct {
	*rollback.P2PSession[Input, World]
	sock      *socket.MemorySocket
	world     *World
	snapshots int
}

func (p *process) tick(t *testing.T) {
	read := func(h rollback.PlayerHandle) Input { return Input{Move: int8((int(p.CurrentFrame())/7+int(h))%3 - 1)} }
	require.NoError(t, rollback.Tick(p.P2PSession, p.world, read, (*World).run))
	for _, event := range p.Events() {
		if _, loaded := event.(rollback.SnapshotLoadedEvent); loaded {
			p.snapshots++
		}
		_, desync := event.(rollback.DesyncDetectedEvent)
		require.False(t, desync, event)
	}
}

func TestEachPlayerIsKilledAndComesBack(t *testing.T) {
	var now time.Time
	clock := func() time.Time { return now }
	network := socket.NewNetwork(1, clock)
	require.NoError(t, network.SetConditions(badLine))
	addrs := [2]socket.Addr{"a", "b"}
	tokens := [2]rollback.SeatToken{rollback.NewSeatToken(), rollback.NewSeatToken()}
	start := func(me rollback.PlayerHandle) *process {
		sock, err := network.Listen(addrs[me])
		require.NoError(t, err)
		session, err := newBuilder().WithClock(clock).WithSeatToken(tokens[me]).WithReconnectWindow(10*time.Second).
			AddPlayer(rollback.Local(), me).AddPlayer(rollback.Remote(addrs[1-me]), 1-me).StartP2PSession(sock)
		require.NoError(t, err)
		return &process{P2PSession: session, sock: sock, world: worldOf(churn)}
	}
	players := [2]*process{start(0), start(1)}
	verify := func(frame rollback.Frame) {
		for ticks := 0; min(players[0].LastVerifiedFrame(), players[1].LastVerifiedFrame()) < frame; ticks++ {
			require.Less(t, ticks, 600, "frame %d was never verified", frame)
			now = now.Add(time.Second / 60)
			players[0].tick(t)
			players[1].tick(t)
		}
	}
	verify(120)
	for me := range rollback.PlayerHandle(2) {
		killedAt := players[me].CurrentFrame()
		require.NoError(t, players[me].sock.Close())
		players[me] = start(me)
		verify(killedAt + 60)
		assert.Equal(t, 1, players[me].snapshots)
		assert.Empty(t, players[me].world.Fault)
		assert.Greater(t, players[me].world.Scores[1], int64(20))
	}
}
