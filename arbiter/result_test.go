package arbiter_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
)

const lastFrame = 299

func finishing(t *testing.T, cfg arbiter.Config) *rig {
	r := newRig(t, cfg)
	r.first.Last = lastFrame
	return r
}

func (g *game) result(t *testing.T) rollback.Result {
	t.Helper()
	result, ended := g.Result()
	require.True(t, ended)
	require.NoError(t, g.Err())
	return result
}

func (r *rig) runTo(g *game, f rollback.Frame) {
	for i := 0; i < 1000*second && g.CurrentFrame() < f; i++ {
		r.run(1)
	}
}

// replay plays a file from the rig's frame 0 to its end.
func (r *rig) replay(file []byte) (*rollback.ReplaySession[input, world], world) {
	session, err := rollback.NewSessionBuilder[input, world]().StartReplaySession(bytes.NewReader(file))
	require.NoError(r.t, err)
	state := r.first
	for session.CurrentState() != rollback.StateEnded {
		_ = rollback.Tick(session, &state, nil, (*world).step) // Err has it
	}
	return session, state
}

func TestPlayersSpectatorsAndTheBackendHaveOneResult(t *testing.T) {
	r := finishing(t, arbiter.Config{Players: 3, Spectators: 1, BroadcastDelay: 2 * time.Second})
	games := append(r.fill(), r.watch(r.builder()))
	r.run(second)
	var file bytes.Buffer
	require.ErrorIs(t, r.arbiter.WriteReplay(&file), rollback.ErrReplayTruncated)
	r.run(8 * second)
	want, ok := r.arbiter.Result()
	require.True(t, ok)
	assert.Equal(t, rollback.Agreed, want.Outcome)
	assert.True(t, r.arbiter.Done())
	for _, g := range games {
		assert.Equal(t, want, g.result(t))
		assert.Equal(t, lastFrame+1, g.world.Frame)
		assert.Empty(t, eventsOf[rollback.DisconnectedEvent](g))
	}

	file.Reset()
	require.NoError(t, r.arbiter.WriteReplay(&file))
	session, state := r.replay(file.Bytes())
	played, _ := session.Result()
	require.NoError(t, session.Err())
	assert.Equal(t, want.Checksum, played.Checksum)
	assert.Equal(t, games[0].world, state)
}

func TestTheReplayShowsUpAMajorityOfLiars(t *testing.T) {
	r := finishing(t, arbiter.Config{Players: 3})
	games := r.fill()
	games[1].corruptAt = lastFrame - 3
	games[2].corruptAt = lastFrame - 3
	r.run(8 * second)
	assert.Equal(t, rollback.Disputed, games[0].result(t).Outcome)
	assert.Equal(t, rollback.Agreed, games[1].result(t).Outcome)
	var file bytes.Buffer
	require.NoError(t, r.arbiter.WriteReplay(&file))
	_, state := r.replay(file.Bytes())
	assert.Equal(t, games[0].world, state)
}

func TestOnlyADedicatedArbiterTakesSilenceForAForfeit(t *testing.T) {
	for dedicated, want := range map[bool]rollback.Outcome{true: rollback.Forfeited, false: rollback.Unconfirmed} {
		r := finishing(t, arbiter.Config{Players: 2, Dedicated: dedicated})
		games := r.fill()
		r.run(second)
		r.net.Cut(games[1].sock.LocalAddr(), address)
		r.net.Cut(address, games[1].sock.LocalAddr())
		r.run(25 * second)
		got := games[0].result(t)
		assert.Equal(t, want, got.Outcome)
		assert.Equal(t, []rollback.PlayerHandle{1}, got.Absent)
	}
}

func TestAPlayerWhoCrashesOnTheLastFrameLearnsTheResult(t *testing.T) {
	r, token := finishing(t, arbiter.Config{Players: 2, Dedicated: true}), rollback.NewSeatToken()
	winner, crashed := r.play(r.builder(0)), r.play(r.builder(1).WithSeatToken(token))
	r.runTo(crashed, lastFrame)
	crashed.frozen = true
	r.run(30 * second)
	want := winner.result(t)
	assert.Equal(t, rollback.Forfeited, want.Outcome)
	assert.Equal(t, want.Frame, eventsOf[rollback.DisconnectedEvent](winner)[0].LastFrame)
	assert.False(t, r.arbiter.Done())

	again := r.play(r.builder(1).WithSeatToken(token))
	r.run(second)
	want.Away = true
	assert.Equal(t, want, again.result(t))
	assert.True(t, r.arbiter.Done())
}

func TestADesyncInTheLastIntervalIsNotVerifiedWhenTheOpponentLeaves(t *testing.T) {
	for stayer := range 2 {
		r := finishing(t, arbiter.Config{Players: 2, Dedicated: true})
		games := r.fill()
		g, leaver := games[stayer], games[1-stayer]
		g.corruptAt = 100
		r.runTo(g, 115)
		r.net.Cut(g.sock.LocalAddr(), address) // so that its checksum comes after the goodbye
		for leaver.ConfirmedFrame() < 120 {
			r.run(1)
		}
		leaver.player.Leave()
		r.run(second / 2)
		r.net.Heal(g.sock.LocalAddr(), address)
		r.run(5 * second)
		assert.Equal(t, rollback.Frame(60), g.player.LastVerifiedFrame())
		assert.Len(t, eventsOf[rollback.DesyncDetectedEvent](g), 1)
		assert.Equal(t, rollback.Disputed, g.result(t).Outcome)
	}
}

func TestAnOutvotedStateIsGivenToNobody(t *testing.T) {
	r, token := newRig(t, arbiter.Config{Players: 4}), rollback.NewSeatToken()
	wrong := r.play(r.builder(0).WithDesyncRepair(false))
	right, other := r.play(r.builder(1)), r.play(r.builder(2))
	crashed := r.play(r.builder(3).WithSeatToken(token))
	wrong.corruptAt = 100
	r.run(3 * second)
	crashed.frozen = true
	wrong.frozen = true
	r.run(35 * second) // the arbiter forgets its link, and must not forget the vote
	wrong.frozen = false
	again := r.play(r.builder(3).WithSeatToken(token))
	r.run(5 * second)
	r.inSync(right, other, again)
	assert.Len(t, eventsOf[rollback.SnapshotLoadedEvent](again), 1)
	assert.Empty(t, eventsOf[rollback.DesyncDetectedEvent](again))
}

func TestAnOutvotedPlayerWhomNobodyCanRepairEnds(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 3})
	games := r.fill()
	games[0].corruptAt = 100
	for len(eventsOf[rollback.DesyncDetectedEvent](games[0])) == 0 {
		r.run(1)
	}
	require.NoError(t, games[1].Close())
	require.NoError(t, games[2].Close())
	r.run(5 * second)
	assert.ErrorIs(t, games[0].Err(), rollback.ErrMismatchedChecksum)
}

func TestADifferentFirstStateIsToldAtTheStart(t *testing.T) {
	for players, ended := range map[int]int{2: 2, 3: 1} {
		r := newRig(t, arbiter.Config{Players: players})
		games := r.fill()
		games[players-1].world.Sum = 1
		r.run(second)
		for _, g := range games[players-ended:] {
			require.ErrorIs(t, g.Err(), rollback.ErrMismatchedChecksum)
			assert.ErrorContains(t, g.Err(), "started from different states")
			assert.Empty(t, eventsOf[rollback.SnapshotLoadedEvent](g))
		}
		r.run(2 * second)
		r.inSync(games[:players-ended]...)
	}
}
