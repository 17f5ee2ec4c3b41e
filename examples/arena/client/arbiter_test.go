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

func TestOnlyWithAnArbiterIsATerribleLineItsOwnersProblem(t *testing.T) {
	for _, arbiter := range []bool{false, true} {
		t.Run(fmt.Sprint("arbiter ", arbiter), func(t *testing.T) {
			s := newStage(t)
			host := s.open(client.Config{Options: room(relay.Settings{Players: 3, Arbiter: arbiter}), Frames: 900})
			all := []*client.Client{host, s.open(watcher), s.open(joiner), s.open(client.Config{Role: client.Join, Lag: client.Lag{Dropouts: true}})}
			stalls, late, standing := 0, 0, ""
			for frame := 180; frame <= 780; frame += rules.FPS {
				s.untilFrame(host, frame)
				v := host.View()
				stalls, late, standing = stalls+v.Net.Stalls, late+v.Net.Late, standing+strings.Join(v.Standing, "\n")
			}
			assert.Equal(t, arbiter, stalls == 0, "%d stalls", stalls)
			assert.Equal(t, arbiter, late > 0)
			assert.Equal(t, arbiter, strings.Contains(standing, "Player 3 has a bad line"))
			assert.NotContains(t, standing, "Player 2 has")
			s.agreed(all...)
		})
	}
}

func TestAnArbitratedMatchIsRejoinedLeftAndReplayed(t *testing.T) {
	for _, netcode := range []relay.Netcode{relay.Rollback, relay.Lockstep} {
		t.Run(netcode.String(), func(t *testing.T) {
			s, replay := newStage(t), new(tape)
			host := s.open(client.Config{Options: play.Options{Room: relay.Settings{Players: 3, Netcode: netcode, Arbiter: true}, Record: replay.record}, Frames: 1200})
			crashing := client.Config{Options: play.Options{Dir: t.TempDir()}, Role: client.Join}
			victim, leaver := s.open(crashing), s.open(joiner)
			s.untilFrame(host, 200)
			s.crash(victim)
			leaver.Leave()
			s.untilFrame(host, 700)
			assert.Zero(t, host.View().Net.Pauses)
			assert.True(t, host.View().World.Ships[1].Away && host.View().World.Ships[2].Away)
			back := s.open(crashing)
			s.untilFrame(host, 900)
			assert.False(t, host.View().World.Ships[1].Away)
			want := s.agreed(host, back, s.open(watcher))

			require.NoError(t, host.Close())
			assert.Equal(t, want, s.agreed(s.replay(replay, 1200)))
		})
	}
}
