package relay_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

var takeovers = flag.Int("takeovers", 12, "how many seeds TestAnArbitratedMatchOutlivesItsNodes runs")

// arbitratedFleet returns a lobby of three.
func arbitratedFleet(t *testing.T, netcode relay.Netcode) *fleet {
	f := newFleet(t, server.Limits{})
	require.NoError(t, f.players[0].SetSettings(relay.Settings{Players: 3, Spectators: 2, Netcode: netcode, Arbiter: true}))
	f.run(time.Second)
	return f
}

// confirmed returns a peer's states so far that may never change.
func (f *fleet) confirmed(p *peer) map[rollback.Frame]uint64 {
	g := f.games[p]
	sums := maps.Clone(g.sums)
	maps.DeleteFunc(sums, func(frame rollback.Frame, _ uint64) bool { return frame >= g.ConfirmedFrame() })
	return sums
}

// owner returns the live node that has the room.
func (f *fleet) owner() *node {
	f.Helper()
	var owner *node
	f.until("an owner", func() bool {
		i := slices.IndexFunc(f.nodes, func(n *node) bool { return !n.dead && n.Ready() == nil && n.Stats().Rooms == 1 })
		if i >= 0 {
			owner = f.nodes[i]
		}
		return i >= 0
	})
	return owner
}

func TestAnArbitersSuccessorTakesBackNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("plays for long in one goroutine")
	}
	for name, stop := range map[string]func(*node){
		"death": func(n *node) { n.dead = true },
		"drain": (*node).drain,
		"close": func(n *node) { require.NoError(t, n.Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, netcode relay.Netcode) {
				f := arbitratedFleet(t, netcode)
				all := append(f.start(f.players), f.watch("ROOM", at(f.nodes[2])))
				for range 2 {
					f.step()
					f.agree(all...)
					before := f.confirmed(all[0])
					stop(f.owner())
					f.agree(all...)
					for _, p := range f.players {
						assert.Subset(t, f.games[p].sums, before)
						assert.Zero(t, f.games[p].absent)
					}
				}
				f.agree(all[0], f.rejoinGame(all[1]))
			})
		})
	}
}

func TestASuccessorVerifiesNothingThatAnAbsentPlayerMayHaveVerifiedAlone(t *testing.T) {
	f := arbitratedFleet(t, relay.Rollback)
	p := f.start(f.players)
	f.agree(p...)
	verified := func(p *peer) rollback.Frame {
		return f.games[p].Session.(*rollback.P2PSession[uint8, tally]).LastVerifiedFrame()
	}
	p[1].frozen = true
	p[2].frozen = true
	lostAt := f.games[p[0]].CurrentFrame()
	f.until("a frame that is verified alone", func() bool { return verified(p[0]) > lostAt+60 })
	f.owner().dead = true
	p[0].frozen = true
	p[1].frozen = false
	p[2].frozen = false
	f.until("the others play on", func() bool { return f.games[p[1]].ConfirmedFrame() > lostAt+600 })
	assert.LessOrEqual(t, verified(p[1]), verified(p[0]))
}

// rejoinGame kills a peer's process, and starts another with its ticket.
func (f *fleet) rejoinGame(p *peer) *peer {
	p.frozen = true
	back := f.rejoin(f.ticket(p), at(f.nodes...))
	require.NoError(f, back.Err())
	f.until("its session", func() bool { return f.games[back] != nil })
	return back
}

func TestAMatchThatNeverBeganStartsAtTheSuccessorThoughAPlayerRestarts(t *testing.T) {
	f := arbitratedFleet(t, relay.Rollback)
	p := f.start(f.players)
	f.nodes[0].dead = true
	p[1] = f.rejoinGame(p[1])
	f.agree(p...)
	assert.Contains(t, f.games[p[1]].sums, rollback.Frame(0))
}

