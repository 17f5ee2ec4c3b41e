package blackbox_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Every wait ends promptly, and the game is told its true cause.

func TestARejoinerLearnsPromptlyThatTheMatchIsGone(t *testing.T) {
	for name, c := range map[string]struct {
		exit   func(*peer)
		within int
	}{
		"Leave":   {func(p *peer) { p.p2p.Leave() }, second / 2},
		"Close":   {func(p *peer) { require.NoError(t, p.Close()) }, second / 2},
		"a crash": {(*peer).crash, 5 * second},
	} {
		t.Run(name, func(t *testing.T) {
			r, ps := thinLine(t, 500_000, 2e6)
			ps[1].crash()
			back := r.comeback(1, 2, addrOf(1), lockstep, sumEvery(0))
			r.run(second)
			require.Zero(t, back.snapshots)
			c.exit(ps[0])
			r.reach(rollback.StateEnded, c.within, back)
			back.endedWith(rollback.ErrMatchGone)
		})
	}
}

func TestAPlayerWhoReturnsAfterTheWindowIsToldSo(t *testing.T) {
	r, ps := underWay(t, 2, tokens, waitsTenSeconds)
	ps[1].crash()
	r.reach(rollback.StateEnded, 13*second, ps[0])
	back := r.comeback(1, 2, addrOf(1), waitsTenSeconds)
	r.reach(rollback.StateEnded, 10, back)
	back.endedWith(rollback.ErrMatchGone)
}

func TestASpectatorWaitsAsLongAsThePlayers(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, all((*padBuilder).WithPreset, rollback.PresetInternet), watchedBy(2))
	watcher := r.spectator("watcher", ps[0])
	r.play(20, r.peers...)
	r.cut(ps[0], ps[1], watcher)
	r.run(4 * second)
	r.heal(ps[0], ps[1], watcher)
	r.play(second, r.peers...)
	r.sound(r.peers...)
}

func TestASpectatorEndsWithoutAnErrorOnlyIfItHasEveryFrame(t *testing.T) {
	for name, c := range map[string]struct {
		host setup
		want error
	}{
		"the last frames in flight": {delay(0), nil},
		"frames held back":          {all((*padBuilder).WithBroadcastDelay, 200*time.Millisecond), rollback.ErrHostLost},
	} {
		t.Run(name, func(t *testing.T) {
			r, ps, watcher := watched(t, 2, c.host)
			r.net.Cut(ps[0].addr, watcher.addr)
			r.run(10)
			r.net.Heal(ps[0].addr, watcher.addr)
			require.NoError(t, ps[0].Close())
			r.reach(rollback.StateEnded, second, watcher)
			watcher.endedWith(c.want)
			assert.Equal(t, c.want == nil, watcher.ConfirmedFrame() == ps[0].ConfirmedFrame())
		})
	}
}

func TestASpectatorBehindADelayPlaysOnWhileItIsRepaired(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, watchedBy(2), all((*padBuilder).WithBroadcastDelay, 30*time.Second))
	watcher := r.spectator("watcher", ps[0], repairing)
	r.run(37 * second)
	watcher.world.Gold, watcher.corrupted = 7, true
	assert.Less(t, r.longestStall(7*second, watcher), second/2)
	assert.Zero(t, watcher.world.Gold)
	assert.Equal(t, rollback.SyncInSync, watcher.watch.SyncHealth().Status)
	assert.InDelta(t, 30*second, int(ps[0].CurrentFrame()-watcher.CurrentFrame()), 30)
}

// denied is a socket that the system does not let send.
type denied struct {
	*tap
	on bool
}

var errDenied = errors.New("no route to host")

func (s *denied) SendTo(packet []byte, to socket.Addr) error {
	if s.on {
		return errDenied
	}
	return s.tap.SendTo(packet, to)
}

