//go:build !linux && !darwin

package cputime

import "time"

var began = time.Now()

// Now is the real time, which is as good on an idle machine.
func Now() time.Duration { return time.Since(began) }
