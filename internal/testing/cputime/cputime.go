// Package cputime times a function by the processor time of its thread, which other programs do not add to.
package cputime

import (
	"runtime"
	"time"
)

// Of returns what one call of f takes. Where the system does not tell, that is the time that passes.
func Of(f func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := Now()
	f()
	return Now() - start
}
