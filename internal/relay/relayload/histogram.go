package relayload

import (
	"math"
	"sync/atomic"
	"time"
)

// growth is the ratio of one bucket's bound to the last, from a microsecond on.
const growth = 1.02

// Histogram counts durations of up to ten minutes, to within 2%.
type Histogram struct{ buckets [1024]atomic.Int64 }

func (h *Histogram) add(d time.Duration) {
	i := math.Ceil(math.Log(max(float64(d)/float64(time.Microsecond), 1)) / math.Log(growth))
	h.buckets[min(int(i), len(h.buckets)-1)].Add(1)
}

// Quantile returns the duration that the share q of all counted do not exceed,
// or zero if there are none.
func (h *Histogram) Quantile(q float64) time.Duration {
	var total, seen int64
	for i := range h.buckets {
		total += h.buckets[i].Load()
	}
	for i := range h.buckets {
		seen += h.buckets[i].Load()
		if seen > 0 && float64(seen) >= q*float64(total) {
			return time.Duration(math.Pow(growth, float64(i))) * time.Microsecond
		}
	}
	return 0
}
