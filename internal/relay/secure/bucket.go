package secure

import "time"

// Rate allows Count units in each Period, and as many at once.
type Rate struct {
	Count  int
	Period time.Duration
}

// Bucket enforces a Rate. The zero value is full at any time from zero on.
type Bucket struct{ fullAt time.Duration }

func (b *Bucket) after(now time.Duration, r Rate, units int) time.Duration {
	return max(b.fullAt, now) + r.Period*time.Duration(units)/time.Duration(r.Count)
}

// Has reports whether Take would succeed.
func (b *Bucket) Has(now time.Duration, r Rate, units int) bool {
	return b.after(now, r, units)-now <= r.Period
}

// Take spends units if the bucket has them.
func (b *Bucket) Take(now time.Duration, r Rate, units int) bool {
	if !b.Has(now, r, units) {
		return false
	}
	b.fullAt = b.after(now, r, units)
	return true
}

// Refund returns units that were taken.
func (b *Bucket) Refund(r Rate, units int) {
	b.fullAt -= r.Period * time.Duration(units) / time.Duration(r.Count)
}

// Full reports whether the bucket is as good as new.
func (b *Bucket) Full(now time.Duration) bool { return b.fullAt <= now }
