package blackbox_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// A viewing is a match of two, and a spectator with 10 s of history.
type viewing[S any] struct {
	*venue[S]
	*rollback.SpectatorSession[uint8, S]
	host, guest, viewer *seat[S]
}

func newViewing[S any](t *testing.T, g title[S]) viewing[S] {
	v := viewing[S]{venue: newVenue[S](t)}
	v.host = v.start("0", g, g.builder().AddPlayer(rollback.Spectator("viewer"), 2))
	v.guest = v.start("1", g, g.builder().WithLateSpectators(1))
	v.viewer = v.start("viewer", g, g.builder().WithRewind(10*time.Second).WithOtherHosts("1"))
	v.SpectatorSession, _ = v.viewer.Session.(*rollback.SpectatorSession[uint8, S])
	require.ErrorIs(t, v.Pause(), rollback.ErrNotSynchronized)
	v.run(5 * second)
	return v
}

// shows checks the viewer's state against what the host simulated.
func (v viewing[S]) shows() {
	v.t.Helper()
	if f := v.CurrentFrame(); f > 0 {
		require.Equal(v.t, v.host.sums[f], sumOf(v.t, v.viewer.state), "frame %d", f)
	}
}

func (v viewing[S]) arrive() (ticks int) {
	for ; v.Seeking(); ticks++ {
		require.Less(v.t, ticks, 20)
		v.run(1)
		v.shows()
	}
	return ticks
}

func TestASpectatorPausesRewindsAndReturnsToLive(t *testing.T) {
	v := newViewing(t, bankGame)
	require.NoError(t, v.Pause())
	pausedAt := v.CurrentFrame()
	v.run(4 * second)
	assert.Equal(t, pausedAt, v.CurrentFrame())
	assert.InDelta(t, 4*second, v.FramesBehindHost(), 20)

	require.NoError(t, v.Seek(30))
	assert.LessOrEqual(t, v.arrive(), 2)
	v.run(10)
	assert.EqualValues(t, 30, v.CurrentFrame(), "it is still paused")
	v.Resume()
	v.run(8 * second) // past where it paused, at normal speed
	assert.EqualValues(t, 30+8*second, v.CurrentFrame())
	v.shows()

	v.ReturnToLive()
	v.arrive()
	assert.True(t, v.Live())
	v.run(second)
	assert.InDelta(t, int(v.host.ConfirmedFrame()), int(v.CurrentFrame()), 15)
	assert.Equal(t, rollback.SyncInSync, v.SyncHealth().Status)
	assert.Empty(t, eventsAt[rollback.DisconnectedEvent](v.host))
	assert.Empty(t, eventsAt[rollback.SnapshotLoadedEvent](v.viewer))

	first, last := v.SeekRange()
	assert.InDelta(t, 10.5*second, int(last-first), second)
	assert.ErrorIs(t, v.Seek(first-1), rollback.ErrInvalidFrame)
	assert.ErrorIs(t, v.Seek(last+1), rollback.ErrInvalidFrame)
}

func TestALongPausePlaysOnByItself(t *testing.T) {
	v := newViewing(t, bankGame)
	require.NoError(t, v.Pause())
	v.run(40 * second)
	assert.InDelta(t, 10*second, v.FramesBehindHost(), 20)
	v.shows()
	assert.Empty(t, eventsAt[rollback.DisconnectedEvent](v.host))
}

func mashesTheRemote[S any](t *testing.T, g title[S]) {
	v, random := newViewing(t, g), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		first, last := v.SeekRange()
		switch random.IntN(6) {
		case 0:
			require.NoError(t, v.Pause())
		case 1:
			v.Resume()
		case 2:
			v.ReturnToLive()
		default:
			target := first + rollback.Frame(random.IntN(int(last-first)+1))
			require.NoError(t, v.Seek(target))
			if random.IntN(2) == 0 && v.arrive() > 0 {
				require.Equal(t, target, v.CurrentFrame())
			}
		}
		for range random.IntN(20) {
			v.run(1)
			v.shows()
		}
	}
	assert.Empty(t, eventsAt[rollback.DesyncDetectedEvent](v.viewer))
	assert.Empty(t, v.viewer.messages())
}

func TestAViewerWhoMashesTheRemote(t *testing.T) {
	long(t)
	mashesTheRemote(t, bankGame)
	mashesTheRemote(t, hiveGame)
}

func leave[S any](s *seat[S]) {
	p2p, _ := s.Session.(*rollback.P2PSession[uint8, S])
	p2p.Leave()
}

func TestAViewerInThePastSeesTheMatchToItsEnd(t *testing.T) {
	v := newViewing(t, bankGame)
	leave(v.host)
	leave(v.guest)
	v.run(second)
	require.NoError(t, v.Seek(10))
	v.run(4 * second)
	require.Equal(t, rollback.StateRunning, v.CurrentState())
	v.run(2 * second)
	assert.Equal(t, rollback.StateEnded, v.CurrentState())
	assert.NoError(t, v.Err())
	assert.Equal(t, v.host.ConfirmedFrame()+1, v.CurrentFrame())
	assert.ErrorIs(t, v.Pause(), rollback.ErrSessionEnded)
}

