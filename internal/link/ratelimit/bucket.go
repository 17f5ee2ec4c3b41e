// Package ratelimit is a token bucket that takes the time as an argument.
package ratelimit

import "time"

// Rate allows Count units in each Period, and as many at once.
type Rate struct {
	Count  int
	Period time.Duration
}

// Every returns the rate of one unit in each interval, with a burst of so many.
func Every(interval time.Duration, burst int) Rate {
	return Rate{Count: burst, Period: time.Duration(burst) * interval}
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
	b.Charge(now, r, units)
	return true
}

// Charge spends units, even those that the bucket lacks. Until it has made them up, it does not have even zero.
func (b *Bucket) Charge(now time.Duration, r Rate, units int) { b.fullAt = b.after(now, r, units) }

// Refund returns units that were taken.
func (b *Bucket) Refund(r Rate, units int) {
	b.fullAt -= r.Period * time.Duration(units) / time.Duration(r.Count)
}

// Full reports whether the bucket is as good as new.
func (b *Bucket) Full(now time.Duration) bool { return b.fullAt <= now }