func TestATimeoutSaysThatEverySendFailed(t *testing.T) {
	for played, want := range map[int]error{0: rollback.ErrSyncTimeout, second: rollback.ErrReconnectTimeout} {
		r := newRig(t, 2)
		sock := &denied{tap: r.listen(addrOf(0))}
		a := r.newPeer(sock.tap)
		var err error
		a.p2p, err = r.builder(0, oneEach(2), waitsTenSeconds).WithViolationObserver(&a.violations).StartP2PSession(sock)
		require.NoError(t, err)
		a.Session = a.p2p
		b := r.player(1, 2, waitsTenSeconds)
		r.run(played)
		sock.on, b.frozen = true, true
		r.reach(rollback.StateEnded, 61*second, a)
		a.endedWith(want)
		assert.ErrorIs(t, a.Err(), errDenied)
		assert.NotContains(t, a.Err().Error(), "check the address")
		assert.Equal(t, played > 0, a.violations.HasViolation(rollback.ViolationSynchronization))
	}
}

func TestTheGameIsToldWhomTheMatchWaitsFor(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps := underWay(t, 4, mode, unequalDelays)
		ps[2].polling = true
		r.run(second)
		others := without(ps, ps[2])
		for _, ended := range [][]rollback.StallEndedEvent{nil, {{Addr: "peer2", Handles: handles(2)}}} {
			for _, p := range others {
				assert.Equal(t, []rollback.StalledEvent{{Addr: "peer2", Handles: handles(2)}}, eventsOf[rollback.StalledEvent](p))
				assert.Equal(t, ended, eventsOf[rollback.StallEndedEvent](p))
			}
			r.run(5 * second)
			ps[2].polling = false
			r.play(30, ps...)
		}
	})
}

func TestASilentPeerIsNotSaidToBeConnected(t *testing.T) {
	r, ps := underWay(t, 2)
	ps[1].crash()
	r.play(10, ps[0])
	assert.Empty(t, eventsOf[rollback.StalledEvent](ps[0]))
}

func TestStatsShowWhoSlowsTheRoom(t *testing.T) {
	for _, pacing := range []rollback.Pacing{rollback.PaceBySkipping, rollback.PaceByInterval, rollback.PaceManually} {
		r := newRig(t, 2)
		ps := r.players(4, all((*padBuilder).WithPacing, pacing))
		due := make([]time.Time, len(ps))
		for end := r.now.Add(15 * time.Second); r.now.Before(end); r.now = r.now.Add(time.Millisecond / 4) {
			for i, p := range ps {
				if r.now.Before(due[i]) {
					continue
				}
				p.events = nil
				p.tick()
				interval := p.TickInterval()
				for _, e := range eventsOf[rollback.WaitRecommendationEvent](p) {
					interval += ticks(e.SkipFrames)
				}
				if i == 2 {
					interval = max(interval, time.Second/56)
				}
				due[i] = r.now.Add(interval)
			}
		}
		for h, want := range map[rollback.PlayerHandle]float64{1: 60, 2: 56, 3: 60} {
			stats, err := ps[0].p2p.NetworkStats(h)
			require.NoError(t, err)
			assert.InDelta(t, want, stats.RemoteFPS, 1, "%v, player %d", pacing, h)
			assert.EqualValues(t, 60, stats.LocalFPS)
		}
	}
}

func TestARejoinerIsSynchronizingUntilItHasJoined(t *testing.T) {
	r, ps := underWay(t, 2, tokens)
	ps[1].crash()
	back := r.comeback(1, 2, addrOf(1))
	r.reach(rollback.StateRunning, 5*second, back)
	assert.NotEmpty(t, eventsOf[rollback.JoinedEvent](back))
}

func TestAGameThatAdvancesOnlyWhileRunningCanRejoin(t *testing.T) {
	r, ps := underWay(t, 2, tokens)
	ps[1].crash()
	back := r.comeback(1, 2, addrOf(1))
	r.until("it has joined", 5*second, func() bool {
		back.polling = back.CurrentState() != rollback.StateRunning
		return len(eventsOf[rollback.JoinedEvent](back)) > 0
	})
	r.joins(back, ps[0])
}
