package blackbox_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/allocs"
	"github.com/rollback/rollback/internal/testing/workload"
)

// checkRecording plays what d recorded, which must reach its last confirmed frame.
func checkRecording(t *testing.T, d *duelist) (*duelReplay, duel) {
	t.Helper()
	s := openDuel(t, bytes.NewReader(d.finish(t)))
	require.Equal(t, d.session.ConfirmedFrame()+1, s.Info().EndFrame)
	require.Greater(t, s.Info().EndFrame, rollback.Frame(300))
	state, err := playDuel(s, (*duel).step)
	require.NoError(t, err)
	return s, state
}

func TestRecorderInEveryModeAndSession(t *testing.T) {
	for name, build := range map[string]func() *duelBuilder{
		"every frame":  buildDuel,
		"sparse":       func() *duelBuilder { return buildDuel().WithSaveMode(rollback.SaveSparse) },
		"lockstep":     func() *duelBuilder { return buildDuel().WithMaxPredictionWindow(0) },
		"no checksums": func() *duelBuilder { return buildDuel().WithDesyncDetection(0) },
	} {
		t.Run(name, func(t *testing.T) {
			n := newDuelNet(t)
			a := n.start("a", build().AddPlayer(rollback.Spectator("early"), 2).WithLateSpectators(1))
			b, early := n.start("b", build()), n.start("early", build())
			n.run(350, a, b, early)
			late := n.start("late", build())
			n.run(1500, a, b, early, late)
			for _, d := range []*duelist{late, early, b, a} {
				s, state := checkRecording(t, d)
				assert.Equal(t, duelAt(s.Info().EndFrame), state)
				assert.Equal(t, d == late, s.Info().FirstFrame > 0)
			}
		})
	}
}

func TestRecorderThroughACrashAndARejoin(t *testing.T) {
	n, token := newDuelNet(t), rollback.NewSeatToken()
	a, b := n.start("a", buildDuel()), n.start("b", buildDuel().WithSeatToken(token))
	n.run(200, a, b)
	n.run(300, a)
	again := n.start("b again", buildDuel().WithSeatToken(token))
	n.run(400, a, again)
	require.NoError(t, b.recorder.Close())

	rejoined, want := checkRecording(t, again)
	assert.Greater(t, rejoined.Info().FirstFrame, rollback.Frame(200))
	n.run(20, a)
	whole, _ := checkRecording(t, a)
	var state duel
	require.NoError(t, whole.Seek(rejoined.Info().EndFrame))
	for whole.Seeking() {
		require.NoError(t, rollback.Tick(whole, &state, nil, (*duel).step))
	}
	assert.Equal(t, want, state)
	assert.NotEqual(t, duelAt(whole.CurrentFrame()), state, "the absence is in the replay")
}

func TestRecorderThroughADesyncAndItsRepair(t *testing.T) {
	for _, faulty := range []int{1, 2} { // a player, then a spectator
		for _, faultAt := range []rollback.Frame{130, 175, 235, 290} {
			n := newDuelNet(t)
			all := []*duelist{
				n.start("a", buildDuel().WithDesyncRepair(true).AddPlayer(rollback.Spectator("c"), 2)),
				n.start("b", buildDuel().WithDesyncRepair(true)),
				n.start("c", buildDuel().WithDesyncRepair(true)),
			}
			all[faulty].step = func(d *duel, r duelRequest) {
				if d.step(r); r.Frame == faultAt {
					d.Lives[0]++
				}
			}
			n.run(800, all...)
			s, state := checkRecording(t, all[faulty])
			assert.Equal(t, duelAt(s.Info().EndFrame), state)
			loads := 0
			for _, e := range s.Events() {
				if _, ok := e.(rollback.SnapshotLoadedEvent); ok {
					loads++
				}
			}
			assert.Equal(t, 2, loads, "the start and the repair")
			assert.NoError(t, all[0].recorder.Close())
			assert.NoError(t, all[3-faulty].recorder.Close())
		}
	}
}

func TestRecorderCutsAClipFromAReplay(t *testing.T) {
	d := newDuelist(0)
	s, err := buildDuel().WithRecorder(d.recorder).StartReplaySession(bytes.NewReader(recordDuel(t, buildDuel(), 900, 100)))
	require.NoError(t, err)
	require.NoError(t, s.Seek(230))
	for d.session = s; s.CurrentFrame() < 555; {
		d.tick(t)
	}
	clip, state := checkRecording(t, d)
	assert.Equal(t, rollback.Frame(200), clip.Info().FirstFrame)
	assert.Equal(t, duelAt(555), state)
}

type diskFunc func([]byte) (int, error)

func (f diskFunc) Write(b []byte) (int, error) { return f(b) }

// stuckDisk takes nothing until release is called. entered closes at the first write.
func stuckDisk(into io.Writer) (disk io.Writer, entered <-chan struct{}, release func()) {
	in, out := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(in) })
	return diskFunc(func(b []byte) (int, error) {
		enter()
		<-out
		return into.Write(b)
	}), in, func() { close(out) }
}

