// Package parity repairs a stream of bytes without asking for them again.
//
// The stream is cut into cells at multiples of one size. A symbol is the XOR of a pseudorandom half of the newest cells. A receiver
// that lacks n cells finds them from any n symbols that cover them, and about two more. So a sender need not know which packets
// were lost, only about how many, and all its receivers can have the same symbols.
package parity

import (
	"crypto/subtle"
	"math/bits"
	"slices"

	"github.com/rollback/rollback/internal/link/wire"
)

// wordBits is the number of cells in one word of a mask.
const wordBits = 64

// mask says which of the cells from word*wordBits on are in a symbol.
func mask(serial uint16, over wire.Cells, word int64) uint64 {
	// The finalizer of SplitMix64.
	z := (uint64(word)<<16 | uint64(serial) + 1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return (z ^ z>>31) & between(over.First, over.End, word)
}

// between has a bit for each of a word's cells from first up to end.
func between(first, end, word int64) uint64 {
	below := func(cell int64) uint64 { return 1<<min(max(cell-word*wordBits, 0), wordBits) - 1 }
	return below(end) &^ below(first)
}

// addCells XORs some cells of one word into sum. The word's first cell is at an offset in data, which may be negative.
func addCells(sum, data []byte, offset int, cells uint64) {
	for ; cells != 0; cells &= cells - 1 {
		at := offset + bits.TrailingZeros64(cells)*len(sum)
		subtle.XORBytes(sum, sum, data[at:at+len(sum)])
	}
}

// Newest returns the whole cells between two positions, or the last wire.MaxCells of them.
func Newest(from, until wire.Position, size int) wire.Cells {
	end := int64(until) / int64(size)
	first := (int64(from) + int64(size) - 1) / int64(size)
	return wire.Cells{Size: size, First: min(max(first, end-wire.MaxCells), end), End: end}
}

// CellSize returns that for a stream which grows by so many bytes in a packet. It keeps the last size while that will do, since
// symbols of different sizes do not add up.
func CellSize(last, growth int) int {
	// A symbol covers at least so many packets.
	const depth = 16
	size := max(last, wire.LeastCell)
	for size < wire.LargestCell && size*wire.MaxCells < depth*growth {
		size *= 2
	}
	for size > wire.LeastCell && size*wire.MaxCells > 3*depth*growth {
		size /= 2
	}
	return size
}

// Stream is the bytes that symbols are made of.
type Stream interface {
	// Bytes returns those between two positions, or the first of them.
	Bytes(from, until wire.Position) []byte
}

// Encoder makes symbols, and keeps the last for whoever wants the same. The zero value is ready.
type Encoder struct {
	over   wire.Cells
	serial uint16
	// cells is the bytes of over, and symbols those from serial on.
	cells, symbols []byte
}

// Symbols returns count of them over some cells, after skipping so many from a serial on. They are valid until the next call.
func (e *Encoder) Symbols(stream Stream, over wire.Cells, serial uint16, skip, count int) wire.Parity {
	if over != e.over || serial != e.serial {
		e.cover(stream, over, serial)
	}
	for made := len(e.symbols) / over.Size; made < skip+count; made++ {
		e.symbols = slices.Grow(e.symbols, over.Size)[:(made+1)*over.Size]
		sum := e.symbols[made*over.Size:]
		clear(sum)
		for word := over.First / wordBits; word*wordBits < over.End; word++ {
			addCells(sum, e.cells, int(word*wordBits-over.First)*over.Size, mask(serial+uint16(made), over, word))
		}
	}
	return wire.Parity{Cells: over, Serial: serial + uint16(skip), Symbols: e.symbols[skip*over.Size : (skip+count)*over.Size]}
}

func (e *Encoder) cover(stream Stream, over wire.Cells, serial uint16) {
	e.over = over
	e.serial = serial
	e.symbols = e.symbols[:0]
	e.cells = slices.Grow(e.cells[:0], wire.MaxCells*over.Size)
	for at := over.From(); at < over.Until(); at = over.From() + wire.Position(len(e.cells)) {
		e.cells = append(e.cells, stream.Bytes(at, over.Until())...)
	}
}
