package relay_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/directory/directorytest"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// fleet is a match at the first of three nodes.
type fleet struct {
	*match
	store *directorytest.Memory
	nodes []*node
	backend
}

// node is a relay, and its connection to the directory.
type node struct {
	*server.Server
	f         *fleet
	addr      string
	dead, cut bool
	before    func(directory.Batch) error // sees each batch first
}

func (n *node) Sync(ctx context.Context, b directory.Batch) (directory.Reply, error) {
	if n.before != nil {
		if err := n.before(b); err != nil {
			return directory.Reply{}, err
		}
	}
	if n.cut {
		return directory.Reply{}, errors.New("connection refused")
	}
	return n.f.store.Sync(ctx, b)
}

func (n *node) drain() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = n.Drain(ctx) // virtual time does the waiting
}

func at(nodes ...*node) option {
	var list []string
	for _, n := range nodes {
		list = append(list, n.addr)
	}
	return func(c *relay.Config) { c.Address = strings.Join(list, ", ") }
}

func newFleet(t *testing.T, limits server.Limits) *fleet {
	f := &fleet{match: playIn(newWorld(t, server.Config{}))}
	f.store = directorytest.NewMemory(f.now)
	key, play := server.NewKey(), f.each
	for i := range 3 {
		n := &node{f: f, addr: fmt.Sprintf("192.0.2.%d:7777", 10+i)}
		var err error
		n.Server, err = server.New(f.listen(socket.Addr(n.addr)), f.now, server.Config{
			Key: key, Limits: limits, Admit: identify, Record: f.take, Fleet: server.Fleet{Directory: n, Address: n.addr},
		})
		require.NoError(t, err)
		f.nodes = append(f.nodes, n)
	}
	f.each = func() {
		f.pollNodes()
		play()
	}
	f.run(time.Second)
	f.players = []*peer{f.create(relay.Settings{Players: 3, Spectators: 1, Code: "ROOM"}, at(f.nodes[0]))}
	f.players = append(f.players, f.join("room", at(f.nodes[1])), f.join("R00M", at(f.nodes[2])))
	require.Equal(t, []int{1, 0, 0}, f.rooms())
	return f
}

func (f *fleet) pollNodes() {
	for _, n := range f.nodes {
		if !n.dead {
			n.Poll()
		}
	}
}

func playingFleet(t *testing.T) *fleet {
	f := newFleet(t, server.Limits{})
	f.agree(f.start(f.players)...)
	return f
}

func (f *fleet) rooms() (counts []int) {
	for _, n := range f.nodes {
		counts = append(counts, n.Stats().Rooms)
	}
	return counts
}

// successor returns the one node but the first that has the room.
func (f *fleet) successor() *node {
	rooms := f.rooms()
	require.Equal(f, 1, rooms[1]+rooms[2])
	return f.nodes[1+rooms[2]]
}

func (f *fleet) lostNothing() {
	f.Helper()
	f.agree(f.players...)
	for _, p := range f.players {
		assert.Zero(f, f.games[p].absent)
	}
}

func (f *fleet) cutAll(cut bool) {
	for _, n := range f.nodes {
		n.cut = cut
	}
}

func TestAMatchOutlivesTwoNodes(t *testing.T) {
	f := playingFleet(t)
	spectator := f.watch("ROOM", at(f.nodes[2]))
	f.run(time.Second)
	f.nodes[0].dead = true
	f.run(5 * time.Second)
	successor := f.successor()
	assert.Equal(t, 4, successor.Stats().Links)
	f.lostNothing()
	successor.dead = true
	f.lostNothing()
	f.agree(f.players[0], spectator)
}

