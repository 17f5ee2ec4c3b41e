package relay_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// aloneAndInAFleet gives the test a way to spread its clients over the relay's nodes.
func aloneAndInAFleet(t *testing.T, limits server.Limits, test func(t *testing.T, w *world, node func(int) option)) {
	t.Run("alone", func(t *testing.T) {
		test(t, newWorld(t, server.Config{Limits: limits}), func(int) option { return func(*relay.Config) {} })
	})
	t.Run("fleet", func(t *testing.T) {
		f := newFleet(t, limits)
		f.each = func() {
			for _, n := range f.nodes {
				n.Poll()
			}
		}
		test(t, f.world, func(i int) option { return at(f.nodes[i%3]) })
	})
}

func (w *world) quick(s relay.Settings, options ...option) *peer {
	return w.add(func(c relay.Config) (*relay.Client, error) { return relay.QuickMatch(c, s) }, options)
}

func (w *world) list(after string, options ...option) (page relay.Page, err error) {
	sock := w.listen("203.0.113.1:1")
	defer func() { require.NoError(w, sock.Close()) }()
	cfg := relay.Config{Address: relayAddr, GameVersion: "game 1", Clock: w.now, Socket: sock}
	for _, o := range options {
		o(&cfg)
	}
	listing, err := relay.List(cfg, after)
	require.NoError(w, err)
	w.until("a page", func() (done bool) {
		page, done, err = listing.Poll()
		return done
	})
	return page, err
}

func TestTheListHasThisVersionsOpenPublicRoomsInPages(t *testing.T) {
	aloneAndInAFleet(t, server.Limits{}, func(t *testing.T, w *world, node func(int) option) {
		var want []relay.OpenRoom
		for i := range 45 {
			s := relay.Settings{Players: 3, Public: true, Code: fmt.Sprintf("A%02d", i), Data: make([]byte, 1024)}
			w.create(s, node(i))
			want = append(want, relay.OpenRoom{Settings: s, HostName: fmt.Sprint("peer ", len(w.peers)-1), Free: 2})
		}
		w.join("A00", node(1))
		want[0].Free = 1
		w.create(relay.Settings{Players: 2, Code: "PRIVATE"}, node(0))
		w.create(relay.Settings{Players: 1, Public: true, Code: "FULL"}, node(1))
		w.create(relay.Settings{Players: 2, Public: true, Code: "OTHER"}, node(2), func(c *relay.Config) { c.GameVersion = "game 2" })
		hidden := w.create(relay.Settings{Players: 2, Public: true, Code: "HIDDEN"}, node(0))
		require.NoError(t, hidden.SetSettings(relay.Settings{Players: 2}))
		w.create(relay.Settings{Players: 2, Public: true, Code: "CRASHED"}, node(1)).frozen = true
		running := w.create(relay.Settings{Players: 2, Public: true, Code: "RUNNING"}, node(2))
		require.NoError(t, running.Start())
		want = append(want, relay.OpenRoom{Settings: w.room(running).Settings, HostName: w.room(running).Members[0].Name, Free: 1, Started: true})
		w.run(6 * time.Second)

		var got []relay.OpenRoom
		var sizes []int
		for page := (relay.Page{}); sizes == nil || page.Next != ""; {
			var err error
			page, err = w.list(page.Next, node(len(sizes)))
			require.NoError(t, err)
			got, sizes = append(got, page.Rooms...), append(sizes, len(page.Rooms))
		}
		assert.Equal(t, []int{20, 20, 6}, sizes)
		assert.Equal(t, want, got)
	})
}

func TestAHundredWhoAskAtOnceEndUpInFullRooms(t *testing.T) {
	aloneAndInAFleet(t, server.Limits{}, func(t *testing.T, w *world, node func(int) option) {
		settings := relay.Settings{Players: 4, Data: []byte("ranked")}
		private := w.create(settings, node(0))
		settings.Public = true
		crowd := []*peer{w.create(settings, node(1)), w.create(settings, node(2))}
		for i := range 98 {
			link := &movingSocket{w.listen(socket.Addr(fmt.Sprint("203.0.113.7:", 1000+i)))} // behind one NAT
			cfg := relay.Config{Address: relayAddr, GameVersion: "game 1", Clock: w.now, Socket: link}
			node(i)(&cfg)
			c, err := relay.QuickMatch(cfg, settings)
			require.NoError(t, err)
			crowd = append(crowd, &peer{Client: c, link: link})
		}
		w.peers = append(w.peers, crowd[2:]...)
		rooms := map[string]int{}
		for _, p := range w.start(crowd) {
			rooms[w.room(p).Code]++
		}
		assert.Len(t, rooms, 25)
		assert.Len(t, w.room(private).Members, 1)
	})
}

