package blackbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

func TestSleeperReadsBeforeItJudgesTimeouts(t *testing.T) {
	r, ps := underWay(t, 2, only(1, timeout(time.Minute)))
	ps[0].frozen = true
	r.run(5 * second)
	ps[0].frozen = false
	r.play(second, ps...)
	r.sound(ps...)
}

func TestClockStepsDropNobody(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour, 5 * time.Second, 1000 * time.Hour} {
		r := newRig(t, 2)
		var offset time.Duration
		ps := r.players(3, only(0, all((*padBuilder).WithClock, func() time.Time { return r.now.Add(offset) })))
		r.play(2*second, ps...)
		offset = step
		ps[0].PollRemoteClients()
		for range 2 * second {
			r.run(1)
			for i, p := range ps[:2] {
				stats, err := p.p2p.NetworkStats(rollback.PlayerHandle(1 - i))
				require.NoError(t, err)
				require.InDelta(t, 0.1, stats.Ping.Seconds(), 0.1, step)
				require.GreaterOrEqual(t, min(int(stats.Jitter), stats.BytesSentPerSecond), 0)
			}
		}
		r.play(10, ps...)
		r.sound(ps...)
	}
}

func TestLongStallOverflowsNoCounter(t *testing.T) {
	long(t)
	// More packets than a short sequence number counts, heard and unheard.
	for _, heard := range []bool{true, false} {
		r, ps := underWay(t, 2, timeout(24*time.Hour))
		ps[1].polling = true
		if !heard {
			r.cut(ps[0], ps[1])
		}
		for ps[0].sock.seqs["peer1"] < 70_000 {
			r.now = r.now.Add(200 * time.Millisecond)
			r.run(1)
		}
		r.heal(ps[0], ps[1])
		ps[1].polling = false
		r.play(3*second, ps...)
		r.sound(ps...)
		before := ps[0].CurrentFrame()
		r.run(2 * second)
		assert.Greater(t, ps[0].CurrentFrame()-before, rollback.Frame(110))
		assert.InDelta(t, 0, ps[0].p2p.FramesAhead(), 3)
	}
}

func TestResumesAfterEveryAckIsLostForASecond(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps, watcher := watched(t, 2, mode)
		r.net.Cut(ps[1].addr, ps[0].addr)
		r.net.Cut(watcher.addr, ps[0].addr)
		r.run(second)
		r.heal(ps[0], ps[1], watcher)
		r.play(second, r.peers...)
		r.sound(r.peers...)
	})
}

func TestLostChecksumsAreSentAgainWhileInputsFlow(t *testing.T) {
	r, ps := underWay(t, 2, sumEvery(30))
	ps[1].corruptAt(25)
	ps[1].sock.lose = func(packet []byte, _ socket.Addr) bool {
		var p wire.Packet
		return p.Parse(packet) == nil && p.Has&wire.HasSums != 0
	}
	r.run(second)
	require.Empty(t, eventsOf[rollback.DesyncDetectedEvent](ps[0]))
	ps[1].sock.lose = nil
	assert.EqualValues(t, 30, await[rollback.DesyncDetectedEvent](ps[0], 20).Frame)
}

func TestLargeInputsSurviveALongRoundTripAndAnOutage(t *testing.T) {
	r := newRig(t, 12)
	r.script = chatting
	ps := r.players(3, window(60), delay(30), watchedBy(3))
	r.spectator("watcher", ps[0])
	r.play(60, r.peers...)
	r.cut(ps[0], r.peers[1:]...)
	r.run(90)
	r.heal(ps[0], r.peers[1:]...)
	r.play(100, r.peers...)
	r.sound(r.peers...)
}

func TestPollingIsHarmlessAtAnyRate(t *testing.T) {
	sent := func(polls int) wire.Seq {
		r, ps := underWay(t, 2)
		for range 2 * second {
			for range polls {
				ps[0].PollRemoteClients()
			}
			r.run(1)
		}
		r.agree(ps...)
		return ps[0].sock.seqs["peer1"]
	}
	assert.InEpsilon(t, int(sent(0)), int(sent(50)), 0.1)
}

func TestTimersKeepTheirRatesAtALowFPS(t *testing.T) {
	for _, fps := range []int{1, 2, 5} {
		r := newRig(t, 1)
		slow := all((*padBuilder).WithFPS, fps)
		ps := r.players(2, slow)
		lonely := r.player(2, 3, slow, all((*padBuilder).WithMatchID, 1))
		lonely.sock.recording = true
		var sent wire.Seq
		var sentAt time.Time
		for n := range 10 * second {
			for _, p := range r.peers {
				p.polling = n%(second/fps) != 0
			}
			r.run(1)
			if seq := ps[0].sock.seqs["peer1"]; seq != sent || sent == 0 {
				sent, sentAt = seq, r.now
			}
			require.LessOrEqual(t, r.now.Sub(sentAt), 200*time.Millisecond, "keep-alives at %d FPS", fps)
			if n == 2*second {
				lonely.sock.recorded = nil
			}
		}
		r.agree(ps...)
		assert.Empty(t, eventsOf[rollback.NetworkInterruptedEvent](ps[0]), fps)
		assert.LessOrEqual(t, len(lonely.sock.recorded), 2*8*10, "hellos to two peers in 8 s at %d FPS", fps)
	}
}

// A headless match or a test plays thousands of frames in one tick of the clock.
func TestPlayThatOutrunsTheClock(t *testing.T) {
	long(t)
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, interval := range []int{0, 60} {
			r := newRig(t, 0)
			settings := []setup{mode, sumEvery(interval), all((*padBuilder).WithClock, func() time.Time { return time.Time{} })}
			ps := r.players(4, append(settings, watchedBy(4))...)
			watcher := r.spectator("watcher", ps[0], settings...)
			r.play(3000, r.peers...)
			r.sound(r.peers...)

			require.NoError(t, ps[0].p2p.DisconnectPlayer(3))
			r.play(10, ps[0], ps[1], ps[2], watcher)

			for _, p := range ps[:2] {
				p.p2p.Leave()
				p.polling = true
			}
			r.reach(rollback.StateEnded, 20, ps[0], ps[1], watcher)
			assert.NoError(t, watcher.Err())
			assert.Equal(t, ps[0].ConfirmedFrame(), watcher.ConfirmedFrame())
		}
	})
}

func TestSpinningOnAStalledSessionFloodsNobody(t *testing.T) {
	r, ps := underWay(t, 2)
	r.conditions(socket.Conditions{Delay: ticks(20)})
	before := ps[0].sock.seqs["peer1"]
	for range 2 * second {
		for range 50 {
			ps[0].tick()
		}
		r.run(1)
	}
	assert.Less(t, int(ps[0].sock.seqs["peer1"]-before), 2*2*second)
}
