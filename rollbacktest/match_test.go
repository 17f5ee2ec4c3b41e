package rollbacktest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/failure"
	"github.com/rollback/rollback/rollbacktest"
	"github.com/rollback/rollback/socket"
)

type builder = rollback.SessionBuilder[pad, duel]

func matchFailure(t *testing.T, g game, options ...rollbacktest.Option) string {
	return failure.Of(t, func(t testing.TB) { rollbacktest.Match(t, g, options...) })
}

func TestMatchGivesOneResultInEveryMode(t *testing.T) {
	play := func(configure func(*builder)) rollbacktest.Result[duel] {
		g := sound
		g.Players, g.Configure = 4, configure
		return rollbacktest.Match(t, g, rollbacktest.Frames(200), rollbacktest.Spectators(2))
	}
	want := play(nil)
	require.Len(t, want.Stats, 4)
	assert.EqualValues(t, 200, want.State.Frame)
	assert.Greater(t, want.Stats[3].Rollbacks, uint64(20))
	assert.Equal(t, want, play(nil), "a seed decides everything")
	sum, err := rollback.Checksum(want.State)
	require.NoError(t, err)
	assert.Equal(t, sum, want.Checksum)

	assert.Equal(t, want.State, play(func(b *builder) { b.WithSaveMode(rollback.SaveSparse) }).State)
	assert.Equal(t, want.State, play(func(b *builder) { b.WithPacing(rollback.PaceByInterval) }).State)
	lockstep := play(func(b *builder) { b.WithMaxPredictionWindow(0) })
	assert.Equal(t, want.State, lockstep.State)
	assert.Zero(t, lockstep.Stats[3].Rollbacks)
}

func TestMatchOfMoreThanAMeshHolds(t *testing.T) {
	step := func(sum *int, r rollback.Request[uint8, int]) {
		for _, in := range r.Inputs {
			*sum += int(in.Input)
		}
	}
	result := rollbacktest.Match(t, rollbacktest.Game[uint8, int]{Players: 20, Step: step}, rollbacktest.Frames(120), rollbacktest.Spectators(1))
	assert.Len(t, result.Stats, 20)
	assert.Positive(t, *result.State)
}

func TestMatchThroughAnArbiter(t *testing.T) {
	for _, players := range []int{1, 2, 4} {
		// Only an arbiter leaves a player's own input unconfirmed, and replaces one that is late.
		allGuessed := false
		g := duelWith(func(_ *duel, r request) {
			allGuessed = allGuessed || !slices.ContainsFunc(r.Inputs, func(in rollback.PlayerInput[pad]) bool { return in.Status != rollback.InputPredicted })
		})
		g.Players = players
		rollbacktest.Match(t, g, rollbacktest.Frames(200))
		require.False(t, allGuessed)
		result := rollbacktest.Match(t, g, rollbacktest.Frames(200), rollbacktest.Arbiter(), rollbacktest.Spectators(1))
		assert.True(t, allGuessed)
		assert.EqualValues(t, 200, result.State.Frame)
		assert.Len(t, result.Stats, players)
	}
}

func TestMatchOfOne(t *testing.T) {
	g := sound
	g.Players = 1
	assert.EqualValues(t, 600, rollbacktest.Match(t, g).State.Frame)
}

func TestMatchNamesThePeerAndTheField(t *testing.T) {
	// Every status alike, which is all that SyncTest tries, hides this one.
	g := duelWith(func(d *duel, r request) {
		if r.Frame >= 30 && r.Inputs[0].Status > r.Inputs[1].Status {
			d.Luck = 1
		}
	})
	assert.Regexp(t, `player 1 desynced in a match\nThe first difference is in the step of frame 3\d:\n    Luck: 0 without rollbacks, 1 at player 1\n`, matchFailure(t, g))
}

func TestMatchesThatCannotFinish(t *testing.T) {
	dead := rollbacktest.Network(socket.Conditions{Loss: 1})
	configured := func(configure func(*builder)) game {
		return game{New: newDuel, Step: sound.Step, Configure: configure}
	}
	assert.Contains(t, matchFailure(t, sound, dead), rollback.ErrSyncTimeout.Error())
	assert.Contains(t, matchFailure(t, configured(func(b *builder) { b.WithSyncTimeout(0) }), dead), "stood still at frame 0")
	assert.Contains(t, matchFailure(t, configured(func(b *builder) { b.WithFPS(-1) })), "player 0 cannot start")
	assert.Contains(t, matchFailure(t, sound, rollbacktest.Network(socket.Conditions{Loss: 2})), "Loss")
	assert.Contains(t, matchFailure(t, duelWith(func(*duel, request) { panic("out of ammo") })), "panicked in a match: out of ammo")
	impatient := configured(func(b *builder) { b.WithDisconnectTimeout(200 * time.Millisecond) })
	assert.Contains(t, matchFailure(t, impatient, rollbacktest.Network(socket.Conditions{BurstLoss: 0.02, BurstLength: 40})), "timed out")
}

func TestAGameThatFinishes(t *testing.T) {
	g := rollbacktest.Game[uint8, int]{Players: 3, Step: func(sum *int, r rollback.Request[uint8, int]) {
		for _, in := range r.Inputs {
			*sum += int(in.Input) + 1
		}
		if *sum >= 2000 {
			r.Finish()
		}
	}}
	rollbacktest.SyncTest(t, g)
	for _, topology := range []rollbacktest.Option{rollbacktest.Spectators(1), rollbacktest.Arbiter()} {
		got := rollbacktest.Match(t, g, rollbacktest.Frames(1000), topology)
		assert.True(t, got.Finished)
		assert.InDelta(t, 2000+384, *got.State, 384, "the first frame that got there")
	}

	steps := 0
	g.Step = func(sum *int, r rollback.Request[uint8, int]) {
		*sum++
		steps++
		if steps%101 == 0 || steps > 600 {
			r.Finish()
		}
	}
	g.Players = 2
	assert.Contains(t, failure.Of(t, func(t testing.TB) { rollbacktest.Match(t, g) }), "the match is disputed")
}

func TestAMatchIsPausedAsFarAsTheGamesRulesAllow(t *testing.T) {
	for _, topology := range []rollbacktest.Option{nil, rollbacktest.Arbiter()} {
		// A paused peer's state is looked at in each tick, with no step between.
		longestGap := func(rules rollback.PauseRules) (gap int) {
			g, ticks := sound, 0
			g.Configure = func(b *builder) { b.WithPauses(rules) }
			g.Save = func(d *duel, r request) {
				ticks++
				gap = max(gap, ticks)
				r.Cell.Save(d)
			}
			g.Load = func(d *duel, r request) { r.Cell.Load(d) }
			g.Step = func(d *duel, r request) {
				ticks = 0
				d.step(r)
			}
			rollbacktest.Match(t, g, rollbacktest.Frames(200), topology)
			return gap
		}
		assert.Greater(t, longestGap(rollback.PauseRules{}), 100)
		assert.Less(t, longestGap(rollback.PauseRules{Who: rollback.NobodyPauses}), 10)
	}
}