func TestASuccessorIsSilentUntilTheDirectoryHasItsEpoch(t *testing.T) {
	f := arbitratedFleet(t, relay.Rollback)
	f.agree(f.start(f.players)...)
	f.nodes[0].dead = true
	for _, n := range f.nodes[1:] {
		n.before = func(directory.Batch) error {
			n.cut = n.cut || n.Stats().RoomsIn > 0
			return nil
		}
	}
	f.run(8 * time.Second)
	successor := f.nodes[1+f.rooms()[2]]
	require.Equal(t, 1, successor.Stats().Arbiters.Matches)
	assert.Zero(t, successor.Stats().Arbiters.PacketsOut)
	for _, n := range f.nodes[1:] {
		n.before, n.cut = nil, false
	}
	f.lostNothing()
}

func TestPlayersLeaveAnArbiterThatHasLostItsRoom(t *testing.T) {
	f := arbitratedFleet(t, relay.Rollback)
	f.agree(f.start(f.players)...)
	f.nodes[0].cut = true
	f.run(4 * time.Second)
	spectator := f.watch("ROOM", at(f.nodes[1])) // which takes the room over
	f.keepsPace(f.players[0], func() { f.run(5 * time.Second) })
	f.nodes[0].cut = false
	f.lostNothing()
	assert.Equal(t, []int{0, 1, 0}, f.rooms())
	f.agree(f.players[0], spectator)
}

// Each seed loses two nodes, at any time from the start on, and has a second fault near each.
func TestAnArbitratedMatchOutlivesItsNodes(t *testing.T) {
	if testing.Short() {
		t.Skip("plays for long in one goroutine")
	}
	for seed := range uint64(*takeovers) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 17))
			pause := func(most time.Duration) time.Duration { return time.Duration(dice.Int64N(int64(most))) >> dice.IntN(5) }
			f := arbitratedFleet(t, relay.Netcode(seed%4/3))
			all := append(slices.Clone(f.players), f.watch("ROOM", at(f.nodes...)))
			f.start(f.players)
			for range 2 {
				f.run(pause(15 * time.Second))
				if owner := f.owner(); dice.IntN(2) == 0 {
					owner.dead = true
				} else {
					owner.drain()
				}
				f.run(pause(5 * time.Second))
				i := dice.IntN(len(all))
				switch dice.IntN(3) {
				case 0:
					all[i] = f.rejoinGame(all[i])
				case 1:
					f.isolate(all[i], pause(8*time.Second))
				}
				f.run(8 * time.Second)
				f.restartDiverged(all)
				f.agree(all...)
			}
			f.allPresent(all[0])
		})
	}
}

func TestTheHostsToleranceHoldsAtTheRelayAndOutlivesBoth(t *testing.T) {
	f := arbitratedFleet(t, relay.Rollback)
	host, guest, other := f.players[0], f.players[1], f.players[2]
	each := f.each
	f.each = f.nodes[0].Poll // no session starts yet
	f.start(f.players)
	var err error
	f.games[host], err = startGame(host.Client, func(b *tallyBuilder) { b.WithInputTolerance(500 * time.Millisecond) })
	require.NoError(t, err)
	f.each = each
	forgivesADropout := func() {
		t.Helper()
		before := f.owner().Stats().Arbiters.Filled
		f.keepsPace(other, func() {
			f.isolate(guest, 300*time.Millisecond)
			f.run(2 * time.Second)
		})
		assert.Equal(t, before, f.owner().Stats().Arbiters.Filled)
	}
	f.run(3 * time.Second)
	forgivesADropout()

	f.owner().dead = true
	host.frozen = true
	f.run(15 * time.Second)
	forgivesADropout()
	f.agree(guest, other)
}

func (f *fleet) isolate(p *peer, d time.Duration) {
	sever := func(change func(from, to socket.Addr)) {
		for _, n := range f.nodes {
			change(p.link.LocalAddr(), socket.Addr(n.addr))
			change(socket.Addr(n.addr), p.link.LocalAddr())
		}
	}
	sever(f.network.Cut)
	f.run(d)
	sever(f.network.Heal)
}

// restartDiverged gives a new session to each peer that missed a takeover, as a game would.
func (f *fleet) restartDiverged(peers []*peer) {
	for _, p := range peers {
		if err := f.errs[p]; err != nil {
			require.ErrorContains(f, err, "took the match over without us")
			delete(f.games, p)
		}
	}
	f.step()
}
