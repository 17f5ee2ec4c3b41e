package star

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

const tick = 20 * time.Millisecond

// listener reads an arbiter's clock once a tick, over a link that was measured at 400 ms.
type listener struct {
	arbiterClock
	ticks int
}

// hears returns how far past our own count the due frame is, after some readings that are so far past it.
func (l *listener) hears(readings, offset int) float64 {
	for range readings {
		l.ticks++
		now := time.Duration(l.ticks) * tick
		l.hear(wire.ClockReading((l.ticks+offset)*wire.ReadingsPerFrame), protocol.Arrival{Now: now, At: now})
		l.update(tick)
		l.measure(now, 400*time.Millisecond)
	}
	return l.offset + float64(l.trip)/float64(tick)
}

func TestTheClock(t *testing.T) {
	var l listener
	assert.InDelta(t, 120, l.hears(1, 100), 0.01, "the first reading is believed")
	assert.InDelta(t, 120, l.hears(100, 100), 0.01)
	assert.InDelta(t, 120, l.hears(1, 98), 0.1, "jitter is averaged")
	assert.InDelta(t, 120, l.hears(lateReadings, 50), 0.1, "a few packets that were held up are ignored")
	assert.InDelta(t, 70, l.hears(1, 50), 0.01, "but a clock that stood still is followed")
	assert.InDelta(t, 70, l.hears(1, 65), 0.01, "a queue that has drained on the way down does not put us ahead")
	assert.InDelta(t, 85, l.hears(80, 65), 0.01, "unless the round trip is still as long")
}
