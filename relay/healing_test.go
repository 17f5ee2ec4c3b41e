package relay_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

func TestAMatchStartsOnlyWithPlayersWhoHaveJustAnswered(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 2})
	p[1].SetReady(true)
	w.run(time.Second)
	p[0].story()
	p[1].frozen = true
	w.run(time.Second / 10)
	p[0].SetReady(true)
	w.run(2800 * time.Millisecond)
	assert.Equal(t, []string{`member ready: seat 0 "peer 0"`, `member disconnected: seat 1 "peer 1"`}, p[0].story())

	p[1].frozen = false
	w.run(time.Second / 2)
	assert.Equal(t, []string{`member reconnected: seat 1 "peer 1"`, "started"}, p[0].story())
}

func TestTheRollCallTakesOneRoundTrip(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 8})
	began := w.now()
	w.start(p)
	assert.LessOrEqual(t, w.now().Sub(began), 9*tick, "each of four legs takes two ticks")
}

func TestAPrivateLobbyWaitsTenMinutesForItsHost(t *testing.T) {
	for name, away := range map[string]func(w *world, host *peer, gone bool){
		"whose process sleeps": func(_ *world, host *peer, gone bool) { host.frozen = gone },
		"whose network is off": func(w *world, host *peer, gone bool) {
			w.heal(host)
			if gone {
				w.cut(host)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, server.Config{})
			host := w.create(relay.Settings{Players: 2, Code: "ROOM"})
			host.SetReady(true)
			away(w, host, true)
			w.run(25 * time.Second)
			guest := w.join("ROOM")
			guest.SetReady(true)
			w.run(9 * time.Minute)
			away(w, host, false)
			w.start([]*peer{host, guest})
			assert.Equal(t, w.room(host).Self, w.room(guest).Host)
		})
	}
}

func TestNoOtherLobbyWaitsLongForItsHost(t *testing.T) {
	w := newWorld(t, server.Config{})
	private, public := w.lobby(relay.Settings{Players: 2}), w.lobby(relay.Settings{Players: 2, Public: true})
	played := w.start(w.lobby(relay.Settings{Players: 2}))
	assert.NoError(t, played[0].ReturnToLobby())
	w.run(time.Second)
	members := func() (counts []int) {
		for _, room := range [][]*peer{private, public, played} {
			counts = append(counts, len(w.room(room[1]).Members))
		}
		return counts
	}
	private[0].frozen, public[0].frozen, played[0].frozen = true, true, true
	w.run(21 * time.Second)
	assert.Equal(t, []int{2, 1, 1}, members())
	w.run(10*time.Minute - 15*time.Second)
	assert.Equal(t, []int{1, 1, 1}, members())
}

// rush has many ask for a quick match at once, spread over the nodes.
func (w *world) rush(size int, s relay.Settings, node func(int) option) (crowd []*peer) {
	for i := range size {
		link := &movingSocket{w.listen(socket.Addr(fmt.Sprintf("203.0.113.%d:%d", i%250, 1000+len(w.peers))))}
		cfg := relay.Config{Address: relayAddr, GameVersion: "game 1", Name: fmt.Sprint("peer ", len(w.peers)), Clock: w.now, Socket: link}
		node(i)(&cfg)
		c, err := relay.QuickMatch(cfg, s)
		require.NoError(w, err)
		crowd = append(crowd, &peer{Client: c, link: link})
		w.peers = append(w.peers, crowd[i])
	}
	return crowd
}

func TestRoomsThatPlayersHaveGivenUpOnAreMerged(t *testing.T) {
	for name, giveUp := range map[string]func(*peer){"leave": (*peer).Leave, "are killed": func(p *peer) { p.frozen = true }} {
		t.Run(name, func(t *testing.T) {
			aloneAndInAFleet(t, server.Limits{}, func(t *testing.T, w *world, node func(int) option) {
				require.NoError(t, w.network.SetConditions(socket.Conditions{Delay: 30 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.02}))
				crowd := w.rush(200, relay.Settings{Players: 8}, node)
				rand.New(rand.NewPCG(1, 1)).Shuffle(len(crowd), func(i, j int) { crowd[i], crowd[j] = crowd[j], crowd[i] })
				quitters, rest := crowd[:37], crowd[37:]
				for _, p := range rest {
					p.SetReady(true)
				}
				began := w.now()
				for _, p := range quitters {
					w.run(4 * tick)
					giveUp(p)
				}
				w.until("the merge", func() bool {
					return len(slices.DeleteFunc(slices.Clone(rest), func(p *peer) bool { return p.State() == relay.StateStarted })) < 8
				})
				t.Log(w.now().Sub(began))
				assert.Less(t, w.now().Sub(began), 10*time.Second)
				for _, p := range rest {
					require.NoError(t, p.Err())
				}
			})
		})
	}
}

