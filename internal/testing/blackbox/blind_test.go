package blackbox_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

type hiddenCount struct {
	Count int `rollback:"unchecked"`
}

func idleTitle[S any](first S) title[S] {
	return title[S]{fresh: func() *S { return new(first) }, step: func(*S, rollback.Frame, [2]uint8) {}}
}

// isBlind plays a state as a sync test and live, and reports whether they refused it for checking nothing.
func isBlind[S any](t *testing.T, g title[S]) bool {
	t.Helper()
	_, err := g.syncTest(t, g.builder(), 5)
	v := newVenue[S](t)
	players := []*seat[S]{v.start("0", g, g.builder()), v.start("1", g, g.builder())}
	v.run(3 * second)
	if err == nil {
		require.NoError(t, players[0].Err())
		return false
	}
	require.ErrorIs(t, err, rollback.ErrSerialization)
	require.ErrorContains(t, err, "is checked, so every checksum would match")
	// The first to need a checksum ends, and the other is then alone.
	require.ErrorContains(t, errors.Join(players[0].Err(), players[1].Err()), "is checked, so every checksum would match")
	for handle, p := range players {
		health, err := p.Session.(*rollback.P2PSession[uint8, S]).SyncHealth(rollback.PlayerHandle(1 - handle))
		require.NoError(t, err)
		require.Equal(t, rollback.SyncPending, health.Status)
	}
	return true
}

func TestAStateInWhichNothingIsCheckedIsRefused(t *testing.T) {
	type (
		tagged struct {
			A *int `rollback:"shared"`
			B int  `rollback:"-"`
		}
		registered struct{ Count int }
		count      int8
		world      struct{ Count count }
		holder     struct{ World *world }
		chain      struct {
			hiddenCount
			Next *chain
		}
		scene  struct{ Now any }
		splash struct {
			Logo *int `rollback:"shared"`
		}
	)
	definition := new(world)
	require.NoError(t, rollback.RegisterField[registered]("Count", rollback.FieldUnchecked))
	require.NoError(t, rollback.RegisterShared("the whole world", definition))
	closure := idleTitle(struct{ Step func() }{func() {}})
	closure.inPlace = true

	assert.True(t, isBlind(t, idleTitle(hiddenCount{})))
	assert.True(t, isBlind(t, idleTitle(struct{}{})))
	assert.True(t, isBlind(t, idleTitle(tagged{})))
	assert.True(t, isBlind(t, idleTitle(registered{})))
	assert.True(t, isBlind(t, idleTitle(holder{definition})))
	assert.True(t, isBlind(t, idleTitle(scene{definition})))
	assert.True(t, isBlind(t, idleTitle(scene{&hiddenCount{}})))
	assert.True(t, isBlind(t, idleTitle([]*hiddenCount{{}})))
	assert.True(t, isBlind(t, idleTitle(chain{Next: &chain{}})))
	assert.True(t, isBlind(t, closure))

	assert.False(t, isBlind(t, idleTitle(holder{})))
	assert.False(t, isBlind(t, idleTitle([2]*world{definition, nil})))
	assert.False(t, isBlind(t, idleTitle(struct{ Kind, Own *world }{definition, new(world)})))
	assert.False(t, isBlind(t, idleTitle(scene{})))
	assert.False(t, isBlind(t, idleTitle(scene{splash{}})))
	assert.False(t, isBlind(t, idleTitle(map[int]hiddenCount{})))
}

func TestAStateInWhichNothingIsCheckedPlaysIfItsChecksumIsNotNeeded(t *testing.T) {
	g := idleTitle(hiddenCount{})
	v := newVenue[hiddenCount](t)
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
	player := v.start("0", g, g.builder().WithDesyncDetection(0).WithRecorder(recorder))
	v.start("1", g, g.builder().WithDesyncDetection(0))
	v.run(3 * second)
	player.isRight(t, second)
	require.NoError(t, player.Close())
	require.NoError(t, recorder.Close())
	replay, _ := g.open(t, file.Bytes())
	require.NoError(t, replay.finish())

	// A replay with checksums plays too. These are the ones that an empty encoding has.
	file.Reset()
	recorder = rollback.NewRecorder(&file, rollback.RecorderOptions{})
	session, err := g.builder().WithNumPlayers(1).WithRecorder(recorder).StartSyncTestSession()
	require.NoError(t, err)
	var state hiddenCount
	for range 2 * second {
		require.NoError(t, session.AddLocalInput(0, 0))
		requests, err := session.AdvanceFrame()
		require.NoError(t, err)
		for _, r := range requests {
			if r.Kind == rollback.SaveGameState {
				r.Cell.Save(&state)
				r.Cell.SetChecksum(sumOf(t, &state))
			}
		}
	}
	require.NoError(t, session.Close())
	require.NoError(t, recorder.Close())
	playback, err := g.builder().StartReplaySession(&file)
	require.NoError(t, err)
	for playback.CurrentState() != rollback.StateEnded {
		_ = rollback.Tick(playback, &state, nil, func(*hiddenCount, rollback.Request[uint8, hiddenCount]) {}) // Err has it
	}
	require.NoError(t, playback.Err())
	assert.EqualValues(t, 2*second, playback.CurrentFrame())
}
