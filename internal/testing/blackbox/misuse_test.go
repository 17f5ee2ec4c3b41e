package blackbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func errorOf[T any](_ T, err error) error { return err }

func TestWrongHandlesAreNamed(t *testing.T) {
	r, ps := byHand(t, 2, watchedBy(2))
	s := ps[0].p2p
	for name, c := range map[string]struct {
		call  func(rollback.PlayerHandle) error
		wrong []rollback.PlayerHandle
	}{
		"AddLocalInput":    {func(h rollback.PlayerHandle) error { return s.AddLocalInput(h, pad{}) }, handles(1, 2)},
		"InputDelay":       {func(h rollback.PlayerHandle) error { return errorOf(s.InputDelay(h)) }, handles(1, 2)},
		"SetInputDelay":    {func(h rollback.PlayerHandle) error { return s.SetInputDelay(h, 1) }, handles(1, 2)},
		"SyncHealth":       {func(h rollback.PlayerHandle) error { return errorOf(s.SyncHealth(h)) }, handles(0)},
		"NetworkStats":     {func(h rollback.PlayerHandle) error { return errorOf(s.NetworkStats(h)) }, handles(0)},
		"DisconnectPlayer": {s.DisconnectPlayer, handles(0)},
	} {
		for _, h := range append(c.wrong, -1, 3, 16, 64, 256, 65536) {
			err := c.call(h)
			assert.ErrorIs(t, err, rollback.ErrInvalidPlayerHandle, "%s(%d)", name, h)
			assert.ErrorContains(t, err, fmt.Sprint(h), name)
		}
	}
	r.play(20, ps...)
	r.sound(ps...)
}

func TestNothingIsTakenBeforeTheHandshake(t *testing.T) {
	r := newRig(t, 1)
	a := r.player(0, 2)
	assert.ErrorIs(t, a.AddLocalInput(0, pad{Text: "early"}), rollback.ErrNotSynchronized)
	assert.ErrorIs(t, errorOf(a.AdvanceFrame()), rollback.ErrNotSynchronized)
	r.play(5, a, r.player(1, 2))
}

func TestSecondInputForAFrameWaits(t *testing.T) {
	r, ps := byHand(t, 2)
	require.NoError(t, ps[0].AddLocalInput(0, pad{Text: "first"}))
	assert.True(t, rollback.IsWaiting(ps[0].AddLocalInput(0, pad{Text: "second"})))
	r.play(5, ps...)
	assert.Equal(t, "first", ps[1].played[0].inputs[0].Input.Text)
}

func TestMissingInputIsNamedAndLosesNoCorrection(t *testing.T) {
	r, ps := byHand(t, 2)
	ps[0].turns(3)
	ps[1].turns(3)
	requests, err := ps[0].AdvanceFrame()
	assert.Empty(t, requests)
	assert.ErrorIs(t, err, rollback.ErrMissingInput)
	assert.ErrorContains(t, err, "0")
	assert.Equal(t, rollback.NullFrame, ps[0].ConfirmedFrame(), "the correction has not been handed out")
	r.play(20, ps...)
}

func TestOversizedInputFailsAndTheSessionGoesOn(t *testing.T) {
	r, ps := byHand(t, 2)
	err := ps[0].AddLocalInput(0, pad{Text: strings.Repeat("x", longestText+1)})
	assert.ErrorIs(t, err, rollback.ErrSerialization)
	assert.ErrorContains(t, err, "1025")
	r.play(20, ps...)
	r.sound(ps...)
}

func TestOversizedGuessDoesNotBreakTheMatch(t *testing.T) {
	r := newRig(t, 3)
	ps := r.players(2, all((*padBuilder).WithInputPredictor, func(pad) pad { return pad{Text: strings.Repeat("x", 5000)} }))
	r.play(20, ps...)
	ps[0].drifting = true
	require.NoError(t, ps[0].p2p.SetInputDelay(0, 4))
	r.play(20, ps...)
	assert.Empty(t, ps[1].lost())
}

func TestInputsAreCopiedWhenTaken(t *testing.T) {
	s, err := rollback.NewSessionBuilder[[]byte, int]().WithNumPlayers(1).AddPlayer(rollback.Local(), 0).StartP2PSession(nil)
	require.NoError(t, err)
	for range 3 {
		in := []byte{1}
		require.NoError(t, s.AddLocalInput(0, in))
		in[0] = 2
		requests, err := s.AdvanceFrame()
		require.NoError(t, err)
		rollback.Fulfill(requests, new(int), func(_ *int, r rollback.Request[[]byte, int]) {
			assert.Equal(t, []byte{1}, r.Inputs[0].Input)
			r.Inputs[0].Input[0] = 3 // a game that consumes its commands in place
		})
	}
}

func TestSetInputDelayRefusesWhatTheQueueCannotHold(t *testing.T) {
	r, ps := byHand(t, 2)
	for _, frames := range []int{-1, 117} {
		err := ps[0].p2p.SetInputDelay(0, frames)
		assert.ErrorIs(t, err, rollback.ErrInvalidRequest)
		assert.ErrorContains(t, err, fmt.Sprint(frames))
	}
	ps[0].drifting = true
	require.NoError(t, ps[0].p2p.SetInputDelay(0, 116))
	r.play(200, ps...)
	r.sound(ps...)
}

func TestTickRefusesNilArguments(t *testing.T) {
	_, ps := byHand(t, 2)
	s, world, read := ps[0].Session, &ps[0].world, func(rollback.PlayerHandle) pad { return pad{} }
	for i, err := range []error{
		rollback.Tick(nil, world, read, (*arena).step),
		rollback.Tick((*rollback.P2PSession[pad, arena])(nil), world, read, (*arena).step),
		rollback.Tick((*rollback.SpectatorSession[pad, arena])(nil), world, read, (*arena).step),
		rollback.Tick((*rollback.SyncTestSession[pad, arena])(nil), world, read, (*arena).step),
		rollback.Tick(s, nil, read, (*arena).step),
		rollback.Tick(s, world, nil, (*arena).step),
		rollback.Tick(s, world, read, nil),
		errorOf(rollback.Checksum[arena](nil)),
	} {
		assert.Error(t, err, i)
		assert.False(t, rollback.IsWaiting(err), i)
	}
	assert.NoError(t, rollback.Tick(s, world, read, (*arena).step))
}

func TestIsWaitingOnlyForNotYet(t *testing.T) {
	for _, err := range []error{rollback.ErrPredictionThreshold, rollback.ErrNotSynchronized, rollback.ErrNotEnoughData} {
		assert.True(t, rollback.IsWaiting(fmt.Errorf("wrapped: %w", err)), err)
	}
	for _, err := range []error{
		nil, rollback.ErrInvalidRequest, rollback.ErrInvalidPlayerHandle, rollback.ErrInvalidFrame, rollback.ErrMissingInput,
		rollback.ErrMismatchedChecksum, rollback.ErrSpectatorTooFarBehind, rollback.ErrIncompatiblePeer, rollback.ErrSyncTimeout,
		rollback.ErrReconnectTimeout, rollback.ErrRefused, rollback.ErrSerialization, rollback.ErrSocket, rollback.ErrSessionEnded,
		rollback.ErrInternal,
	} {
		assert.False(t, rollback.IsWaiting(err), err)
	}
}