func TestAViewerWhoseHostLeavesDuringARewind(t *testing.T) {
	v := newViewing(t, bankGame)
	require.NoError(t, v.Seek(100))
	leave(v.host)
	v.run(12 * second)
	v.host = v.guest
	v.ReturnToLive()
	v.arrive()
	v.run(second)
	assert.InDelta(t, int(v.guest.ConfirmedFrame()), int(v.CurrentFrame()), 15)
	first, _ := v.SeekRange()
	require.NoError(t, v.Seek(first))
	v.arrive()
	assert.Empty(t, eventsAt[rollback.DesyncDetectedEvent](v.viewer))
}

func TestOnlyASpectatorWithAHistoryCanPause(t *testing.T) {
	r := newRig(t, 1)
	watcher := r.spectator("watcher", r.player(0, 1, watchedBy(1)))
	r.run(second)
	assert.ErrorContains(t, watcher.watch.Pause(), "WithRewind")
	watcher.watch.ReturnToLive()
	assert.True(t, watcher.watch.Live())
	_, err := newBuilder().WithRewind(2*time.Hour).StartSpectatorSession("host", r.listen("other"))
	assert.ErrorContains(t, err, "the history to rewind is 2h0m0s")
}

// anyOf lets a spectator watch through any of n players.
func anyOf(n int) setup {
	var addrs []socket.Addr
	for i := range n {
		addrs = append(addrs, addrOf(i))
	}
	return func(_ int, b *padBuilder) { b.WithOtherHosts(addrs...) }
}

func TestASpectatorGoesOnThroughAnotherPlayer(t *testing.T) {
	takesLate := all((*padBuilder).WithLateSpectators, 1)
	for name, goes := range map[string]func(*peer){"leaves": func(p *peer) { p.p2p.Leave() }, "crashes": (*peer).crash} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 3)
			r.conditions(socket.Conditions{Delay: ticks(3), Loss: 0.05})
			// Player 1 takes no spectators.
			players := r.players(4, watchedBy(4), only(2, takesLate), only(3, takesLate))
			watcher := r.spectator("watcher", players[0], anyOf(4))
			r.play(200, append(players, watcher)...)

			goes(players[0])
			r.play(400, players[1], players[2], players[3], watcher)
			assert.Equal(t, handles(2), eventsOf[rollback.SynchronizedEvent](watcher)[1].Handles)
			assert.Zero(t, players[3].p2p.NumSpectators())

			goes(players[2]) // and the next host too
			r.play(400, players[1], players[3], watcher)
			assert.Equal(t, handles(0, 2), watcher.lost(), "each is told of once")
			assert.Equal(t, rollback.SyncInSync, watcher.watch.SyncHealth().Status)
			assert.Zero(t, watcher.snapshots, "it has played every frame")

			players[3].p2p.Leave()
			assert.Less(t, r.reach(rollback.StateEnded, 10*second, watcher), 4*second, "nobody is left who takes spectators")
			assert.NoError(t, watcher.Err())
		})
	}
}

func TestASpectatorOfAHostThatPlayedOnAloneGoesOnFromASnapshot(t *testing.T) {
	r := newRig(t, 2)
	players := r.players(3, watchedBy(3), all((*padBuilder).WithLateSpectators, 1))
	watcher := r.spectator("watcher", players[0], anyOf(3))
	r.play(60, append(players, watcher)...)
	r.cut(players[0], players[1:]...)
	r.play(10*second, players[1:]...)
	r.play(second, players[0], watcher)
	require.Less(t, watcher.CurrentFrame(), players[1].ConfirmedFrame()+second, "so the others have a row for its place")

	players[0].p2p.Leave()
	await[rollback.SnapshotLoadedEvent](watcher, 3*second)
	r.run(3 * second)
	f := watcher.ConfirmedFrame()
	assert.Equal(t, players[1].played[f].digest, watcher.played[f].digest)
	assert.Empty(t, eventsOf[rollback.DesyncDetectedEvent](watcher))
}

func TestARemovedSpectatorDoesNotTryTheOthers(t *testing.T) {
	r := newRig(t, 2)
	players := r.players(2, watchedBy(2), all((*padBuilder).WithLateSpectators, 1))
	watcher := r.spectator("watcher", players[0], anyOf(2))
	r.play(60, append(players, watcher)...)
	require.NoError(t, players[0].p2p.DisconnectPlayer(2))
	r.run(2 * second)
	assert.ErrorIs(t, watcher.Err(), rollback.ErrRefused)
	assert.Zero(t, players[1].p2p.NumSpectators())
}

func TestAViewerWhoCameByTheLogRewindsAndOutlivesItsHost(t *testing.T) {
	v := newVenue[hive](t)
	host := v.start("0", hiveGame, hiveGame.builder().WithLateSpectators(1))
	guest := v.start("1", hiveGame, hiveGame.builder().WithLateSpectators(1))
	v.run(40 * second)
	viewer := v.start("late", hiveGame, hiveGame.builder().WithRewind(10*time.Second).WithOtherHosts("1"))
	remote := viewer.Session.(*rollback.SpectatorSession[uint8, hive])
	v.run(4 * second)
	agreeAt(t, 42*second, host, guest, viewer)

	back, _ := remote.SeekRange()
	assert.InDelta(t, 41*second, int(back), second, "it can go back to where it caught up")
	require.NoError(t, remote.Pause())
	require.NoError(t, remote.Seek(back))
	v.crash(host)
	v.run(second)
	assert.Equal(t, back, remote.CurrentFrame())
	assert.Equal(t, guest.sums[back], sumOf(t, viewer.state))

	remote.ReturnToLive()
	v.run(10 * second)
	assert.True(t, remote.Live())
	agreeAt(t, 50*second, guest, viewer)
}
