package blackbox_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

func lateSpectators(limit int) setup { return only(0, all((*padBuilder).WithLateSpectators, limit)) }

// watched is a match of n with a spectator, some frames in.
func watched(t testing.TB, n int, setups ...setup) (r *rig, ps []*peer, watcher *peer) {
	r = newRig(t, 2)
	ps = r.players(n, append(setups, watchedBy(rollback.PlayerHandle(n)))...)
	watcher = r.spectator("watcher", ps[0], setups...)
	r.play(20, r.peers...)
	return r, ps, watcher
}

func TestSpectatorTakesNoInput(t *testing.T) {
	r, ps, watcher := watched(t, 2)
	assert.Empty(t, watcher.LocalPlayerHandles())
	err := watcher.AddLocalInput(0, pad{})
	assert.Error(t, err)
	assert.False(t, rollback.IsWaiting(err))
	assert.NoError(t, rollback.Tick(watcher.Session, &watcher.world, nil, (*arena).step))
	assert.Equal(t, handles(2), ps[0].p2p.SpectatorHandles())
	assert.Equal(t, handles(2), ps[0].p2p.HandlesByAddress("watcher"))
	r.sound(r.peers...)
}

func TestAbsentOrDeadSpectatorCostsOnlyItself(t *testing.T) {
	for _, comes := range []bool{false, true} {
		r := newRig(t, 2)
		ps := r.players(2, watchedBy(2), all((*padBuilder).WithSyncTimeout, 3*time.Second))
		if comes {
			watcher := r.spectator("watcher", ps[0])
			r.play(10, watcher)
			watcher.crash()
		}
		r.play(13*second, ps...)
		assert.Zero(t, ps[0].p2p.Stats().Stalls)
		assert.Equal(t, handles(2), ps[0].lost(), "comes: %v", comes)
		assert.Zero(t, ps[0].p2p.NumSpectators())
		r.sound(ps[1])
	}
}

func TestSpectatorThatComesNineSecondsLateSeesEverything(t *testing.T) {
	r := newRig(t, 2)
	host := r.player(0, 1, watchedBy(1))
	assert.Equal(t, rollback.StateRunning, host.CurrentState())
	r.run(9 * second)
	watcher := r.spectator("watcher", host)
	r.play(10, host, watcher)
	assert.Zero(t, watcher.snapshots)
}

func TestSpectatorCatchesUpWithWhatThereIs(t *testing.T) {
	for speed, with := range map[int]setup{2: delay(0), 100: all((*padBuilder).WithCatchupSpeed, 100)} {
		r, _, watcher := watched(t, 2, with)
		watcher.polling = true
		r.run(40)
		behind, before := watcher.watch.FramesBehindHost(), watcher.CurrentFrame()
		require.GreaterOrEqual(t, behind, 40)
		watcher.advance()
		assert.EqualValues(t, min(speed, behind), watcher.CurrentFrame()-before)
		watcher.polling = false
		r.run(60)
		assert.LessOrEqual(t, watcher.watch.FramesBehindHost(), 10)
		before = watcher.CurrentFrame()
		r.run(10)
		assert.EqualValues(t, 10, watcher.CurrentFrame()-before)
		r.agree(r.peers...)
	}
}

func TestSpectatorSeesTheSameCut(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps, watcher := watched(t, 3, mode, delay(3))
		r.net.Cut(ps[2].addr, ps[0].addr)
		r.run(5)
		ps[2].crash()
		r.play(30, ps[0], ps[1], watcher)
		want := await[rollback.DisconnectedEvent](ps[0], 0)
		want.Addr = ""
		assert.Equal(t, []rollback.DisconnectedEvent{want}, eventsOf[rollback.DisconnectedEvent](watcher))
		assert.False(t, watcher.absent(2, want.LastFrame))
		assert.True(t, watcher.absent(2, want.LastFrame+1))
	})
}

func TestSpectatorPlaysWhatItHasWhenTheHostLeaves(t *testing.T) {
	r, ps, watcher := watched(t, 2)
	watcher.polling = true
	r.run(100)
	ps[0].p2p.Leave()
	r.reach(rollback.StateEnded, second, ps[0])
	watcher.polling = false
	r.reach(rollback.StateEnded, 3*second, watcher)
	watcher.endedWith(nil)
	assert.Equal(t, ps[0].ConfirmedFrame(), watcher.ConfirmedFrame())
}

