package blackbox_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func pauses(rules rollback.PauseRules) setup { return all((*padBuilder).WithPauses, rules) }

// stand waits for a pause, and checks that all are on its frame with one state.
func (r *rig) stand(peers ...*peer) rollback.MatchPausedEvent {
	r.t.Helper()
	r.reach(rollback.StatePaused, 5*second, peers...)
	r.run(second)
	told := eventsOf[rollback.MatchPausedEvent](peers[0])
	want := told[len(told)-1]
	for _, p := range peers {
		told := eventsOf[rollback.MatchPausedEvent](p)
		require.NotEmpty(r.t, told, p)
		require.Equal(r.t, want.Handles, told[len(told)-1].Handles, p)
		require.Equal(r.t, want.Frame, told[len(told)-1].Frame, p)
		require.Equal(r.t, want.Frame, p.world.Frame, p)
		require.Equal(r.t, peers[0].world.Digest, p.world.Digest, p)
	}
	return want
}

func TestPausesMadeAtOnceAreOneAndLoseNoInput(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for gap := range 6 {
			r := newRig(t, 4)
			p := r.players(3, mode, unequalDelays, sumEvery(10), watchedBy(3))
			everyone := append(slices.Clone(p), r.spectator("watcher", p[0], sumEvery(10)))
			r.play(50, everyone...)
			require.NoError(t, p[1].PauseMatch())
			r.run(gap)
			require.NoError(t, p[2].PauseMatch())
			paused := r.stand(everyone...)
			assert.ErrorIs(t, p[0].AddLocalInput(0, pad{}), rollback.ErrPredictionThreshold)
			assert.ErrorIs(t, everyone[3].ResumeMatch(), rollback.ErrInvalidRequest)
			require.NoError(t, p[0].ResumeMatch())
			r.play(2*second, everyone...)
			r.sound(everyone...)
			for _, q := range everyone {
				assert.Len(t, eventsOf[rollback.MatchPausedEvent](q), 1)
				resumed := eventsOf[rollback.MatchResumedEvent](q)
				require.Len(t, resumed, 1)
				assert.Equal(t, handles(0), resumed[0].Handles)
				assert.Equal(t, paused.Frame, resumed[0].Frame)
			}
			for _, q := range p {
				q.lostNoPress()
			}
		}
	})
}

func TestAPauseHasItsSavesRepairsAndLossesAndNoPlaceInTheReplay(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 3)
		var file bytes.Buffer
		recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
		p := r.players(3, mode, delay(1), sumEvery(1), only(0, all((*padBuilder).WithRecorder, recorder)))
		r.play(50, p...)
		p[0].corrupted, p[1].corrupted, p[2].corrupted = true, true, true
		p[1].corruptAt(p[1].CurrentFrame() + 2)
		require.NoError(t, p[0].PauseMatch())
		r.run(2 * second)
		paused := r.stand(p...)
		assert.NotZero(t, p[1].snapshots, "it was repaired")

		save := filepath.Join(t.TempDir(), "paused")
		require.NoError(t, p[0].Save(save))
		p[2].crash()
		r.run(4 * second)
		assert.Equal(t, handles(2), p[0].lost())
		assert.Equal(t, paused, r.stand(p[:2]...))
		require.NoError(t, p[1].ResumeMatch())
		r.play(second, p[0])
		require.NoError(t, p[0].Close())
		later, err := newBuilder().WithNumPlayers(3).WithStartFrom(save).StartSyncTestSession()
		require.NoError(t, err)
		opening, _ := later.Opening()
		assert.Equal(t, paused.Frame, opening.Frame)

		require.NoError(t, recorder.Close())
		replay, err := newBuilder().StartReplaySession(&file)
		require.NoError(t, err)
		assert.ErrorIs(t, replay.PauseMatch(), rollback.ErrInvalidRequest)
		var world arena
		for range paused.Frame + 10 {
			require.NoError(t, rollback.Tick(replay, &world, nil, (*arena).step))
		}
		assert.Greater(t, world.Frame, paused.Frame)
		assert.Equal(t, p[0].played[world.Frame-1].digest, world.Digest)
	})
}