func TestADrainOrACloseMovesTheMatchAtOnce(t *testing.T) {
	for _, stop := range []func(*node){(*node).drain, func(n *node) { require.NoError(t, n.Close()) }} {
		f := playingFleet(t)
		stop(f.nodes[0])
		f.run(2 * time.Second) // less than the lease
		assert.Equal(t, 3, f.successor().Stats().Links)
		assert.Error(t, f.nodes[0].Ready())
		f.lostNothing()
		assert.NoError(t, f.create(relay.Settings{Players: 2}, at(f.nodes...)).Err())
		assert.Equal(t, 2, f.rooms()[1]+f.rooms()[2])
	}
}

func TestWithoutTheDirectoryMatchesGoOnAndNewRoomsAreRefused(t *testing.T) {
	f := playingFleet(t)
	f.cutAll(true)
	f.run(time.Minute)
	assert.ErrorContains(t, f.nodes[0].Ready(), "directory")
	for _, p := range []*peer{f.create(relay.Settings{Players: 2}, at(f.nodes...)), f.watch("ROOM", at(f.nodes[0]))} {
		assert.ErrorIs(t, p.Err(), relay.ErrUnavailable)
		assert.ErrorContains(t, p.Err(), "room directory")
	}
	f.cutFrom(f.players[1], f.nodes[0], 9*time.Second)
	f.lostNothing()

	// It comes back empty, and the room's node is the last to notice.
	f.store = directorytest.NewMemory(f.now)
	f.nodes[1].cut, f.nodes[2].cut = false, false
	f.run(time.Second / 2)
	f.nodes[1].before = func(b directory.Batch) error { f.nodes[0].cut = f.nodes[0].cut && len(b.Lookups) == 0; return nil }
	assert.ErrorIs(t, f.create(relay.Settings{Players: 2, Code: "ROOM"}, at(f.nodes[1])).Err(), relay.ErrCodeTaken)
	f.nodes[0].dead = true
	f.lostNothing()
	f.successor()
}

func (f *fleet) cutFrom(p *peer, n *node, d time.Duration) {
	f.network.Cut(p.link.LocalAddr(), socket.Addr(n.addr))
	f.run(d)
	f.network.Heal(p.link.LocalAddr(), socket.Addr(n.addr))
}

func TestAPlayerWhoWandersOffIsSentBack(t *testing.T) {
	f := playingFleet(t)
	f.cutFrom(f.players[1], f.nodes[0], 9*time.Second)
	f.lostNothing()
	assert.Equal(t, []int{1, 0, 0}, f.rooms())
}

func TestANodeThatIsCutOffFromTheDirectoryYields(t *testing.T) {
	f := playingFleet(t)
	f.nodes[0].cut = true
	f.run(5 * time.Second)
	f.cutFrom(f.players[1], f.nodes[0], 12*time.Second) // who has the room taken over
	assert.Equal(t, 3, f.successor().Stats().Links, "the others followed")
	f.lostNothing()
	f.nodes[0].cut = false
	f.run(time.Second)
	assert.Zero(t, f.nodes[0].Stats().Rooms)
	f.successor().dead = true
	f.lostNothing()
}

func TestANodeThatSleptGivesUpItsRoom(t *testing.T) {
	f := playingFleet(t)
	f.nodes[0].dead = true
	f.lostNothing()
	f.nodes[0].dead = false
	f.lostNothing()
	assert.Zero(t, f.nodes[0].Stats().Rooms)
	f.successor()
}

func TestNobodyLearnsOfAStartThatWasNotSaved(t *testing.T) {
	for name, fail := range map[string]func(*fleet){
		"the node dies": func(f *fleet) { f.nodes[0].dead = true },
		"the room was given away": func(f *fleet) {
			f.cutFrom(f.players[0], f.nodes[0], 5*time.Second)
			f.nodes[0].cut = false
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, server.Limits{})
			f.nodes[0].cut = true
			for _, p := range f.players {
				p.SetReady(true)
			}
			f.run(2 * time.Second)
			require.Empty(t, f.games)
			fail(f)
			f.start(f.players)
			f.step()
			f.lostNothing()
		})
	}
}

