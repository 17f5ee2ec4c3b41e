package relay_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func newArbitrated(t *testing.T, netcode relay.Netcode, players int) *match {
	m := playIn(newWorld(t, server.Config{}))
	m.players = m.lobby(relay.Settings{Players: players, Spectators: 2, Netcode: netcode, Code: "ROOM", Arbiter: true})
	return m
}

func (m *match) player(p *peer) *rollback.P2PSession[uint8, tally] {
	return m.games[p].Session.(*rollback.P2PSession[uint8, tally])
}

// keepsPace checks that a peer plays at full speed while something happens.
func (m *match) keepsPace(p *peer, during func()) {
	m.Helper()
	g := m.games[p]
	frame, ticks := g.CurrentFrame(), g.ticks
	during()
	assert.InDelta(m, g.ticks-ticks, int(g.CurrentFrame()-frame), 3)
}

// allPresent checks that for a second no player is disconnected in a peer's game.
func (m *match) allPresent(p *peer) {
	m.Helper()
	absent := m.games[p].absent
	m.run(time.Second)
	assert.Equal(m, absent, m.games[p].absent)
}

// departures returns why a peer's session has lost players since the last call.
func (m *match) departures(p *peer) (reasons []rollback.DisconnectReason) {
	for _, event := range m.games[p].Events() {
		if e, ok := event.(rollback.DisconnectedEvent); ok {
			reasons = append(reasons, e.Reason)
		}
	}
	return reasons
}

func TestAnArbitratedMatchWithSpectators(t *testing.T) {
	inBothModes(t, func(t *testing.T, netcode relay.Netcode) {
		m := newArbitrated(t, netcode, 4)
		early := m.watch("ROOM")
		m.start(m.players)
		m.run(15 * time.Second)
		late := m.watch("ROOM")
		m.step()
		m.agree(append(m.players, early, late)...)
		assert.Contains(t, m.games[early].sums, rollback.Frame(0))
		assert.NotContains(t, m.games[late].sums, rollback.Frame(0))
		assert.Equal(t, netcode == relay.Rollback, m.games[m.players[0]].replays > 0)

		stats := m.server.Stats()
		a := stats.Arbiters
		assert.Equal(t, []int{1, 1, 4, 2}, []int{a.Rooms, a.Matches, a.Players, a.Spectators})
		assert.InDelta(t, 4*int(m.games[early].CurrentFrame()), a.Inputs+a.Filled, 200)
		assert.Positive(t, min(a.PacketsIn, a.PacketsOut, a.Snapshots, uint64(a.MemoryBytes)))
		assert.Zero(t, stats.Packets+a.Expelled+a.Desyncs)
	})
}

func TestAnOutageIsOnlyItsOwnersProblem(t *testing.T) {
	inBothModes(t, func(t *testing.T, netcode relay.Netcode) {
		m := newArbitrated(t, netcode, 3)
		p := m.start(m.players)
		m.agree(p...)
		var late *peer
		m.keepsPace(p[1], func() {
			m.cut(p[0])
			m.run(4 * time.Second)
			late = m.watch("ROOM") // without the host
			m.run(8 * time.Second)
			m.heal(p[0])
			m.run(2 * time.Second)
		})
		assert.Positive(t, m.games[p[1]].absent)
		m.allPresent(p[1])
		m.agree(append(p, late)...)
	})
}

func TestATicketTakesAnArbitratedSeatBack(t *testing.T) {
	for _, after := range []time.Duration{0, 4 * tick, 8 * tick, 16 * tick, time.Second, 12 * time.Second} {
		m := newArbitrated(t, relay.Rollback, 3)
		p := m.start(m.players)
		m.run(after)
		ticket := m.ticket(p[1])
		p[1].frozen = true
		p[1] = m.rejoin(ticket)
		m.run(3 * tick) // and it dies again, in its handshake
		p[1].frozen = true
		p[1] = m.rejoin(ticket)
		m.step()
		m.agree(p...)
		m.allPresent(p[0])
	}
}

func TestTheArbiterHearsWhomTheRoomLoses(t *testing.T) {
	m := newArbitrated(t, relay.Rollback, 5)
	p := m.start(m.players)
	m.agree(p...)
	m.keepsPace(p[4], func() {
		require.NoError(t, p[0].Kick(1))
		m.run(time.Second / 2)
		assert.Equal(t, []rollback.DisconnectReason{rollback.DisconnectKicked}, m.departures(p[4]))
		assert.ErrorIs(t, m.errs[p[1]], relay.ErrKicked)

		p[0].Leave()
		m.run(time.Second / 2)
		assert.Equal(t, []rollback.DisconnectReason{rollback.DisconnectLeft}, m.departures(p[4]))

		require.Equal(t, relay.Seat(2), m.room(p[4]).Host)
		require.NoError(t, m.player(p[2]).DisconnectPlayer(3), "the next host has the host's say")
		m.run(time.Second / 2)
		assert.Equal(t, []rollback.DisconnectReason{rollback.DisconnectKicked}, m.departures(p[4]))
	})
	m.agree(p[2], p[4])
}