func TestAQuickMatchTakesOnlyARoomThatFits(t *testing.T) {
	aloneAndInAFleet(t, server.Limits{}, func(t *testing.T, w *world, node func(int) option) {
		settings := relay.Settings{Players: 3}
		host := w.quick(settings, node(0), localPlayers(2))
		code := w.room(host).Code
		assert.True(t, w.room(host).Public)
		for i, other := range []relay.Settings{{Players: 4}, {Players: 3, Direct: true}, {Players: 3, Data: []byte{1}}, {Players: 3, Netcode: relay.Lockstep}} {
			assert.NotEqual(t, code, w.room(w.quick(other, node(i))).Code)
		}
		pair := w.quick(settings, node(1), localPlayers(2))
		assert.NotEqual(t, code, w.room(pair).Code)
		pair.Leave()
		require.NoError(t, w.closed(pair))

		pest := w.quick(relay.Settings{Players: 3, Spectators: 5}, node(2), w.from("203.0.113.9:1"))
		require.Equal(t, code, w.room(pest).Code)
		w.run(time.Second)
		require.NoError(t, host.Ban(2))
		require.ErrorIs(t, w.closed(pest), relay.ErrKicked)
		assert.NotEqual(t, code, w.room(w.quick(settings, node(1), w.from("203.0.113.9:2"))).Code)
	})
}

func TestAQuickMatchGoesPastAFullNodeAndADeadOne(t *testing.T) {
	f := newFleet(t, server.Limits{Rooms: 1})
	first := f.quick(relay.Settings{Players: 2}, at(f.nodes[0]))
	require.NoError(t, first.Err())
	f.successor().dead = true
	first.frozen = true
	f.run(4 * time.Second)
	second, third := f.quick(relay.Settings{Players: 2}, at(f.nodes[0])), f.quick(relay.Settings{Players: 2}, at(f.nodes[0]))
	assert.Equal(t, f.room(second).Code, f.room(third).Code)
	assert.ErrorIs(t, f.quick(relay.Settings{Players: 2}, at(f.nodes[0])).Err(), relay.ErrRelayFull)
}

func TestAdmissionAndLimitsApplyToFinding(t *testing.T) {
	var asked []server.Request
	w := newWorld(t, server.Config{Limits: server.Limits{JoinAttemptsPerMinute: 2}, Admit: func(_ context.Context, r server.Request) error {
		if asked = append(asked, r); r.Name == "pest" {
			return errors.New("not you")
		}
		return nil
	}})
	pest := func(c *relay.Config) { c.Name = "pest" }
	for i, want := range []error{relay.ErrDenied, relay.ErrDenied, relay.ErrRateLimited} {
		assert.ErrorIs(t, w.quick(relay.Settings{Players: 2}, pest, w.from(socket.Addr(fmt.Sprint("203.0.113.9:", 1+i)))).Err(), want)
	}
	assert.True(t, asked[0].Action == server.Create && asked[0].QuickMatch && asked[0].Public)

	for _, step := range []struct {
		options []option
		want    error
	}{{[]option{pest}, relay.ErrDenied}, {nil, nil}, {nil, relay.ErrRateLimited}} {
		_, err := w.list("", step.options...)
		assert.ErrorIs(t, err, step.want)
	}
	assert.Equal(t, server.List, asked[len(asked)-1].Action)
}

func TestAListingIsWaitedForOverUDP(t *testing.T) {
	s, err := server.Listen("127.0.0.1:0", server.Config{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	listing, err := relay.List(relay.Config{Address: s.Addr()}, "")
	require.NoError(t, err)
	page, err := listing.Wait(t.Context())
	require.NoError(t, err)
	assert.Zero(t, page)
}
