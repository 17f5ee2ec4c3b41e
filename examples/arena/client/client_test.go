package client_test

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

var (
	joiner  = client.Config{Role: client.Join}
	watcher = client.Config{Role: client.Watch}
)

func TestEveryoneAgreesAndTheHUDTellsTheNetcode(t *testing.T) {
	for _, netcode := range []relay.Netcode{relay.Rollback, relay.Lockstep} {
		t.Run(netcode.String(), func(t *testing.T) {
			s := newStage(t)
			host := s.open(client.Config{Options: room(relay.Settings{Players: 3, Netcode: netcode}), Frames: 701})
			assert.Equal(t, []play.Player{{Name: "Player 1", Choice: "orb", Local: true}, {Name: "Player 2", Presence: play.Vacant}, {Name: "Player 3", Presence: play.Vacant}}, host.View().Seats)
			all := []*client.Client{host, s.open(watcher), s.open(joiner), s.open(joiner)}
			rollbacks := 0
			for frame := 120; frame <= 600; frame += rules.FPS {
				s.untilFrame(host, frame)
				rollbacks += host.View().Net.Rollbacks
			}
			net := host.View().Net
			assert.InDelta(t, 80, net.Ping.Milliseconds(), 30)
			assert.Equal(t, netcode == relay.Rollback, rollbacks > 0)
			assert.Zero(t, net.Stalls, "lockstep has found its delay")
			assert.EqualValues(t, 701, s.agreed(append(all, s.open(watcher))...).Frame)
		})
	}
}

func TestAMatchOfOne(t *testing.T) {
	s := newStage(t)
	assert.EqualValues(t, 200, s.agreed(s.open(client.Config{Options: room(relay.Settings{Players: 1}), Frames: 200})).Frame)
}

func TestAFrameInTheMiddleOfAMatchIsVerified(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 3})})
	early := client.Config{Role: client.Join, Frames: 217}
	s.agreed(s.open(client.Config{Role: client.Watch, Frames: 217}), s.open(early), s.open(early))
	s.untilFrame(host, 400)
	assert.True(t, host.View().World.Ships[1].Away)
	assert.Zero(t, host.View().Net.Pauses, "an orderly exit pauses nobody")
}

func TestADesyncIsNeverVerified(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 2}), Frames: 3000})
	cheat := s.open(client.Config{Role: client.Join, Pilot: func(w *rules.World, seat int) rules.Input {
		if w.Frame > 0 { // a frame 0 that differs is not even repaired
			w.Ships[seat].Wins++
		}
		return rules.Input{}
	}})
	for _, c := range []*client.Client{cheat, host} { // of two, neither is a majority
		s.until(c.Done)
		assert.ErrorIs(t, c.Err(), rollback.ErrMismatchedChecksum)
		_, ok := c.Result()
		assert.False(t, ok)
	}
}

func TestAHostComesBackWithItsTicketAndItsSpectatorFollows(t *testing.T) {
	s := newStage(t)
	cfg := client.Config{Options: play.Options{Room: relay.Settings{Players: 2}, Dir: t.TempDir()}, Frames: 600}
	host := s.open(cfg)
	spectator, guest := s.open(watcher), s.open(joiner)
	s.untilFrame(host, 150)
	s.crash(host)
	s.until(func() bool { return guest.View().Phase == play.Paused })
	banner, _ := guest.View().Banner()
	assert.Equal(t, "Waiting for Player 1, 15 s", banner.Detail)

	back := s.open(cfg)
	s.agreed(guest, back, spectator)
	assert.Equal(t, 1, guest.View().Net.Pauses)
	require.NoError(t, back.Close())
	tickets, _ := filepath.Glob(filepath.Join(cfg.Dir, "*.ticket"))
	assert.Empty(t, tickets)
}

func TestOnePlayerPausesAndTheOtherResumes(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: play.Options{Room: relay.Settings{Players: 2}}, Frames: 400})
	guest := s.open(joiner)
	s.untilFrame(host, 150)
	host.TogglePause()
	s.until(func() bool { return host.Phase() == play.Paused && guest.Phase() == play.Paused })
	banner, _ := guest.View().Banner()
	assert.Equal(t, "PAUSED Paused by Player 1", banner.Title+" "+banner.Detail)
	assert.Equal(t, host.View().World.Frame, guest.View().World.Frame)
	guest.TogglePause()
	s.agreed(host, guest)
}

func TestASpectatorOutlastsItsHost(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 2}), Frames: 500})
	spectator, guest := s.open(watcher), s.open(joiner)
	s.untilFrame(host, 150)
	host.Leave()
	s.agreed(guest, spectator)
	assert.NoError(t, host.Err())
}

func TestASpectatorSurvivesItsOwnOutage(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 1}), Frames: 700})
	spectator := s.open(watcher)
	s.untilFrame(spectator, 100)
	s.network.Cut("relay", "peer2")
	s.untilFrame(host, 340)
	s.network.Heal("relay", "peer2")
	s.agreed(host, spectator)
}