func TestSpectatorEndsWithAnErrorWhenItLosesTheHost(t *testing.T) {
	for reason, lose := range map[rollback.DisconnectReason]func(host *peer){
		rollback.DisconnectTimedOut: (*peer).crash,
		rollback.DisconnectKicked:   func(host *peer) { require.NoError(t, host.p2p.DisconnectPlayer(2)) },
	} {
		r, ps, watcher := watched(t, 2)
		lose(ps[0])
		r.reach(rollback.StateEnded, 3*second, watcher)
		assert.Error(t, watcher.Err(), reason)
		assert.Equal(t, reason, await[rollback.DisconnectedEvent](watcher, 0).Reason)
	}
}

func TestSpectatorThatFallsOutOfTheBacklog(t *testing.T) {
	long(t)
	for _, limit := range []int{0, 1} {
		r, ps, watcher := watched(t, 2, lateSpectators(limit), timeout(time.Hour))
		watcher.frozen = true
		r.run(9 * second)
		watcher.frozen = false
		r.play(10, r.peers...)
		require.Zero(t, watcher.snapshots, "the backlog is at least 10 s")

		r.cut(watcher, ps[0])
		r.run(90 * second)
		r.heal(watcher, ps[0])
		if limit == 0 {
			r.reach(rollback.StateEnded, 10*second, watcher)
			watcher.endedWith(rollback.ErrSpectatorTooFarBehind)
			assert.Equal(t, rollback.DisconnectTooFarBehind, await[rollback.DisconnectedEvent](ps[0], 0).Reason)
		} else {
			r.play(30, r.peers...)
			assert.Positive(t, watcher.snapshots)
		}
		assert.Zero(t, ps[0].p2p.Stats().Stalls)
	}
}

func TestSpectatorChecksChecksums(t *testing.T) {
	for _, repair := range []bool{false, true} {
		r, ps, watcher := watched(t, 2, sumEvery(10), all((*padBuilder).WithDesyncRepair, repair))
		watcher.world.Gold, watcher.corrupted = 7, true
		e := await[rollback.DesyncDetectedEvent](watcher, second)
		assert.EqualValues(t, 30, e.Frame)
		r.play(2*second, r.peers...)
		assert.Len(t, eventsOf[rollback.DesyncDetectedEvent](watcher), 1)
		assert.Equal(t, repair, watcher.world.Gold == 0)
		r.sound(ps...)
	}
}

func TestSpectatorWithOtherSettingsCostsOnlyItself(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, watchedBy(2))
	watcher := r.spectator("watcher", ps[0], all((*padBuilder).WithGameVersion, "beta"))
	r.play(60, ps...)
	watcher.endedWith(rollback.ErrIncompatiblePeer)
	assert.Equal(t, rollback.DisconnectIncompatible, await[rollback.DisconnectedEvent](ps[0], 0).Reason)
}

func TestLateSpectatorStartsFromASnapshot(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, interval := range []int{0, 25} {
			r := newRig(t, 0)
			r.conditions(badNetwork)
			ps := r.players(3, mode, unequalDelays, sumEvery(interval), lateSpectators(1))
			r.play(70, ps...)
			require.NoError(t, ps[2].Close())
			r.play(20, ps[:2]...)
			watcher := r.spectator("late", ps[0], sumEvery(interval))
			r.play(100, ps[0], ps[1], watcher)
			assert.Len(t, eventsOf[rollback.SnapshotLoadedEvent](watcher), 1)
			assert.NotContains(t, watcher.played, rollback.Frame(0))
			assert.Equal(t, handles(3), ps[0].p2p.SpectatorHandles())
		}
	})
}

func TestLateSpectatorsAreLimited(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, lateSpectators(2))
	r.play(30, ps...)
	first, other := r.spectator("a", ps[0]), r.spectator("b", ps[0])
	r.play(30, r.peers...)
	surplus, unwanted := r.spectator("c", ps[0]), r.spectator("d", ps[1], all((*padBuilder).WithSyncTimeout, time.Second))
	r.reach(rollback.StateEnded, 2*second, surplus, unwanted)
	surplus.endedWith(rollback.ErrRefused)
	assert.Error(t, unwanted.Err())
	assert.Empty(t, unwanted.played)

	require.NoError(t, first.Close())
	r.run(10)
	r.play(30, ps[0], other, r.spectator("e", ps[0]))
	assert.Equal(t, 2, ps[0].p2p.NumSpectators())
}

