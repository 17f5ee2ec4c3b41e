package protocol

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/link/wire"
)

func TestALongBacklogIsRepeatedOnceARoundTrip(t *testing.T) {
	const size, frames = 500, 30
	p, sent := connected(t, 0), 0
	p.a.RTT.Seed(frames * tick)
	p.a.watchQueue(p.now, frames*tick)
	for range frames {
		fill(p.a.ours, 1, func(int) int { return size + int(p.a.ours.Next()) })
		sent += len(slices.Concat(p.flushA()...))
	}
	assert.Less(t, sent, 4*size*frames, "repeating it all would be 15 times its size")

	lostAt := p.now
	p.until(p.a.Delivered)
	assert.Len(t, p.b.records, frames)
	assert.Less(t, p.now-lostAt, 100*time.Millisecond)
}

func TestTwoLostPacketsOfLargeInputsCostNoRoundTrip(t *testing.T) {
	p := connected(t, 0)
	p.a.local.Links = 15
	p.a.RTT.Seed(time.Second)
	p.a.watchQueue(p.now, time.Second)
	for range 2 {
		fill(p.a.ours, 1, func(int) int { return 300 + int(p.a.ours.Next()) })
		require.NotEmpty(t, p.flushA())
	}
	fill(p.a.ours, 1, func(int) int { return 200 })
	p.step()
	assert.Len(t, p.b.records, 3)
}

func TestWhichRoundTripsShowAQueue(t *testing.T) {
	for name, c := range map[string]struct {
		millis []time.Duration
		queued bool
	}{
		"steady":           {[]time.Duration{100}, false},
		"jittery":          {[]time.Duration{100, 160, 120, 140}, false},
		"steadily longer":  {[]time.Duration{150}, true},
		"long in any case": {[]time.Duration{200, 400}, true},
	} {
		e := connected(t, 0).a
		e.RTT.Seed(100 * time.Millisecond)
		e.start(0)
		for i := range 20 {
			rtt := c.millis[i%len(c.millis)] * time.Millisecond
			e.RTT.Sample(rtt)
			e.watchQueue(0, rtt)
		}
		assert.Equal(t, c.queued, e.local.queuedUntil > 0, name)
	}
}

func TestAFeedCatchesUpWithoutABurst(t *testing.T) {
	p := connected(t, 0)
	p.a.Exchange(nil, nil, 0)
	p.b.Exchange(nil, nil, 0)
	want := fill(p.a.ours, 200, func(int) int { return 300 })
	p.a.Open(wire.Stream{Source: wire.SourceFeed}, p.a.ours, 0)
	assert.LessOrEqual(t, len(p.flushA()), 3)
	p.until(p.a.Delivered)
	assert.Equal(t, want, p.b.records)
}