func TestASpectatorEndsWithTheRoom(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 1})})
	spectator := s.open(watcher)
	s.untilFrame(spectator, 100)
	host.Leave()
	s.until(spectator.Done)
	assert.NoError(t, spectator.Err())
}

func TestALostRelayIsNamed(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 1})})
	s.untilFrame(host, 30)
	s.network.Cut("relay", "peer1")
	s.until(func() bool { return slices.Contains(host.View().Standing, "The server does not answer; still trying") })
	s.until(host.Done)
	assert.ErrorIs(t, host.Err(), relay.ErrUnreachable)
}

func TestTheOthersPlayOnWithoutAPlayerWhoNeverReturns(t *testing.T) {
	s := newStage(t)
	host, guest, crasher := s.open(client.Config{Options: room(relay.Settings{Players: 3}), Frames: 600}), s.open(joiner), s.open(joiner)
	s.untilFrame(host, 100)
	s.freeze(crasher)
	s.untilFrame(host, 500)
	assert.Equal(t, []string{"Player 3 lost the connection"}, host.View().Standing)
	s.agreed(host, guest)
}

func TestAStaleTicketGivesWayToANewSeat(t *testing.T) {
	s := newStage(t)
	cfg := client.Config{Options: play.Options{Room: relay.Settings{Players: 1}, Dir: t.TempDir()}, Frames: 60}
	s.crash(s.open(cfg))
	s.until(func() bool { return s.relay.Stats().Rooms == 0 })
	s.agreed(s.open(cfg))
}

func TestRefusals(t *testing.T) {
	s := newStage(t)
	assert.ErrorIs(t, s.open(joiner).Err(), relay.ErrNoSuchRoom)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 2}), Frames: 100})
	greedy := s.open(client.Config{Role: client.Join, Frames: 101})
	assert.ErrorContains(t, greedy.Err(), "the host ends the match at frame 100")
	assert.Error(t, host.SetLag(client.Lag{Delay: -time.Second}))
}

func TestEachOfARivalsShotsIsCuedOnce(t *testing.T) {
	s := newStage(t)
	idle := func(*rules.World, int) rules.Input { return rules.Input{} }
	host := s.open(client.Config{Options: room(relay.Settings{Players: 2}), Frames: 300, Pilot: idle})
	s.open(client.Config{Role: client.Join, Pilot: func(w *rules.World, _ int) rules.Input {
		return rules.Input{Fire: w.Frame == 100 || w.Frame == 200}
	}})
	var ages []int
	s.until(func() bool {
		for _, change := range host.View().Cues {
			if change.Kind == effects.New && change.Cue.Kind == rules.CueShot {
				ages = append(ages, change.Age)
			}
		}
		return host.Done()
	})
	require.Len(t, ages, 2)
	assert.Positive(t, ages[0], "it first appears in a resimulation")
}

func TestReplay(t *testing.T) {
	s, recording := newStage(t), new(tape)
	host := s.open(client.Config{Options: play.Options{Room: relay.Settings{Players: 2}, Record: recording.record}, Frames: 400})
	midway := s.open(client.Config{Role: client.Watch, Frames: 123})
	want := s.agreed(host, s.open(joiner))
	require.NoError(t, host.Close())
	replay := func(frame rollback.Frame) *client.Client {
		c := s.replay(recording, frame)
		s.until(c.Done)
		return c
	}
	assert.Equal(t, want, s.agreed(replay(0)))
	s.agreed(midway, replay(123))
	assert.ErrorContains(t, replay(401).Err(), "the match ended at frame 400")
}

func TestAFailedRecordingSparesTheMatch(t *testing.T) {
	s := newStage(t)
	c := s.open(client.Config{Frames: 60, Options: play.Options{Room: relay.Settings{Players: 1}, Record: func() (io.WriteCloser, error) { return nil, fs.ErrPermission }}})
	s.until(func() bool { return c.View().Notice == "this match is not recorded: permission denied" })
	s.agreed(c)
	assert.ErrorIs(t, c.Close(), fs.ErrPermission)
}

func TestTheReplayOfAWonMatchEndsWithItsWinner(t *testing.T) {
	s, recording := newStage(t), new(tape)
	host := s.open(client.Config{Options: play.Options{Room: relay.Settings{Players: 2}, Record: recording.record}, Rounds: 1})
	s.untilFrame(s.open(joiner), 10)
	s.untilLobby(host)
	outcome := host.View().Outcome
	require.NoError(t, host.Close())

	replay := s.replay(recording, 0)
	for range 5 {
		s.wait(59 * rules.FPS)
	}
	require.True(t, replay.Done())
	require.NoError(t, replay.Err())
	v := replay.View()
	assert.Equal(t, outcome, v.Seats[v.World.Winner].Name+" won the match")
}
