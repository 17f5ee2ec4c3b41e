//go:build !linux

package crowd

import "time"

var began = time.Now()

// threadTime is the real time, which is as good on an idle machine.
func threadTime() time.Duration { return time.Since(began) }
