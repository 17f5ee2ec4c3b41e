package allocs

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	small *byte
	large []byte
)

func TestOneAllocationCountsAndTheRuntimesDoNot(t *testing.T) {
	// The runtime's own are counted a moment before and after the runs too, and may then hide one.
	most := func(f func()) (count int64) {
		for range 10 {
			count = max(count, PerRun(1, f))
		}
		return count
	}
	assert.EqualValues(t, 1, most(func() { small = new(byte) }))
	assert.EqualValues(t, 1, most(func() { large = make([]byte, 100) }))
	assert.Zero(t, most(func() { *small = large[0] }))

	var stack [8]uintptr
	assert.False(t, isRuntimes(stack[:runtime.Callers(0, stack[:])]))
	assert.True(t, isRuntimes(stack[:runtime.Callers(0, stack[:1])]))
}
