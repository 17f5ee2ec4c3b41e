package walk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"
)

// Every NaN is encoded as one of these: processors disagree on the other bits.
const (
	nan32 = 0x7fc00000
	nan64 = 0x7ff8000000000000
)

// maxLength bounds every length, so that 32-bit platforms can read it.
const maxLength = math.MaxInt32

var (
	errTruncated    = errors.New("the data ends early")
	errTrailing     = errors.New("the data goes on after the value")
	errNotCanonical = errors.New("the data is not in canonical form")
	errBool         = errors.New("a bool is neither 0 nor 1")
	errIntRange     = errors.New("an int does not fit this platform's 32 bits")
)

func canonical32(bits uint32) uint32 {
	if bits&^(1<<31) > 0x7f800000 {
		return nan32
	}
	return bits
}

func canonical64(bits uint64) uint64 {
	if bits&^(1<<63) > 0x7ff0000000000000 {
		return nan64
	}
	return bits
}

// appendScalars encodes the n values, or bytes, of a scalar or string op.
func appendScalars(buf []byte, code opcode, ptr unsafe.Pointer, n int) []byte {
	le := binary.LittleEndian
	switch code {
	case opBytes, opBool:
		return append(buf, bytesAt(ptr, n)...)
	case opFloat32:
		for _, bits := range unsafe.Slice((*uint32)(ptr), n) {
			buf = le.AppendUint32(buf, canonical32(bits))
		}
	case opFloat64:
		for _, bits := range unsafe.Slice((*uint64)(ptr), n) {
			buf = le.AppendUint64(buf, canonical64(bits))
		}
	case opInt32:
		for _, v := range unsafe.Slice((*int32)(ptr), n) {
			buf = le.AppendUint64(buf, uint64(int64(v)))
		}
	case opUint32:
		for _, v := range unsafe.Slice((*uint32)(ptr), n) {
			buf = le.AppendUint64(buf, uint64(v))
		}
	case opReverse:
		for i := n - 1; i >= 0; i-- {
			buf = append(buf, bytesAt(ptr, n)[i])
		}
	case opString:
		buf = appendString(buf, *(*string)(ptr))
	}
	return buf
}

func appendString(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

// A reader reads untrusted data. After the first error it has nothing left.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.data = r.data[:0]
}

// take returns the next n bytes, or nil.
func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail(errTruncated)
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) uvarint() uint64 {
	v, width, err := uvarint(r.data)
	r.data = r.data[width:]
	if err != nil {
		r.fail(err)
	}
	return v
}

// uvarint reads a number in its shortest form, and returns how many bytes it took.
func uvarint(data []byte) (v uint64, width int, err error) {
	v, width = binary.Uvarint(data)
	switch {
	case width == 0:
		return 0, 0, errTruncated
	case width < 0 || width > 1 && data[width-1] == 0:
		return 0, 0, errNotCanonical
	}
	return v, width, nil
}

// checkLength fails unless n values of at least size bytes fit in room bytes.
func checkLength(n, size uint64, room int) error {
	if n > maxLength || size > 0 && n > uint64(max(room, 0))/size {
		return fmt.Errorf("a declared length of %d is more than the data can hold", n)
	}
	return nil
}

// encodedSize is the number of bytes that a scalar op's values take.
func encodedSize(code opcode, n int) uint64 {
	switch code {
	case opFloat32:
		return 4 * uint64(n)
	case opFloat64, opInt32, opUint32:
		return 8 * uint64(n)
	}
	return uint64(n)
}

// decodeScalars is the inverse of appendScalars, for all but strings. data has the op's encoded size.
func decodeScalars(data []byte, code opcode, ptr unsafe.Pointer) error {
	le := binary.LittleEndian
	switch code {
	case opBool:
		for _, b := range data {
			if b > 1 {
				return errBool
			}
		}
		fallthrough
	case opBytes:
		copy(bytesAt(ptr, len(data)), data)
	case opFloat32:
		for i := 0; i < len(data); i += 4 {
			bits := le.Uint32(data[i:])
			if bits != canonical32(bits) {
				return errNotCanonical
			}
			*(*uint32)(unsafe.Add(ptr, i)) = bits
		}
	case opFloat64:
		for i := 0; i < len(data); i += 8 {
			bits := le.Uint64(data[i:])
			if bits != canonical64(bits) {
				return errNotCanonical
			}
			*(*uint64)(unsafe.Add(ptr, i)) = bits
		}
	case opInt32, opUint32:
		for i := 0; i < len(data); i += 8 {
			v := le.Uint64(data[i:])
			if code == opInt32 && int64(v) != int64(int32(v)) || code == opUint32 && v > math.MaxUint32 {
				return errIntRange
			}
			*(*uint32)(unsafe.Add(ptr, i/2)) = uint32(v)
		}
	case opReverse:
		for i, b := range data {
			bytesAt(ptr, len(data))[len(data)-1-i] = b
		}
	}
	return nil
}
