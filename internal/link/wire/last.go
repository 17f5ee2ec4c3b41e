package wire

import (
	"encoding/binary"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// Checksum is that of the final state at the start of a frame: a uvarint, and eight bytes unless that is 0.
type Checksum struct {
	Frame base.Frame
	Sum   uint64
}

func (c Checksum) append(b []byte) []byte {
	b = codec.AppendInt(b, int(c.Frame))
	if c.Frame > 0 {
		b = binary.LittleEndian.AppendUint64(b, c.Sum)
	}
	return b
}

func readChecksum(r *codec.Reader) (c Checksum) {
	c.Frame = base.Frame(r.Int(int(base.MaxFrame)))
	if c.Frame > 0 {
		c.Sum = r.Uint64()
	}
	return c
}

// Last is the checksums that a player leaves with. Landmark may be zero, and is if Newest is.
type Last struct {
	// Newest is of a state that the others may no longer hold, and Landmark of one that they do.
	Newest, Landmark Checksum
}

// Append appends Newest and, unless that is zero, Landmark.
func (l Last) Append(b []byte) []byte {
	b = l.Newest.append(b)
	if l.Newest.Frame > 0 {
		b = l.Landmark.append(b)
	}
	return b
}

// ReadLast reads what Last.Append wrote.
func ReadLast(r *codec.Reader) (l Last) {
	l.Newest = readChecksum(r)
	if l.Newest.Frame > 0 {
		l.Landmark = readChecksum(r)
	}
	if l.Landmark.Frame > l.Newest.Frame {
		r.Fail()
	}
	return l
}

// Message returns the MsgLast.
func (l Last) Message() []byte { return l.Append([]byte{byte(MsgLast)}) }

// ParseLast decodes the body of a MsgLast.
func ParseLast(body []byte) (Last, error) {
	r := codec.NewReader(body)
	last := ReadLast(&r)
	return last, r.Err()
}
