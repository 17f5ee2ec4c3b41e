package relay_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

var watchers = flag.Int("spectators", 160, "how many watch in TestALargeRoomPlaysAndOutlivesItsNode, up to 1,000")

// crowd has so many ask for seats in ROOM at once.
func (w *world) crowd(n int, enter func(relay.Config, string) (*relay.Client, error), address string) []*peer {
	first := len(w.peers)
	for i := first; i < first+n; i++ {
		link := &movingSocket{w.listen(socket.Addr(fmt.Sprintf("10.0.%d.%d:5000", i/256, i%256)))}
		client, err := enter(relay.Config{Address: address, GameVersion: "game 1", Name: fmt.Sprint("peer ", i), Clock: w.now, Socket: link}, "ROOM")
		require.NoError(w, err)
		w.peers = append(w.peers, &peer{Client: client, link: link})
	}
	crowd := slices.Clone(w.peers[first:])
	for _, p := range crowd {
		w.until("an answer", func() bool { return p.State() != relay.StateConnecting })
		require.NoError(w, p.Err())
	}
	return crowd
}

func TestSpectatorsBeyondTheFirst64AreOnlyCounted(t *testing.T) {
	w := newWorld(t, server.Config{})
	host := w.create(relay.Settings{Players: 2, Spectators: 100, Code: "ROOM", Arbiter: true})
	named := w.crowd(64, relay.Watch, relayAddr)
	w.run(time.Second)
	host.events = nil
	audience := w.crowd(36, relay.Watch, relayAddr)
	assert.ErrorIs(t, w.watch("ROOM").Err(), relay.ErrRoomFull)
	require.NoError(t, audience[0].SetData("a fan"))
	audience[1].Leave()
	w.run(2 * time.Second)
	assert.Empty(t, host.story())

	named[1].Leave()
	guest := w.join("ROOM")
	require.NoError(t, named[0].Send("go"))
	assert.ErrorContains(t, audience[0].Send("go"), "after the first 64")
	w.run(2 * time.Second)
	for p, members := range map[*peer]int{host: 65, guest: 65, named[0]: 65, audience[0]: 3, audience[2]: 3} {
		assert.Len(t, w.room(p).Members, members)
		assert.Equal(t, 98, w.room(p).Watching)
		assert.Equal(t, []string{"go"}, p.texts())
	}
	room := w.room(audience[0])
	assert.True(t, room.Self >= 368 && room.Self.IsSpectator())
	assert.Equal(t, "a fan", room.Members[2].Data)
	assert.Empty(t, room.Handles(room.Self))
	assert.Less(t, w.room(w.watch("ROOM")).Self, relay.Seat(368), "a named place was free")

	for _, p := range named[2:] {
		p.Leave()
	}
	w.run(time.Second)
	require.NoError(t, host.SetSettings(relay.Settings{Players: 2, Spectators: 64}))
	assert.ErrorContains(t, w.refusal(host), "35 spectators have seats that only a room with an arbiter has")
}

func TestALargeRoomPlaysAndOutlivesItsNode(t *testing.T) {
	if testing.Short() {
		t.Skip("plays for long in one goroutine")
	}
	f := newFleet(t, server.Limits{})
	require.NoError(t, f.players[0].SetSettings(relay.Settings{Players: 64, Spectators: 1000, Arbiter: true}))
	f.run(time.Second / 2)
	players := slices.Concat(f.players, f.crowd(61, relay.Join, f.nodes[1].addr))
	spectators := f.crowd(*watchers/2, relay.Watch, f.nodes[0].addr)
	f.start(players)
	spectators = append(spectators, f.crowd(*watchers-len(spectators), relay.Watch, f.nodes[2].addr)...)
	f.step()
	f.agree(f.peers...)
	assert.Equal(t, *watchers, f.room(players[63]).Watching)
	assert.Equal(t, *watchers, f.nodes[0].Stats().Arbiters.Spectators)

	f.nodes[0].dead = true
	f.agree(f.peers...)
	stats := f.successor().Stats()
	assert.Equal(t, []int{64 + *watchers, 64, *watchers}, []int{stats.Seats, stats.Arbiters.Players, stats.Arbiters.Spectators})
	var handles []rollback.PlayerHandle
	room := f.room(spectators[*watchers-1])
	for _, member := range room.Lineup {
		handles = append(handles, room.Handles(member.Seat)...)
	}
	assert.Len(t, slices.Compact(handles), 64)
	assert.Zero(t, f.games[players[0]].absent)
}

func TestARoomOf256SeatsOutlivesItsNodeAndTakesALatePlayer(t *testing.T) {
	f := newFleet(t, server.Limits{})
	require.NoError(t, f.players[0].SetSettings(relay.Settings{Players: 256, Arbiter: true}))
	f.run(time.Second / 2)
	couch := func(c *relay.Config) { c.LocalPlayers = 126 }
	f.players = append(f.players, f.join("ROOM", at(f.nodes[1]), couch), f.join("ROOM", at(f.nodes[2]), couch))
	require.NoError(t, f.players[0].Start())
	f.agree(f.start(f.players)...)

	f.nodes[0].dead = true
	f.agree(f.players...)
	late := f.join("ROOM", at(f.nodes[1]))
	f.agree(append(f.players, late)...)
	assert.EqualValues(t, 255, f.room(late).Self)
	assert.Len(t, f.room(late).Handles(129), 126)
	assert.Equal(t, 256, f.successor().Stats().Arbiters.Players)
}
