package wire

import (
	"encoding/binary"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// What the packets between a session and an arbiter carry besides a mesh's sections.

// ClockReading is an arbiter's clock, in sixteenths of a frame. It is negative before frame 0.
type ClockReading int64

// ReadingsPerFrame is the resolution of a ClockReading.
const ReadingsPerFrame = 16

// ClockJumps is where LogPiece.Jumps wraps.
const ClockJumps = 4

// LogOverhead bounds the bytes of a LogPiece besides its data.
const LogOverhead = 3 + 2*binary.MaxVarintLen64

// LogPiece is some bytes of the log, and the time at which they were sent:
//
//	varint   four times the ClockReading, plus Jumps
//	uvarint  Position of the first byte
//	         Data, which may be empty
type LogPiece struct {
	Clock ClockReading
	// Jumps counts, modulo ClockJumps, the times that the clock has stood still or been put forward.
	Jumps    uint8
	Position Position
	Data     []byte
}

// LogAck says how much of the log a session holds:
//
//	1        Generation of the last Start that it has read
//	uvarint  Position of the first byte that it lacks
//	1        Loss
type LogAck struct {
	Generation uint8
	Position   Position
	Loss       Loss
}

// Loss is the share of the arbiter's recent packets that did not arrive, in 255ths.
type Loss uint8

// Log adds a piece of the log.
func (b *Builder) Log(p LogPiece) {
	var h [LogOverhead]byte
	b.section(sectionLog, AppendPosition(binary.AppendVarint(h[:0], int64(p.Clock)*ClockJumps+int64(p.Jumps)), p.Position), p.Data)
}

// LogAck adds the acknowledgement of the log.
func (b *Builder) LogAck(a LogAck) {
	h := head{a.Generation}
	b.section(sectionLogAck, append(AppendPosition(h[:1], a.Position), byte(a.Loss)), nil)
}

func parseLogPiece(r *codec.Reader) LogPiece {
	zigzag := r.Uvarint(2 * ClockJumps * ReadingsPerFrame * uint64(base.MaxFrame))
	both := int64(zigzag>>1) ^ -int64(zigzag&1)
	jumps := both & (ClockJumps - 1)
	return LogPiece{Clock: ClockReading((both - jumps) / ClockJumps), Jumps: uint8(jumps), Position: readPosition(r), Data: r.Rest()}
}

// AppendPosition appends p as a uvarint.
func AppendPosition(b []byte, p Position) []byte { return binary.AppendUvarint(b, uint64(p)) }

const maxPosition = 1 << 60

// readPosition reads what AppendPosition wrote.
func readPosition(r *codec.Reader) Position { return Position(r.Uvarint(maxPosition)) }