func describe(events []rollback.Event) (text string) {
	for _, e := range events {
		text += e.String() + "\n"
	}
	return text
}

func TestAPauseRoundTheEndChangesNoResult(t *testing.T) {
	const last = 80
	for before := range rollback.Frame(30) {
		r := newRig(t, 3)
		r.over = func(a *arena) bool { return a.Frame > last }
		p := r.players(2, pauses(rollback.PauseRules{Longest: time.Second}))
		r.until("the time to pause", 5*second, func() bool { return p[0].CurrentFrame() >= last-before })
		require.NoError(t, p[0].PauseMatch())
		r.reach(rollback.StateEnded, 3*second, p...)
		for _, q := range p {
			result, _ := q.Result()
			assert.Equal(t, rollback.Agreed, result.Outcome)
			assert.EqualValues(t, last, result.Frame)
			assert.Len(t, eventsOf[rollback.MatchResumedEvent](q), len(eventsOf[rollback.MatchPausedEvent](q)))
		}
	}
}

func TestAStrangerIsHeldToOurRulesForPauses(t *testing.T) {
	r := newRig(t, 3)
	p := r.players(2, only(1, pauses(rollback.PauseRules{Count: 255, Longest: time.Hour})))
	r.play(20, p...)
	for range 3 {
		require.NoError(t, p[1].PauseMatch())
		r.stand(p...)
		assert.InDelta(t, 29*second, r.reach(rollback.StateRunning, 30*second, p...), second)
	}
	assert.Equal(t, rollback.ResumedByTime, eventsOf[rollback.MatchResumedEvent](p[1])[2].Reason)
	require.NoError(t, p[1].PauseMatch())
	r.play(second, p...)
	assert.Len(t, eventsOf[rollback.MatchPausedEvent](p[0]), 3)
	assert.Contains(t, p[1].violations.Violations()[0].Message, "the rules of player 0 do not allow it")

	r.play(2*60*second, p...)
	require.NoError(t, p[1].PauseMatch())
	r.stand(p...)
}

func TestASyncTestPausesAGameThatHasRulesForIt(t *testing.T) {
	run := func(b *padBuilder, inPause func(*arena)) (paused int, err error) {
		s, err := b.StartSyncTestSession()
		require.NoError(t, err)
		var world arena
		for err == nil && s.CurrentFrame() < 400 {
			err = rollback.Tick(s, &world, func(h rollback.PlayerHandle) pad { return mashing(h, world.Frame) }, (*arena).step)
			if s.CurrentState() == rollback.StatePaused {
				paused++
				inPause(&world)
			}
		}
		return paused, err
	}
	paused, err := run(newBuilder(), nil)
	require.NoError(t, err)
	assert.Zero(t, paused)
	paused, err = run(newBuilder().WithPauses(rollback.PauseRules{}), func(*arena) {})
	require.NoError(t, err)
	assert.Equal(t, 20, paused)
	_, err = run(newBuilder().WithPauses(rollback.PauseRules{}), func(a *arena) { a.Digest++ })
	assert.ErrorContains(t, err, "Digest")

	_, err = newBuilder().WithPauses(rollback.PauseRules{Longest: time.Millisecond}).StartSyncTestSession()
	assert.ErrorContains(t, err, "the longest pause")
}

func TestASyncTestPausesWhenItsGameAsks(t *testing.T) {
	s, err := newBuilder().StartSyncTestSession()
	require.NoError(t, err)
	for range 3 {
		require.NoError(t, s.PauseMatch())
		_, err := s.AdvanceFrame()
		assert.ErrorIs(t, err, rollback.ErrPredictionThreshold)
		require.NoError(t, s.ResumeMatch())
		assert.Equal(t, "handles [0 1] paused the match at frame 0, for at most 30s\nhandles [0 1] resumed the match at frame 0\n", describe(s.Events()))
	}
	assert.ErrorIs(t, s.PauseMatch(), rollback.ErrRateLimited)
}
