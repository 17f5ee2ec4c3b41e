package blackbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Each player has their own reconnect window, and a call that returned nil has its effect.

var waitsHalfAMinute = reconnectWindow(30 * time.Second)

func TestEachPlayerHasTheirOwnWindow(t *testing.T) {
	r, ps := underWay(t, 3, tokens, waitsHalfAMinute)
	ps[1].crash()
	r.run(15 * second)
	ps[2].crash()
	r.run(5 * second)
	b := r.comeback(1, 3, addrOf(1), waitsHalfAMinute)
	r.run(15 * second)
	c := r.comeback(2, 3, addrOf(2), waitsHalfAMinute)
	sponsoring(r.peers...)
	r.run(3 * second)
	r.play(second, ps[0], b, c)
	assert.False(t, b.absent(2, b.confirmed) || c.absent(1, c.confirmed))
}

// thinLine is a match of two whose state has so many bytes, with a slow line out of peer 0.
func thinLine(t *testing.T, stateBytes, bitsPerSecond int, setups ...setup) (*rig, []*peer) {
	r := newRig(t, 2)
	ps := r.players(2, append(setups, tokens, lockstep, sumEvery(0))...)
	for _, p := range ps {
		p.world.Blob = noise(stateBytes)
	}
	r.link(ps[0], ps[1], socket.Conditions{Delay: ticks(2), Bandwidth: bitsPerSecond / 8})
	r.play(10, ps...)
	return r, ps
}

func TestADownloadHoldsTheWindowOpen(t *testing.T) {
	setups := []setup{waitsTenSeconds, all((*padBuilder).WithSyncTimeout, 5*time.Second), lockstep, sumEvery(0), lateSpectators(1)}
	r, ps := thinLine(t, 2<<20, 2e6, setups...)
	ps[1].crash()
	r.run(8 * second)
	back := r.comeback(1, 2, addrOf(1), setups...)
	await[rollback.SnapshotLoadedEvent](back, 20*second)
	assert.Greater(t, r.now.Sub(time.Unix(1e9, 0)), 16*time.Second, "the download alone outlasts what was left")
	r.joins(back, ps[0])
}

func TestANewcomerThatIsStuckDoesNotHoldTheWindowOpen(t *testing.T) {
	r, ps := underWay(t, 2, tokens, waitsTenSeconds)
	ps[1].crash()
	stuck := r.comeback(1, 2, addrOf(1), waitsTenSeconds, all((*padBuilder).WithSyncTimeout, 0))
	stuck.polling = true
	assert.InDelta(t, 20*second, r.reach(rollback.StateEnded, 22*second, ps[0]), second)
	ps[0].endedWith(rollback.ErrReconnectTimeout)
	r.run(5)
	stuck.endedWith(rollback.ErrMatchGone)
}

func TestLeaveAtAnyPointOfARejoinFreesTheOthers(t *testing.T) {
	for lived, joined := 0, false; !joined; lived += 3 {
		r, ps := underWay(t, 3, tokens, waitsHalfAMinute)
		ps[2].crash()
		r.reach(rollback.StatePaused, 3*second, ps[:2]...)
		back := r.comeback(2, 3, addrOf(2), waitsHalfAMinute)
		r.run(lived)
		joined = len(eventsOf[rollback.JoinedEvent](back)) > 0
		back.p2p.Leave()
		r.reach(rollback.StateEnded, 2*second, back)
		back.endedWith(nil)
		r.reach(rollback.StateRunning, 10, ps[:2]...)
		sponsoring(ps...)
		r.play(30, ps[:2]...)
	}
}

func TestAFailedRejoinMayBeTriedAgainInsideTheWindow(t *testing.T) {
	r, ps := thinLine(t, 20_000, 2e6, waitsTenSeconds)
	ps[1].crash()
	same := []setup{waitsTenSeconds, lockstep, sumEvery(0)}
	failed := r.comeback(1, 2, "first", append(same, all((*padBuilder).WithSnapshotLimit, 100))...)
	r.reach(rollback.StateEnded, second, failed)
	r.run(second)
	assert.Equal(t, rollback.StatePaused, ps[0].CurrentState())
	r.joins(r.comeback(1, 2, "second", same...), ps[0])
}

func TestResyncOutlivesItsDonorOrSaysSo(t *testing.T) {
	for n := 2; n <= 3; n++ {
		for _, exit := range []func(*peer){func(p *peer) { require.NoError(t, p.Close()) }, (*peer).crash} {
			r, ps := underWay(t, n)
			asker := ps[n-1]
			require.NoError(t, asker.p2p.RequestResync())
			exit(ps[0])
			r.run(4 * second)
			assert.Equal(t, n-2, asker.snapshots)
			assert.Equal(t, n == 2, asker.violations.HasViolation(rollback.ViolationStateManagement))
		}
	}
}

func TestPeersThatAllAskForAStateEndWithOne(t *testing.T) {
	long(t)
	for gap := -12; gap <= 12; gap++ {
		for _, size := range []int{0, 30_000} {
			r, ps := underWay(t, 2, playingOn, sumEvery(10))
			for i, p := range ps {
				p.world.Blob, p.corrupted = noise(size), true
				p.afterStep = func(a *arena) { a.Gold = 10 + i }
			}
			r.run(20)
			ps[0].afterStep, ps[1].afterStep = nil, nil
			r.run(20)
			require.NoError(t, ps[min(max(gap, 0), 1)].p2p.RequestResync())
			r.run(max(gap, -gap))
			require.NoError(t, ps[1-min(max(gap, 0), 1)].p2p.RequestResync())
			r.run(3 * second)
			require.Equal(t, ps[0].world.Gold, ps[1].world.Gold, "%d ticks apart", gap)
			require.Equal(t, 2, ps[0].snapshots+ps[1].snapshots)
			inSync(ps...)
		}
	}
}

func TestARejoinerIsAdmittedWithTheShortestQueue(t *testing.T) {
	for variant := range 48 {
		frames, lead := variant%3*4, variant/3%2*2
		setups := []setup{sparse, window(frames), delay(lead), all((*padBuilder).WithInputQueueLength, frames+lead+4), tokens, waitsTenSeconds, sumEvery(7)}
		r, ps := underWay(t, 2, setups...)
		r.run(variant / 6)
		ps[1].crash()
		r.run(3 * second)
		r.joins(r.comeback(1, 2, addrOf(1), setups...), ps[0])
	}
}

func TestAKickStandsThoughTheSponsorIsLettingThePlayerBackIn(t *testing.T) {
	long(t)
	for lived := 10; lived < 40; lived++ {
		r, ps := underWay(t, 3, tokens)
		ps[2].crash()
		back := r.comeback(2, 3, addrOf(2))
		r.run(lived)
		require.NoError(t, ps[1].p2p.DisconnectPlayer(2))
		sponsoring(ps...)
		r.play(second, ps[:2]...)
		back.crash()
		again := r.comeback(2, 3, "elsewhere")
		r.reach(rollback.StateEnded, second, again)
		again.endedWith(rollback.ErrRefused)
	}
}