// scattered returns a fleet with three players of one pool, each in a room at another node.
func scattered(t *testing.T) (f *fleet, players []*peer) {
	f = newFleet(t, server.Limits{})
	for _, p := range f.players {
		p.Leave()
	}
	s := relay.Settings{Players: 3}
	var fillers []*peer
	for _, n := range f.nodes {
		players = append(players, f.quick(s, at(n)))
		fillers = append(fillers, f.quick(s, at(n), localPlayers(2)))
		f.run(4 * time.Second) // until another node may open this pool's rooms
	}
	require.Equal(t, []int{1, 1, 1}, f.rooms())
	for _, p := range fillers {
		p.Leave()
	}
	return f, players
}

func TestAMergeAcrossNodesKeepsWhatAPlayerHasChosenAndSaved(t *testing.T) {
	f, players := scattered(t)
	tickets := map[*peer]relay.Ticket{}
	for i, p := range players {
		tickets[p] = f.ticket(p)
		require.NoError(t, p.SetData(fmt.Sprint(i)))
	}
	began := f.now()
	f.start(players)
	assert.Less(t, f.now().Sub(began), 5*time.Second)
	for i, p := range players {
		self, _ := f.room(p).Member(f.room(p).Self)
		assert.Equal(t, []string{fmt.Sprint(i), "account of " + self.Name}, []string{self.Data, self.Identity})
		assert.Equal(t, tickets[p].Code() != f.room(p).Code, len(p.of(relay.EventMoved)) > 0)
	}
	f.run(100 * time.Second) // longer than the directory keeps anything

	i := slices.IndexFunc(players, func(p *peer) bool { return tickets[p].Code() != f.room(p).Code })
	players[i].frozen = true
	f.nodes[slices.Index(f.rooms(), 1)].dead = true
	players[i] = f.rejoin(tickets[players[i]], at(f.nodes...))
	require.NoError(t, players[i].Err())
	f.step()
	f.agree(players...)
}

func TestAMergeAsksALoneRelaysAdmissionCheckOnlyOnce(t *testing.T) {
	asked, rooms := map[string]int{}, map[string]string{}
	w := newWorld(t, server.Config{Admit: func(ctx context.Context, r server.Request) error {
		asked[r.Name]++
		r.OnSeat(func(code string, _ relay.Seat) { rooms[r.Name] = code })
		return identify(ctx, r)
	}})
	s := relay.Settings{Players: 2}
	first, quitter, last := w.quick(s), w.quick(s), w.quick(s)
	quitter.Leave()
	w.start([]*peer{first, last})
	assert.Equal(t, map[string]int{"peer 0": 1, "peer 1": 1, "peer 2": 1}, asked)
	assert.Equal(t, w.room(first).Code, rooms["peer 2"])
	assert.Equal(t, []string{"account of peer 0", "account of peer 2"}, identities(w.room(last).Lineup))
}

func TestARoomThatSomebodyHasChosenIsNotMerged(t *testing.T) {
	for name, choose := range map[string]func(w *world, p *peer){
		"a friend has joined": func(w *world, p *peer) { w.join(w.room(p).Code) },
		"a friend watches":    func(w *world, p *peer) { w.watch(w.room(p).Code) },
		"it has had a match": func(w *world, p *peer) {
			require.NoError(t, p.Start())
			w.run(time.Second)
			require.NoError(t, p.ReturnToLobby())
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, server.Config{})
			s := relay.Settings{Players: 4, Spectators: 1}
			w.quick(s, localPlayers(3))
			quitter, p := w.quick(s), w.quick(s)
			choose(w, p)
			quitter.Leave()
			w.run(10 * time.Second)
			assert.Empty(t, p.of(relay.EventMoved))
			assert.Zero(t, w.server.Stats().Requeued)
		})
	}
}

func TestAKilledGameKeepsNobodyFromAQuickMatch(t *testing.T) {
	w := newWorld(t, server.Config{})
	s := relay.Settings{Players: 2}
	killed := w.quick(s)
	killed.SetReady(true)
	w.run(time.Second)
	killed.frozen = true
	began := w.now()
	live := w.start([]*peer{w.quick(s), w.quick(s)})
	assert.Less(t, w.now().Sub(began), 7*time.Second)
	assert.Equal(t, w.room(live[0]).MatchID, w.room(live[1]).MatchID)

	killed.frozen = false // it was only asleep, and is in the queue again
	w.run(3 * time.Second)
	w.start([]*peer{killed, w.quick(s)})
}