func TestRecorderOnABadDiskStopsOnlyTheRecording(t *testing.T) {
	var kept bytes.Buffer
	stuck, _, release := stuckDisk(&kept)
	for want, disk := range map[string]io.Writer{
		"too slow":          stuck,
		"permission denied": diskFunc(func([]byte) (int, error) { return 0, os.ErrPermission }),
		"short write":       diskFunc(func(b []byte) (int, error) { return len(b) - 1, nil }),
	} {
		var seen rollback.CollectingObserver
		recorder := rollback.NewRecorder(disk, rollback.RecorderOptions{QueueLimit: 2000})
		session, err := buildDuel().WithCheckDistance(0).WithRecorder(recorder).WithViolationObserver(&seen).StartSyncTestSession()
		require.NoError(t, err)
		for want != "too slow" && recorder.Err() == nil {
			runtime.Gosched() // until the header has met the disk
		}
		d := &duelist{session: session, state: newDuel(), step: (*duel).step}
		for recorder.Err() == nil {
			d.tick(t)
		}
		for range 200 {
			d.tick(t)
		}
		assert.Equal(t, duelAt(session.CurrentFrame()), d.state)
		require.Len(t, seen.Violations(), 1)
		assert.Contains(t, seen.Violations()[0].Message, want)
		if want == "too slow" {
			release()
		}
		assert.ErrorIs(t, recorder.Close(), rollback.ErrRecordingStopped)
	}
	state, err := playDuel(openDuel(t, &kept), (*duel).step)
	assert.ErrorIs(t, err, rollback.ErrReplayTruncated)
	assert.Equal(t, duelAt(rollback.Frame(state.Frame)), state)
}

func TestRecorderMistakes(t *testing.T) {
	start := func(b *duelBuilder, r *rollback.Recorder) error {
		_, err := b.WithRecorder(r).StartSyncTestSession()
		return err
	}
	bad := rollback.NewRecorder(nil, rollback.RecorderOptions{KeyframeInterval: -1})
	assert.ErrorContains(t, start(buildDuel(), bad), "writer is nil")
	assert.ErrorContains(t, bad.Close(), "keyframe interval is -1")
	assert.ErrorIs(t, start(buildDuel(), &rollback.Recorder{}), rollback.ErrInvalidRequest)

	var file bytes.Buffer
	recorder := rollback.NewRecorder(bufio.NewWriter(&file), rollback.RecorderOptions{})
	assert.Error(t, start(buildDuel().WithFPS(0), recorder))
	assert.NoError(t, start(buildDuel(), recorder), "a failed start leaves it unused")
	assert.ErrorContains(t, start(buildDuel(), recorder), "another session")
	assert.NoError(t, recorder.Close())
	assert.NoError(t, recorder.Close())
	assert.ErrorContains(t, start(buildDuel(), recorder), "closed")
	_, err := playDuel(openDuel(t, &file), (*duel).step)
	assert.NoError(t, err, "it was flushed, and a replay of no frames just ends")
}

func recordSteady(t *testing.T, disk io.Writer) (*workload.Match, *rollback.Recorder) {
	recorder, setup := rollback.NewRecorder(disk, rollback.RecorderOptions{}), workload.Steady
	setup.Adjust = func(peer int, b *workload.Builder) {
		if peer == 0 {
			b.WithRecorder(recorder)
		}
	}
	m, err := workload.Start(setup)
	require.NoError(t, err)
	return m, recorder
}

func TestRecorderHourOfSteadyPlayIsUnder300KB(t *testing.T) {
	long(t)
	const hour = 60 * 60 * 60
	var file bytes.Buffer
	m, recorder := recordSteady(t, &file)
	for m.Peers[0].Session.ConfirmedFrame() < hour-1 {
		require.NoError(t, m.Run(10))
	}
	require.NoError(t, recorder.Close())
	t.Logf("%d bytes", file.Len())
	assert.Less(t, file.Len(), 300_000)

	s, err := rollback.NewSessionBuilder[workload.Input, workload.State]().StartReplaySession(&file)
	require.NoError(t, err)
	var state workload.State
	for err == nil && s.CurrentState() != rollback.StateEnded {
		err = rollback.Tick(s, &state, nil, (*workload.State).Step)
	}
	require.NoError(t, err)
	assert.GreaterOrEqual(t, s.CurrentFrame(), rollback.Frame(hour-1))
}

func TestRecorderAllocatesNothingOnTheGamesGoroutine(t *testing.T) {
	disk, entered, release := stuckDisk(io.Discard) // which keeps the recorder's goroutine out of the count
	m, recorder := recordSteady(t, disk)
	<-entered
	var err error
	assert.Zero(t, allocs.PerRun(3, func() { err = m.Run(1200) }), "in 1,200 frames, with two keyframes")
	release()
	assert.NoError(t, err)
	assert.NoError(t, recorder.Close())
}
