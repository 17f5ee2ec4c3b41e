package inputlog

import (
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// Size is the bytes of the deltas that the log holds.
func (l *Log) Size() int { return int(*l.start(l.next) - *l.start(l.first)) }

// AppendAll appends the frames from First to until, as runs that each have their
// uvarint length in front.
func (l *Log) AppendAll(b []byte, until base.Frame) []byte {
	var run []byte
	for f := l.first; f < until; {
		run, f = l.AppendRun(run[:0], f, until, math.MaxInt32)
		b = codec.AppendPrefixed(b, run)
	}
	return b
}

// AcceptAll stores what AppendAll wrote, which must end at frame until. The log
// grows to hold it.
func (l *Log) AcceptAll(data []byte, until base.Frame, sink Sink) error {
	l.Reserve(int(until - l.first))
	r := codec.NewReader(data)
	for r.Len() > 0 {
		run, err := codec.ParseRun(codec.Short(l.next), r.Prefixed(r.Len()))
		if err == nil {
			err = l.AcceptRun(&run, Bounds{Room: until, Possible: until}, sink)
		}
		if err != nil {
			return err
		}
	}
	if l.next != until {
		r.Fail()
	}
	return r.Err()
}