func TestATicketWorksAfterItsNodeHasDiedAndAKickLasts(t *testing.T) {
	f := playingFleet(t)
	kicked := f.watch("ROOM", at(f.nodes[0]))
	f.run(time.Second / 2)
	require.NoError(t, f.players[0].Kick(f.room(kicked).Self))
	require.ErrorIs(t, f.closed(kicked), relay.ErrKicked)
	f.nodes[0].dead, f.players[2].frozen = true, true
	f.players[2] = f.rejoin(f.ticket(f.players[2]), at(f.nodes...))
	f.step()
	f.agree(f.players...)
	for _, n := range f.nodes[1:] {
		err := f.rejoin(f.ticket(kicked), at(n)).Err()
		assert.ErrorIs(t, err, relay.ErrSeatLost)
		assert.ErrorIs(t, err, relay.ErrStaleTicket)
	}
}

func TestAFullNodeSendsNewRoomsOnAndAClosedCodeIsFree(t *testing.T) {
	f := newFleet(t, server.Limits{Rooms: 1})
	for range 2 {
		require.NoError(t, f.create(relay.Settings{Players: 2}, at(f.nodes[0])).Err())
		f.run(time.Second)
	}
	assert.Equal(t, []int{1, 1, 1}, f.rooms())
	assert.ErrorIs(t, f.create(relay.Settings{Players: 2}, at(f.nodes[0])).Err(), relay.ErrRelayFull)
	for _, p := range f.players {
		p.Leave()
	}
	f.run(time.Second)
	assert.ErrorIs(t, f.join("ROOM", at(f.nodes[1])).Err(), relay.ErrNoSuchRoom)
	assert.NoError(t, f.create(relay.Settings{Players: 2, Code: "ROOM"}, at(f.nodes[1])).Err())
}

// flakyNames is a socket on which the first lookup of each address fails, except
// that of the first address.
type flakyNames struct {
	socket.NonBlockingSocket
	asked map[socket.Addr]bool
}

func (s flakyNames) Resolve(addr socket.Addr) (socket.Addr, error) {
	fails := len(s.asked) > 0 && !s.asked[addr]
	if s.asked[addr] = true; fails {
		return "", errors.New("no such host")
	}
	return addr, nil
}

func TestALookupThatFailsOnTheWayToARoomIsMadeAgain(t *testing.T) {
	f := newFleet(t, server.Limits{})
	sock := flakyNames{f.listen("203.0.113.1:1"), map[socket.Addr]bool{}}
	c, err := relay.Watch(relay.Config{Address: f.nodes[1].addr, GameVersion: "game 1", Socket: sock, Clock: f.now}, "ROOM")
	require.NoError(t, err)
	f.until("an answer", func() bool { c.Poll(); return c.State() != relay.StateConnecting })
	assert.NoError(t, c.Err())
}

func TestASilentFirstAddressIsPassedOver(t *testing.T) {
	f := newFleet(t, server.Limits{})
	f.nodes[1].dead = true
	assert.NoError(t, f.watch("ROOM", at(f.nodes[1], f.nodes[2])).Err())
	f.nodes[2].dead = true
	assert.ErrorIs(t, f.watch("ROOM", at(f.nodes[1], f.nodes[2])).Err(), relay.ErrUnreachable)
}

func TestALoneRelayDrainsByPlayingOn(t *testing.T) {
	m := newMatch(t, relay.Rollback, 2)
	m.start(m.players)
	(&node{Server: m.server}).drain()
	assert.ErrorIs(t, m.create(relay.Settings{Players: 2}).Err(), relay.ErrUnavailable)
	m.agree(m.players...)
}

func TestSameCode(t *testing.T) {
	assert.True(t, relay.SameCode("lo-bby", " 10BBY"))
	assert.False(t, relay.SameCode("lobby", "hobby"))
	assert.False(t, relay.SameCode("?", "?"))
}
