package sources

import "time"

var started time.Time

func stopwatch() { started = time.Now() }