func TestAStartDoesNotWaitForAPlayerWhoHasLeft(t *testing.T) {
	m := newArbitrated(t, relay.Rollback, 3)
	p := m.players
	p[0].SetReady(true)
	m.run(time.Second / 2)
	m.startWithout(p[0], p[1:])
	p[0].Leave()
	m.games[p[0]] = nil
	m.run(3 * time.Second)
	assert.Greater(t, m.games[p[1]].CurrentFrame(), rollback.Frame(60))
	delete(m.games, p[0])
	m.agree(p[1:]...)
}

func TestLocalPlayersAndLateJoinersHaveSeatsBeyondTheSixteenth(t *testing.T) {
	m := playIn(newWorld(t, server.Config{}))
	settings := relay.Settings{Players: 20, Arbiter: true}
	first, second, third := m.quick(settings, localPlayers(15)), m.quick(settings, localPlayers(2)), m.quick(settings, localPlayers(2))
	mesh := m.quick(relay.Settings{Players: 16})
	assert.NotEqual(t, m.room(first).Code, m.room(mesh).Code)
	require.NoError(t, first.Start())
	m.agree(m.start([]*peer{second, third, first})...)

	page, err := m.list("")
	require.NoError(t, err)
	require.Len(t, page.Rooms, 2)
	assert.NotEqual(t, page.Rooms[0].Arbiter, page.Rooms[1].Arbiter)
	m.run(10 * time.Second)
	late := m.quick(settings)
	m.step()
	m.agree(first, second, third, late)
	m.allPresent(first)

	room := m.room(late)
	assert.Equal(t, relay.Seat(19), room.Self)
	assert.False(t, room.Self.IsSpectator())
	for seat, handles := range map[relay.Seat][]rollback.PlayerHandle{15: {15, 16}, 17: {17, 18}, 19: {19}} {
		assert.Equal(t, handles, room.Handles(seat))
	}
	assert.Equal(t, []rollback.PlayerHandle{19}, m.player(late).LocalPlayerHandles())
	holder, _ := room.Member(16)
	assert.Equal(t, relay.Seat(15), holder.Seat)
	require.NoError(t, first.Kick(18))
	assert.ErrorIs(t, m.closed(third), relay.ErrKicked)
}

func TestARoomChangesItsTopologyBetweenMatches(t *testing.T) {
	m := newMatch(t, relay.Rollback, 3)
	spectator := m.watch("ROOM")
	p := m.players
	for _, arbiter := range []bool{true, true, false, true} {
		require.NoError(t, p[0].SetSettings(relay.Settings{Players: 3, Spectators: 1, Arbiter: arbiter}))
		m.run(time.Second / 2)
		m.start(p)
		m.run(time.Second / 2)
		m.agree(p[0], p[1], p[2], spectator)
		assert.Equal(t, arbiter, m.server.Stats().Arbiters.Matches == 1)
		require.NoError(t, p[0].ReturnToLobby())
		m.until("the lobby", func() bool { return p[2].State() == relay.StateLobby && p[0].State() == relay.StateLobby })
		clear(m.games)
		assert.Zero(t, m.server.Stats().Arbiters.Matches)
	}
	assert.Greater(t, m.server.Stats().Arbiters.Inputs, uint64(3*3*120), "ended matches still count")
}

func TestTheBuildersBroadcastDelayHoldsWithAnArbiter(t *testing.T) {
	m := newArbitrated(t, relay.Rollback, 2)
	m.changes = append(m.changes, func(b *tallyBuilder) { b.WithBroadcastDelay(5 * time.Second) })
	early := m.watch("ROOM")
	m.start(m.players)
	m.run(20 * time.Second)
	m.changes = nil // it is not the spectator's to choose
	late := m.watch("ROOM")
	m.run(10 * time.Second)
	for _, spectator := range []*peer{early, late} {
		assert.InDelta(t, 315, int(m.games[m.players[0]].CurrentFrame()-m.games[spectator].CurrentFrame()), 15)
	}
	m.agree(m.players[0], early, late)
}

