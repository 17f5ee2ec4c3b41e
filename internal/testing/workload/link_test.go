package workload

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// pair is two peers whose ticks are out of phase, stepped a millisecond at a time.
type pair struct {
	t       *testing.T
	now     time.Duration
	network *socket.Network
	peers   [2]*Peer
	due     [2]time.Duration
	eager   bool // they poll every millisecond
	delays  []int
}

func newPair(t *testing.T, link socket.Conditions, phase time.Duration, adjust func(*Builder)) *pair {
	p := &pair{t: t, due: [2]time.Duration{0, phase}}
	clock := func() time.Time { return time.Unix(0, int64(p.now)) }
	p.network = socket.NewNetwork(uint64(phase), clock)
	require.NoError(t, p.network.SetConditions(link))
	for i := range p.peers {
		sock, err := p.network.Listen(addrOf(i))
		require.NoError(t, err)
		b := seated[State](2, i).WithClock(clock)
		adjust(b)
		p.peers[i] = &Peer{handle: rollback.PlayerHandle(i), pad: NewPad(i)}
		p.peers[i].Session, err = b.StartP2PSession(sock)
		require.NoError(t, err)
	}
	return p
}

func (p *pair) run(length time.Duration) {
	for end := p.now + length; p.now < end; p.now += ms {
		for i, peer := range p.peers {
			if p.now < p.due[i] {
				if p.eager {
					peer.Session.PollRemoteClients()
				}
				continue
			}
			p.due[i] += Tick
			s := peer.Session
			input := func(rollback.PlayerHandle) Input { return peer.pad.At(s.CurrentFrame()) }
			require.NoError(p.t, rollback.Tick(s, &peer.State, input, (*State).Step))
			for _, event := range s.Events() {
				if e, ok := event.(rollback.InputDelayChangedEvent); ok && i == 0 {
					p.delays = append(p.delays, e.Delay)
				}
			}
		}
	}
}

func TestPingIsCloseToTheTruth(t *testing.T) {
	for _, eager := range []bool{true, false} {
		for oneWay := time.Duration(0); oneWay < 90*ms; oneWay += 7300 * time.Microsecond {
			p := newPair(t, socket.Conditions{Delay: oneWay}, oneWay%Tick, func(*Builder) {})
			p.eager = eager
			p.run(3 * time.Second)
			tolerance := Tick
			if eager {
				tolerance = 2 * ms
			}
			for i, peer := range p.peers {
				stats, err := peer.Session.NetworkStats(rollback.PlayerHandle(1 - i))
				require.NoError(t, err)
				assert.InDelta(t, 2*oneWay, stats.Ping, float64(tolerance), "one way %v, eager %v", oneWay, eager)
			}
		}
	}
}

func TestPollingOftenCostsNoPackets(t *testing.T) {
	rate := func(eager bool) int {
		p := newPair(t, socket.Conditions{Delay: 50 * ms}, 5*ms, func(*Builder) {})
		p.eager = eager
		p.run(10 * time.Second)
		stats, err := p.peers[0].Session.NetworkStats(1)
		require.NoError(t, err)
		return stats.BytesSentPerSecond
	}
	assert.InEpsilon(t, rate(false), rate(true), 0.05)
}

func TestAutomaticDelayFollowsTheLinkAndChangesRarely(t *testing.T) {
	p := newPair(t, socket.Conditions{Delay: 10 * ms}, 5*ms, func(b *Builder) { b.WithAutoInputDelay(1, 6, 3) })
	link := func(c socket.Conditions, length time.Duration) (changes []int, meanDepth float64) {
		require.NoError(t, p.network.SetConditions(c))
		p.delays = nil
		p.run(length / 2)
		before := p.peers[1].Session.Stats()
		p.run(length / 2)
		after := p.peers[1].Session.Stats()
		return p.delays, float64(after.ResimulatedFrames-before.ResimulatedFrames) / float64(max(after.Rollbacks-before.Rollbacks, 1))
	}
	changes, _ := link(socket.Conditions{Delay: 10 * ms}, 10*time.Second)
	assert.Empty(t, changes, "the least delay is enough")

	changes, depth := link(socket.Conditions{Delay: 90 * ms, Jitter: 20 * ms}, time.Minute)
	require.NotEmpty(t, changes)
	assert.LessOrEqual(t, len(changes), 3)
	assert.IsIncreasing(t, changes)
	assert.InDelta(t, 4, changes[len(changes)-1], 1)
	assert.LessOrEqual(t, depth, 3.0)

	changes, _ = link(socket.Conditions{Delay: 20 * ms, Jitter: 20 * ms}, 700*ms)
	assert.Empty(t, changes, "a short calm is not believed")

	changes, _ = link(socket.Conditions{Delay: 200 * ms}, 20*time.Second)
	assert.Equal(t, 6, changes[len(changes)-1], "the most delay")

	changes, _ = link(socket.Conditions{Delay: 10 * ms}, 30*time.Second)
	assert.LessOrEqual(t, len(changes), 2)
	assert.Equal(t, 1, changes[len(changes)-1])

	require.NoError(t, p.peers[0].Session.SetInputDelay(0, 2))
	changes, _ = link(socket.Conditions{Delay: 200 * ms}, 10*time.Second)
	assert.Empty(t, changes, "the game has taken over")
}

func TestAutomaticDelayRunsLockstepAtFullSpeed(t *testing.T) {
	for oneWay := time.Duration(0); oneWay <= 100*ms; oneWay += 4100 * time.Microsecond {
		for phase := time.Duration(0); phase < Tick; phase += 4 * ms {
			p := newPair(t, socket.Conditions{Delay: oneWay}, phase, func(b *Builder) { b.WithMaxPredictionWindow(0).WithAutoInputDelay(0, 20, 0) })
			p.run(4 * time.Second)
			before := p.peers[0].Session.CurrentFrame()
			p.run(3 * time.Second)
			assert.InDelta(t, 180, int(p.peers[0].Session.CurrentFrame()-before), 1, "one way %v, phase %v, delays %v", oneWay, phase, p.delays)
			assert.LessOrEqual(t, p.delays[len(p.delays)-1], int(oneWay/Tick)+3)
		}
	}
}
