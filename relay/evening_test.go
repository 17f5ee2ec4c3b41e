package relay_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

var evenings = flag.Int("evenings", 20, "how many seeds TestAnEveningInOneRoom runs")

// evening is one room of a fleet, in which everyone does anything at any time.
type evening struct {
	*fleet
	dice     *rand.Rand
	healAt   map[*peer]time.Time
	sent     map[*peer][]string
	consents map[string][]string // each name's settings when it declared itself ready
	matches  map[uint64]relay.Room
}

func (e *evening) live() []*peer {
	return slices.DeleteFunc(slices.Clone(e.peers), func(p *peer) bool { return p.frozen || p.State() == relay.StateClosed })
}

func (e *evening) sever(p *peer, change func(from, to socket.Addr)) {
	for _, n := range e.nodes {
		change(p.link.LocalAddr(), socket.Addr(n.addr))
		change(socket.Addr(n.addr), p.link.LocalAddr())
	}
}

func (e *evening) watchOver() {
	e.pollNodes()
	for _, p := range e.live() {
		if at, cut := e.healAt[p]; cut && e.now().After(at) {
			e.sever(p, e.network.Heal)
			delete(e.healAt, p)
		}
		room, _ := p.Room()
		if !room.Started {
			continue
		}
		if first, ok := e.matches[room.MatchID]; ok {
			require.Equal(e, []any{first.Settings, first.Seed, first.Lineup}, []any{room.Settings, room.Seed, room.Lineup})
			continue
		}
		e.matches[room.MatchID] = room
		for _, m := range room.Lineup {
			require.Contains(e, e.consents[m.Name], string(room.Data), "%s was not ready for these settings", m.Name)
		}
	}
}

func (e *evening) act(p *peer, step int) {
	room := e.room(p)
	self, _ := room.Member(room.Self)
	switch roll := e.dice.IntN(100); {
	case roll < 40:
		e.consents[self.Name] = append(e.consents[self.Name], string(room.Data))
		if roll >= 20 || p.Start() != nil {
			p.SetReady(true)
		}
	case roll < 52:
		require.NoError(e, p.ReturnToLobby())
	case roll < 60:
		s := relay.Settings{Players: 3 + e.dice.IntN(4), Spectators: 1, Data: fmt.Append(nil, step), Arbiter: step%2 == 0}
		if step%4 == 0 {
			s.Players += 20
		}
		if p.SetSettings(s) == nil {
			e.consents[self.Name] = append(e.consents[self.Name], string(s.Data))
		}
	case roll < 66:
		_ = p.SetData(fmt.Sprint(step)) // a match may be on
	case roll < 86:
		if text := fmt.Sprint(self.Name, ":", step); p.Send(text) == nil {
			e.sent[p] = append(e.sent[p], text)
		}
	case roll < 90 && p.State() != relay.StateReconnecting && e.healAt[p].IsZero():
		e.sever(p, e.network.Cut)
		e.healAt[p] = e.now().Add(time.Duration(e.dice.IntN(7000)) * time.Millisecond)
	case roll < 95:
		e.join("ROOM", at(e.nodes[1:]...), localPlayers(1+e.dice.IntN(2)*max(room.Players/3, 1)))
	case roll < 98 && p != e.players[0]:
		p.Leave()
	}
}

// settled checks that all see the same room, and have heard the same texts.
func (e *evening) settled() {
	anchor, live := e.players[0], e.live()
	want, all := e.room(anchor), anchor.texts()
	require.Len(e, want.Members, len(live))
	for _, p := range live {
		room := e.room(p)
		room.Self = want.Self
		require.Equal(e, want, room)
		heard := p.texts()
		require.Equal(e, strings.Join(all[len(all)-len(heard):], " "), strings.Join(heard, " "))
	}
	for p, sent := range e.sent {
		require.NoError(e, p.Err())
		arrived := slices.DeleteFunc(slices.Clone(all), func(text string) bool { return !slices.Contains(sent, text) })
		if p.State() == relay.StateClosed { // it may have gone on talking after Leave
			sent = sent[:len(arrived)]
		}
		require.Equal(e, sent, arrived)
	}
	taken := map[rollback.PlayerHandle]bool{}
	for _, m := range want.Members {
		for _, handle := range want.Handles(m.Seat) {
			require.True(e, !taken[handle] && handle.IsValidPlayerFor(want.Players), "players share a seat, or sit outside the room")
			taken[handle] = true
		}
	}
}

func TestAnEveningInOneRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("plays for long in one goroutine")
	}
	matches := 0
	for seed := range uint64(*evenings) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			e := &evening{
				fleet: newFleet(t, server.Limits{}), dice: rand.New(rand.NewPCG(seed, 0)), healAt: map[*peer]time.Time{},
				sent: map[*peer][]string{}, consents: map[string][]string{}, matches: map[uint64]relay.Room{},
			}
			e.each = e.watchOver
			failAt := e.dice.IntN(300)
			for step := range 300 {
				if step == failAt && seed%2 == 0 {
					e.nodes[0].dead = true
				} else if step == failAt {
					e.nodes[0].drain()
				}
				live := e.live()
				e.act(live[e.dice.IntN(len(live))], step)
				e.run(time.Duration(e.dice.IntN(300)) * time.Millisecond)
			}
			e.run(25 * time.Second)
			e.settled()
			matches += len(e.matches)
		})
	}
	t.Log(matches, "matches")
	require.Greater(t, matches, *evenings)
}
