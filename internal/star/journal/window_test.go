package journal

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/link/wire"
)

func TestAWindowKeepsEachItemWholeAndWhatItSharesUnchanged(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, stream := rand.New(source), make([]byte, 40*segmentSize)
	_, _ = source.Read(stream) // it never fails
	w, items := newWindow(0), []wire.Position{0}
	var shared [][]byte
	var wantShared []byte
	for int(w.end())+maxBatch < len(stream) {
		start := w.end()
		end := start + wire.Position(1+random.IntN(maxBatch>>random.IntN(8)))
		for w.end() < end {
			w.append(stream[w.end():min(end, w.end()+wire.Position(1+random.IntN(20000)))], start)
			if w.end() < end && random.IntN(50) == 0 {
				w.truncate(start)
			}
		}
		items = append(items, end)
		for end-items[0] > 5*segmentSize {
			items = items[1:]
			w.forget(items[0])
		}
		i := random.IntN(len(items) - 1)
		require.True(t, slices.Equal(stream[items[i]:items[i+1]], w.from(items[i])[:items[i+1]-items[i]]))
		require.LessOrEqual(t, cap(w.open.data), 2*segmentSize)
		if shared == nil && end > 10*segmentSize {
			shared, wantShared = w.share(end), stream[items[0]:end]
		}
	}
	assert.True(t, slices.Equal(wantShared, slices.Concat(shared...)))
	assert.LessOrEqual(t, len(w.full), 8)

	item := stream[:1000]
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		for range 3000 {
			w.append(item, w.end())
			w.forget(w.end() - 3*segmentSize)
		}
	}), "a steady stream")
}
