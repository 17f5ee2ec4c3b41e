// Package codec is the encodings that packets, logs and replays share: integers, sets, and
// the deltas between one frame's inputs and the next.
//
// Fixed-width integers are little-endian, and a uvarint is that of encoding/binary. No decoder
// allocates according to a length that it read.
package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/rollback/rollback/internal/core/base"
)

// ErrMalformed reports bytes that no encoder produces.
var ErrMalformed = errors.New("malformed packet")

// Reader consumes a message field by field. After the first failure every
// method returns zero, so a decoder checks once, at the end.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a Reader of b.
func NewReader(b []byte) Reader { return Reader{rest: b} }

// Fail marks the message as malformed.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Err returns ErrMalformed if any read failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Len is the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Bytes reads n bytes, without copying them.
func (r *Reader) Bytes(n int) []byte {
	if n > len(r.rest) {
		r.Fail()
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.Bytes(len(r.rest)) }

// Prefixed reads what AppendPrefixed wrote, if it is at most limit bytes long.
func (r *Reader) Prefixed(limit int) []byte { return r.Bytes(r.Int(limit)) }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Bool reads one byte that must be 0 or 1.
func (r *Reader) Bool() bool { return r.Int(1) == 1 }

// Uint16 reads two bytes.
func (r *Reader) Uint16() uint16 {
	if b := r.Bytes(2); len(b) == 2 {
		return binary.LittleEndian.Uint16(b)
	}
	return 0
}

// Uint32 reads four bytes.
func (r *Reader) Uint32() uint32 {
	if b := r.Bytes(4); len(b) == 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// Uint64 reads eight bytes.
func (r *Reader) Uint64() uint64 {
	if b := r.Bytes(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Int reads a uvarint that is at most limit.
func (r *Reader) Int(limit int) int { return int(r.Uvarint(uint64(limit))) }

// Uvarint is Int for 64 bits.
func (r *Reader) Uvarint(limit uint64) uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 || v > limit {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Count reads a uvarint that fits 31 bits.
func (r *Reader) Count() int { return r.Int(math.MaxInt32) }

// Frame reads what AppendFrame wrote.
func (r *Reader) Frame() base.Frame { return base.Frame(r.Int(int(base.MaxFrame)+1) - 1) }

// Set reads a set of seats or handles.
func (r *Reader) Set() base.Set { return base.SetFrom16(r.Uint16()) }

// Seat reads one byte that must be a seat.
func (r *Reader) Seat() base.Handle { return base.Handle(r.Int(base.MaxSeats - 1)) }

// Reason reads one byte that must be a known reason.
func (r *Reader) Reason() base.Reason { return base.Reason(r.Int(int(base.NumReasons) - 1)) }

// maxHandles is the length of the longest encoding of a set of handles.
const maxHandles = (base.SetWidth + 6) / 7

// AppendHandles appends a set of any handles, as the uvarint of its bits, which may be longer than 64.
func AppendHandles(b []byte, s base.Set) []byte {
	first := len(b)
	b = append(b, 0)
	for handle := range s.All() {
		for len(b) <= first+int(handle)/7 {
			b[len(b)-1] |= 0x80
			b = append(b, 0)
		}
		b[len(b)-1] |= 1 << (handle % 7)
	}
	return b
}

// Handles reads what AppendHandles wrote, if it fits a match of so many players.
func (r *Reader) Handles(players int) (s base.Set) {
	for i := range maxHandles {
		group := r.Byte()
		if group&0x7f != 0 && 7*i+bits.Len8(group&0x7f) > players || r.failed {
			break
		}
		for rest := group & 0x7f; rest != 0; rest &= rest - 1 {
			s = s.With(base.Handle(7*i + bits.TrailingZeros8(rest)))
		}
		if group < 0x80 {
			return s
		}
	}
	r.Fail()
	return base.Set{}
}

// Handle reads one byte that must be a handle in a match of so many players.
func (r *Reader) Handle(players int) base.Handle {
	handle := r.Byte()
	if int(handle) >= players {
		r.Fail()
		return 0
	}
	return base.Handle(handle)
}

// AppendInt appends v, which is not negative, as a uvarint.
func AppendInt(b []byte, v int) []byte { return binary.AppendUvarint(b, uint64(v)) }

// AppendFrame appends f, which may be the null frame, as the uvarint of f+1.
func AppendFrame(b []byte, f base.Frame) []byte { return AppendInt(b, int(f)+1) }

// AppendSet appends s in two bytes.
func AppendSet(b []byte, s base.Set) []byte { return binary.LittleEndian.AppendUint16(b, s.Low16()) }

// AppendPrefixed appends the length of data as a uvarint, then data.
func AppendPrefixed[T ~string | ~[]byte](b []byte, data T) []byte {
	return append(AppendInt(b, len(data)), data...)
}

// Short is the low 16 bits of a counter that both ends know approximately.
type Short uint16

// Expand returns the number nearest to near whose low bits are s.
func Expand[T ~int32 | ~int64](s Short, near T) T {
	return near + T(int16(uint16(s)-uint16(near)))
}

// AppendShort appends s in two bytes.
func AppendShort(b []byte, s Short) []byte { return append(b, byte(s), byte(s>>8)) }
