package reliable

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests in this file log their figures: go test -v -run Pace -scale 10.

func TestPaceOfAColdMegabyte(t *testing.T) {
	for _, tc := range []struct {
		name        string
		path        path
		period      time.Duration
		median, p95 time.Duration
	}{
		{"no loss", path{delay: 50 * ms}, 0, 1500 * ms, 1800 * ms},
		{"5% loss", path{delay: 50 * ms, loss: 0.05}, 0, 1700 * ms, 1800 * ms},
		{"5% loss, polled every ms", path{delay: 50 * ms, loss: 0.05}, ms, 1700 * ms, 1800 * ms},
		{"5% loss, 10 ms jitter", path{delay: 45 * ms, jitter: 10 * ms, loss: 0.05}, 0, 1800 * ms, 2200 * ms},
		{"5% loss, 30 ms jitter", path{delay: 35 * ms, jitter: 30 * ms, loss: 0.05}, 0, 2200 * ms, 5000 * ms},
		{"30% loss", path{delay: 50 * ms, loss: 0.3}, 0, 8000 * ms, 20000 * ms},
		{"LAN", path{delay: ms / 4}, 0, 1000 * ms, 1200 * ms},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var took []time.Duration
			for seed := range 30 * *scale {
				l := newLink(t, seed, Config{}, tc.path)
				if tc.period > 0 {
					l.a.period, l.b.period = tc.period, tc.period
				}
				l.feed(1 << 20)
				took = append(took, l.until(10*time.Minute, func() bool { return l.b.got == 1<<20 }))
			}
			t.Logf("median %v, p95 %v, p99 %v, max %v", percentile(took, 50), percentile(took, 95), percentile(took, 99), percentile(took, 100))
			assert.LessOrEqual(t, percentile(took, 50), tc.median)
			assert.LessOrEqual(t, percentile(took, 95), tc.p95)
		})
	}
}

// victim is what some small packets see while a transfer uses their uplink.
type victim struct {
	start, steady []time.Duration // their wait in the queue, in the first 2 s and after
	sent, dropped int
}

func (v *victim) send(p *pipe, now time.Duration) {
	wait, ok := p.enqueue(now, 16)
	v.sent++
	switch {
	case !ok:
		v.dropped++
	case now < 2*time.Second:
		v.start = append(v.start, wait)
	default:
		v.steady = append(v.steady, wait)
	}
}

func (v *victim) loss() float64 { return float64(v.dropped) / float64(v.sent) }

func (v *victim) String() string {
	return fmt.Sprintf("waits %v (median), %v (p95), %v (max), at the start %v (max), loses %.1f%%",
		percentile(v.steady, 50), percentile(v.steady, 95), percentile(v.steady, 100), percentile(v.start, 100), 100*v.loss())
}

// checkSharing runs an endless transfer for 10 s. The game's packet goes first in
// each tick. Another, as from a second program, samples the queue between ticks.
func checkSharing(t *testing.T, p path, minUse float64, prepare func(*link)) {
	const length = 10 * time.Second
	var game, other victim
	seeds, use := 24**scale, 0.0
	for seed := range seeds {
		l := newLink(t, seed, Config{}, p)
		prepare(l)
		l.feed(1 << 30)
		feed, ticks := l.a.onTick, 0
		l.a.onTick = func() {
			if ticks++; ticks%int((tick+ms)/l.a.period) == 0 {
				before := *l.a.out
				other.send(&before, l.now-time.Duration(l.rng.Int64N(int64(l.a.period))))
				game.send(l.a.out, l.now)
			}
			feed()
		}
		l.run(length)
		use += float64(l.b.got) * 8 / 1000 / length.Seconds() / float64(p.kbits) / float64(seeds)
	}
	t.Logf("uses %.0f%%; the game %v; the other %v", 100*use, &game, &other)
	assert.Greater(t, use, minUse)
	assert.Less(t, game.loss(), 0.02)
	assert.Less(t, other.loss(), 0.07) // a tick's burst can fill a shallow queue for a moment
	for _, v := range []*victim{&game, &other} {
		assert.LessOrEqual(t, percentile(v.steady, 50), 20*ms)
		assert.LessOrEqual(t, percentile(v.steady, 95), 45*ms)
		assert.LessOrEqual(t, percentile(v.start, 100), 200*ms)
	}
}

