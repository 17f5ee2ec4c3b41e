package relay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// backend keeps the records of some relays.
type backend struct {
	mu    sync.Mutex
	taken []server.Record
}

func (b *backend) take(_ context.Context, r server.Record) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taken = append(b.taken, r)
	return nil
}

// records returns those that the relays have made so far, which reach the backend in real time.
func (b *backend) records(relays ...*server.Server) []server.Record {
	for _, s := range relays {
		for s.Stats().Records.Waiting > 0 {
			time.Sleep(time.Millisecond)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.taken)
}

// all gives the relays time to make a record, and to repeat it.
func (b *backend) all(w *world, relays ...*server.Server) []server.Record {
	w.Helper()
	w.until("a record", func() bool { return len(b.records(relays...)) > 0 })
	w.run(6 * time.Second)
	return b.records(relays...)
}

func (b *backend) only(w *world, relays ...*server.Server) server.Record {
	w.Helper()
	records := b.all(w, relays...)
	require.Len(w, records, 1)
	return records[0]
}

func outcomes(r server.Record) string {
	text := r.Outcome.String() + ":"
	for _, p := range r.Players {
		text += " " + p.Outcome.String()
		if p.Away {
			text += "(away)"
		}
	}
	return text
}

// identify takes a credential, or else the name, for an account.
func identify(_ context.Context, r server.Request) error {
	if len(r.Credential) > 0 {
		r.Identify(string(r.Credential))
	} else if r.Name != "" {
		r.Identify("account of " + r.Name)
	}
	return nil
}

func (f *fleet) servers() (all []*server.Server) {
	for _, n := range f.nodes {
		all = append(all, n.Server)
	}
	return all
}

// apart cuts a peer off from some nodes.
func (f *fleet) apart(p *peer, nodes ...*node) {
	for _, n := range nodes {
		f.network.Cut(p.link.LocalAddr(), socket.Addr(n.addr))
		f.network.Cut(socket.Addr(n.addr), p.link.LocalAddr())
	}
}

func called(name string) option { return func(c *relay.Config) { c.Name = name } }

func identities(members []relay.Member) (all []string) {
	for _, m := range members {
		all = append(all, m.Identity)
	}
	return all
}

func TestTwoAccountsOfOneNameAreToldApart(t *testing.T) {
	w := newWorld(t, server.Config{Admit: identify})
	host := w.create(relay.Settings{Players: 3, Code: "ROOM"}, called("alice"), w.showing("1001"))
	w.join("ROOM", called("alice"), w.showing("1002"))
	assert.ErrorContains(t, w.join("ROOM", w.showing("1001")).Err(), `"1001" has a seat in room ROOM already`)
	for _, unfit := range []string{"1001" + strings.Repeat(" ", 61), "1001\n", "1001\u202e", "\xff"} {
		assert.ErrorIs(t, w.join("ROOM", w.showing(unfit)).Err(), relay.ErrDenied)
	}
	assert.Equal(t, []string{"1001", "1002"}, identities(w.room(host).Members))
}

func TestAnIdentityOutlivesItsProcessAndItsNode(t *testing.T) {
	f, v := newFleetElection(t)
	want := []string{"account of peer 0", "account of peer 1", "account of peer 2"}
	f.nodes[0].dead = true
	v[1].frozen = true
	back := f.rejoin(f.ticket(v[1].peer), called("peer 0"), at(f.nodes...))
	require.NoError(t, back.Err())
	assert.Equal(t, want, identities(f.room(back).Members))
	assert.Equal(t, want, identities(f.room(back).Lineup))
	require.NoError(t, v[0].ReturnToLobby())
	for i, p := range f.only(f.world, f.servers()...).Players {
		assert.Equal(t, want[i], p.Identity)
	}
}

func TestTheAdmissionCheckLearnsWhichRoomAQuickMatchTook(t *testing.T) {
	var seated []string
	w := newWorld(t, server.Config{Admit: func(ctx context.Context, r server.Request) error {
		r.OnSeat(func(code string, seat relay.Seat) {
			seated = append(seated, fmt.Sprintf("%s %s %d", r.Credential, code, seat))
			panic("which costs nobody a seat")
		})
		return identify(ctx, r)
	}})
	var codes []string
	for _, account := range []string{"a", "b", "a"} {
		codes = append(codes, w.room(w.quick(relay.Settings{Players: 3}, w.showing(account))).Code)
	}
	assert.Error(t, w.join("NONE", w.showing("c")).Err())
	assert.NotEqual(t, codes[0], codes[2], "nobody is matched with their own account")
	assert.Equal(t, []string{"a " + codes[0] + " 0", "b " + codes[0] + " 1", "a " + codes[2] + " 0"}, seated)
}

func TestARecordSaysWhoPlayedWhenAndWithWhatResult(t *testing.T) {
	b := new(backend)
	w := newWorld(t, server.Config{Admit: identify, Record: b.take})
	host := w.create(relay.Settings{Players: 4, Code: "ROOM", Data: []byte("map")}, localPlayers(2), data("red"))
	guest := w.join("ROOM")
	require.NoError(t, host.Start())
	started := w.now()
	v := w.voters([]*peer{guest})
	v = append(v, w.voter(host), w.voter(w.join("ROOM")))
	room := w.room(host)
	w.run(time.Minute)
	v[0].finish(8)
	v[1].finish(7)
	v[2].finish(7)
	ended := w.now()

	got := b.only(w, w.server)
	assert.WithinDuration(t, started, got.Started, time.Second)
	assert.WithinDuration(t, ended, got.Ended, time.Second)
	type handles = []rollback.PlayerHandle
	assert.Equal(t, server.Record{
		ID: fmt.Sprintf("%016x", room.MatchID), MatchID: room.MatchID, Seed: room.Seed, Code: "ROOM", GameVersion: "game 1",
		Seats: 4, Data: []byte("map"), Started: got.Started, Ended: got.Ended, Outcome: rollback.Agreed, Frame: 100, Checksum: 7,
		Players: []server.PlayerRecord{
			{Handles: handles{0, 1}, Identity: "account of peer 0", Name: "peer 0", Data: "red", Outcome: rollback.Agreed, Frame: 100, Checksum: 7},
			{Handles: handles{2}, Identity: "account of peer 1", Name: "peer 1", Outcome: rollback.Disputed, Frame: 100, Checksum: 8},
			{Handles: handles{3}, Identity: "account of peer 2", Name: "peer 2", Outcome: rollback.Agreed, Frame: 100, Checksum: 7},
		},
	}, got)
}

func TestEveryMatchHasOneRecordHoweverItEnds(t *testing.T) {
	const abandoned = "abandoned: abandoned abandoned abandoned"
	each := func(do func(voter)) func(*fleet, []voter) {
		return func(_ *fleet, v []voter) {
			for _, v := range v {
				do(v)
			}
		}
	}
	crash := each(func(v voter) { v.frozen = true })
	for name, c := range map[string]struct {
		end  func(*fleet, []voter)
		want string
	}{
		"all leave":        {each(func(v voter) { v.Leave() }), abandoned},
		"all crash":        {crash, abandoned},
		"the host ends it": {func(_ *fleet, v []voter) { require.NoError(t, v[0].ReturnToLobby()) }, abandoned},
		"two never vote": {func(_ *fleet, v []voter) {
			v[0].finish(1)
			require.NoError(t, v[0].ReturnToLobby())
		}, "unconfirmed: unconfirmed abandoned abandoned"},
		"no end has a majority": {func(_ *fleet, v []voter) {
			for i, v := range v {
				v.finish(uint64(i))
			}
		}, "disputed: disputed disputed disputed"},
		"the node drains at the end": {func(f *fleet, v []voter) {
			each(func(v voter) { v.finish(1) })(f, v)
			f.nodes[0].drain()
		}, "agreed: agreed agreed agreed"},
		"the node drains when all have crashed": {func(f *fleet, v []voter) {
			crash(f, v)
			f.run(6 * time.Second)
			f.nodes[0].drain()
		}, abandoned},
		"the node stops when all have crashed": {func(f *fleet, v []voter) {
			crash(f, v)
			f.run(6 * time.Second)
			require.NoError(t, f.nodes[0].Close())
		}, abandoned},
		"the node stops, and the match goes on": {func(f *fleet, v []voter) {
			require.NoError(t, f.nodes[0].Close())
			each(func(v voter) { v.finish(1) })(f, v)
		}, "agreed: agreed agreed agreed"},
		"the node stops without its directory after all have left": {func(f *fleet, v []voter) {
			f.cutAll(true)
			each(func(v voter) { v.Leave() })(f, v)
			f.run(time.Second)
			require.NoError(t, f.nodes[0].Close())
		}, abandoned},
	} {
		t.Run(name, func(t *testing.T) {
			f, v := newFleetElection(t)
			c.end(f, v)
			f.run(70 * time.Second)
			assert.Equal(t, c.want, outcomes(f.only(f.world, f.servers()...)))
		})
	}
}

func TestALoneRelayRecordsItsMatchesWhenItCloses(t *testing.T) {
	w, b, _ := newElection(t, 2)
	w.create(relay.Settings{Players: 2})
	require.NoError(t, w.server.Close())
	require.Len(t, b.taken, 1)
	assert.Equal(t, "abandoned: abandoned abandoned", outcomes(b.taken[0]))
}

func TestABackendThatHangsHoldsUpNoMatch(t *testing.T) {
	b, release := new(backend), make(chan struct{})
	w := newWorld(t, server.Config{Record: func(ctx context.Context, r server.Record) error {
		<-release
		return b.take(ctx, r)
	}})
	players := w.lobby(relay.Settings{Players: 2})
	for round := range uint64(3) {
		v := w.voters(players)
		for _, v := range v {
			v.finish(round)
			require.NoError(t, v.ReturnToLobby())
		}
		w.told(result.Agreed, round, v...)
		w.run(time.Second)
	}
	assert.Equal(t, server.RecordStats{Waiting: 3}, w.server.Stats().Records)
	close(release)
	require.NoError(t, w.server.Close())
	assert.Len(t, b.taken, 3)
}

func TestCloseSaysThatRecordsAreLost(t *testing.T) {
	w := newWorld(t, server.Config{Record: func(context.Context, server.Record) error { return errors.New("no space left on device") }})
	w.start(w.lobby(relay.Settings{Players: 2}))
	assert.ErrorContains(t, w.server.Close(), "were not taken: 1")
	assert.EqualValues(t, 1, w.server.Stats().Records.Lost)
}
