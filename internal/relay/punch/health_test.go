package punch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALinkIsUsedOnlyWhileItWorksBothWays(t *testing.T) {
	a, b := Health{Patience: 250 * time.Millisecond}, Health{Patience: 250 * time.Millisecond}
	var now time.Duration
	run := func(d time.Duration, aToB, bToA bool) [2]bool {
		for range d / BeatInterval {
			now += BeatInterval
			if h := a.Send(now); aToB {
				b.Received(now, h)
			}
			if h := b.Send(now); bToA {
				a.Received(now, h)
			}
		}
		return [2]bool{a.Usable(now), b.Usable(now)}
	}
	both, neither := [2]bool{true, true}, [2]bool{}
	assert.Equal(t, neither, run(time.Second, true, false))
	assert.Equal(t, neither, run(400*time.Millisecond, true, true))
	assert.Equal(t, both, run(200*time.Millisecond, true, true))
	assert.Equal(t, both, run(150*time.Millisecond, false, false), "a short gap")
	assert.Equal(t, both, run(50*time.Millisecond, true, true))
	assert.Equal(t, neither, run(250*time.Millisecond, false, true), "the sender learns of it too")
	for range 5 {
		assert.Equal(t, neither, run(400*time.Millisecond, true, true), "it comes and goes")
		run(300*time.Millisecond, false, false)
	}
	assert.Equal(t, both, run(time.Second, true, true))
}
