package blackbox_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

var (
	diagnosing = all((*padBuilder).WithDesyncDiagnosis, true)
	playingOn  = all((*padBuilder).WithDesyncRepair, false)
	repairing  = all((*padBuilder).WithDesyncRepair, true)
)

// inSync checks that the newest checksums of all players match.
func inSync(ps ...*peer) {
	t := ps[0].rig.t
	t.Helper()
	for _, p := range ps {
		for _, h := range p.p2p.RemotePlayerHandles() {
			require.Equal(t, rollback.SyncInSync, p.health(h).Status, "player %d at %v", h, p)
		}
		require.Len(t, eventsOf[rollback.DesyncResolvedEvent](p), len(eventsOf[rollback.DesyncDetectedEvent](p)))
		require.Greater(t, p.p2p.LastVerifiedFrame(), p.ConfirmedFrame()-40)
	}
}

func TestHealthIsKeptPerPeerAndNobodyIsKicked(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 3)
		ps := r.players(3, mode, playingOn, sumEvery(7))
		a := ps[0]
		assert.Equal(t, rollback.SyncPending, a.health(1).Status)
		ps[2].corruptAt(30)
		r.play(100, ps...)

		events := eventsOf[rollback.DesyncDetectedEvent](a)
		require.Len(t, events, 1, "once a peer")
		var offline arena
		for f := range rollback.Frame(35) {
			offline.step(padRequest{Inputs: a.played[f].inputs})
		}
		ours, _ := rollback.Checksum(&offline)
		offline.Gold = 7
		theirs, _ := rollback.Checksum(&offline)
		assert.Equal(t, rollback.DesyncDetectedEvent{Addr: "peer2", Handles: handles(2), Frame: 35, LocalChecksum: ours, RemoteChecksum: theirs}, events[0])
		assert.Equal(t, rollback.SyncHealth{Status: rollback.SyncDesynced, Frame: 35, LocalChecksum: ours, RemoteChecksum: theirs}, a.health(2))
		assert.Equal(t, rollback.SyncInSync, a.health(1).Status)
		assert.EqualValues(t, 28, a.p2p.LastVerifiedFrame())
		assert.Len(t, eventsOf[rollback.DesyncDetectedEvent](ps[2]), 2)
		assert.Empty(t, a.lost())
	})
}

func TestDetectionCanBeTurnedOff(t *testing.T) {
	r, ps := underWay(t, 2, sumEvery(0))
	ps[1].corruptAt(30)
	r.play(2*second, ps...)
	assert.Empty(t, eventsOf[rollback.DesyncDetectedEvent](ps[0]))
	assert.Equal(t, ps[0].ConfirmedFrame(), ps[0].p2p.LastVerifiedFrame())
}

func TestSparseDetectionWorksAfterACutBetweenSaves(t *testing.T) {
	for extra := range 8 {
		r, ps := underWay(t, 3, sparse, sumEvery(13))
		r.run(extra)
		ps[2].crash()
		ps[1].corruptAt(45)
		r.play(60, ps[:2]...)
		assert.EqualValues(t, 52, await[rollback.DesyncDetectedEvent](ps[0], 0).Frame)
	}
}

func TestDiagnosisNamesTheFieldWithBothValues(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, c := range []struct {
			interval int
			also     setup
		}{{1, delay(0)}, {10, repairing}, {60, delay(3)}} {
			r, ps := underWay(t, 3, mode, diagnosing, sumEvery(c.interval), c.also)
			r.conditions(badNetwork)
			ps[1].corruptAt(60)
			assert.Equal(t, rollback.DesyncDiagnosedEvent{
				Addr: "peer1", Handles: handles(1), Frame: 60, Differences: []rollback.Difference{{Path: "Gold", Ours: "0", Theirs: "7"}},
			}, await[rollback.DesyncDiagnosedEvent](ps[2], 10*second))
			assert.Regexp(t, "Gold.*7.*0", await[rollback.DesyncDiagnosedEvent](ps[1], 5*second).String())
		}
	})
}

func TestStateIsNotSharedWithoutBothPeersConsent(t *testing.T) {
	r, ps := underWay(t, 2, only(0, diagnosing), sumEvery(10))
	ps[1].corruptAt(30)
	r.play(2*second, ps...)
	for _, p := range ps {
		assert.Len(t, eventsOf[rollback.DesyncDetectedEvent](p), 1)
		assert.Empty(t, eventsOf[rollback.DesyncDiagnosedEvent](p))
	}
}

func TestRepairFollowsTheMajorityThenTheSponsor(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, c := range []struct {
			players       int
			odd, repaired []int
		}{
			{3, []int{2}, []int{2}}, {3, []int{0}, []int{0}}, {2, []int{1}, []int{1}}, {2, []int{0}, []int{1}},
			{4, []int{0, 3}, []int{1, 2}}, {5, []int{0, 1}, []int{0, 1}},
		} {
			t.Run(fmt.Sprint(c), func(t *testing.T) {
				r, ps := underWay(t, c.players, mode, repairing, unequalDelays, sumEvery(10))
				r.conditions(socket.Conditions{Delay: ticks(2), Jitter: ticks(2), Loss: 0.1})
				for _, i := range c.odd {
					ps[i].corruptAt(45)
				}
				r.play(150, ps...)
				inSync(ps...)
				for i, p := range ps {
					assert.Equal(t, slices.Contains(c.repaired, i), p.snapshots == 1, "%v", p)
					assert.LessOrEqual(t, p.snapshots, 1)
					assert.Empty(t, p.lost())
				}
			})
		}
	})
}

