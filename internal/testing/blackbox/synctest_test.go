package blackbox_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func syncTest(t *testing.T, b *padBuilder, step func(*arena, padRequest)) (s *rollback.SyncTestSession[pad, arena], tick func() error) {
	s, err := b.StartSyncTestSession()
	require.NoError(t, err)
	var world arena
	return s, func() error {
		return rollback.Tick(s, &world, func(h rollback.PlayerHandle) pad { return counting(h, s.CurrentFrame()) }, step)
	}
}

func TestSyncTestResimulatesTheCheckDistance(t *testing.T) {
	for _, distance := range []int{0, 1, 2, 7} {
		again := 0
		s, tick := syncTest(t, newBuilder().WithNumPlayers(16).WithInputDelay(3).WithCheckDistance(distance), func(a *arena, r padRequest) {
			require.Equal(t, a.Frame, r.Frame)
			want := pad{}
			if r.Frame >= 3 {
				want = counting(15, r.Frame-3)
			}
			require.Equal(t, rollback.PlayerInput[pad]{Input: want}, r.Inputs[15])
			if a.step(r); r.Resimulated {
				again++
			}
		})
		for range 200 {
			again = 0
			require.NoError(t, tick())
		}
		assert.Equal(t, distance, again)
		assert.Equal(t, distance, s.CheckDistance())
		assert.EqualValues(t, 199, s.ConfirmedFrame())
		assert.Len(t, s.LocalPlayerHandles(), 16)
		assert.NoError(t, s.Close())
		assert.ErrorIs(t, tick(), rollback.ErrSessionEnded)
	}
}

// leaky is a step that, at frame 20, reads a counter that is not in the state.
func leaky() func(*arena, padRequest) {
	outside := uint64(700)
	return func(a *arena, r padRequest) {
		if a.step(r); r.Frame == 20 {
			outside++
			a.Counts[9] = outside
		}
	}
}

func TestSyncTestNamesTheFieldWithBothValues(t *testing.T) {
	for _, distance := range []int{1, 2, 7} {
		s, tick := syncTest(t, newBuilder().WithCheckDistance(distance), leaky())
		var err error
		for i := 0; i < 30 && err == nil; i++ {
			err = tick()
		}
		var mismatch *rollback.MismatchedChecksumError
		require.ErrorAs(t, err, &mismatch, "distance %d", distance)
		assert.ErrorIs(t, err, rollback.ErrMismatchedChecksum)
		assert.EqualValues(t, 21, mismatch.MismatchedFrames[0])
		assert.Equal(t, s.CurrentFrame(), mismatch.CurrentFrame)
		assert.Equal(t, []rollback.Difference{{Path: "Counts[9]", Ours: "701", Theirs: "702"}}, mismatch.Differences)
		assert.Regexp(t, `Counts\[9\].*701.*702`, err.Error())
		assert.Equal(t, rollback.StateEnded, s.CurrentState())
		assert.ErrorIs(t, tick(), rollback.ErrSessionEnded)
		assert.ErrorIs(t, tick(), s.Err())
	}
}

func TestSyncTestCloseComparesTheLastStates(t *testing.T) {
	s, tick := syncTest(t, newBuilder(), leaky())
	for range 22 {
		require.NoError(t, tick())
	}
	assert.ErrorIs(t, s.Close(), rollback.ErrMismatchedChecksum)
}

func TestSyncTestMistakes(t *testing.T) {
	for word, b := range map[string]*padBuilder{
		"SaveSparse":     newBuilder().WithSaveMode(rollback.SaveSparse),
		"distance is 8":  newBuilder().WithCheckDistance(8),
		"distance is -1": newBuilder().WithCheckDistance(-1),
		"handle 1":       newBuilder().AddPlayer(rollback.Remote("b"), 1),
		"added twice":    newBuilder().AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Local(), 0),
	} {
		assert.ErrorContains(t, errorOf(b.StartSyncTestSession()), word)
	}
	s, tick := syncTest(t, newBuilder(), (*arena).step)
	assert.Equal(t, [2]int{2, 8}, [2]int{s.CheckDistance(), s.MaxPrediction()})
	assert.ErrorIs(t, s.AddLocalInput(2, pad{}), rollback.ErrInvalidPlayerHandle)
	require.NoError(t, s.AddLocalInput(0, pad{}))
	assert.True(t, rollback.IsWaiting(s.AddLocalInput(0, pad{})))
	assert.ErrorIs(t, errorOf(s.AdvanceFrame()), rollback.ErrMissingInput)
	require.NoError(t, s.AddLocalInput(1, pad{}))
	require.NoError(t, errorOf(s.AdvanceFrame()))
	assert.ErrorIs(t, tick(), rollback.ErrInvalidRequest, "a save was skipped")
}
