package rollbacktest_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/rollbacktest"
)

const secretMove = 0xa7

// recordDuel returns 700 frames of three players, from a state that newDuel does
// not make. Player 2 makes the secret move on frame 650.
func recordDuel(t *testing.T) (replay []byte, final *duel) {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 100})
	session, err := rollback.NewSessionBuilder[pad, duel]().WithNumPlayers(3).WithGameVersion("duel 4").WithRecorder(recorder).StartSyncTestSession()
	require.NoError(t, err)
	final = newDuel()
	final.Luck = 99
	for f := range 700 {
		require.NoError(t, rollback.Tick(session, final, func(player rollback.PlayerHandle) pad {
			if f == 650 && player == 2 {
				return pad{Buttons: secretMove}
			}
			return pad{Fire: f%9 == int(player), aim: int16(f / 50)}
		}, (*duel).step))
	}
	require.NoError(t, session.Close())
	require.NoError(t, recorder.Close())
	return file.Bytes(), final
}

func replayOf(t *testing.T, data []byte) rollbacktest.Option {
	path := filepath.Join(t.TempDir(), "duel.replay")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return rollbacktest.Replay(path)
}

func TestReplayGivesThePlayersTheStateAndTheInputs(t *testing.T) {
	data, final := recordDuel(t)
	replay := replayOf(t, data)
	rollbacktest.SyncTest(t, sound, replay, rollbacktest.Snapshots())
	assert.Equal(t, final, rollbacktest.Match(t, sound, replay).State)
	assert.EqualValues(t, 20, rollbacktest.Match(t, sound, replay, rollbacktest.Frames(20)).State.Frame)

	g := newGolden[pad, duel](t)
	require.Empty(t, g.run("1", sound, replay))
	assert.Empty(t, g.run("", sound, replay))
}

func TestReplayFindsWhatChanceWouldNot(t *testing.T) {
	data, _ := recordDuel(t)
	g := duelWith(func(d *duel, r request) {
		if d.Luck == 99 && r.Inputs[2].Input.Buttons == secretMove && r.Resimulated {
			d.Luck++
		}
	})
	require.Empty(t, syncFailure(t, g))
	text := syncFailure(t, g, replayOf(t, data))
	assert.Contains(t, text, "in the step of frame 650:\n    Luck: 99 the first time, 100 when resimulated")
	assert.Contains(t, text, "duel.replay.\nShrunk to 1 frame of input, which fail in the step of frame 0:\n    frame 0: player 2 {Buttons:167 ")
}

func TestReplayOfOtherRules(t *testing.T) {
	data, _ := recordDuel(t)
	const want = `playing .*duel.replay: .* first differs from its recording at frame 60.*Luck`
	assert.Regexp(t, want, syncFailure(t, lucky, replayOf(t, data)))
	assert.Regexp(t, want, matchFailure(t, lucky, replayOf(t, data)))
}

func TestReplayThatIsCutShortOrUnusable(t *testing.T) {
	data, _ := recordDuel(t)
	frames := rollbacktest.Match(t, sound, replayOf(t, data[:len(data)/2])).State.Frame
	assert.True(t, frames > 0 && frames < 700, "%d frames", frames)

	assert.Contains(t, syncFailure(t, sound, rollbacktest.Replay("missing.replay")), "missing.replay")
	assert.Contains(t, syncFailure(t, sound, replayOf(t, []byte("these are not the bytes of a replay"))), rollback.ErrReplayDamaged.Error())
	other := rollbacktest.Game[bool, duel]{Step: func(*duel, rollback.Request[bool, duel]) {}}
	assert.Contains(t, syncFailure(t, other, replayOf(t, data)), "its input type is")
}
