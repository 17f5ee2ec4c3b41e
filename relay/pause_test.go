package relay_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func withPauses(t *testing.T, rules rollback.PauseRules, test func(t *testing.T, f *fleet)) {
	for _, arbiter := range []bool{false, true} {
		t.Run(fmt.Sprint("arbiter ", arbiter), func(t *testing.T) {
			f := newFleet(t, server.Limits{})
			require.NoError(t, f.players[0].SetSettings(relay.Settings{Players: 3, Spectators: 2, Arbiter: arbiter, PlayOn: true, Pauses: rules}))
			f.run(time.Second)
			f.agree(f.start(f.players)...)
			test(t, f)
		})
	}
}

// told runs until a peer's game has an event of one type, and drops those before it.
func told[E rollback.Event](f *fleet, p *peer) (found E) {
	f.Helper()
	f.until(fmt.Sprintf("%T at seat %d", found, f.room(p).Self), func() bool {
		return f.games[p] != nil && slices.ContainsFunc(f.games[p].Events(), func(e rollback.Event) (ok bool) {
			found, ok = e.(E)
			return ok
		})
	})
	return found
}

func TestAPauseHoldsForTenMinutesThroughARejoinAndAFailover(t *testing.T) {
	if testing.Short() {
		t.Skip("plays for long in one goroutine")
	}
	withPauses(t, rollback.PauseRules{Longest: 11 * time.Minute}, func(t *testing.T, f *fleet) {
		all := slices.Clone(f.players)
		require.NoError(t, f.games[all[1]].PauseMatch())
		frame := told[rollback.MatchPausedEvent](f, all[1]).Frame
		sum := f.games[all[1]].state.Sum
		stand := func(d time.Duration) {
			t.Helper()
			f.run(d)
			for _, p := range all {
				g := f.games[p]
				require.Equal(t, rollback.StatePaused, g.CurrentState(), "seat %d: %v", f.room(p).Self, g.Err())
				require.Equal(t, tally{Frame: frame, Sum: sum}, g.state, "seat %d", f.room(p).Self)
			}
		}
		comes := func(p *peer) *peer {
			t.Helper()
			e := told[rollback.MatchPausedEvent](f, p)
			assert.Equal(t, []rollback.PlayerHandle{1}, e.Handles)
			assert.Equal(t, frame, e.Frame)
			return p
		}
		stand(time.Minute)
		all[2] = comes(f.rejoinGame(all[2]))
		stand(2 * time.Minute)
		f.owner().dead = true
		stand(2 * time.Minute)
		all = append(all, comes(f.watch("ROOM", at(f.nodes...))))
		stand(time.Minute)
		all[1] = comes(f.rejoinGame(all[1])) // the pauser itself
		stand(4 * time.Minute)

		require.NoError(t, f.player(all[2]).Send("ready?"))
		assert.Equal(t, "ready?", told[rollback.MessageEvent](f, all[0]).Text)
		require.NoError(t, f.games[all[2]].ResumeMatch())
		for _, p := range all {
			e := told[rollback.MatchResumedEvent](f, p)
			assert.Equal(t, []rollback.PlayerHandle{2}, e.Handles)
			assert.Equal(t, frame, e.Frame)
		}
		f.agree(all...)
		f.run(5 * time.Second)
		f.allPresent(all[0])
	})
}

func TestAPauseWaitsForItsPlayerThoughTheNodeGoesWhileItIsAway(t *testing.T) {
	withPauses(t, rollback.PauseRules{Longest: time.Minute}, func(t *testing.T, f *fleet) {
		pauser, other := f.players[1], f.players[0]
		require.NoError(t, f.games[pauser].PauseMatch())
		frame := told[rollback.MatchPausedEvent](f, other).Frame
		pauser.frozen = true
		f.run(3 * time.Second)
		f.owner().drain()
		f.run(5 * time.Second)
		pauser = f.rejoinGame(pauser)
		assert.Equal(t, frame, told[rollback.MatchPausedEvent](f, pauser).Frame)
		f.run(20 * time.Second)
		assert.Equal(t, frame, f.games[other].CurrentFrame())
		require.NoError(t, f.games[pauser].ResumeMatch())
		f.agree(other, pauser)
	})
}

func TestAPauseEndsOnTimeThoughItsNodeDies(t *testing.T) {
	withPauses(t, rollback.PauseRules{Longest: 20 * time.Second}, func(t *testing.T, f *fleet) {
		began := f.now()
		require.NoError(t, f.games[f.players[0]].PauseMatch())
		f.run(12 * time.Second)
		f.owner().dead = true
		assert.Equal(t, rollback.ResumedByTime, told[rollback.MatchResumedEvent](f, f.players[1]).Reason)
		assert.InDelta(t, 23, f.now().Sub(began).Seconds(), 4, "the takeover itself may not count")
		f.lostNothing()
	})
}

func TestAPauserWhoIsGoneDoesNotHoldTheOthers(t *testing.T) {
	for name, c := range map[string]struct {
		goes   func(*fleet, *peer)
		within time.Duration
	}{
		"it leaves":  {func(f *fleet, p *peer) { f.player(p).Leave() }, time.Second},
		"it crashes": {func(_ *fleet, p *peer) { p.frozen = true }, 20 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withPauses(t, rollback.PauseRules{Longest: time.Hour}, func(t *testing.T, f *fleet) {
				pauser, others := f.players[0], f.players[1:]
				require.NoError(t, f.games[pauser].PauseMatch())
				f.run(5 * time.Second)
				went := f.now()
				c.goes(f, pauser)
				assert.Equal(t, rollback.ResumedPauserGone, told[rollback.MatchResumedEvent](f, others[0]).Reason)
				assert.Less(t, f.now().Sub(went), c.within)
				f.agree(others...)
			})
		})
	}
}

func TestARoomMayLetOnlyItsHostPause(t *testing.T) {
	withPauses(t, rollback.PauseRules{Who: rollback.HostPauses, Count: 1}, func(t *testing.T, f *fleet) {
		host, guest := f.games[f.players[0]], f.games[f.players[1]]
		assert.ErrorContains(t, guest.PauseMatch(), "only the host")
		require.NoError(t, host.PauseMatch())
		told[rollback.MatchPausedEvent](f, f.players[1])
		assert.ErrorIs(t, guest.ResumeMatch(), rollback.ErrInvalidRequest)
		require.NoError(t, host.ResumeMatch())
		f.lostNothing()
		assert.ErrorIs(t, host.PauseMatch(), rollback.ErrRateLimited)

		back := f.rejoinGame(f.players[0])
		f.agree(f.players[1], back)
		assert.Error(t, f.games[back].PauseMatch(), "a restart earns no pause")
		assert.ErrorContains(t, back.SetSettings(relay.Settings{Players: 3, Pauses: rollback.PauseRules{Count: 256}}), "count of pauses")
	})
}
