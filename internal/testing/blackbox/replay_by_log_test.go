package blackbox_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

func TestWhoeverJoinsAMeshByTheLogRecordsAll(t *testing.T) {
	for _, addr := range []socket.Addr{"1", "watcher"} {
		v, token := newVenue[hive](t), rollback.NewSeatToken()
		build := func() *hiveBuilder { return hiveGame.builder().WithDesyncDetection(7) }
		v.start("0", hiveGame, build().WithLateSpectators(1))
		first := v.start("1", hiveGame, build().WithSeatToken(token))
		v.run(8 * second)
		if addr == "1" {
			v.crash(first)
		}
		var file bytes.Buffer
		recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 70})
		b := build().WithRecorder(recorder)
		if addr == "1" {
			b.WithSeatToken(token)
		}
		joiner := v.start(addr, hiveGame, b)
		v.run(15 * second)
		assert.Empty(t, joiner.messages(), addr)
		require.NoError(t, joiner.Close())
		require.NoError(t, recorder.Close(), addr)

		played, session := hiveGame.open(t, file.Bytes())
		require.NoError(t, played.finish(), addr)
		info := session.Info()
		assert.Zero(t, info.FirstFrame, addr)
		assert.Greater(t, info.EndFrame, rollback.Frame(200), addr)
		assert.Equal(t, joiner.sums[info.EndFrame], sumOf(t, played.state), addr)
	}
}

func TestAReplayWithAGapPlaysAllAndSaysSo(t *testing.T) {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
	source, err := bankGame.builder().WithRecorder(recorder).StartReplaySession(bytes.NewReader(bankGame.record(t, 200)))
	require.NoError(t, err)
	copier := bankGame.newSeat()
	copier.Session = source
	for source.CurrentFrame() < 20 {
		require.NoError(t, copier.tick())
	}
	require.NoError(t, source.Seek(150))
	require.NoError(t, copier.finish())
	require.NoError(t, recorder.Close())

	played, session := bankGame.open(t, file.Bytes())
	assert.Equal(t, 130, session.Info().MissingFrames)
	require.ErrorIs(t, played.finish(), rollback.ErrReplayGap)
	assert.ErrorContains(t, session.Err(), "from frame 20 to 150")
	assert.Equal(t, source.CurrentFrame(), session.CurrentFrame())
}
