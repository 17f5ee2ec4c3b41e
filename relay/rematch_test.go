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

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/relay/directory/directorytest"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func localPlayers(players int) option { return func(c *relay.Config) { c.LocalPlayers = players } }
func data(text string) option         { return func(c *relay.Config) { c.Data = text } }

// of returns a peer's events of one kind.
func (p *peer) of(kind relay.EventKind) (events []relay.Event) {
	for _, e := range p.events {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

func (p *peer) texts() (texts []string) {
	for _, e := range p.of(relay.EventMessage) {
		texts = append(texts, e.Text)
	}
	return texts
}

func (w *world) refusal(p *peer) error {
	w.Helper()
	p.events = nil
	w.until("a refusal", func() bool { return len(p.of(relay.EventRefused)) > 0 })
	return p.of(relay.EventRefused)[0].Err
}

func TestDataIsFixedAtTheStartAndTheSameForEveryone(t *testing.T) {
	m := newMatch(t, relay.Rollback, 3)
	a, b, c := m.players[0], m.players[1], m.players[2]
	require.NoError(t, errors.Join(a.SetData("knight"), b.SetData("thief"), b.SetData("mage"), c.SetData("monk")))
	assert.ErrorIs(t, a.SetData("a\nb"), relay.ErrInvalidRequest)
	assert.ErrorContains(t, a.SetData(strings.Repeat("x", 129)), "from 0 to 128")
	m.agree(m.start(m.players)...)
	assert.Contains(t, a.story(), `member data: seat 1 "peer 1": "mage"`)
	assert.ErrorIs(t, a.SetData("king"), relay.ErrMatchStarted)

	c.Leave()
	b.frozen = true
	late, back := m.watch("ROOM"), m.rejoin(m.ticket(b), data("other"))
	for _, p := range []*peer{a, late, back} {
		var chosen []string
		for _, member := range m.room(p).Lineup {
			chosen = append(chosen, member.Data)
		}
		assert.Equal(t, []string{"knight", "mage", "monk"}, chosen)
		assert.Equal(t, "mage", m.room(p).Members[1].Data)
	}
}

func TestDataThatTheStartOvertakesIsReported(t *testing.T) {
	w := newWorld(t, server.Config{})
	players := w.lobby(relay.Settings{Players: 2})
	players[1].SetReady(true)
	w.run(time.Second)
	players[0].SetReady(true)
	w.run(5 * tick) // until it has answered the roll call
	require.NoError(t, players[1].SetData("late"))
	assert.ErrorIs(t, w.refusal(players[1]), relay.ErrMatchStarted)
	assert.Empty(t, w.room(players[1]).Members[1].Data)
}

func TestOtherSettingsNeedEveryonesConsentAgain(t *testing.T) {
	m := newMatch(t, relay.Rollback, 4)
	host, guest := m.players[0], m.players[3]
	assert.ErrorIs(t, guest.SetSettings(relay.Settings{Players: 4}), relay.ErrNotHost)
	assert.ErrorContains(t, host.SetSettings(relay.Settings{Players: 4, Code: "OTHER"}), "keeps its code")
	two := relay.Settings{Players: 2, Netcode: relay.Lockstep, Data: []byte("desert"), Code: "ROOM"}
	require.NoError(t, host.SetSettings(two))
	assert.ErrorIs(t, m.refusal(host), relay.ErrRoomFull)

	require.NoError(t, errors.Join(host.Kick(1), host.Kick(2), host.SetSettings(two)))
	host.SetReady(true)
	guest.SetReady(true) // before it can have seen them
	m.run(2 * time.Second)
	room := m.room(guest)
	assert.Equal(t, two, room.Settings)
	assert.Equal(t, []relay.Member{{Seat: 0, Name: "peer 0", Ready: true, Connected: true}, {Seat: 1, Name: "peer 3", Connected: true}}, room.Members)
	assert.EqualValues(t, 1, room.Self)
	assert.Len(t, guest.of(relay.EventSettingsChanged), 1)

	m.agree(m.start([]*peer{host, guest})...)
	assert.Zero(t, m.games[guest].replays, "it is lockstep now")
	assert.ErrorIs(t, host.SetSettings(two), relay.ErrMatchStarted)
}

func TestTheOperatorJudgesARoomThatGrows(t *testing.T) {
	asked := 0
	w := newWorld(t, server.Config{Admit: func(_ context.Context, r server.Request) error {
		if asked++; r.Players > 4 || string(r.Credential) != "paid" {
			return errors.New("at most four")
		}
		return nil
	}})
	host := w.create(relay.Settings{Players: 2}, w.showing("paid"))
	require.NoError(t, host.SetSettings(relay.Settings{Players: 5}))
	assert.EqualError(t, w.refusal(host), "relay: admission denied: at most four")
	for _, players := range []int{4, 3} {
		require.NoError(t, host.SetSettings(relay.Settings{Players: players}))
		w.until("the change", func() bool { return w.room(host).Players == players })
	}
	assert.Equal(t, 3, asked)
}

func TestSeatsThatTheHostLeavesOpenAreTakenMidMatch(t *testing.T) {
	inBothModes(t, func(t *testing.T, netcode relay.Netcode) {
		m := playIn(newWorld(t, server.Config{}))
		host := m.create(relay.Settings{Players: 4, Netcode: netcode, Code: "ROOM"})
		guest := m.join("ROOM")
		assert.ErrorIs(t, guest.Start(), relay.ErrNotHost)
		require.NoError(t, host.Start())
		m.run(time.Second)
		require.Equal(t, relay.StateLobby, host.State(), "the guest is not ready")
		m.agree(m.start([]*peer{guest, host})...)

		assert.ErrorIs(t, m.join("ROOM", localPlayers(2)).Err(), relay.ErrMatchStarted)
		third := m.join("ROOM", data("late"))
		m.agree(host, guest, third)
		fourth := m.join("ROOM")
		third.frozen = true // while the fourth is on its way in
		back := m.rejoin(m.ticket(third))
		m.agree(host, guest, back, fourth)
		absent := m.games[host].absent
		m.agree(host, guest, back, fourth)
		assert.Equal(t, absent, m.games[host].absent, "all four play")
		assert.Equal(t, "late", m.room(fourth).Members[2].Data)
		assert.Len(t, m.room(fourth).Lineup, 2)
		assert.ErrorIs(t, m.join("ROOM").Err(), relay.ErrMatchStarted)
	})
}

func TestAHostStartsAloneAndIsJoined(t *testing.T) {
	m := playIn(newWorld(t, server.Config{}))
	host := m.create(relay.Settings{Players: 2, Code: "ROOM"})
	require.NoError(t, host.Start())
	m.run(2 * time.Second)
	m.agree(host, m.join("ROOM"))
}

func TestTwoLocalPlayersPlayAFriend(t *testing.T) {
	m := playIn(newWorld(t, server.Config{}))
	friend := m.create(relay.Settings{Players: 3, Code: "ROOM"})
	leaver, other := m.join("ROOM"), m.join("ROOM")
	leaver.Leave()
	require.NoError(t, m.closed(leaver))
	assert.ErrorContains(t, m.join("ROOM", localPlayers(2)).Err(), "has seats for 1 more, not 2")
	friend.Leave()
	require.NoError(t, m.closed(friend))
	pair := m.join("ROOM", localPlayers(2))
	m.agree(m.start([]*peer{other, pair})...)
	assert.Equal(t, []rollback.PlayerHandle{0, 1}, m.room(other).Handles(m.room(pair).Self))
	second, _ := m.room(other).Member(1)
	assert.EqualValues(t, 0, second.Seat)
	assert.Zero(t, m.games[other].absent)

	pair.frozen = true
	back := m.rejoin(m.ticket(pair))
	m.agree(other, back)
	assert.Equal(t, []rollback.PlayerHandle{0, 1}, m.games[back].Session.(*rollback.P2PSession[uint8, tally]).LocalPlayerHandles())

	_, err := relay.Create(relay.Config{Address: relayAddr, LocalPlayers: 3}, relay.Settings{Players: 2})
	assert.ErrorContains(t, err, "Config.LocalPlayers is 3")
}

func TestARoomGoesFromMatchToMatch(t *testing.T) {
	m := newMatch(t, relay.Rollback, 3)
	host, stayer, leaver := m.players[0], m.players[1], m.players[2]
	watcher, ticket := m.watch("ROOM"), m.ticket(stayer)
	m.agree(append(m.start(m.players), watcher)...)
	first := m.room(host)

	require.NoError(t, errors.Join(stayer.ReturnToLobby(), stayer.SetData("again")))
	stayer.SetReady(true)
	m.run(time.Second)
	assert.True(t, m.room(host).Started, "one guest does not end the match")
	assert.False(t, m.room(host).Members[1].Ready)
	_, err := startGame(stayer.Client)
	assert.ErrorContains(t, err, "has not started")

	require.NoError(t, host.ReturnToLobby())
	host.SetReady(true)
	m.until("the lobby", func() bool { return leaver.State() == relay.StateLobby })
	leaver.Leave()
	require.NoError(t, m.closed(leaver))
	newcomer := m.join("ROOM")
	m.start([]*peer{newcomer})
	clear(m.games)
	m.run(time.Second)
	m.agree(host, stayer, newcomer, watcher)
	second := m.room(watcher)
	assert.NotEqual(t, first.MatchID, second.MatchID)
	assert.NotEqual(t, first.Seed, second.Seed)
	assert.Equal(t, "again", second.Lineup[1].Data)
	assert.Len(t, watcher.of(relay.EventStarted), 2)
	assert.Len(t, watcher.of(relay.EventLobby), 1)

	stayer.frozen = true
	m.agree(host, newcomer, m.rejoin(ticket))
}

func TestAMatchEndsWhenItsLastPlayerReturnsOrIsGone(t *testing.T) {
	w := newWorld(t, server.Config{})
	players := w.start(w.lobby(relay.Settings{Players: 3}))
	require.NoError(t, errors.Join(players[1].ReturnToLobby(), players[2].ReturnToLobby()))
	players[0].frozen = true
	w.run(15 * time.Second)
	require.Equal(t, relay.StateStarted, players[1].State(), "the host may come back")
	w.until("the lobby", func() bool { return players[1].State() == relay.StateLobby })
	assert.EqualValues(t, 1, w.room(players[1]).Host)
}

func TestTheOthersPlayOnIfTheHostSaysSo(t *testing.T) {
	m := playIn(newWorld(t, server.Config{}))
	players := m.start(m.lobby(relay.Settings{Players: 4, PlayOn: true}))
	m.agree(players...)
	players[0].frozen = true
	m.agree(players[1:]...)
	assert.Positive(t, m.games[players[1]].absent)
}

func TestABanLastsAsLongAsTheRoom(t *testing.T) {
	f := newFleet(t, server.Limits{})
	host := f.players[0]
	f.run(time.Second)
	require.NoError(t, errors.Join(host.Ban(1), host.Kick(2)))
	assert.ErrorIs(t, f.closed(f.players[1]), relay.ErrKicked)
	f.nodes[0].dead = true
	f.run(8 * time.Second)
	survivor := at(f.nodes[1])
	assert.ErrorContains(t, f.join("ROOM", survivor, f.from("198.51.100.1:6000")).Err(), "kicked: and banned by the host")
	assert.ErrorIs(t, f.watch("ROOM", survivor, f.from("198.51.100.1:6001")).Err(), relay.ErrKicked)
	assert.NoError(t, f.join("ROOM", survivor, f.from("198.51.100.2:6000")).Err())
	assert.NoError(t, f.create(relay.Settings{Players: 2}, survivor, f.from("198.51.100.1:6002")).Err())
}

func TestMessagesOutliveAnOutageAndANode(t *testing.T) {
	f := playingFleet(t)
	a, b := f.players[0], f.players[1]
	var want []string
	for i := range 40 {
		switch i {
		case 5:
			f.network.Cut(b.link.LocalAddr(), "192.0.2.10:7777")
			f.network.Cut("192.0.2.10:7777", b.link.LocalAddr())
		case 15:
			f.nodes[0].dead = true
		}
		want = append(want, fmt.Sprintf("<b>%d</b> é", i))
		require.NoError(t, a.Send(want[i]))
		f.run(time.Second / 3)
	}
	f.agree(f.players...)
	for _, p := range f.players {
		assert.Equal(t, want, p.texts())
	}
	assert.Equal(t, `message: seat 0 "peer 0": "<b>0</b> é"`, b.of(relay.EventMessage)[0].String())
	late := f.watch("ROOM", at(f.nodes[1]))
	require.NoError(t, late.Send("gg"))
	late.Leave()
	f.run(2 * time.Second)
	assert.Equal(t, []string{"gg"}, late.texts())
	assert.Equal(t, "gg", a.texts()[40])
}

func TestMessagesAreLimitedAndACrowdsNeverCostALink(t *testing.T) {
	w := newWorld(t, server.Config{})
	players := w.lobby(relay.Settings{Players: 8})
	assert.ErrorIs(t, players[0].Send("\x1b[2J"), relay.ErrInvalidRequest)
	assert.ErrorContains(t, players[0].Send(strings.Repeat("x", 513)), "from 0 to 512")
	for _, p := range players {
		for range 16 {
			require.NoError(t, p.Send(strings.Repeat("x", 512)))
		}
		assert.ErrorIs(t, p.Send("more"), relay.ErrRateLimited)
	}
	w.run(10 * time.Second)
	for _, p := range players {
		assert.Len(t, p.texts(), 128)
		assert.Empty(t, p.of(relay.EventInterrupted))
	}
	assert.NoError(t, players[0].Send("more"))
}

func TestClientsKeepTheirNodesWhenTheDirectoryComesBackEmpty(t *testing.T) {
	f := playingFleet(t)
	f.run(4 * time.Second)
	f.nodes[1].cut, f.nodes[2].cut = true, true
	f.store = directorytest.NewMemory(f.now)
	f.run(time.Second)
	assert.Equal(t, 2, f.nodes[0].Stats().OtherNodes)
	f.nodes[0].dead, f.nodes[1].cut, f.nodes[2].cut = true, false, false
	f.agree(f.players...)
}
