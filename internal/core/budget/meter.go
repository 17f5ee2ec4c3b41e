package budget

import (
	"slices"
	"time"
)

// A meter times one kind of request during a period.
type meter struct {
	sum, longest time.Duration
	count        int
}

// longestRequest bounds a sample, so that no sum overflows.
const longestRequest = time.Minute

func (m *meter) add(d time.Duration) {
	d = min(max(d, 0), longestRequest)
	m.sum += d
	m.longest = max(m.longest, d)
	m.count++
}

// take ends the period, and returns its mean. That leaves out the longest of several, in
// which the collector or another program may have had the processor.
func (m *meter) take() (mean time.Duration, ok bool) {
	sum, count := m.sum, m.count
	if count >= 3 {
		sum -= m.longest
		count--
	}
	*m = meter{}
	return sum / time.Duration(max(count, 1)), count > 0
}

// depths is how deep a rollback could have been in each tick of a period.
type depths struct {
	samples [64]int
	count   int
}

func (d *depths) add(depth int) {
	d.samples[d.count%len(d.samples)] = depth
	d.count++
}

// take ends the period, and returns the depth that three ticks in four stayed within.
func (d *depths) take() int {
	samples := d.samples[:min(d.count, len(d.samples))]
	d.count = 0
	slices.Sort(samples)
	return samples[len(samples)*3/4]
}

// measure takes the period's costs. A kind of request that it did not have keeps its last.
func (b *Budget) measure() {
	if step, ok := b.meters[Step].take(); ok {
		b.costs.Step = step
	}
	if save, ok := b.meters[Save].take(); ok {
		b.costs.Save = max(save, b.leastSave)
	}
	b.costs.Load = b.estimateLoad()
	b.depth = b.depths.take()
}

// estimateLoad trusts no one period, which may have had a single load. With enough delay there
// are none at all, so a load is taken to cost what it did beside a save, and in a few minutes the same.
func (b *Budget) estimateLoad() time.Duration {
	const forgetting = 256
	save, shares := float64(b.costs.Save+1), &b.loadShares
	if load, ok := b.meters[Load].take(); ok {
		*shares = [2]float64{shares[1], float64(load) / save}
	} else {
		shares[0] += (1 - shares[0]) / forgetting
		shares[1] += (1 - shares[1]) / forgetting
	}
	return time.Duration(min(min(shares[0], shares[1])*save+0.5, float64(longestRequest)))
}