func TestUnprovedAddressGetsNoMoreThanItSentAndNoPlace(t *testing.T) {
	r := newRig(t, 1)
	ps := r.players(2, lateSpectators(1))
	host := ps[0]
	r.play(30, ps...)
	deaf := r.spectator("deaf", host)
	deaf.sock.recording = true
	r.net.Cut(host.addr, deaf.addr)
	r.run(3 * second)
	assert.LessOrEqual(t, host.sock.bytesTo[deaf.addr], deaf.sock.bytesTo[host.addr])

	// The shortest hello that there is, and a real one, from many forged addresses.
	short := (&wire.Hello{Request: true, Version: wire.Version + 1, Nonce: 1, Status: wire.StatusChallenge}).Append(nil, 0)
	for n, hello := range [][]byte{short, deaf.sock.recorded[0].data} {
		for i := range 200 {
			host.sock.inject(hello, socket.Addr(fmt.Sprint("victim", n, i)))
		}
		r.run(second)
		for i := range 200 {
			require.LessOrEqual(t, host.sock.bytesTo[socket.Addr(fmt.Sprint("victim", n, i))], len(hello))
		}
	}
	assert.Zero(t, host.p2p.NumSpectators())
	r.play(30, host, r.spectator("real", host))
}

func TestBroadcastDelayHoldsSpectatorsBack(t *testing.T) {
	const held = 15 * second // longer than the backlog
	r := newRig(t, 1)
	ps := r.players(2, watchedBy(2), lateSpectators(1), only(0, all((*padBuilder).WithBroadcastDelay, 15*time.Second)))
	watchers := []*peer{r.spectator("watcher", ps[0])}
	for i := range 40 * second {
		if i == 20*second {
			watchers = append(watchers, r.spectator("late", ps[0]))
		}
		r.run(1)
		for _, w := range watchers {
			require.LessOrEqual(t, w.world.Frame, max(ps[0].CurrentFrame()-held, 0), w.addr)
		}
	}
	for _, w := range watchers {
		assert.InDelta(t, held, int(ps[0].CurrentFrame()-w.CurrentFrame()), 20, w.addr)
	}
	r.agree(r.peers...)
	r.sound(r.peers...)
}

func TestSpectatorSeesTheEndDespiteABroadcastDelay(t *testing.T) {
	r := newRig(t, 1)
	host := r.player(0, 1, watchedBy(1), all((*padBuilder).WithBroadcastDelay, 30*time.Second))
	watcher := r.spectator("watcher", host)
	r.run(35 * second)
	host.p2p.Leave()
	r.reach(rollback.StateEnded, 40*second, watcher)
	watcher.endedWith(nil)
	assert.Equal(t, host.ConfirmedFrame(), watcher.ConfirmedFrame())
}

// A loop ported from a library whose spectators only advance.
func TestASpectatorMaySkipItsSaves(t *testing.T) {
	r, ps, watcher := watched(t, 2)
	watcher.frozen = true
	onlyAdvance := func(ticks int) error {
		for range ticks {
			r.run(1)
			requests, err := watcher.AdvanceFrame()
			if err != nil && !rollback.IsWaiting(err) {
				return err
			}
			for _, request := range requests {
				if request.Kind == rollback.AdvanceFrame {
					watcher.fulfill(request)
				}
			}
		}
		return nil
	}
	require.NoError(t, onlyAdvance(5*second))
	frame := watcher.world.Frame
	assert.Greater(t, frame, rollback.Frame(5*second))
	assert.Equal(t, ps[0].played[frame-1].digest, watcher.world.Digest)
	require.Len(t, watcher.violations.Violations(), 1)
	assert.Contains(t, watcher.violations.Violations()[0].Message, "checksums are not compared")

	watcher.frozen = false
	watcher.corrupted = true
	watcher.world.Digest++
	await[rollback.DesyncDetectedEvent](watcher, 2*second) // it compares again once it saves again

	r, _, watcher = watched(t, 2, all((*padBuilder).WithRewind, time.Minute))
	watcher.frozen = true
	assert.ErrorIs(t, onlyAdvance(5*second), rollback.ErrInvalidRequest, "a rewind needs its saves")
}
