package crowd

import (
	"time"

	"golang.org/x/sys/unix"
)

// threadTime is how long the caller's thread has run, which leaves out the machine's other work.
func threadTime() time.Duration {
	var ran unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ran) // every kernel that Go runs on has it
	return time.Duration(ran.Nano())
}
