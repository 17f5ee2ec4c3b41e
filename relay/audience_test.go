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

// audienceOf returns a host, and so many spectators after the first 64.
func audienceOf(t *testing.T, size int) (w *world, host *peer, audience []*peer) {
	w = newWorld(t, server.Config{})
	host = w.create(relay.Settings{Players: 2, Spectators: 1000, Code: "ROOM", Arbiter: true})
	w.crowd(64, relay.Watch, relayAddr)
	return w, host, w.crowd(size, relay.Watch, relayAddr)
}

func (p *peer) count(kind relay.EventKind) (n int) {
	for _, e := range p.events {
		if e.Kind == kind {
			n++
		}
	}
	return n
}

func (p *peer) first(kind relay.EventKind) relay.Event {
	return p.events[slices.IndexFunc(p.events, func(e relay.Event) bool { return e.Kind == kind })]
}

func TestTheAudienceChatsUnderOneLimitThatSparesThePlayers(t *testing.T) {
	w, host, audience := audienceOf(t, 30)
	for i := range 5 {
		require.NoError(t, audience[0].Send(fmt.Sprint("first ", i)))
	}
	w.run(time.Second)
	assert.Equal(t, []string{"first 0", "first 1"}, host.texts(), "one member cannot use it up")
	assert.Equal(t, 3, audience[0].count(relay.EventRefused))

	for _, p := range audience[1:] {
		require.NoError(t, p.Send("goal"))
	}
	require.NoError(t, host.Send("thanks"))
	w.run(time.Second)
	refused := 0
	for _, p := range audience[1:] {
		refused += p.count(relay.EventRefused)
		assert.Equal(t, host.texts(), p.texts())
	}
	assert.Equal(t, 29-16, refused)
	assert.Len(t, host.texts(), 2+16+1)
	assert.Contains(t, host.texts(), "thanks")
	assert.ErrorIs(t, audience[0].first(relay.EventRefused).Err, relay.ErrRateLimited)

	w.run(5 * time.Second)
	require.NoError(t, audience[0].Send("again"))
	w.run(time.Second)
	assert.Contains(t, audience[29].texts(), "again")
}

func TestTheHostKicksAndBansInTheAudience(t *testing.T) {
	w, host, audience := audienceOf(t, 3)
	loud, silent := audience[0], audience[1]
	require.NoError(t, loud.Send("boo"))
	w.run(time.Second)
	require.NoError(t, host.Ban(host.first(relay.EventMessage).Member.Seat))
	empty := w.room(silent).Self
	require.NoError(t, host.Kick(empty))
	assert.ErrorIs(t, audience[2].Kick(empty), relay.ErrNotHost)
	assert.ErrorContains(t, host.Kick(2160), "is empty")
	w.run(2 * time.Second)
	assert.ErrorIs(t, loud.Err(), relay.ErrKicked)
	assert.ErrorIs(t, silent.Err(), relay.ErrKicked)
	assert.NoError(t, audience[2].Err())
	assert.Equal(t, 65, w.room(host).Watching)

	again, err := relay.Watch(relay.Config{Address: relayAddr, GameVersion: "game 1", Clock: w.now, Socket: loud.link}, "ROOM")
	require.NoError(t, err)
	w.peers[slices.Index(w.peers, loud)] = &peer{Client: again, link: loud.link}
	require.NoError(t, host.Kick(empty))
	w.run(time.Second)
	assert.ErrorContains(t, again.Err(), "banned")
	assert.ErrorContains(t, host.first(relay.EventRefused).Err, "is empty")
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