func TestMembersOfAnArbitratedRoomReachOnlyTheArbiter(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 2, Arbiter: true, Direct: true})
	assert.ErrorContains(t, p[0].SendTo([]byte("a"), relay.Seat(1).Addr()), "use Client.Send")
	assert.ErrorContains(t, p[0].Signals().SendTo([]byte("a"), relay.Seat(1).Addr()), "no arbiter")
}

func TestOnlyAnArbiterAllowsALargeRoom(t *testing.T) {
	cfg := relay.Config{Address: relayAddr}
	_, err := relay.Create(cfg, relay.Settings{Players: 17})
	assert.ErrorContains(t, err, "from 1 to 16; Settings.Arbiter allows 256 players")
	_, err = relay.Create(cfg, relay.Settings{Players: 257, Spectators: 1001, Arbiter: true})
	assert.ErrorContains(t, err, "from 1 to 256")
	assert.ErrorContains(t, err, "from 0 to 1000")
}

func TestTheOperatorLimitsAndJudgesArbiters(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{ArbitratedRooms: 1}, Admit: func(_ context.Context, r server.Request) error {
		if r.Arbiter && r.Code == "FREE" {
			return errors.New("not on this plan")
		}
		return nil
	}})
	with := relay.Settings{Players: 2, Arbiter: true}
	free, paying := w.create(relay.Settings{Players: 2, Code: "FREE"}), w.create(relay.Settings{Players: 2})
	require.NoError(t, free.SetSettings(with))
	assert.ErrorContains(t, w.refusal(free), "not on this plan")

	first := w.create(with)
	require.NoError(t, first.Err())
	assert.ErrorIs(t, w.create(with).Err(), relay.ErrRelayFull)
	require.NoError(t, paying.SetSettings(with))
	assert.ErrorIs(t, w.refusal(paying), relay.ErrRelayFull)

	first.Leave()
	require.NoError(t, w.closed(first))
	require.NoError(t, paying.SetSettings(with))
	w.until("the arbiter", func() bool { return w.room(paying).Arbiter })
	assert.Equal(t, 1, w.server.Stats().Arbiters.Rooms)
}

func TestTheRoomThatHoldsTheMostGoesWhenMemoryIsShort(t *testing.T) {
	type bulk = [900]byte
	m := playIn(newWorld(t, server.Config{Limits: server.Limits{ArbiterBytes: 256 << 10}}))
	m.agree(m.start(m.lobby(relay.Settings{Players: 2, Arbiter: true}))...)
	modest := m.peers[:2]

	greedy := m.create(relay.Settings{Players: 1, Arbiter: true})
	m.peers = modest // it has a game of its own
	greedy.SetReady(true)
	m.until("the start", func() bool { greedy.Poll(); return greedy.State() == relay.StateStarted })
	builder, err := relay.NewSessionBuilder[bulk, tally](greedy.Client)
	require.NoError(t, err)
	session, err := builder.StartP2PSession(greedy)
	require.NoError(t, err)
	var state tally
	var input bulk
	m.until("its end", func() bool {
		for i := range input {
			input[i] += byte(i) | 1
		}
		err = rollback.Tick(session, &state, func(rollback.PlayerHandle) bulk { return input }, func(*tally, rollback.Request[bulk, tally]) {})
		return err != nil
	})
	assert.ErrorIs(t, err, relay.ErrRelayFull)
	assert.ErrorContains(t, err, "short of memory")
	assert.EqualValues(t, 1, m.server.Stats().Arbiters.Evicted)
	m.agree(modest...)
}

func TestALargeStateReachesManyThroughAnArbiterWithinTheAllowance(t *testing.T) {
	if testing.Short() {
		t.Skip("plays for long in one goroutine")
	}
	type heavy struct{ Noise []byte }
	w := newWorld(t, server.Config{})
	p := w.start(w.lobby(relay.Settings{Players: 2, Spectators: 3, Code: "ROOM", Arbiter: true}))
	noise := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	sessions, states := map[*peer]rollback.Session[uint8, heavy]{}, map[*peer]*heavy{}
	play := func(p *peer, state heavy) {
		builder, err := relay.NewSessionBuilder[uint8, heavy](p.Client)
		require.NoError(t, err)
		if states[p] = &state; w.room(p).Self.IsSpectator() {
			sessions[p], err = builder.StartSpectatorSession(w.room(p).Host.Addr(), p)
		} else {
			sessions[p], err = builder.StartP2PSession(p)
		}
		require.NoError(t, err)
	}
	w.each = func() {
		for _, p := range w.peers {
			if s := sessions[p]; s != nil {
				require.NoError(t, rollback.Tick(s, states[p], func(rollback.PlayerHandle) uint8 { return 1 }, func(*heavy, rollback.Request[uint8, heavy]) {}))
			}
		}
	}
	play(p[0], heavy{noise})
	play(p[1], heavy{noise})
	w.run(11 * time.Second)
	spectators := w.crowd(3, relay.Watch, relayAddr)
	for _, spectator := range spectators {
		play(spectator, heavy{})
	}
	for _, spectator := range spectators {
		w.until("its state", func() bool { return len(states[spectator].Noise) == len(noise) })
	}
	stats := w.server.Stats()
	assert.EqualValues(t, 1, stats.Arbiters.Snapshots)
	assert.Zero(t, stats.Dropped.SeatRate+stats.Arbiters.Filled)
}

