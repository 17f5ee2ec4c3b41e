package relay_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

var endings = flag.Int("endings", 40, "how many seeds TestTroubleRoundTheEndLeavesOneResult runs")

// ending is a match in a fleet, with troubles in its last second and just after.
type ending struct {
	*fleet
	dice *rand.Rand
	// due is what happens in each tick from now.
	due      map[int][]func()
	ticks    int
	desynced map[*peer]bool
	// stayed is those who never gave up their seats.
	stayed map[*peer]bool
}

func (e *ending) after(most time.Duration, do func()) {
	at := e.ticks + 1 + e.dice.IntN(int(most/tick))
	e.due[at] = append(e.due[at], do)
}

func (e *ending) trouble() {
	p, first := e.players[e.dice.IntN(len(e.players))], e.nodes[0]
	sever := func(change func(from, to socket.Addr)) {
		for _, n := range e.nodes {
			change(p.link.LocalAddr(), socket.Addr(n.addr))
			change(socket.Addr(n.addr), p.link.LocalAddr())
		}
	}
	switch e.dice.IntN(8) {
	case 0:
		first.dead = true
	case 1:
		first.drain()
	case 2:
		first.cut = true
		e.after(8*time.Second, func() { first.cut = false })
	case 3:
		sever(e.network.Cut)
		e.after(12*time.Second, func() { sever(e.network.Heal) })
	case 4, 5:
		if !p.frozen {
			p.frozen = true
			e.after(10*time.Second, func() { e.comeBack(p) })
		}
	case 6:
		e.desynced[p] = true
	case 7:
		p.Leave()
	}
}

// comeBack is rejoin without its wait.
func (e *ending) comeBack(p *peer) {
	link := &movingSocket{e.listen(socket.Addr(fmt.Sprint("203.0.113.9:", len(e.peers))))}
	cfg := relay.Config{GameVersion: "game 1", Clock: e.now, Socket: link}
	at(e.nodes...)(&cfg)
	client, err := relay.Rejoin(cfg, e.ticket(p))
	require.NoError(e, err)
	e.peers = append(e.peers, &peer{Client: client, link: link})
}

// check holds every session and every room against the record that a backend would keep.
func (e *ending) check(seen map[string]int) {
	records := e.records(e.servers()...)
	require.NotEmpty(e, records)
	if !e.nodes[0].dead {
		require.Len(e, records, 1)
	}
	record := slices.MaxFunc(records, func(a, b server.Record) int { return a.Ended.Compare(b.Ended) })
	seen["record "+record.Outcome.String()]++
	for p, g := range e.games {
		if room := e.room(p); room.Result != nil {
			require.Equal(e, []any{record.Outcome, record.Checksum}, []any{room.Result.Outcome, room.Result.Checksum})
		}
		own, _ := g.Result()
		if own.Outcome.Trusted() {
			require.Equal(e, []any{record.Outcome, record.Checksum}, []any{own.Outcome, own.Checksum})
		}
		if !p.frozen && e.room(p).Result != nil && e.stayed[p] {
			require.NotContains(e, []rollback.Outcome{rollback.Abandoned, rollback.Unconfirmed}, own.Outcome, "seat %d: %v", e.room(p).Self, g.Err())
		}
		if !p.frozen {
			seen[own.Outcome.String()]++
		}
	}
}

func TestTroubleRoundTheEndLeavesOneResult(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(*endings) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			e := &ending{fleet: newFleet(t, server.Limits{}), dice: rand.New(rand.NewPCG(seed, 0)), due: map[int][]func(){}, desynced: map[*peer]bool{}}
			e.toTheEnd(func(p *peer, s *tally, r request) {
				if e.desynced[p] && r.Frame >= lastFrame-5 {
					s.Sum++
				}
			})
			if seed%4 < 2 {
				e.players[2].Leave()
				e.players = e.players[:2]
				e.run(time.Second)
			}
			require.NoError(t, e.players[0].SetSettings(relay.Settings{Players: len(e.players), Arbiter: seed%2 == 0, PlayOn: true}))
			e.run(time.Second)
			e.start(e.players)
			e.until("the last second", func() bool { return e.games[e.players[0]].CurrentFrame() > lastFrame-40 })
			for range 1 + e.dice.IntN(3) {
				e.after(time.Second, e.trouble)
			}
			for ; e.ticks < int(90*time.Second/tick); e.ticks++ {
				for _, do := range e.due[e.ticks] {
					do()
				}
				e.step()
			}
			for p := range e.games {
				require.True(t, p.frozen || e.ended(p), "the session of seat %d never ends", e.room(p).Self)
			}
			e.stayed = map[*peer]bool{}
			for _, p := range e.peers {
				e.stayed[p] = p.State() != relay.StateClosed
				p.Leave()
			}
			e.run(12 * time.Second)
			e.check(seen)
		})
	}
	t.Log(seen)
	for _, outcome := range []rollback.Outcome{rollback.Agreed, rollback.Forfeited, rollback.Disputed} {
		require.Positive(t, seen[outcome.String()], "%v never came up", outcome)
	}
}