func TestRepairWhenEveryoneDiffers(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(3, sumEvery(10))
	for i, p := range ps {
		p.corrupted = true
		p.afterStep = func(a *arena) {
			if a.Frame == 5 {
				a.Gold = 10 + i
			}
		}
	}
	r.play(150, ps...)
	inSync(ps...)
	assert.Equal(t, 10, ps[2].world.Gold)
}

func TestSpectatorOfARepairedHostIsRepairedToo(t *testing.T) {
	r, ps, watcher := watched(t, 3, repairing, sumEvery(10))
	ps[0].corruptAt(45)
	watcher.corruptAt(45)
	r.play(200, r.peers...)
	inSync(ps...)
	assert.Zero(t, watcher.world.Gold)
}

func TestRequestResyncLoadsTheSponsorsState(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, interval := range []int{0, 10} {
			r, ps := underWay(t, 3, mode, sumEvery(interval), unequalDelays)
			ps[2].corruptAt(40)
			r.play(50, ps...)
			require.NoError(t, ps[2].p2p.RequestResync())
			// The state may be an older one, which the game must not spoil again.
			ps[2].afterStep = nil
			assert.Equal(t, ps[0].addr, await[rollback.SnapshotLoadedEvent](ps[2], second).Addr)
			r.play(60, ps...)
			assert.Zero(t, ps[2].world.Gold)
			if interval > 0 {
				inSync(ps...)
			}
		}
	})
}

func TestRequestResyncNeedsARunningPeer(t *testing.T) {
	r := newRig(t, 1)
	assert.ErrorIs(t, r.player(0, 2).p2p.RequestResync(), rollback.ErrNotSynchronized)
	assert.ErrorIs(t, newRig(t, 1).player(0, 1).p2p.RequestResync(), rollback.ErrInvalidRequest)
}

func TestResyncsAreNotRationed(t *testing.T) {
	r, ps := underWay(t, 2, sumEvery(10))
	for range 6 {
		require.NoError(t, ps[0].p2p.RequestResync())
		r.play(40, ps...)
	}
	assert.Equal(t, 6, ps[0].snapshots)
	inSync(ps...)
}

func TestRepairSurvivesTheLossOfItsDonor(t *testing.T) {
	r, ps := underWay(t, 4, repairing, sumEvery(10))
	ps[3].corruptAt(35)
	await[rollback.DesyncDetectedEvent](ps[3], second)
	ps[0].crash()
	r.play(2*second, ps[1:]...)
	assert.Zero(t, ps[3].world.Gold)
	assert.Equal(t, rollback.SyncInSync, ps[1].health(3).Status)
}

func TestDesyncThatKeepsReturningEndsInAnError(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps, watcher := watched(t, 3, mode, repairing, sumEvery(10))
		for _, p := range []*peer{watcher, ps[2]} {
			p.corruptAt(0)
			p.afterStep = func(a *arena) { a.Gold++ }
			r.reach(rollback.StateEnded, 30*second, p)
			p.endedWith(rollback.ErrMismatchedChecksum)
			assert.Equal(t, 3, p.snapshots)
		}
		r.play(30, ps[:2]...)
		assert.Equal(t, handles(2), ps[1].lost())
		assert.Zero(t, ps[0].snapshots+ps[1].snapshots)
	})
}

func TestDesyncIsReportedThoughThePeerQuitsOverIt(t *testing.T) {
	quits := map[string]func(*peer) error{
		"Close":            func(p *peer) error { return p.Close() },
		"DisconnectPlayer": func(p *peer) error { return p.p2p.DisconnectPlayer(1) },
	}
	for name, quit := range quits {
		for latency := range 4 {
			for _, lost := range []bool{false, true} {
				r := newRig(t, latency)
				ps := r.players(2, unpaced, only(0, delay(6)))
				r.script = idling
				ps[0].corruptAt(30)
				// Peer 1 has the inputs to check frame 60, but may miss peer 0's checksum.
				r.until("frame 57", 2*second, func() bool { return ps[0].CurrentFrame() == 57 })
				if lost {
					r.net.Cut(ps[0].addr, ps[1].addr)
				}
				await[rollback.DesyncDetectedEvent](ps[0], 20)
				r.net.Heal(ps[0].addr, ps[1].addr)
				require.NoError(t, quit(ps[0]), name)
				await[rollback.DisconnectedEvent](ps[1], 5)
				assert.Len(t, eventsOf[rollback.DesyncDetectedEvent](ps[1]), 1, "%s, latency %d, checksum lost: %v", name, latency, lost)
			}
		}
	}
}