// leaves ends a player's session in good order, and returns how long that took.
func (m *match) leaves(p *peer) time.Duration {
	began := m.now()
	m.player(p).Leave()
	m.until("the goodbye", func() bool { return m.games[p].CurrentState() == rollback.StateEnded })
	require.NoError(m, m.games[p].Err())
	return m.now().Sub(began)
}

func TestSpectatorsSeeTheEndOfAnArbitratedMatchAfter(t *testing.T) {
	for name, end := range map[string]func(m *match, host, guest *peer){
		"the players leave the room": func(m *match, host, guest *peer) {
			for _, p := range []*peer{host, guest} {
				m.leaves(p)
				p.Leave()
				require.NoError(m, m.closed(p))
			}
		},
		"they leave it without a goodbye": func(_ *match, host, guest *peer) {
			host.Leave()
			guest.Leave()
		},
		"the host returns to the lobby": func(m *match, host, guest *peer) {
			m.leaves(host)
			require.NoError(m, host.ReturnToLobby())
			m.until("the lobby", func() bool { return guest.State() == relay.StateLobby })
			assert.Less(m, m.leaves(guest), time.Second)
			host.Leave()
			guest.Leave()
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newArbitrated(t, relay.Rollback, 2)
			m.changes = append(m.changes, func(b *tallyBuilder) { b.WithBroadcastDelay(30 * time.Second) })
			spectator := m.watch("ROOM")
			p := m.start(m.players)
			m.run(35 * time.Second)
			last, ticket := m.games[p[1]].ConfirmedFrame(), m.ticket(p[1])
			m.cut(spectator) // just as the rest is sent
			end(m, p[0], p[1])
			m.run(time.Second / 2)
			assert.ErrorIs(t, m.rejoin(ticket).Err(), relay.ErrStaleTicket)
			m.heal(spectator)
			m.run(3 * time.Second)
			assert.Zero(t, m.server.Stats().Rooms)
			m.until("the end", func() bool { return m.games[spectator].CurrentState() == rollback.StateEnded })
			assert.NoError(t, m.games[spectator].Err())
			assert.Equal(t, m.games[p[1]].sums[last], m.games[spectator].sums[last])
		})
	}
}

func TestAnArbiterWaitsOnlySoLongAfterItsMatch(t *testing.T) {
	m := newArbitrated(t, relay.Rollback, 2)
	spectator := m.watch("ROOM")
	p := m.start(m.players)
	m.agree(p[0], p[1], spectator)
	require.NoError(t, p[0].ReturnToLobby()) // and every session plays on
	m.run(9 * time.Second)
	assert.Equal(t, 2, m.server.Stats().Arbiters.Players)
	m.run(2 * time.Second)
	assert.Zero(t, m.server.Stats().Arbiters.MemoryBytes)
	m.run(3 * time.Second)
	assert.ErrorIs(t, m.games[p[1]].Err(), rollback.ErrHostLost)
}

func TestASpectatorWhoMissesTheEndDoesNotWaitForTheArbiter(t *testing.T) {
	m := newArbitrated(t, relay.Rollback, 1)
	spectator := m.watch("ROOM")
	host := m.start(m.players)[0]
	m.agree(host, spectator)
	spectator.frozen = true // its game hangs, while its client's goroutine runs
	host.Leave()
	m.until("the room to close", func() bool { spectator.Poll(); return spectator.State() == relay.StateClosed })
	for buf := make([]byte, 1500); ; { // and its inbox overflows
		if _, _, err := spectator.ReceiveFrom(buf); err != nil {
			break
		}
	}
	spectator.frozen = false
	m.run(4 * time.Second)
	assert.ErrorIs(t, m.games[spectator].Err(), rollback.ErrHostLost)
}
