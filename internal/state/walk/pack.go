package walk

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// The numbers and bools of a value are encoded as they lie in memory, less the
// padding, unless one is a NaN. So a long run of values is packed a column at a
// time: each loop moves one stretch of every value in a batch, and decides nothing.

const (
	// minPacked is the number of values from which packing pays.
	minPacked = 8
	// batchSize bounds the memory of the values that are packed together, so that they stay in the cache.
	batchSize = 8 << 10
	// maxMove is the longest stretch that is moved without a call.
	maxMove = 16
)

// A packing says how the numbers and bools of a type are put end to end.
type packing struct {
	width  int // of one value, packed
	moves  []move
	floats []floatColumn
	// rest encodes a value that has more than those: it is the type's ops, with
	// each stretch of packed ones as an opPacked. It is nil if there is no more.
	rest []op
}

// A move takes size bytes from a place in a value to a place in its packed form.
type move struct{ from, to, size uintptr }

// A floatColumn is size bytes of floats in a packed value: one, or a pair of float32s.
type floatColumn struct {
	at, size uintptr
	code     opcode
}

// packed returns the packing of p, or nil if it would not help.
func (p *plan) packed() *packing {
	p.packOnce.Do(func() {
		if littleEndian && p.size <= batchSize/minPacked {
			p.packing = newPacking(p.encodes)
		}
	})
	return p.packing
}

func newPacking(ops []op) *packing {
	k, isAll := new(packing), true
	var stretches []move
	for _, o := range ops {
		if o.code != opBytes && o.code != opBool && o.code != opFloat32 && o.code != opFloat64 {
			k.rest = append(k.rest, o)
			isAll = false
			continue
		}
		at, size := uintptr(k.width), uintptr(o.n)*o.code.stride()
		k.width += int(size)
		k.rest = appendOps(k.rest, 0, op{code: opPacked, offset: at, n: int(size)})
		if last := len(stretches) - 1; last >= 0 && stretches[last].from+stretches[last].size == o.offset {
			stretches[last].size += size
		} else {
			stretches = append(stretches, move{o.offset, at, size})
		}
		for done := uintptr(0); done < size && (o.code == opFloat32 || o.code == opFloat64); done += 8 {
			k.floats = append(k.floats, floatColumn{at + done, min(size-done, 8), o.code})
		}
	}
	for _, s := range stretches {
		k.moves = s.appendParts(k.moves)
	}
	switch {
	case isAll:
		k.rest = nil
	case len(k.rest) == len(ops):
		return nil
	}
	return k
}

// appendParts covers a short stretch with moves of one power of two, of which the last may overlap.
func (m move) appendParts(moves []move) []move {
	if m.size > 4*maxMove {
		return append(moves, m)
	}
	size := min(uintptr(1)<<(bits.Len(uint(m.size))-1), maxMove)
	for done := uintptr(0); done < m.size; done += size {
		at := min(done, m.size-size)
		moves = append(moves, move{m.from + at, m.to + at, size})
	}
	return moves
}

// pack fills packed with the values at src, which lie stride bytes apart.
func (k *packing) pack(packed []byte, src unsafe.Pointer, stride uintptr) {
	dst, width := unsafe.Pointer(unsafe.SliceData(packed)), uintptr(k.width)
	c := column{dstStride: width, srcStride: stride, end: uintptr(len(packed))}
	if width == stride {
		copy(packed, bytesAt(src, len(packed)))
	} else {
		for _, m := range k.moves {
			c.move(unsafe.Add(dst, m.to), unsafe.Add(src, m.from), m.size)
		}
	}
	for _, f := range k.floats {
		if first := unsafe.Add(dst, f.at); f.hasNaN(first, width, c.end) {
			f.canonicalize(packed[f.at:], k.width)
		}
	}
}

// A column is one place in each value of a batch, whose packed form takes end bytes.
type column struct{ dstStride, srcStride, end uintptr }

func (c column) move(dst, src unsafe.Pointer, size uintptr) {
	switch size {
	case 1:
		moveColumn[[1]byte](c, dst, src)
	case 2:
		moveColumn[[2]byte](c, dst, src)
	case 4:
		moveColumn[[4]byte](c, dst, src)
	case 8:
		moveColumn[[8]byte](c, dst, src)
	case maxMove:
		moveColumn[[maxMove]byte](c, dst, src)
	default:
		for to, from := uintptr(0), uintptr(0); to < c.end; to, from = to+c.dstStride, from+c.srcStride {
			copy(bytesAt(unsafe.Add(dst, to), int(size)), bytesAt(unsafe.Add(src, from), int(size)))
		}
	}
}

func moveColumn[B any](c column, dst, src unsafe.Pointer) {
	for to, from := uintptr(0), uintptr(0); to < c.end; to, from = to+c.dstStride, from+c.srcStride {
		*(*B)(unsafe.Add(dst, to)) = *(*B)(unsafe.Add(src, from))
	}
}

// hasNaN adds a full fraction to each float's magnitude, which carries into the sign only in a NaN.
func (f floatColumn) hasNaN(first unsafe.Pointer, stride, end uintptr) bool {
	const sign32, fraction32, twice = 1 << 31, 1<<23 - 1, 1<<32 + 1
	var signs, fractions, carried uint64 = 1 << 63, 1<<52 - 1, 0
	if f.size == 4 {
		for at := uintptr(0); at < end; at += stride {
			carried |= uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(first, at))[:])&^sign32 + fraction32)
		}
		return carried&sign32 != 0
	}
	if f.code == opFloat32 {
		signs = sign32 * twice
		fractions = fraction32 * twice
	}
	for at := uintptr(0); at < end; at += stride {
		carried |= binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(first, at))[:])&^signs + fractions
	}
	return carried&signs != 0
}

func (f floatColumn) canonicalize(packed []byte, stride int) {
	le := binary.LittleEndian
	for at := 0; at < len(packed); at += stride {
		if f.code == opFloat64 {
			le.PutUint64(packed[at:], canonical64(le.Uint64(packed[at:])))
			continue
		}
		for i := at; i < at+int(f.size); i += 4 {
			le.PutUint32(packed[i:], canonical32(le.Uint32(packed[i:])))
		}
	}
}

// packedValues is values for a type that has a packing.
func (e *encoder) packedValues(p *plan, k *packing, ptr unsafe.Pointer, n int) {
	batch := batchSize / int(p.size)
	for i := 0; i < n && e.failure == nil; i += batch {
		count := min(batch, n-i)
		if k.rest == nil {
			e.buf = k.append(e.buf, p, p.at(ptr, i), count)
		} else {
			// What the rest leads to may be packed too, after this batch.
			start := len(e.packed)
			e.packed = k.append(e.packed, p, p.at(ptr, i), count)
			e.run(p, k.rest, p.at(ptr, i), count, e.packed[start:])
			e.packed = e.packed[:start]
		}
		if len(e.buf) > e.limit {
			e.overflow()
		}
	}
}

// append appends n packed values of p.
func (k *packing) append(buf []byte, p *plan, ptr unsafe.Pointer, n int) []byte {
	start, size := len(buf), n*k.width
	buf = slices.Grow(buf, size)[:start+size]
	k.pack(buf[start:], ptr, p.size)
	return buf
}