func TestPaceOnASlowUplink(t *testing.T) {
	for _, kbits := range []int{256, 1000, 4000} {
		for _, queue := range []int{1 << 20, 4000} {
			for _, loss := range []float64{0, 0.05} {
				t.Run(fmt.Sprintf("%d kbit, queue %d, loss %v", kbits, queue, loss), func(t *testing.T) {
					use := 0.5
					if queue*8/kbits < 16 { // the queue cannot take a tick's worth of datagrams
						use = 0.3
					}
					checkSharing(t, path{delay: 50 * ms, loss: loss, kbits: kbits, queue: queue}, use, func(*link) {})
				})
			}
		}
	}
}

func TestPaceWithOtherClocksAndPaths(t *testing.T) {
	for name, prepare := range map[string]func(*link){
		"fast clock":      func(l *link) { l.b.drift = 0.005 },
		"slow clock":      func(l *link) { l.b.drift = -0.005 },
		"polled every ms": func(l *link) { l.a.period, l.b.period = ms, ms },
		"short path":      func(l *link) { l.a.out.delay, l.b.out.delay = 5*ms, 5*ms },
	} {
		t.Run(name, func(t *testing.T) {
			checkSharing(t, path{delay: 50 * ms, kbits: 2000, queue: 1 << 20}, 0.5, prepare)
		})
	}
}

func TestPaceFollowsAPathThatChanges(t *testing.T) {
	for name, change := range map[string]func(*pipe){
		"slower": func(p *pipe) { p.kbits = 500 },
		"faster": func(p *pipe) { p.kbits = 8000 },
		"longer": func(p *pipe) { p.delay += 80 * ms },
	} {
		t.Run(name, func(t *testing.T) {
			var waits []time.Duration
			leastUse := 1.0
			for seed := range 3 * *scale {
				l := newLink(t, seed, Config{}, path{delay: 50 * ms, kbits: 2000, queue: 1 << 20})
				l.feed(1 << 30)
				l.run(4 * time.Second)
				change(l.a.out)
				l.run(10 * time.Second)
				got := l.b.got
				for range 400 {
					l.run(10 * ms)
					waits = append(waits, max(l.a.out.freeAt-l.now, 0))
				}
				leastUse = min(leastUse, float64(l.b.got-got)*8/1000/(l.now-14*time.Second).Seconds()/float64(l.a.out.kbits))
			}
			t.Logf("after 10 s it uses at least %.0f%%, with a queue of %v (median)", 100*leastUse, percentile(waits, 50))
			assert.Greater(t, leastUse, 0.5)
			assert.Less(t, percentile(waits, 50), 30*ms)
		})
	}
}

func TestPaceOfSmallMessagesUnderHeavyLoss(t *testing.T) {
	var took []time.Duration
	for seed := range 20 * *scale {
		l := newLink(t, seed, Config{}, path{delay: 50 * ms, loss: 0.3})
		l.a.SeedRTT(100 * ms)
		for range 50 {
			require.NoError(t, l.put(l.a, 40))
			took = append(took, l.until(5*time.Second, func() bool { return len(l.b.expect) == 0 }))
			l.run(time.Duration(l.rng.IntN(500)) * ms)
		}
	}
	t.Logf("median %v, p90 %v, p99 %v, max %v", percentile(took, 50), percentile(took, 90), percentile(took, 99), percentile(took, 100))
	assert.LessOrEqual(t, percentile(took, 90), 270*ms)
	assert.LessOrEqual(t, percentile(took, 99), 500*ms)
}

func TestPaceAfterAnOutage(t *testing.T) {
	for _, outage := range []time.Duration{300 * ms, 2 * time.Second, time.Minute} {
		var resumed, finished []time.Duration
		for seed := range 10 * *scale {
			l := newLink(t, seed, Config{}, path{delay: 50 * ms})
			l.feed(1 << 20)
			l.run(time.Duration(200+l.rng.IntN(600)) * ms)
			l.a.out.down, l.b.out.down = true, true
			l.run(outage)
			l.a.out.down, l.b.out.down = false, false
			acked := l.a.acked
			resumed = append(resumed, l.until(time.Second, func() bool { return l.a.acked > acked }))
			finished = append(finished, l.until(time.Minute, func() bool { return l.b.got == 1<<20 }))
		}
		t.Logf("%v: new bytes acknowledged after at most %v; the rest took at most %v", outage, percentile(resumed, 100), percentile(finished, 100))
		assert.LessOrEqual(t, percentile(resumed, 100), 400*ms)
		assert.LessOrEqual(t, percentile(finished, 100), 3*time.Second)
	}
}

func percentile(d []time.Duration, p int) time.Duration {
	slices.Sort(d)
	return d[(len(d)-1)*p/100].Round(ms)
}
