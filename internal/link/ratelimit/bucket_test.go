package ratelimit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/link/ratelimit"
)

func TestABurstAndThenASteadyRate(t *testing.T) {
	var b ratelimit.Bucket
	rate := ratelimit.Every(time.Second, 3)
	assert.True(t, b.Take(0, rate, 3))
	assert.False(t, b.Take(time.Second-1, rate, 1))
	assert.True(t, b.Take(time.Second, rate, 1))
	b.Refund(rate, 1)
	assert.True(t, b.Has(time.Second, rate, 1))
	assert.False(t, b.Full(3*time.Second-1))
	assert.True(t, b.Full(3*time.Second))
	assert.False(t, b.Has(time.Hour, rate, 4), "waiting saves up no more than a burst")
}

func TestAChargeMayOverdraw(t *testing.T) {
	var b ratelimit.Bucket
	rate := ratelimit.Every(time.Second, 3)
	b.Charge(0, rate, 5)
	assert.False(t, b.Has(2*time.Second-1, rate, 0))
	assert.True(t, b.Has(2*time.Second, rate, 0))
}

func TestABucketAllowsItsRateAndOneBurst(t *testing.T) {
	var b ratelimit.Bucket
	taken := 0
	for now := time.Hour; now <= time.Hour+10*time.Second; now += time.Millisecond {
		for b.Take(now, ratelimit.Rate{Count: 100, Period: time.Second}, 1) {
			taken++
		}
	}
	assert.Equal(t, 1100, taken)
}
