package client_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

func TestNoTwoPlayersShowOneName(t *testing.T) {
	s := newStage(t)
	all := []*client.Client{s.open(named("Bo", client.Config{Options: room(relay.Settings{Players: 4})}))}
	for _, name := range []string{"bo", "Bo (2)", "Bo"} {
		all = append(all, s.open(named(name, joiner)))
	}
	s.untilFrame(all[1], 100)
	all[0].Leave()
	s.untilFrame(all[1], 200)
	all[3].Send("hello")
	s.wait(30)
	for _, c := range all[1:] {
		var names []string
		for _, seat := range c.View().Seats {
			names = append(names, seat.Name)
		}
		assert.Equal(t, []string{"Bo", "bo (2)", "Bo (2) (2)", "Bo (3)"}, names)
		assert.Equal(t, "Bo (3)", c.View().Chat[0].Name)
	}
}

func TestAQuickMatchSaysWhatItWaitsFor(t *testing.T) {
	s := newStage(t)
	c := s.open(client.Config{Options: room(relay.Settings{Players: 3, Netcode: relay.Lockstep}), Role: client.Quick, Rounds: 2})
	banner, _ := c.View().Banner()
	assert.Contains(t, banner.Title, "LOOKING FOR PLAYERS")
	assert.Equal(t, "3 players, arbitrated lockstep, rounds to win: 2", banner.Detail)
}

func TestOneWhoGoesBackToTheLobbyHasNotLeft(t *testing.T) {
	s := newStage(t)
	var log []string
	host := s.open(named("HOST", client.Config{Options: room(relay.Settings{Players: 2})}))
	spectator := s.open(client.Config{Role: client.Watch, Log: func(line string) { log = append(log, line) }})
	guest := s.open(named("GUEST", joiner))
	s.untilFrame(spectator, 100)
	guest.Leave()
	s.until(func() bool { return host.View().Alone })
	host.Rematch()
	s.untilLobby(host, spectator)
	assert.Contains(t, log, "GUEST left")
	assert.NotContains(t, log, "HOST left")
}

func TestAReloadIsNoBadLine(t *testing.T) {
	for _, gap := range []int{30, 100, 200, 400} {
		t.Run(fmt.Sprint(gap, " frames"), func(t *testing.T) {
			s := newStage(t)
			cfg := client.Config{Options: play.Options{Dir: t.TempDir()}, Role: client.Join}
			host, guest := s.open(client.Config{Options: room(relay.Settings{Players: 2, Arbiter: true})}), s.open(cfg)
			s.untilFrame(host, 230)
			watch := func(ticks int, clients ...*client.Client) {
				for range ticks {
					s.wait(1)
					for _, c := range clients {
						require.NotContains(t, strings.Join(c.View().Standing, ""), "bad line")
					}
				}
			}
			s.crash(guest)
			watch(gap, host)
			guest = s.open(cfg)
			watch(8*rules.FPS, host, guest)
			assert.Equal(t, play.Playing, guest.View().Phase)
		})
	}
}

func TestABadLineIsNamedSteadilyUntilItMends(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 2, Arbiter: true})})
	guest := s.open(client.Config{Role: client.Join, Lag: client.Lag{Dropouts: true}})
	s.until(func() bool { return len(host.View().Standing) > 0 })
	for range 20 {
		s.wait(rules.FPS / 2)
		require.Equal(t, []string{"Player 2 has a bad line"}, host.View().Standing)
	}
	require.NoError(t, guest.SetLag(client.Lag{}))
	s.wait(7 * rules.FPS)
	assert.Empty(t, host.View().Standing)
}
