package blackbox_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

// underWay is a match of n, some frames in.
func underWay(t testing.TB, n int, setups ...setup) (*rig, []*peer) {
	r := newRig(t, 2)
	ps := r.players(n, setups...)
	r.play(20, ps...)
	return r, ps
}

// cutOf returns the last frame of a lost player, on which survivors must agree.
func cutOf(h rollback.PlayerHandle, survivors ...*peer) rollback.Frame {
	t := survivors[0].rig.t
	t.Helper()
	var cuts []rollback.Frame
	for _, p := range survivors {
		events := slices.DeleteFunc(eventsOf[rollback.DisconnectedEvent](p), func(e rollback.DisconnectedEvent) bool {
			return !slices.Contains(e.Handles, h)
		})
		require.NotEmpty(t, events, "%v", p)
		cut := events[len(events)-1].LastFrame
		cuts = append(cuts, cut)
		require.Equal(t, cuts[0], cut)
		require.True(t, p.absent(h, cut+1))
		require.True(t, cut < 0 || !p.absent(h, cut))
	}
	return cuts[0]
}

func TestSurvivorsCutAtTheMostThatAnyoneHolds(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, script := range []script{counting, chatting, idling} {
			r, ps := underWay(t, 3, mode, delay(6), sumEvery(7))
			r.script = script
			r.net.Cut(ps[2].addr, ps[1].addr)
			r.run(5)
			ps[2].crash()
			r.play(40, ps[:2]...)
			assert.EqualValues(t, len(ps[2].taken)+5, cutOf(2, ps[:2]...))
			r.agree(ps[1], ps[2])
			assert.Equal(t, rollback.SyncInSync, ps[0].health(1).Status)
		}
	})
}

func TestSurvivorsThatPredictedDifferentAmountsResimulateFromTheCut(t *testing.T) {
	r, ps := underWay(t, 4, only(0, window(2)), only(1, window(20)), only(2, sparse), only(0, delay(10)))
	ps[3].crash()
	r.run(second)
	require.NotEqual(t, ps[0].CurrentFrame(), ps[1].CurrentFrame())
	r.play(30, ps[:3]...)
	assert.Equal(t, ps[3].CurrentFrame()-1, cutOf(3, ps[:3]...))
}

func TestDroppingAPlayerLoadsNoFrameThatWasNeverSimulated(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for ours := range 4 {
			for theirs := range 4 {
				r, ps := byHand(t, 2, mode)
				ps[1].turns(theirs)
				ps[0].turns(ours)
				require.NoError(t, ps[0].p2p.DisconnectPlayer(1))
				r.play(10, ps[0])
				assert.Less(t, int(cutOf(1, ps[0])), theirs)
			}
		}
	})
}

func TestSecondPeerDiesWhileTheFirstLossIsSettled(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for gap := range 9 {
			r, ps := underWay(t, 4, mode, delay(4))
			// Only the second to die holds the first one's last inputs, and it can tell only peer 0.
			r.script = counting
			r.cut(ps[3], ps[0], ps[1])
			r.run(4)
			ps[3].crash()
			r.net.Cut(ps[2].addr, ps[1].addr)
			require.NoError(t, ps[0].p2p.DisconnectPlayer(3))
			r.run(gap)
			ps[2].crash()
			r.play(30, ps[:2]...)
			cutOf(2, ps[:2]...)
			cutOf(3, ps[:2]...)
			assert.Equal(t, handles(2, 3), ps[1].lost())
		}
	})
}

func TestNewsFlowsWhenEveryWindowIsFull(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps := underWay(t, 4, mode)
		ps[3].polling = true
		r.run(5 * second)
		r.sound(ps...)
		stalledAt := ps[1].CurrentFrame()
		require.NoError(t, ps[0].p2p.DisconnectPlayer(3))
		r.until("play goes on", 20, func() bool { return ps[1].CurrentFrame() > stalledAt })
		r.play(20, ps[:3]...)
	})
}

func TestEachSideOfAPartitionCarriesOnAlone(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps := underWay(t, 4, mode)
		r.script = counting
		r.cut(ps[0], ps[2:]...)
		r.cut(ps[1], ps[2:]...)
		r.play(30, ps[:2]...)
		r.heal(ps[0], ps[2:]...)
		r.heal(ps[1], ps[2:]...)
		r.play(second, ps[:2]...)
		r.play(second, ps[2:]...)
		for i, p := range ps {
			assert.Equal(t, [][]rollback.PlayerHandle{{2, 3}, {0, 1}}[i/2], p.lost())
			for f := range p.confirmed + 1 {
				for h, in := range p.played[f].inputs {
					if in.Status != rollback.InputDisconnected {
						require.Equal(t, ps[h].given[slot{rollback.PlayerHandle(h), f}], in.Input, "no guess is confirmed")
					}
				}
			}
		}
	})
}

func TestKickIsKnownToAllWithoutATimeout(t *testing.T) {
	r := newRig(t, 2)
	ps := r.seat([]int{0, 1, 2, 1})
	r.play(20, ps...)
	require.NoError(t, ps[0].p2p.DisconnectPlayer(3))
	r.run(15)
	for _, p := range []*peer{ps[0], ps[2]} {
		e := await[rollback.DisconnectedEvent](p, 0)
		assert.Equal(t, handles(1, 3), e.Handles)
		assert.Equal(t, rollback.DisconnectKicked, e.Reason)
	}
	assert.Equal(t, handles(0, 2), ps[1].lost())
	assert.Equal(t, rollback.DisconnectDroppedUs, await[rollback.DisconnectedEvent](ps[1], 0).Reason)
	r.play(20, ps[0], ps[2])
}

func TestKickBeforeTheHandshakeLetsTheOthersStart(t *testing.T) {
	r := newRig(t, 2)
	a, b := r.player(0, 3), r.player(1, 3)
	r.run(second)
	require.NoError(t, a.p2p.DisconnectPlayer(2))
	r.play(20, a, b)
	assert.Equal(t, rollback.NullFrame, cutOf(2, a, b))

	late := r.player(2, 3)
	r.reach(rollback.StateEnded, 10, late)
	assert.ErrorIs(t, late.Err(), rollback.ErrRefused)
	r.play(20, a, b)
}

func TestPeerThatStopsReceivingIsTheOnlyOneLost(t *testing.T) {
	for deaf := range 4 {
		t.Run(fmt.Sprint("peer ", deaf), func(t *testing.T) {
			r, ps := underWay(t, 4)
			others := slices.Delete(slices.Clone(ps), deaf, deaf+1)
			for _, p := range others {
				r.net.Cut(p.addr, ps[deaf].addr)
			}
			r.play(2*second, others...)
			for _, p := range others {
				assert.Equal(t, handles(rollback.PlayerHandle(deaf)), p.lost())
			}
		})
	}
}
