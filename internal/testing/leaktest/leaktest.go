// Package leaktest finds goroutines that outlive a test.
package leaktest

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

// Check fails the test if a goroutine that starts from now on is still there
// well after the clean-ups that are registered later. It is not for parallel tests.
func Check(t testing.TB) {
	before := goroutines()
	t.Cleanup(func() {
		var left []string
		for range 2000 {
			left = nil
			for id, stack := range goroutines() {
				if before[id] == "" {
					left = append(left, stack)
				}
			}
			if left == nil {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Errorf("goroutines were left behind:\n%s", strings.Join(left, "\n\n"))
	})
}

func goroutines() map[string]string {
	buf, stacks := make([]byte, 1<<20), map[string]string{}
	for stack := range strings.SplitSeq(string(buf[:runtime.Stack(buf, true)]), "\n\n") {
		id, _, _ := strings.Cut(stack, " [")
		stacks[id] = stack
	}
	return stacks
}
