package wire

import (
	"encoding/binary"
	"math/bits"

	"github.com/rollback/rollback/internal/core/codec"
)

// The bounds of Cells.
const (
	LeastCell   = 32
	LargestCell = 512
	MaxCells    = 512
)

// ParityOverhead bounds the bytes of a Parity besides its symbols.
const ParityOverhead = 3 + 1 + binary.MaxVarintLen64 + 2 + 2

// Cells is a part of the log, counted in cells from its start. Their Size is a power of two.
type Cells struct {
	Size       int
	First, End int64
}

// From is the position of their first byte.
func (c Cells) From() Position { return Position(c.First) * Position(c.Size) }

// Until is the position after their last.
func (c Cells) Until() Position { return Position(c.End) * Position(c.Size) }

// Parity is some symbols of package parity:
//
//	1        the binary logarithm of Size over LeastCell
//	uvarint  First
//	uvarint  the number of cells
//	2        Serial, that of the first symbol
//	         Symbols, of Size bytes each
type Parity struct {
	Cells
	Serial  uint16
	Symbols []byte
}

// Parity adds some symbols.
func (b *Builder) Parity(p Parity) {
	h := [ParityOverhead]byte{byte(bits.TrailingZeros(uint(p.Size / LeastCell)))}
	fields := codec.AppendInt(binary.AppendUvarint(h[:1], uint64(p.First)), int(p.End-p.First))
	b.section(sectionParity, binary.LittleEndian.AppendUint16(fields, p.Serial), p.Symbols)
}

func parseParity(r *codec.Reader) (p Parity) {
	p.Size = LeastCell << r.Int(bits.TrailingZeros(LargestCell/LeastCell))
	p.First = int64(r.Uvarint(maxPosition / LargestCell))
	p.End = p.First + int64(r.Int(MaxCells))
	p.Serial = r.Uint16()
	p.Symbols = r.Rest()
	if len(p.Symbols)%p.Size != 0 {
		r.Fail()
	}
	return p
}
