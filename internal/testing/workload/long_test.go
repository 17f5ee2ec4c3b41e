package workload

import (
	"flag"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

var longFrames = flag.Int("frames", 200_000, "the length of the long match; `make long` plays ten million")

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// With a checksum every frame, all that is sent in 16 bits wraps every 65,536:
// sequence numbers, frames, acknowledgements and checksum indexes.
func TestALongMatchEndsInSyncWithAFlatHeap(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and in one goroutine")
	}
	m, err := Start(Setup{Players: 3, Latency: 3, Loss: 0.05, Spectators: 1, Adjust: func(_ int, b *Builder) { b.WithDesyncDetection(1) }})
	require.NoError(t, err)
	require.NoError(t, m.Run(10_000))
	before := liveHeap()
	for int(m.Peers[0].Session.ConfirmedFrame()) < *longFrames {
		require.NoError(t, m.Run(10_000))
	}
	grown := liveHeap() - before
	t.Logf("frame %d verified; the heap grew by %d bytes", m.Peers[0].Session.LastVerifiedFrame(), grown)
	assert.Less(t, grown, int64(32<<10))
	for _, p := range m.Peers {
		assert.Greater(t, p.Session.LastVerifiedFrame(), p.Session.CurrentFrame()-60)
		assert.Zero(t, p.Session.Stats().Dropped.BadCheck)
	}
	health := m.Watchers[0].Session.SyncHealth()
	assert.Equal(t, rollback.SyncInSync, health.Status)
	assert.Greater(t, health.Frame, m.Peers[0].Session.CurrentFrame()-60)
}
