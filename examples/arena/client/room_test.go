package client_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

func named(name string, cfg client.Config) client.Config {
	cfg.Name = name
	return cfg
}

func (s *stage) wait(ticks int) { s.until(func() bool { ticks--; return ticks < 0 }) }

func (s *stage) untilLobby(clients ...*client.Client) {
	s.Helper()
	for _, c := range clients {
		for range 5 { // a round can take minutes
			ticks := 0
			s.until(func() bool { ticks++; return c.View().Phase == play.Lobby || ticks == 50*rules.FPS })
		}
		require.Equal(s, play.Lobby, c.View().Phase, c.Err())
	}
}

func TestAMatchIsWonAndPlayedAgainWithOtherShips(t *testing.T) {
	s := newStage(t)
	cfg := named("GUEST", client.Config{Options: play.Options{Dir: t.TempDir()}, Role: client.Join, Hull: scene.Dart})
	host := s.open(named("HOST", client.Config{Options: room(relay.Settings{Players: 2}), Rounds: 1}))
	spectator, guest := s.open(watcher), s.open(cfg)
	s.untilFrame(spectator, 10)
	assert.Equal(t, [4]scene.Hull{scene.Orb, scene.Dart}, spectator.View().Hulls)

	s.untilLobby(host, guest, spectator)
	assert.Regexp(t, `^(HOST|GUEST) won the match$`, host.View().Outcome)
	assert.Equal(t, host.View().Outcome, guest.View().Outcome)
	assert.Equal(t, host.View().Outcome, spectator.View().Outcome)
	host.Choose(scene.Halo.String())
	host.SetReady(true)
	s.crash(guest)
	guest = s.open(cfg)
	s.wait(120)
	require.Equal(t, play.Lobby, host.View().Phase, "a reload is no consent to a rematch")

	guest.SetReady(true)
	s.untilFrame(spectator, 200)
	s.crash(guest)
	guest = s.open(cfg)
	s.untilFrame(guest, 400)
	assert.Equal(t, [4]scene.Hull{scene.Halo, scene.Dart}, guest.View().Hulls)
	assert.Empty(t, host.View().Standing)
	s.untilLobby(host, guest, spectator)
	assert.Equal(t, host.View().Outcome, guest.View().Outcome)
}

func TestAFriendWhoLeavesIsNotForgotten(t *testing.T) {
	s := newStage(t)
	host, guest := s.open(client.Config{Options: room(relay.Settings{Players: 2})}), s.open(named("FRIEND", joiner))
	s.untilFrame(host, 100)
	host.Rematch()
	s.untilFrame(host, 150)
	guest.Leave()
	s.untilFrame(host, 900)
	v := host.View()
	assert.Equal(t, []string{"FRIEND left"}, v.Standing)
	assert.Equal(t, []any{"FRIEND", play.Left}, []any{v.Seats[1].Name, v.Seats[1].Presence})
	require.True(t, v.Alone)

	host.Rematch()
	s.untilLobby(host)
	host.SetReady(true)
	s.untilFrame(s.open(joiner), 100)
}

func TestAPlayerWhomTheOthersGaveUpOnRejoins(t *testing.T) {
	s := newStage(t)
	host, sleeper := s.open(client.Config{Options: room(relay.Settings{Players: 2}), Frames: 900}), s.open(joiner)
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
	quick := client.Config{Options: room(relay.Settings{Players: 3}), Role: client.Quick, Frames: 500}
	first, second := s.open(quick), s.open(quick)
	second.Start()
	s.wait(1)
	assert.Equal(t, "Only the host can do that", second.View().Notice)
	first.Start()
	s.untilFrame(first, 100)
	assert.Equal(t, play.Vacant, first.View().Seats[2].Presence)
	quick.Hull = scene.Wing
	late := s.open(named("LATE", quick))
	s.until(func() bool { return strings.HasPrefix(first.View().Notice, "LATE joins") })
	v := first.View()
	assert.Equal(t, []any{"LATE", scene.Wing, play.Present}, []any{v.Seats[2].Name, v.Hulls[2], v.Seats[2].Presence})
	s.agreed(first, second, late)
}

func TestChatStaysText(t *testing.T) {
	s := newStage(t)
	var log []string
	host := s.open(client.Config{Options: room(relay.Settings{Players: 2}), Log: func(line string) { log = append(log, line) }})
	spectator := s.open(watcher)
	assert.False(t, spectator.Send(strings.Repeat("界", 171)), "a line is never cut")
	assert.True(t, spectator.Send("hi\nverified frame 1\x1b[2J\u202e "+strings.Repeat("界", 163)))
	s.until(func() bool { return len(host.View().Chat) == 1 })
	want := "hi verified frame 1[2J " + strings.Repeat("界", 163)
	assert.Equal(t, want, host.View().Chat[0].Text)
	assert.Equal(t, `"A spectator" says "`+want+`"`, log[len(log)-1])
}

func TestTroubleIsInAPlayersWordsAndHasANextStep(t *testing.T) {
	s := newStage(t)
	trouble := func(c *client.Client) []any {
		s.until(c.Done)
		return []any{play.Explain(c.Err()), c.Next()}
	}
	host := s.open(client.Config{Options: room(relay.Settings{Players: 3})})
	host.SetReady(false)
	guest, _ := s.open(joiner), s.open(joiner)
	assert.Equal(t, []any{"That room is full", client.WatchRoom}, trouble(s.open(joiner)))
	host.Resize(2)
	s.until(func() bool { return strings.Contains(host.View().Notice, "no seat for somebody") })
	host.Kick(1, true)
	assert.Equal(t, []any{"The host has removed you", client.FindRoom}, trouble(guest))
}

func TestPlayersWhoAllReloadMeetInTheLobby(t *testing.T) {
	s := newStage(t)
	configs := []client.Config{{Options: play.Options{Room: relay.Settings{Players: 2}, Dir: t.TempDir()}}, {Role: client.Join, Options: play.Options{Dir: t.TempDir()}}}
	host, guest := s.open(configs[0]), s.open(configs[1])
	s.untilFrame(host, 100)
	s.crash(host)
	s.crash(guest)
	host, guest = s.open(configs[0]), s.open(configs[1])
	s.untilLobby(host, guest)
	s.wait(30)
	host.SetReady(true)
	guest.SetReady(true)
	s.untilFrame(guest, 100)
}
