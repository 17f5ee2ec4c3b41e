package blackbox_test

import (
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// endedWith checks all that a session promises once it is over. cause may be nil.
func (p *peer) endedWith(cause error) {
	t := p.rig.t
	t.Helper()
	require.Equal(t, rollback.StateEnded, p.CurrentState(), "%v", p)
	require.ErrorIs(t, p.Err(), cause)
	errs := []error{errorOf(p.AdvanceFrame())}
	for _, h := range p.LocalPlayerHandles() {
		errs = append(errs, p.AddLocalInput(h, pad{}))
	}
	for _, err := range errs {
		assert.ErrorIs(t, err, rollback.ErrSessionEnded)
		assert.False(t, rollback.IsWaiting(err))
		if cause != nil {
			assert.ErrorIs(t, err, p.Err())
		}
	}
}

func TestLeaveDeliversEveryInputAndChecksum(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 0)
		r.conditions(badNetwork)
		ps := r.players(3, mode, delay(2), sumEvery(10))
		r.play(55, ps...)
		leaver := ps[0]
		verified := leaver.p2p.LastVerifiedFrame()
		leaver.p2p.Leave()
		leaver.p2p.Leave()
		leaver.polling = true
		r.reach(rollback.StateEnded, 2*second, leaver)
		leaver.endedWith(nil)
		leaver.crash()
		r.play(30, ps[1:]...)
		r.agree(ps[1], leaver)
		for _, p := range ps[1:] {
			assert.Equal(t, []rollback.DisconnectedEvent{{
				Addr: "peer0", Handles: handles(0), LastFrame: rollback.Frame(len(leaver.taken) + 1), Reason: rollback.DisconnectLeft,
			}}, eventsOf[rollback.DisconnectedEvent](p))
			assert.GreaterOrEqual(t, p.p2p.LastVerifiedFrame(), verified)
		}
	})
}

func TestInputTakenJustBeforeLeaveIsPlayed(t *testing.T) {
	r, ps := byHand(t, 2)
	r.play(10, ps...)
	last := ps[0].CurrentFrame()
	require.NoError(t, ps[0].AddLocalInput(0, pad{Text: "gg"}))
	ps[0].p2p.Leave()
	r.play(10, ps[1])
	assert.Equal(t, "gg", ps[1].played[last].inputs[0].Input.Text)
	assert.Equal(t, last, ps[0].CurrentFrame(), "no further frame is played")
}

func TestEveryoneVerifiesTheLastFrameAndLeaves(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 0)
		r.conditions(badNetwork)
		ps := r.players(4, mode, sumEvery(20), watchedBy(4))
		watcher := r.spectator("watcher", ps[0], sumEvery(20))
		r.until("all have left", 30*second, func() bool {
			for _, p := range ps {
				if p.frozen = p.CurrentState() == rollback.StateEnded; p.p2p.LastVerifiedFrame() >= 60 {
					p.p2p.Leave()
				}
			}
			return each(r.peers, func(p *peer) bool { return p.CurrentState() == rollback.StateEnded })()
		})
		r.agree(r.peers...)
		assert.GreaterOrEqual(t, watcher.ConfirmedFrame(), rollback.Frame(59))
		for _, p := range r.peers {
			p.endedWith(nil)
			for _, e := range eventsOf[rollback.DisconnectedEvent](p) {
				assert.Equal(t, rollback.DisconnectLeft, e.Reason, "%v", p)
			}
		}
	})
}

func TestLeaveGivesUpAfterFiveSeconds(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, timeout(ticks(60*second)))
	r.play(10, ps...)
	ps[1].crash()
	ps[0].p2p.Leave()
	assert.InDelta(t, 5*second, r.reach(rollback.StateEnded, 6*second, ps[0]), 2)
	ps[0].endedWith(nil)
}

func TestLeaveBeforeTheHandshakeEndsAtOnce(t *testing.T) {
	r := newRig(t, 2)
	a := r.player(0, 2)
	r.run(5)
	a.p2p.Leave()
	r.run(1)
	a.endedWith(nil)
}

func TestCloseSaysGoodbyeAndLeavesTheSocketAlone(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2)
	r.play(10, ps...)
	a := ps[0]
	require.NoError(t, a.Close())
	require.NoError(t, a.Close())
	reads := a.sock.reads
	assert.Equal(t, rollback.DisconnectLeft, await[rollback.DisconnectedEvent](ps[1], 3).Reason)
	a.endedWith(nil)
	a.PollRemoteClients()
	a.p2p.Leave()
	assert.Error(t, a.p2p.DisconnectPlayer(1))
	assert.ErrorIs(t, a.p2p.RequestResync(), rollback.ErrSessionEnded)
	assert.ErrorIs(t, rollback.Tick(a.Session, &a.world, func(rollback.PlayerHandle) pad { return pad{} }, (*arena).step), rollback.ErrSessionEnded)
	assert.Equal(t, reads, a.sock.reads, "the socket may be a rematch's by now")
	assert.NoError(t, a.sock.Close(), "it was still open")
}

func TestClosedSocketEndsTheSession(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, watchedBy(2))
	watcher := r.spectator("watcher", ps[0])
	r.play(10, r.peers...)
	for _, p := range []*peer{ps[1], watcher} {
		require.NoError(t, p.sock.Close())
		r.run(1)
		p.endedWith(rollback.ErrSocket)
		assert.ErrorIs(t, p.Err(), net.ErrClosed)
		assert.NoError(t, p.Close())
		assert.ErrorIs(t, p.Err(), rollback.ErrSocket, "Close keeps the cause")
	}
}

// flaky fails a third of its calls.
type flaky struct {
	*tap
	calls, failures uint64
}

func (s *flaky) fails() bool {
	if s.calls++; scramble(0, rollback.Frame(s.calls))%3 != 0 {
		return false
	}
	s.failures++
	return true
}

func (s *flaky) SendTo(packet []byte, to socket.Addr) error {
	if s.fails() {
		return errors.New("no buffer space")
	}
	return s.tap.SendTo(packet, to)
}

func (s *flaky) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	if s.fails() {
		return 0, "", errors.New("connection reset")
	}
	return s.tap.ReceiveFrom(buf)
}

func TestOtherSocketErrorsCountAsLostPackets(t *testing.T) {
	r := newRig(t, 2)
	sock := &flaky{tap: r.listen(addrOf(0))}
	a := r.newPeer(sock.tap)
	var err error
	a.p2p, err = r.builder(0, oneEach(2)).StartP2PSession(sock)
	require.NoError(t, err)
	a.Session = a.p2p
	r.play(60, a, r.player(1, 2))
	r.sound(r.peers...)
	assert.Equal(t, sock.failures, a.p2p.Stats().Dropped.SocketError)
}
