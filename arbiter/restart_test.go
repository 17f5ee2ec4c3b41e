package arbiter_test

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
)

// restart has the arbiter's process die, and another start after so many ticks.
func (r *rig) restart(after int) {
	r.kill()
	r.run(after)
	r.startArbiter()
}

func (r *rig) kill() {
	require.NoError(r.t, r.sock.Close())
	r.arbiter.Poll()
}

func TestARestartedArbiterGoesOnFromItsPlayers(t *testing.T) {
	tokens := []rollback.SeatToken{{1}, {2}, {3}}
	keys := map[rollback.PlayerHandle]rollback.SeatKey{0: tokens[0].Key(), 1: tokens[1].Key(), 2: tokens[2].Key()}
	for _, secret := range []string{"", "the backend's"} {
		r := newRig(t, arbiter.Config{Players: 3, MatchID: 7, Keys: keys, Secret: []byte(secret), Spectators: 1, Dedicated: true})
		r.first.Last = 60 * second
		for handle, token := range tokens {
			r.play(r.builder(rollback.PlayerHandle(handle)).WithMatchID(7).WithSeatToken(token))
		}
		r.watch(r.builder().WithMatchID(7))
		for _, away := range []int{1, 8 * second} {
			r.run(20 * second)
			before := r.games[0].ConfirmedFrame()
			r.restart(away)
			require.NoError(t, r.games[1].player.Send("still there?"))
			r.run(3 * second)
			r.inSync(r.games[:3]...)
			assert.Greater(t, r.games[3].ConfirmedFrame(), before+second)
		}
		r.run(20 * second)
		want, _ := r.arbiter.Result()
		require.Equal(t, rollback.Agreed, want.Outcome)
		for _, g := range r.games {
			got, _ := g.Result()
			assert.Equal(t, want, got)
			assert.Empty(t, eventsOf[rollback.SnapshotLoadedEvent](g))
		}
		assert.Len(t, eventsOf[rollback.MessageEvent](r.games[3]), 2)
	}
}

func TestAnArbiterRestartsTogetherWithThePlayerBesideIt(t *testing.T) {
	for _, inPlace := range []bool{false, true} {
		r := newRig(t, arbiter.Config{Players: 2})
		r.first.Last = 50 * second
		host, guest := r.play(r.builder(0).WithSaveInPlace(inPlace)), r.play(r.builder(1).WithSaveInPlace(inPlace))
		r.run(30 * second)
		host.frozen = true
		plug := r.unplug(guest)
		r.restart(second)
		back := r.play(r.builder(0).WithSaveInPlace(inPlace))
		r.run(second) // it waits for a new match
		plug()
		r.run(6 * second)
		require.Equal(t, rollback.StateRunning, back.CurrentState())
		assert.Greater(t, back.CurrentFrame(), rollback.Frame(31*second))
		assert.Less(t, guest.player.LastVerifiedFrame(), rollback.Frame(31*second), "the host may have verified other frames alone")
		r.run(20 * second)
		for _, g := range []*game{back, guest} {
			result, _ := g.Result()
			assert.Equal(t, rollback.Agreed, result.Outcome)
		}
	}
}

func TestARestartGivesNoSecondWinnerByForfeit(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2, Dedicated: true})
	r.first.Last = 10 * second
	games := r.fill()
	r.run(5 * second)
	plug := r.unplug(games[1])
	r.run(7 * second)
	won, _ := games[0].Result()
	require.Equal(t, rollback.Forfeited, won.Outcome)
	r.restart(1)
	plug()
	r.run(40 * second)
	other, ended := games[1].Result()
	require.True(t, ended)
	assert.Equal(t, rollback.Unconfirmed, other.Outcome)
}

func TestAnArbiterWithAnotherSecretStartsANewMatch(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 1, Secret: []byte("one")})
	stale := r.fill()[0]
	r.run(3 * second)
	r.cfg.Secret = []byte("another")
	r.restart(1)
	r.run(2 * second)
	assert.ErrorIs(t, stale.Err(), rollback.ErrMatchGone)
	fresh := r.fill()[0]
	r.run(3 * second)
	r.inSync(fresh)
	assert.Less(t, fresh.CurrentFrame(), rollback.Frame(3*second))
}

func TestPlayersAreToldOfAnArbiterThatStaysAwayAndKeepTheirSaves(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2})
	patient, hasty := r.play(r.builder(0)), r.play(r.builder(1).WithSyncTimeout(9*time.Second))
	r.run(5 * second)
	r.kill()
	r.run(3 * second)
	for _, g := range r.games {
		require.NotEmpty(t, eventsOf[rollback.PausedEvent](g))
		assert.Equal(t, address, eventsOf[rollback.PausedEvent](g)[0].Addr)
	}
	r.run(7 * second)
	require.ErrorIs(t, hasty.Err(), rollback.ErrHostLost)
	require.Equal(t, rollback.StatePaused, patient.CurrentState())

	for _, g := range []*game{patient, hasty} {
		file, frame := filepath.Join(t.TempDir(), "match.save"), g.ConfirmedFrame()
		require.NoError(t, g.Save(file))
		require.NoError(t, g.Close())
		next := newRig(t, arbiter.Config{Players: 2})
		host, guest := next.play(next.builder(0).WithStartFrom(file)), next.play(next.builder(1))
		next.run(4 * second)
		next.inSync(host, guest)
		assert.Greater(t, guest.world.Frame, int(frame)+2*second)
	}
}

func TestWithoutAReplayAnArbitersMemoryStopsGrowing(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 1, NoReplay: true})
	recorder := rollback.NewRecorder(new(bytes.Buffer), rollback.RecorderOptions{})
	r.play(r.builder(0).WithRecorder(recorder))
	r.run(3 * 60 * second)
	young := r.arbiter.Stats().Bytes
	r.run(3 * 60 * second)
	assert.InEpsilon(t, young, r.arbiter.Stats().Bytes, 0.05)
	require.NoError(t, r.games[0].Close())
	require.NoError(t, recorder.Close())
	assert.ErrorIs(t, r.arbiter.WriteReplay(new(bytes.Buffer)), rollback.ErrReplayTruncated)
}
