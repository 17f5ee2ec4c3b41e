//go:build linux || darwin

package cputime

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now is how long the caller's thread has run. Two readings compare only while the goroutine is locked to it.
func Now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // these systems have that clock
	return time.Duration(t.Nano())
}
