// Package inputlog stores streams of per-frame records as deltas. A peer's own
// inputs, the inputs that it holds of others, and the confirmed log that
// spectators read are each one Log. A record is encoded once, when it is
// appended, however many peers it is sent to.
package inputlog

import (
	"errors"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// Position is a byte in a stream: Offset bytes into the delta of Frame.
type Position struct {
	Frame  base.Frame
	Offset int
}

// Before reports whether p comes earlier than q.
func (p Position) Before(q Position) bool {
	return p.Frame < q.Frame || p.Frame == q.Frame && p.Offset < q.Offset
}

// Log holds the newest frames of a stream, and forgets the oldest when full.
type Log struct {
	first, next base.Frame
	// starts is a ring, by frame, of where each delta begins in the stream of
	// all deltas. It has an entry for next too. The offsets wrap.
	starts    []uint32
	data      []byte // the tail of that stream
	dataStart uint32 // the offset of data[0]

	maxRecord int
	last      []byte // the record of frame next-1
	origin    []byte // the record of frame first-1
	// forwardOnly leaves origin behind, which saves replaying forgotten deltas.
	forwardOnly bool
	scratch     []byte
	partial     []byte // what has arrived of a fragmented delta for frame next
}

// New returns an empty log that keeps at least the given number of frames.
// Records are at most maxRecord bytes long.
func New(frames, maxRecord int) *Log {
	const startBytes = 4 << 10
	return &Log{
		starts:    make([]uint32, base.CeilPow2(frames+1)),
		data:      make([]byte, 0, startBytes),
		maxRecord: maxRecord,
	}
}

// NewStream is New for a log that is only sent on, and never read by a Cursor.
func NewStream(frames, maxRecord int) *Log {
	l := New(frames, maxRecord)
	l.forwardOnly = true
	return l
}

// Reset empties the log. It goes on at frame next, after the record prev.
func (l *Log) Reset(next base.Frame, prev []byte) {
	l.first, l.next = next, next
	l.data, l.dataStart, l.partial = l.data[:0], 0, l.partial[:0]
	*l.start(next) = 0
	l.last = append(l.last[:0], prev...)
	l.origin = append(l.origin[:0], prev...)
}

// Reserve makes the log keep at least the given number of frames.
func (l *Log) Reserve(frames int) {
	if frames <= l.Capacity() {
		return
	}
	starts := make([]uint32, base.CeilPow2(frames+1))
	for f := l.first; f <= l.next; f++ {
		starts[int(f)&(len(starts)-1)] = *l.start(f)
	}
	l.starts = starts
}

// Capacity is the number of frames that the log keeps.
func (l *Log) Capacity() int { return len(l.starts) - 1 }

// First is the oldest frame held.
func (l *Log) First() base.Frame { return l.first }

// Next is the frame after the newest.
func (l *Log) Next() base.Frame { return l.next }

// End is the first byte of the stream that has not arrived.
func (l *Log) End() Position { return Position{l.next, len(l.partial)} }

// Last is the newest record. The caller must not change it.
func (l *Log) Last() []byte { return l.last }

func (l *Log) start(f base.Frame) *uint32 { return &l.starts[int(f)&(len(l.starts)-1)] }

// Delta returns the delta of a frame that the log holds.
func (l *Log) Delta(f base.Frame) []byte {
	return l.data[*l.start(f)-l.dataStart : *l.start(f + 1)-l.dataStart]
}

// Bytes is the size of the deltas from one frame that the log holds until another.
func (l *Log) Bytes(from, until base.Frame) int { return int(*l.start(until) - *l.start(from)) }

// Append adds the next frame's record.
func (l *Log) Append(record []byte) {
	if string(record) == string(l.last) {
		l.push(nil)
		return
	}
	l.scratch = codec.AppendDelta(l.scratch[:0], l.last, record)
	l.last = append(l.last[:0], record...)
	l.push(l.scratch)
}

// AppendWhole is Append for a record that must decode whatever its reader takes the last one to be. That was not empty.
func (l *Log) AppendWhole(record []byte) {
	if len(record) == len(l.last) {
		l.last = l.last[:0] // a delta that changes the length starts from zeros
	}
	l.Append(record)
}

// Amend replaces the newest record, which the next delta is against. It is for a log that a Cursor can read.
func (l *Log) Amend(record []byte) {
	var before Cursor
	if l.Seek(&before, l.next-1) != nil {
		l.Reset(l.next, record)
		return
	}
	l.next--
	l.data = l.data[:*l.start(l.next)-l.dataStart]
	l.last = before.Record
	l.Append(record)
}

func (l *Log) push(delta []byte) {
	if int(l.next-l.first) == l.Capacity() {
		if !l.forwardOnly && *l.start(l.first) != *l.start(l.first + 1) {
			l.origin = l.replay(l.origin, l.first)
		}
		l.first++
	}
	if len(delta) > 0 {
		if len(l.data)+len(delta) > cap(l.data) {
			l.compact(len(delta))
		}
		l.data = append(l.data, delta...)
	}
	l.next++
	*l.start(l.next) = l.dataStart + uint32(len(l.data))
	l.partial = l.partial[:0]
}

// compact drops forgotten deltas. It grows the buffer well past what is live,
// so that a steady stream soon stops allocating.
func (l *Log) compact(extra int) {
	live := l.data[*l.start(l.first)-l.dataStart:]
	l.dataStart = *l.start(l.first)
	if need := len(live) + extra; need > cap(l.data)*3/4 {
		l.data = make([]byte, 0, 3*need)
	}
	l.data = append(l.data[:0], live...)
}

// replay applies a stored delta, which was checked on its way in.
func (l *Log) replay(record []byte, f base.Frame) []byte {
	record, _ = codec.ApplyDelta(record, l.Delta(f), l.maxRecord)
	return record
}

// AppendRun appends the body of a run from frame from, stopping before frame
// until or when the next frame would take it past room bytes. It returns the
// first frame left out.
func (l *Log) AppendRun(b []byte, from, until base.Frame, room int) ([]byte, base.Frame) {
	const countSize = 2 // the uvarint of at most codec.MaxRunFrames
	room += len(b)
	until = min(until, l.next, from+codec.MaxRunFrames)
	f := from
	for f < until && len(b)+countSize <= room {
		run := f
		f = l.nextChange(f, until)
		if f < until {
			if delta := l.Delta(f); len(b)+countSize+len(delta) <= room {
				b, f = append(codec.AppendInt(b, int(f-run)), delta...), f+1
				continue
			}
		}
		if f > run {
			b = codec.AppendInt(b, int(f-run))
		}
		break
	}
	return b, f
}

// nextChange returns the first frame from f on that has a delta, or until.
func (l *Log) nextChange(f, until base.Frame) base.Frame {
	starts, mask := l.starts, len(l.starts)-1
	start := starts[int(f)&mask]
	if start == starts[int(until)&mask] {
		return until
	}
	for starts[int(f+1)&mask] == start {
		f++
	}
	return f
}

// Cursor reads the records of a log in order.
type Cursor struct {
	// Frame is the frame that the next Read returns.
	Frame base.Frame
	// Record is the record of the frame before it.
	Record []byte
}

// ErrForgotten reports a frame that the log does not hold.
var ErrForgotten = errors.New("the frame is not in the log")

// Seek moves c to frame f, which may be Next.
func (l *Log) Seek(c *Cursor, f base.Frame) error {
	if f < l.first || f > l.next || l.forwardOnly {
		return ErrForgotten
	}
	c.Frame, c.Record = l.first, append(c.Record[:0], l.origin...)
	for c.Frame < f {
		l.Read(c)
	}
	return nil
}

// Read moves c past its frame, which the log must hold, and returns its record.
func (l *Log) Read(c *Cursor) []byte {
	c.Record = l.replay(c.Record, c.Frame)
	c.Frame++
	return c.Record
}
