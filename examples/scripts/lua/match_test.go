package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

var addrs = [2]socket.Addr{"a", "b"}

// process is one run of the game, with an interpreter of its own.
type process struct {
	rollback.Session[Input, World]
	player *rollback.P2PSession[Input, World]
	sock   *socket.MemorySocket
	world  *World
	// wrongAt, unless 0, is a frame in which its script runs twice.
	wrongAt          rollback.Frame
	steps, snapshots int
}

// match is two players on a bad line, on virtual time.
type match struct {
	t       *testing.T
	now     time.Time
	network *socket.Network
	players [2]*process
	watcher *process
	desyncs int
}

func newMatch(t *testing.T) *match {
	m := &match{t: t}
	m.network = socket.NewNetwork(1, m.clock)
	require.NoError(t, m.network.SetConditions(badLine))
	m.start(0, newBuilder())
	m.start(1, newBuilder())
	return m
}

func (m *match) clock() time.Time { return m.now }

// start kills a player's process, if it has one, and starts another.
func (m *match) start(me rollback.PlayerHandle, b *builder) {
	if old := m.players[me]; old != nil {
		require.NoError(m.t, old.sock.Close())
	}
	sock, err := m.network.Listen(addrs[me])
	require.NoError(m.t, err)
	b.WithClock(m.clock).WithSeatToken(rollback.SeatToken{1, byte(me)}).WithReconnectWindow(10 * time.Second).WithLateSpectators(1)
	session, err := b.AddPlayer(rollback.Local(), me).AddPlayer(rollback.Remote(addrs[1-me]), 1-me).StartP2PSession(sock)
	require.NoError(m.t, err)
	m.players[me] = &process{Session: session, player: session, sock: sock, world: worldOf(churn)}
}

func (m *match) tick(p *process) {
	read := func(h rollback.PlayerHandle) Input { return Input{Move: int8((int(p.CurrentFrame())/7+int(h))%3 - 1)} }
	require.NoError(m.t, rollback.Tick(p.Session, p.world, read, func(w *World, r rollback.Request[Input, World]) {
		p.steps++
		w.run(r)
		if p.wrongAt > 0 && r.Frame == p.wrongAt {
			w.run(r)
		}
	}))
	require.Empty(m.t, p.world.Fault)
	for _, event := range p.Events() {
		switch event.(type) {
		case rollback.SnapshotLoadedEvent:
			p.snapshots++
		case rollback.DesyncDetectedEvent:
			m.desyncs++
		}
	}
}

// verify plays until both players have verified a frame.
func (m *match) verify(frame rollback.Frame) {
	for ticks := 0; min(m.players[0].player.LastVerifiedFrame(), m.players[1].player.LastVerifiedFrame()) < frame; ticks++ {
		require.Less(m.t, ticks, 1200, "frame %d was never verified", frame)
		m.now = m.now.Add(time.Second / 60)
		for _, p := range []*process{m.players[0], m.players[1], m.watcher} {
			if p != nil {
				m.tick(p)
			}
		}
	}
}
