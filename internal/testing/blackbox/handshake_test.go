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

func TestConnectsWhenTheRoundTripOutlastsTheRetries(t *testing.T) {
	for _, latency := range []int{15, 50, 100} {
		r := newRig(t, latency)
		ps := r.players(2, timeout(10*time.Second))
		r.play(10, ps...)
		r.sound(ps...)
	}
}

func TestConnectsWhenOneSideFinishesFirst(t *testing.T) {
	for passed := range 14 {
		r := newRig(t, 2)
		ps := r.players(2)
		hellos := 0
		// Everything but hellos flows, so it must not hold back their timer.
		ps[0].sock.lose = func(packet []byte, _ socket.Addr) bool {
			hellos++
			return wire.IsHello(packet) && hellos > passed
		}
		r.run(second)
		ps[0].sock.lose = nil
		r.play(10, ps...)
		r.sound(ps...)
	}
}

func TestConnectsWhenOneStartsTenSecondsLate(t *testing.T) {
	for n := 2; n <= 3; n++ {
		r := newRig(t, 2)
		for i := range n - 1 {
			r.player(i, n)
		}
		r.run(10 * second)
		assert.Equal(t, rollback.StateSynchronizing, r.peers[0].CurrentState())
		r.player(n-1, n)
		r.play(10, r.peers...)
		r.sound(r.peers...)
	}
}

func TestSyncTimeoutNamesWhoNeverAnswered(t *testing.T) {
	r := newRig(t, 2)
	a, patient := r.player(0, 3), r.player(1, 3, all((*padBuilder).WithSyncTimeout, 0))
	lonely := r.spectator("watcher", &peer{Session: a.Session, addr: "nowhere"})
	assert.InDelta(t, 60*second, r.reach(rollback.StateEnded, 61*second, a, lonely), 2)
	a.endedWith(rollback.ErrSyncTimeout)
	assert.ErrorContains(t, a.Err(), "peer2")
	assert.NotContains(t, a.Err().Error(), "peer1")
	lonely.endedWith(rollback.ErrSyncTimeout)
	assert.ErrorContains(t, lonely.Err(), "nowhere")
	r.run(60 * second)
	assert.NotEqual(t, rollback.StateEnded, patient.CurrentState(), "%v", patient)
}

func TestBothSidesNameTheSettingThatDiffers(t *testing.T) {
	for _, c := range []struct {
		owners []int
		other  setup
		words  []string
	}{
		{oneEach(2), all((*padBuilder).WithGameVersion, "1.1"), []string{"game version", `"1.1"`, `""`}},
		{oneEach(2), all((*padBuilder).WithFPS, 50), []string{"FPS", "50", "60"}},
		{oneEach(2), sumEvery(15), []string{"interval", "15", "60"}},
		{oneEach(2), all((*padBuilder).WithReconnectWindow, time.Minute), []string{"reconnect window", "1m", "0s"}},
		{[]int{0, 1, 1}, delay(0), []string{"player", "2", "3"}},
		{[]int{1, 0}, delay(0), []string{"0", "1"}},
	} {
		r := newRig(t, 0)
		r.conditions(badNetwork)
		r.player(0, 2)
		r.startOn(r.listen(addrOf(1)), r.builder(1, c.owners, c.other))
		r.reach(rollback.StateEnded, 3*second, r.peers...)
		for _, p := range r.peers {
			p.endedWith(rollback.ErrIncompatiblePeer)
			for _, word := range c.words {
				assert.ErrorContains(t, p.Err(), word)
			}
		}
	}
}

func TestBothSidesLearnOfAMismatchThoughTheFirstExitsAtOnce(t *testing.T) {
	for late := range 20 {
		r := newRig(t, 2)
		r.player(0, 2)
		r.run(late)
		r.player(1, 2, all((*padBuilder).WithFPS, 50))
		r.until("both have ended", 3*second, func() bool {
			for _, p := range r.peers {
				p.frozen = p.CurrentState() == rollback.StateEnded
			}
			return r.peers[0].frozen && r.peers[1].frozen
		})
		assert.ErrorIs(t, r.peers[0].Err(), rollback.ErrIncompatiblePeer)
		assert.ErrorIs(t, r.peers[1].Err(), rollback.ErrIncompatiblePeer)
	}
}

func TestBothSidesNameTheInputTypeThatDiffers(t *testing.T) {
	long(t)
	r := newRig(t, 2)
	a := r.player(0, 2)
	b, err := rollback.NewSessionBuilder[int32, int]().WithClock(r.clock).
		AddPlayer(rollback.Remote(a.addr), 0).AddPlayer(rollback.Local(), 1).StartP2PSession(r.listen(addrOf(1)))
	require.NoError(t, err)
	for range second {
		r.run(1)
		b.PollRemoteClients()
	}
	for _, err := range []error{a.Err(), b.Err()} {
		assert.ErrorIs(t, err, rollback.ErrIncompatiblePeer)
		assert.Regexp(t, "input.*32", err)
	}
}

func TestMismatchCountsOnlyOnceOurNonceIsEchoed(t *testing.T) {
	r := newRig(t, 2)
	a := r.player(0, 2)
	r.run(1)
	hello := wire.Hello{Request: true, Version: wire.Version + 6, Nonce: 77}
	a.sock.inject(hello.Append(nil, 0), addrOf(1))
	r.run(5)
	require.Equal(t, rollback.StateSynchronizing, a.CurrentState())
	hello.Echo = a.sock.nonces[addrOf(1)]
	a.sock.inject(hello.Append(nil, 0), addrOf(1))
	r.reach(rollback.StateEnded, 3*second, a)
	a.endedWith(rollback.ErrIncompatiblePeer)
	assert.Regexp(t, fmt.Sprint("protocol version.*", wire.Version+6), a.Err())
}

func TestRematchIgnoresTheLastMatchsPackets(t *testing.T) {
	for id := range uint64(2) {
		r := newRig(t, 2)
		old := r.players(2)
		old[1].sock.recording = true
		r.play(30, old...)
		for _, p := range old {
			require.NoError(t, p.Close())
		}
		old[1].sock.recording = false
		r.peers, r.matchID, r.script = nil, id, counting
		for i, p := range old {
			r.startOn(p.sock, r.builder(i, oneEach(2)))
		}
		for range 3 {
			old[1].sock.replayTo(r.peers[0])
			r.play(20, r.peers...)
		}
		r.sound(r.peers...)
	}
}

func TestRestartedPeerDoesNotBeginAtFrameZero(t *testing.T) {
	r, ps := underWay(t, 2)
	ps[1].crash()
	again := r.player(1, 2, all((*padBuilder).WithSyncTimeout, 4*time.Second))
	r.reach(rollback.StateEnded, 5*second, again)
	assert.ErrorContains(t, again.Err(), "already running")
	assert.Empty(t, again.played)
	r.play(20, ps[0])
}

func TestConnectsWhenAPeerRestartsInTheLobby(t *testing.T) {
	r := newRig(t, 2)
	a, b := r.player(0, 3), r.player(1, 3)
	r.run(second)
	b.crash()
	r.run(5 * second)
	b = r.player(1, 3)
	r.run(second)
	c := r.player(2, 3)
	r.play(10, a, b, c)
	assert.False(t, a.absent(1, 5))
}
