package codec

import (
	"bytes"
	"encoding/binary"
)

// A delta turns one record (a frame's inputs) into the next. It is the XOR of
// the two, run-length encoded as a series of operations. Equal records have an
// empty delta. An operation starts with one byte:
//
//	bit 7     this is the last operation
//	bits 6-3  bytes to skip; 15 means 15 plus a uvarint
//	bits 2-0  bytes to XOR, which follow; 7 means 7 plus a uvarint
//
// An operation with nothing to XOR may come first. A uvarint follows it, and
// the record becomes that many zero bytes, so a record whose length changed
// does not depend on the one before it.
const (
	opLast      = 0x80
	opSkipShift = 3
	opSkipMax   = 15
	opCountMax  = 7

	// MaxRecord bounds every record: 256 players' largest inputs and profiles, and framing.
	MaxRecord = 340 << 10
)

// MaxDelta bounds the size of the delta for a record of n bytes.
func MaxDelta(n int) int { return n + n/64 + 16 }

// AppendDelta appends the delta from prev to next.
func AppendDelta(b, prev, next []byte) []byte {
	if bytes.Equal(prev, next) {
		return b
	}
	op := len(b)
	if len(prev) != len(next) {
		b = AppendInt(append(b, 0), len(next))
		prev = nil
	}
	xor := func(i int) byte {
		if prev == nil {
			return next[i]
		}
		return next[i] ^ prev[i]
	}
	for done, i := 0, 0; i < len(next); i++ {
		if xor(i) == 0 {
			continue
		}
		// One zero byte costs no more than a new operation, so bridge it.
		end := i + 1
		for end < len(next) && (xor(end) != 0 || end+1 < len(next) && xor(end+1) != 0) {
			end++
		}
		op = len(b)
		b = appendOp(b, i-done, end-i)
		for ; i < end; i++ {
			b = append(b, xor(i))
		}
		done = end
	}
	b[op] |= opLast
	return b
}

func appendOp(b []byte, skip, count int) []byte {
	b = append(b, byte(min(skip, opSkipMax)<<opSkipShift|min(count, opCountMax)))
	if skip >= opSkipMax {
		b = AppendInt(b, skip-opSkipMax)
	}
	if count >= opCountMax {
		b = AppendInt(b, count-opCountMax)
	}
	return b
}

// readOp decodes the operation at b[at:] and returns where its XOR bytes start,
// or -1. A count of 0 is a new length, given in skip.
func readOp(b []byte, at int) (skip, count, next int) {
	if at >= len(b) {
		return 0, 0, -1
	}
	skip, count, next = int(b[at]>>opSkipShift&opSkipMax), int(b[at]&opCountMax), at+1
	if count == 0 && (skip != 0 || at != 0) {
		return 0, 0, -1
	}
	if skip == opSkipMax || count == 0 {
		skip, next = addUvarint(skip, b, next)
		if next < 0 {
			return 0, 0, -1
		}
	}
	if count == opCountMax {
		count, next = addUvarint(count, b, next)
	}
	if next < 0 || count > len(b)-next {
		return 0, 0, -1
	}
	return skip, count, next
}

func addUvarint(to int, b []byte, at int) (sum, next int) {
	v, n := binary.Uvarint(b[at:])
	if n <= 0 || v > MaxRecord {
		return 0, -1
	}
	return to + int(v), at + n
}

// DeltaLen returns the length of the delta that b starts with, or 0 if there
// is none.
func DeltaLen(b []byte) int {
	for at := 0; ; {
		_, count, next := readOp(b, at)
		if next < 0 {
			return 0
		}
		if b[at]&opLast != 0 {
			return next + count
		}
		at = next + count
	}
}

// Delta reads one delta.
func (r *Reader) Delta() []byte {
	n := DeltaLen(r.rest)
	if n == 0 {
		r.Fail()
	}
	return r.Bytes(n)
}

// ApplyDelta changes record in place and returns it. It fails, leaving record
// undefined, if the delta is malformed or makes a record longer than limit.
func ApplyDelta(record, delta []byte, limit int) ([]byte, error) {
	for at, pos := 0, 0; at < len(delta); {
		skip, count, next := readOp(delta, at)
		switch {
		case next < 0, (delta[at]&opLast != 0) != (next+count == len(delta)):
			return record, ErrMalformed
		case count == 0:
			if skip > limit {
				return record, ErrMalformed
			}
			if skip > cap(record) {
				record = make([]byte, skip)
			}
			record = record[:skip]
			clear(record)
		case pos+skip+count > len(record):
			return record, ErrMalformed
		default:
			pos += skip
			for _, x := range delta[next : next+count] {
				record[pos] ^= x
				pos++
			}
		}
		at = next + count
	}
	return record, nil
}
