package deep

import "time"

func Stamp() int64 { return time.Now().Unix() }

type Timer struct{}

func (Timer) Read() int64 { return Stamp() }
