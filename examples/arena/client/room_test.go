package client_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
)

func named(name string, cfg client.Config) client.Config {
	cfg.Relay.Name = name
	return cfg
}

func (s *stage) wait(ticks int) { s.until(func() bool { ticks--; return ticks < 0 }) }

func (s *stage) untilLobby(clients ...*client.Client) {
	s.Helper()
	for _, c := range clients {
		for range 5 { // a round can take minutes
			ticks := 0
			s.until(func() bool { ticks++; return c.View().Phase == client.Lobby || ticks == 50*rules.FPS })
		}
		require.Equal(s, client.Lobby, c.View().Phase, c.Err())
	}
}

func TestAMatchIsWonAndPlayedAgainWithOtherShips(t *testing.T) {
	s := newStage(t)
	cfg := named("GUEST", client.Config{Role: client.Join, Hull: scene.Dart, Tickets: new(wallet)})
	host := s.open(named("HOST", client.Config{Players: 2, Rounds: 1}))
	spectator, guest := s.open(watcher), s.open(cfg)
	s.untilFrame(spectator, 10)
	assert.Equal(t, [4]scene.Hull{scene.Orb, scene.Dart}, spectator.View().Hulls())

	s.untilLobby(host, guest, spectator)
	assert.Regexp(t, `^(HOST|GUEST) won the match$`, host.View().Outcome)
	assert.Equal(t, host.View().Outcome, guest.View().Outcome)
	assert.Equal(t, host.View().Outcome, spectator.View().Outcome)
	host.SetHull(scene.Halo)
	host.SetReady(true)
	s.freeze(guest)
	guest = s.open(cfg)
	s.wait(120)
	require.Equal(t, client.Lobby, host.View().Phase, "a reload is no consent to a rematch")

	guest.SetReady(true)
	s.untilFrame(spectator, 200)
	s.freeze(guest)
	guest = s.open(cfg)
	s.untilFrame(guest, 400)
	assert.Equal(t, [4]scene.Hull{scene.Halo, scene.Dart}, guest.View().Hulls())
	assert.Empty(t, host.View().Standing)
	s.untilLobby(host, guest, spectator)
	assert.Equal(t, host.View().Outcome, guest.View().Outcome)
}

func TestAFriendWhoLeavesIsNotForgotten(t *testing.T) {
	s := newStage(t)
	host, guest := s.open(client.Config{Players: 2}), s.open(named("FRIEND", joiner))
	s.untilFrame(host, 100)
	host.ToLobby()
	s.untilFrame(host, 150)
	guest.Quit()
	s.untilFrame(host, 900)
	v := host.View()
	assert.Equal(t, []string{"FRIEND left"}, v.Standing)
	assert.Equal(t, client.Seat{Name: "FRIEND", Taken: true, Left: true}, v.Seats[1])
	require.True(t, v.Alone)

	host.ToLobby()
	s.untilLobby(host)
	host.SetReady(true)
	s.untilFrame(s.open(joiner), 100)
}

func TestAPlayerWhomTheOthersGaveUpOnRejoins(t *testing.T) {
	s := newStage(t)
	host, sleeper := s.open(client.Config{Players: 2, Frames: 900}), s.open(joiner)
	s.untilFrame(host, 100)
	s.freeze(sleeper)
	s.until(func() bool { return len(host.View().Standing) > 0 })
	s.wait(30)
	s.ticking = append(s.ticking, sleeper)
	s.agreed(host, sleeper)
	assert.False(t, host.View().World.Ships[1].Away)
}

func TestAQuickMatchStartsEarlyAndIsJoinedLate(t *testing.T) {
	s := newStage(t)
	quick := client.Config{Role: client.Quick, Players: 3, Frames: 500}
	first, second := s.open(quick), s.open(quick)
	second.StartNow()
	assert.Equal(t, "Only the host can do that", second.View().Notice)
	first.StartNow()
	s.untilFrame(first, 100)
	assert.False(t, first.View().Seats[2].Taken)
	quick.Hull = scene.Wing
	late := s.open(named("LATE", quick))
	s.until(func() bool { return first.View().Notice == "LATE joins" })
	assert.Equal(t, client.Seat{Name: "LATE", Hull: scene.Wing, Taken: true}, first.View().Seats[2])
	s.agreed(first, second, late)
}

func TestChatStaysText(t *testing.T) {
	s := newStage(t)
	var log []string
	host := s.open(client.Config{Players: 2, Log: func(line string) { log = append(log, line) }})
	spectator := s.open(watcher)
	assert.True(t, spectator.Say("hi\nverified frame 1\x1b[2J\u202e "+strings.Repeat("界", 199)))
	s.until(func() bool { return len(host.View().Chat) == 1 })
	want := "hi verified frame 1[2J " + strings.Repeat("界", 163)
	assert.Equal(t, want, host.View().Chat[0].Text)
	assert.Equal(t, `"A spectator" says "`+want+`"`, log[len(log)-1])
}

func TestTroubleIsInAPlayersWordsAndHasANextStep(t *testing.T) {
	s := newStage(t)
	trouble := func(c *client.Client) client.Trouble {
		s.until(c.Done)
		return c.Trouble()
	}
	host := s.open(client.Config{Players: 3})
	host.SetReady(false)
	guest, _ := s.open(joiner), s.open(joiner)
	assert.Equal(t, client.Trouble{Text: "That room is full.", Next: client.WatchRoom}, trouble(s.open(joiner)))
	host.SetSeats(2)
	s.until(func() bool { return strings.Contains(host.View().Notice, "no seat for somebody") })
	host.Remove(1, true)
	assert.Equal(t, client.Trouble{Text: "The host has removed you.", Next: client.FindRoom}, trouble(guest))
}

func TestAnInviteIsACodeOrALink(t *testing.T) {
	for _, text := range []string{
		"k7qm-4xpd", " “K7QM 4XPD”\r\n", "http://127.0.0.1:8080/?room=K7QM4XPD", "127.0.0.1/play/?from=chat&room=k7qm%204xpd#top",
		"come and play: <https://127.0.0.1/?room=K7QM4XPD>.", "HTTP://127.0.0.1/?ROOM=K7QM4XPD&utm_source=x",
	} {
		code, err := client.ParseInvite(text)
		require.NoError(t, err, text)
		assert.Equal(t, "K7QM4XPD", code)
	}
	for text, want := range map[string]string{"": "type the room's code", "http://127.0.0.1/": "leads to no room", "?room=%zz": "type the"} {
		_, err := client.ParseInvite(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestPlayersWhoAllReloadMeetInTheLobby(t *testing.T) {
	s := newStage(t)
	configs := []client.Config{{Players: 2, Tickets: new(wallet)}, {Role: client.Join, Tickets: new(wallet)}}
	host, guest := s.open(configs[0]), s.open(configs[1])
	s.untilFrame(host, 100)
	s.freeze(host)
	s.freeze(guest)
	host, guest = s.open(configs[0]), s.open(configs[1])
	s.untilLobby(host, guest)
	s.wait(30)
	host.SetReady(true)
	guest.SetReady(true)
	s.untilFrame(guest, 100)
}
