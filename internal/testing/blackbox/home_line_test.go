package blackbox_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Transfers on a home line: 2 Mbit/s out of peer 0, shared by all its links.

func homeLine(queueMS int) socket.Conditions {
	const bytesASecond = 2e6 / 8
	return socket.Conditions{Delay: ticks(2), Bandwidth: bytesASecond, QueueBytes: bytesASecond * queueMS / 1000}
}

// atHome is a match of two in lockstep, so that a large state is cheap to play.
func atHome(t *testing.T, stateBytes int, line socket.Conditions) (r *rig, ps []*peer, watch func(name string) *peer) {
	r = newRig(t, 2)
	ps = r.players(2, lockstep, delay(8), sumEvery(0), lateSpectators(32))
	ps[0].world.Blob = noise(stateBytes)
	r.link(ps[0], ps[1], line)
	r.play(second, ps...)
	return r, ps, func(name string) *peer {
		watcher := r.spectator(socket.Addr(name), ps[0], sumEvery(0))
		r.link(ps[0], watcher, line)
		return watcher
	}
}

func TestLateSpectatorsGetInInTurnOnOneDownloadEach(t *testing.T) {
	long(t)
	for _, c := range []struct{ spectators, stateBytes, queueMS int }{{8, 1 << 20, 30}, {20, 1 << 20, 300}, {1, 16 << 20, 100}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			r, ps, watch := atHome(t, c.stateBytes, homeLine(c.queueMS))
			var watchers []*peer
			for i := range c.spectators {
				watchers = append(watchers, watch(fmt.Sprint("late", i)))
			}
			took := r.until("all have a state", 300*second, each(watchers, func(p *peer) bool { return p.snapshots > 0 }))
			stalls := ps[1].p2p.Stats().Stalls
			r.until("all are level", 300*second, each(watchers, func(p *peer) bool { return p.CurrentFrame() > ps[0].CurrentFrame()-second }))
			r.sound(r.peers...)
			sent := 0
			for _, w := range watchers {
				assert.Equal(t, 1, w.snapshots)
				sent += ps[0].sock.bytesTo[w.addr]
			}
			t.Logf("%v, %.2f times the bytes, %d stalls", ticks(took), float64(sent)/float64(c.spectators*c.stateBytes), stalls)
			assert.Less(t, sent, c.spectators*c.stateBytes*3/2)
			assert.Less(t, int(stalls), took/100)
		})
	}
}

func TestASpectatorCanShowHowFarItHasGot(t *testing.T) {
	r, _, watch := atHome(t, 1<<20, homeLine(100))
	late := watch("late")
	var last [2]float64
	steps := 0
	r.until("it is level with its host", 30*second, func() bool {
		received, played := late.watch.Progress()
		require.GreaterOrEqual(t, received, last[0])
		if now := [2]float64{received, played}; now != last {
			last = now
			steps++
		}
		return last == [2]float64{1, 1} && late.CurrentFrame() > 5*second
	})
	assert.Greater(t, steps, 100)
	assert.Equal(t, rollback.StateRunning, late.CurrentState())
}

func TestManySpectatorsOnAShortLineStallNoPlayer(t *testing.T) {
	long(t)
	for _, c := range []struct{ spectators, kbit, queueMS int }{
		{1, 1000, 100}, {8, 1000, 100}, {32, 1000, 30}, {32, 1000, 100}, {32, 1000, 300}, {16, 256, 100},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			line := socket.Conditions{Delay: ticks(2), Bandwidth: c.kbit * 1000 / 8, QueueBytes: c.kbit / 8 * c.queueMS}
			r := newRig(t, 2)
			ps := r.players(2, lateSpectators(c.spectators))
			host := ps[0]
			r.link(host, ps[1], line)
			r.play(second, ps...)
			stalls := ps[1].p2p.Stats().Stalls
			var watchers []*peer
			for i := range c.spectators {
				watchers = append(watchers, r.spectator(socket.Addr(fmt.Sprint("late", i)), host))
				r.link(host, watchers[i], line)
				r.run(second / 6)
			}
			r.run(5 * second)

			const length, headers = 15 * second, 28
			bytes, waits := 0, 0
			host.sock.lose = func(packet []byte, to socket.Addr) bool {
				if to != ps[1].addr {
					bytes += len(packet) + headers
				}
				return false
			}
			for range length {
				before := watchers[0].CurrentFrame()
				r.run(1)
				if watchers[0].CurrentFrame() == before {
					waits++
				}
			}
			t.Logf("%.1f kbit/s each, %d waits, %d behind", float64(bytes)*8/1000/ticks(length).Seconds()/float64(c.spectators), waits, host.CurrentFrame()-watchers[0].CurrentFrame())
			assert.Equal(t, stalls, ps[1].p2p.Stats().Stalls)
			assert.Less(t, waits, length/50, "a spectator plays smoothly")
			for _, w := range watchers {
				assert.Greater(t, w.CurrentFrame(), host.CurrentFrame()-second/2)
			}
			r.sound(r.peers...)
			r.agree(r.peers...)
		})
	}
}
