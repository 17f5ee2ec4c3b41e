package reliable

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func requireIdle(t *testing.T, c *Channel) {
	t.Helper()
	_, due := c.Deadline()
	require.False(t, due)
	require.Nil(t, c.out)
	require.Nil(t, c.cc)
	require.Nil(t, c.in.held)
}

func (c *Channel) startAt(o offset) {
	c.acked, c.peerRead, c.in.read, c.in.whole, c.in.next = o, o, o, o, o
}

func TestMessagesArriveOnceAndInOrderOnAnyLink(t *testing.T) {
	configs := []Config{
		{MaxMessage: 20_000},
		{MaxDatagram: 64, MaxMessage: 300, MaxQueued: 2000},
		{MaxDatagram: 500, MaxMessage: 3000, MaxQueued: 30_000, Window: 1},
		{MaxMessage: 1, MaxQueued: 1},
	}
	for seed := range 200 * *scale {
		l := newLink(t, seed, configs[seed%len(configs)], path{})
		for _, e := range []*end{l.a, l.b} {
			e.out.path = path{
				delay: time.Duration(l.rng.IntN(300)) * ms, jitter: time.Duration(l.rng.IntN(3)*l.rng.IntN(200)) * ms,
				loss: l.rng.Float64() * 0.4, repeat: l.rng.Float64() * 0.3,
			}
			e.startAt(math.MaxUint32 - offset(seed%300*7)) // offsets wrap early in each run
			e.onTick = func() {
				if l.rng.IntN(60) == 0 {
					e.deaf, e.out.down = l.rng.IntN(4) == 0, l.rng.IntN(6) == 0
				}
				if l.rng.IntN(10) == 0 {
					if err := l.put(e, l.rng.IntN(e.cfg.MaxMessage+1)>>l.rng.IntN(8)); err != nil {
						require.ErrorIs(t, err, ErrFull)
					}
				}
			}
		}
		l.run(8 * time.Second)
		for _, e := range []*end{l.a, l.b} {
			e.onTick, e.deaf, e.out.down = nil, false, false
		}
		l.until(5*time.Minute, l.drained)
		l.run(3 * time.Second)
		requireIdle(t, l.a.Channel)
		requireIdle(t, l.b.Channel)
	}
}

func TestStampsWrapInTheMiddleOfATransfer(t *testing.T) {
	l := newLink(t, 1, Config{}, path{delay: 50 * ms, loss: 0.05})
	l.run(50 * ms)
	l.a.clock += (1<<32)*time.Microsecond - origin - 500*ms
	l.b.clock += (1<<32)*time.Microsecond - origin - 800*ms
	l.feed(1 << 20)
	l.until(2*time.Second, func() bool { return l.b.got == 1<<20 })
}

func TestSendRefusesWhatDoesNotFit(t *testing.T) {
	c := New(Config{MaxMessage: 100, MaxQueued: 150})
	err := c.Send(make([]byte, 101))
	require.ErrorIs(t, err, ErrTooLarge)
	assert.ErrorContains(t, err, "101 bytes, and the limit is 100")
	require.NoError(t, c.Send(make([]byte, 100)))
	assert.False(t, c.Hungry())
	require.ErrorIs(t, c.Send(make([]byte, 49)), ErrFull)
	require.NoError(t, c.Send(make([]byte, 48)))
	assert.Equal(t, 150, c.Queued())
}

func TestASlowReaderHoldsTheSenderBack(t *testing.T) {
	l := newLink(t, 1, Config{MaxMessage: 1000, Window: 5000}, path{delay: 10 * ms})
	l.b.deaf = true
	for range 50 {
		require.NoError(t, l.put(l.a, 998))
	}
	l.run(10 * time.Second)
	assert.Equal(t, 45_000, l.a.Queued())
	assert.Len(t, l.b.in.held.stream.bytes(), 5000)

	l.b.deaf, l.b.out.down = false, true // the news that there is room is lost
	l.run(time.Second)
	l.b.out.down = false
	l.until(3*time.Second, l.drained)
}

func TestAReceivedMessageSurvivesOtherCalls(t *testing.T) {
	c := New(Config{})
	require.NoError(t, c.Handle(0, dataAt(0, framed("first")...)))
	msg, ok := c.Receive()
	require.True(t, ok)
	require.NoError(t, c.Handle(0, dataAt(6, framed("a")...)))
	require.NoError(t, c.Handle(0, dataAt(8, framed("third, and longer")...)))
	c.Poll(0, nil)
	assert.Equal(t, "first", string(msg))
}

func TestAnIdleChannelIsSmallAndSilent(t *testing.T) {
	assert.LessOrEqual(t, int(reflect.TypeFor[Channel]().Size()), 192)
	c, now := New(Config{}), time.Duration(0)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		now += time.Second
		if _, ok := c.Receive(); ok || c.Poll(now, nil) != nil {
			t.Fatal("an idle channel produced something")
		}
	}))
	requireIdle(t, c)
}

func TestACleanLinkCarriesEachMessageOnce(t *testing.T) {
	l := newLink(t, 1, Config{}, path{delay: 200 * ms})
	l.a.SeedRTT(400 * ms)
	for range 20 {
		require.NoError(t, l.put(l.a, 1000))
		l.run(time.Second)
	}
	assert.Equal(t, [2]int{20, 20}, [2]int{l.a.out.sent, l.b.out.sent})
}

func TestDeadlineAloneDrivesATransfer(t *testing.T) {
	a, b := New(Config{}), New(Config{})
	require.NoError(t, a.Send(noise[:60_000]))
	now, count := time.Duration(0), 0
	for polls := 0; a.Queued() > 0; polls++ {
		require.Less(t, polls, 1000)
		at, due := a.Deadline()
		require.True(t, due)
		now = max(now, at)
		for d := a.Poll(now, nil); d != nil; d = a.Poll(now, nil) {
			if count++; count%3 != 0 {
				require.NoError(t, b.Handle(now, d))
				require.NoError(t, a.Handle(now, b.Poll(now, nil)))
			}
		}
	}
	msg, _ := b.Receive()
	assert.Equal(t, noise[:60_000], msg)
}

func BenchmarkIdlePoll(b *testing.B) {
	c := New(Config{})
	for now := time.Duration(0); b.Loop(); now += tick {
		c.Poll(now, nil)
	}
}
