//go:build linux || darwin

package cputime

import (
	"time"

	"golang.org/x/sys/unix"
)

func now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // these systems have that clock
	return time.Duration(t.Nano())
}
