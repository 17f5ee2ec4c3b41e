package blackbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

var (
	waitsTenSeconds = all((*padBuilder).WithReconnectWindow, 10*time.Second)
	playsOn         = all((*padBuilder).WithReconnectExpiry, rollback.PlayOn)
)

func (p *peer) neverAbsent() {
	for f := range p.confirmed + 1 {
		for h := range rollback.PlayerHandle(p.NumPlayers()) {
			require.False(p.rig.t, p.absent(h, f), "player %d in frame %d", h, f)
		}
	}
}

func TestPeerThatReturnsInTimeLosesNoFrame(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps, watcher := watched(t, 3, mode, waitsTenSeconds, unequalDelays)
		for round := 1; round <= 2; round++ {
			r.cut(ps[2], ps[:2]...)
			r.reach(rollback.StatePaused, 2*second+10, ps...)
			assert.True(t, rollback.IsWaiting(ps[0].AddLocalInput(0, pad{Text: "paused"})))
			assert.ErrorIs(t, errorOf(ps[0].AdvanceFrame()), rollback.ErrPredictionThreshold)
			r.run(8 * second)
			r.heal(ps[2], ps[:2]...)
			r.play(second, r.peers...)
			r.sound(r.peers...)
			assert.Len(t, eventsOf[rollback.ResumedEvent](ps[1]), round)
		}
		watcher.neverAbsent()
		notices := eventsOf[rollback.PausedEvent](ps[1])
		require.GreaterOrEqual(t, len(notices), 16)
		for i, e := range notices[:8] {
			assert.Equal(t, ps[2].addr, e.Addr)
			assert.Equal(t, handles(2), e.Handles)
			assert.InDelta(t, 10-i, e.Remaining.Seconds(), 0.2)
		}
	})
}

func TestFrozenProcessReturnsInTime(t *testing.T) {
	r, ps := underWay(t, 3, waitsTenSeconds)
	ps[0].frozen = true
	r.run(9 * second)
	ps[0].frozen = false
	r.play(second, ps...)
	r.sound(ps...)
	ps[1].neverAbsent()
}

func TestADeafPeerPausesEveryoneAndIsTheOneNamed(t *testing.T) {
	r, ps := underWay(t, 3, waitsTenSeconds)
	r.net.Cut(ps[0].addr, ps[2].addr)
	r.net.Cut(ps[1].addr, ps[2].addr)
	r.reach(rollback.StatePaused, 2*second+10, ps...)
	r.run(2 * second)
	for _, e := range eventsOf[rollback.PausedEvent](ps[0]) {
		assert.Equal(t, handles(2), e.Handles)
	}
	r.heal(ps[2], ps[:2]...)
	r.play(30, ps...)
	r.sound(ps...)
}

func TestExpiryEndsTheMatchForAllTogether(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps, watcher := watched(t, 3, mode, waitsTenSeconds, only(1, timeout(5*time.Second)))
		r.cut(ps[2], ps[:2]...)
		assert.InDelta(t, 12*second, r.reach(rollback.StateEnded, 13*second, ps[0]), 10)
		r.reach(rollback.StateEnded, 20, r.peers...)
		for _, p := range append(ps, watcher) {
			p.endedWith(rollback.ErrReconnectTimeout)
		}
		assert.ErrorContains(t, ps[0].Err(), "peer2")
	})
}

func TestExpiryCanPlayOn(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps, watcher := watched(t, 3, mode, waitsTenSeconds, playsOn, only(1, timeout(5*time.Second)))
		ps[2].crash()
		r.reach(rollback.StatePaused, 3*second, ps[:2]...)
		assert.InDelta(t, 10*second, r.reach(rollback.StateRunning, 11*second, ps[:2]...), 20)
		r.play(30, ps[0], ps[1], watcher)
		cutOf(2, ps[0], ps[1], watcher)
		assert.Len(t, eventsOf[rollback.ResumedEvent](ps[0]), 1)
	})
}

func TestReturnAtTheLastMomentHasOneOutcomeForAll(t *testing.T) {
	long(t)
	for _, expiry := range []setup{delay(0), playsOn} {
		for early := -4; early <= 20; early += 2 {
			r, ps := underWay(t, 3, all((*padBuilder).WithReconnectWindow, time.Second), expiry)
			r.cut(ps[2], ps[:2]...)
			r.run(3*second - early)
			r.heal(ps[2], ps[:2]...)
			r.run(5 * second)
			require.Equal(t, ps[0].CurrentState(), ps[1].CurrentState(), "%d ticks early: %v", early, ps)
			require.Equal(t, ps[0].CurrentState(), ps[2].CurrentState(), "%d ticks early: %v", early, ps)
			require.NotEqual(t, rollback.StatePaused, ps[0].CurrentState())
			require.Equal(t, ps[0].lost(), ps[1].lost())
			r.agree(ps[:2]...)
		}
	}
}

func TestLeavingOrBeingKickedPausesNobody(t *testing.T) {
	r, ps := underWay(t, 4, waitsTenSeconds)
	ps[3].p2p.Leave()
	r.play(30, ps[:3]...)
	assert.Empty(t, eventsOf[rollback.PausedEvent](ps[0]))

	ps[2].crash()
	r.reach(rollback.StatePaused, 3*second, ps[:2]...)
	require.NoError(t, ps[1].p2p.DisconnectPlayer(2))
	r.reach(rollback.StateRunning, 15, ps[:2]...)
	r.play(11*second, ps[:2]...)
}

func TestLeaveDuringAPause(t *testing.T) {
	r, ps := underWay(t, 3, waitsTenSeconds)
	r.cut(ps[2], ps[:2]...)
	r.reach(rollback.StatePaused, 3*second, ps...)
	ps[0].p2p.Leave()
	r.reach(rollback.StateEnded, 5*second+2, ps[0])
	ps[0].endedWith(nil)
	r.heal(ps[2], ps[:2]...)
	r.play(30, ps[1:]...)
	cutOf(0, ps[1:]...)
	assert.Equal(t, handles(0), ps[1].lost())
}

func TestPeerThatMissedTheWindowMayStillRejoin(t *testing.T) {
	r, ps := underWay(t, 3, tokens, waitsTenSeconds, playsOn)
	ps[0].crash()
	r.run(13 * second)
	r.play(10, ps[1:]...)
	r.joins(r.comeback(0, 3, "elsewhere", waitsTenSeconds, playsOn), ps[1:]...)
}

func TestRestartThatNeverFinishesExpiresTheWindow(t *testing.T) {
	r, ps := underWay(t, 3, tokens, waitsTenSeconds)
	ps[2].crash()
	for range 12 {
		doomed := r.comeback(2, 3, addrOf(2), waitsTenSeconds)
		r.run(10)
		doomed.crash()
		r.run(50)
	}
	ps[0].endedWith(rollback.ErrReconnectTimeout)
	ps[1].endedWith(rollback.ErrReconnectTimeout)
}
