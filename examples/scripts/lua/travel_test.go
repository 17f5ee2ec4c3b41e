package main

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func TestEachPlayerIsKilledAndComesBack(t *testing.T) {
	m := newMatch(t)
	m.verify(120)
	for me := range rollback.PlayerHandle(2) {
		killedAt := m.players[me].CurrentFrame()
		m.start(me, newBuilder())
		m.verify(killedAt + 60)
		assert.Equal(t, 1, m.players[me].snapshots)
		assert.Greater(t, m.players[me].world.Scores[1], int64(20))
	}
	assert.Zero(t, m.desyncs)
}

func TestALateSpectatorGetsTheInterpreter(t *testing.T) {
	m := newMatch(t)
	m.verify(120)
	sock, err := m.network.Listen("watcher")
	require.NoError(t, err)
	session, err := newBuilder().WithClock(m.clock).StartSpectatorSession(addrs[0], sock)
	require.NoError(t, err)
	m.watcher = &process{Session: session, world: worldOf(churn)}
	m.verify(300)
	assert.Equal(t, 1, m.watcher.snapshots)
	assert.Greater(t, m.watcher.CurrentFrame(), rollback.Frame(260))
	assert.Zero(t, m.desyncs)
}

func TestAScriptThatWentWrongIsRepaired(t *testing.T) {
	m := newMatch(t)
	m.verify(60)
	m.players[1].wrongAt = 110
	m.verify(300)
	assert.Positive(t, m.desyncs)
	assert.Equal(t, 1, m.players[1].snapshots)
}

func TestASaveGoesOnAndAReplayIsSought(t *testing.T) {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 100})
	m := newMatch(t)
	m.start(0, newBuilder().WithRecorder(recorder))
	m.verify(300)
	save := filepath.Join(t.TempDir(), "match.save")
	require.NoError(t, m.players[0].Save(save))
	require.NoError(t, m.players[0].Close())
	require.NoError(t, recorder.Close())

	later := newMatch(t)
	later.start(1, newBuilder().WithStartFrom(save))
	later.verify(480)
	assert.Equal(t, 1, later.players[0].snapshots)
	assert.Zero(t, later.desyncs)

	replay, err := newBuilder().StartReplaySession(&file)
	require.NoError(t, err)
	require.NoError(t, replay.Seek(205))
	viewer := &process{Session: replay, world: worldOf(churn)}
	for replay.CurrentFrame() < 300 {
		m.tick(viewer)
	}
	assert.Equal(t, 100, viewer.steps)
}
