package blackbox_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

// trail keeps the inputs that it was stepped with.
type trail struct{ Inputs [][2]uint8 }

var trailGame = title[trail]{fresh: func() *trail { return new(trail) }, step: func(s *trail, _ rollback.Frame, inputs [2]uint8) {
	s.Inputs = append(s.Inputs, inputs)
}}

type trailBuilder = rollback.SessionBuilder[uint8, trail]

func TestRunaheadShowsLaterFramesAndChangesNothing(t *testing.T) {
	for name, mode := range map[string]func(*trailBuilder){
		"rollback": func(*trailBuilder) {},
		"sparse":   func(b *trailBuilder) { b.WithSaveMode(rollback.SaveSparse) },
		"lockstep": func(b *trailBuilder) { b.WithMaxPredictionWindow(0) },
		"in place": func(b *trailBuilder) { b.WithSaveInPlace(true) },
		"one-shot": func(b *trailBuilder) { b.WithInputPredictor(rollback.PredictDefault) },
	} {
		t.Run(name, func(t *testing.T) {
			v, ahead, plain := newVenue[trail](t), trailGame.builder().WithRunahead(3), trailGame.builder()
			mode(ahead)
			mode(plain)
			s := v.start("0", trailGame, ahead.WithDesyncDetection(1))
			v.start("1", trailGame, plain.WithDesyncDetection(1))
			v.run(second)
			for range 5 * second {
				v.run(1)
				now := int(s.CurrentFrame())
				require.Len(t, s.state.Inputs, now+3, "also in a tick that waits")
				held := s.state.Inputs[now+2][0]
				require.Contains(t, []uint8{press(0, s.CurrentFrame()-1), press(0, s.CurrentFrame())}, held)
			}
			for _, s := range v.seats {
				s.isRight(t, 40)
				assert.Empty(t, eventsAt[rollback.DesyncDetectedEvent](s))
			}
		})
	}
}

func TestRunaheadPlaysTheInputsThatADelayHoldsBack(t *testing.T) {
	session, err := trailGame.builder().WithNumPlayers(2).AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Local(), 1).
		WithInputDelay(2).WithRunahead(3).StartP2PSession(nil)
	require.NoError(t, err)
	var state trail
	for n := range uint8(3) {
		require.NoError(t, rollback.Tick(session, &state, func(rollback.PlayerHandle) uint8 { return n + 1 }, trailGame.advance))
	}
	assert.Equal(t, [][2]uint8{{0, 0}, {0, 0}, {1, 1}, {2, 2}, {3, 3}, {3, 3}}, state.Inputs)

	_, err = trailGame.builder().WithRunahead(17).StartSyncTestSession()
	assert.ErrorContains(t, err, "the runahead is 17")
}

func TestRunaheadThroughARepairAndARejoin(t *testing.T) {
	v, token := newVenue[bank](t), rollback.NewSeatToken()
	build := func() *rollback.SessionBuilder[uint8, bank] {
		return bankGame.builder().WithRunahead(2).WithDesyncRepair(true).WithReconnectWindow(ticks(20 * second))
	}
	host := v.start("0", bankGame, build().WithSeatToken(rollback.NewSeatToken()))
	guest := v.start("1", stingy, build().WithSeatToken(token))
	v.run(10 * second)
	require.Len(t, eventsAt[rollback.SnapshotLoadedEvent](guest), 1)
	guest.game = bankGame
	guest.isRight(t, 500)

	v.crash(guest)
	v.run(3 * second)
	guest = v.start("1", bankGame, build().WithSeatToken(token))
	v.run(6 * second)
	p2p, _ := guest.Session.(*rollback.P2PSession[uint8, bank])
	assert.Greater(t, p2p.LastVerifiedFrame(), rollback.Frame(700))
	assert.Len(t, eventsAt[rollback.DesyncDetectedEvent](host), 1)
	assert.Empty(t, eventsAt[rollback.DesyncDetectedEvent](guest))
}
