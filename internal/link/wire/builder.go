package wire

import (
	"encoding/binary"
	"time"

	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
)

const (
	// PieceOverhead bounds the bytes of a Piece besides its body or data.
	PieceOverhead = 3 + 1 + 5 + 2 + 3 + 3
	// MaxReliable is the largest datagram of the reliable channel that fits a
	// packet of its own.
	MaxReliable = MaxPacket - checkSize - 1 - 8 - 3
)

// Builder assembles one packet at a time in a buffer that it reuses. The
// caller adds parts in the order of the layout, and only while they have Room.
type Builder struct {
	// Spare is the bytes that Room leaves unused.
	Spare int

	buf []byte
	seq Seq
}

// Begin starts the packet numbered seq. A wide number is for a receiver that
// may have missed too many packets to expand a short one.
func (b *Builder) Begin(seq Seq, wide bool) {
	if b.buf == nil {
		b.buf = make([]byte, 0, MaxPacket)
	}
	b.seq = seq
	b.buf = b.buf[:checkSize+3]
	b.buf[checkSize] = 0
	binary.LittleEndian.PutUint16(b.buf[checkSize+1:], uint16(seq))
	if wide {
		b.buf[checkSize] = flagWide
		b.buf = binary.LittleEndian.AppendUint64(b.buf[:checkSize+1], uint64(seq))
	}
}

// Room is the number of bytes left, or 0 if no further section can be counted.
func (b *Builder) Room() int {
	if b.buf[checkSize]&flagSections == flagSections {
		return 0
	}
	return MaxPacket - b.Spare - len(b.buf)
}

// Finish seals the packet and returns it. It is valid until the next Begin.
func (b *Builder) Finish(key Key) []byte {
	key.Seal(b.buf, b.seq)
	return b.buf
}

// Ack acknowledges the receiver's inputs before frame next.
func (b *Builder) Ack(next codec.Short) {
	b.buf[checkSize] |= flagAck
	b.buf = codec.AppendShort(b.buf, next)
}

// Inputs adds a run of the sender's own inputs, and must come last.
func (b *Builder) Inputs(start codec.Short, body []byte) {
	b.buf[checkSize] |= flagInputs
	b.buf = append(codec.AppendShort(b.buf, start), body...)
}

func (b *Builder) section(kind sectionType, head, tail []byte) {
	b.buf[checkSize]++
	b.buf = codec.AppendInt(append(b.buf, byte(kind)), len(head)+len(tail))
	b.buf = append(append(b.buf, head...), tail...)
}

// head has room for the fixed fields of any section.
type head [16]byte

// Report adds a quality report.
func (b *Builder) Report(r Report) {
	var h head
	fields := append(codec.AppendShort(codec.AppendInt(h[:0], r.Lead), codec.Short(r.Offset)), r.Waits)
	if r.Shortfall > 0 || r.Lag > 0 {
		fields = append(fields, r.Shortfall)
	}
	if r.Lag > 0 {
		fields = codec.AppendInt(fields, r.Lag)
	}
	b.section(sectionReport, fields, nil)
}

// Reply adds the answer to a report.
func (b *Builder) Reply(r Reply) {
	var h head
	b.section(sectionReply, codec.AppendInt(codec.AppendShort(h[:0], r.Seq), int(min(r.Held, MaxHeld)/time.Microsecond)), nil)
}

// Sums adds consecutive checksums, eight bytes each.
func (b *Builder) Sums(first codec.Short, sums []byte) {
	var h head
	b.section(sectionSums, codec.AppendShort(h[:0], first), sums)
}

// SumAck acknowledges the checksums before index next.
func (b *Builder) SumAck(next codec.Short) {
	var h head
	b.section(sectionSumAck, codec.AppendShort(h[:0], next), nil)
}

// News adds the sender's view of the roster.
func (b *Builder) News(version int, news []byte) {
	var h head
	b.section(sectionNews, codec.AppendInt(h[:0], version), news)
}

// NewsAck acknowledges one version of the news.
func (b *Builder) NewsAck(version int) {
	var h head
	b.section(sectionNewsAck, codec.AppendInt(h[:0], version), nil)
}

// Goodbye adds the notice that the link is closed.
func (b *Builder) Goodbye(f Goodbye) {
	h := [48]byte{byte(f.Reason), bit(f.Answer)}
	fields := codec.AppendSet(h[:2], f.Group)
	finished := f.Result.Outcome != result.Abandoned
	if f.End > 0 || finished {
		fields = codec.AppendInt(fields, int(f.End))
	}
	if finished {
		fields = append(f.Result.Append(fields), bit(f.Result.Away))
	}
	b.section(sectionGoodbye, fields, nil)
}

// Reliable adds a datagram of the reliable channel.
func (b *Builder) Reliable(datagram []byte) { b.section(sectionReliable, nil, datagram) }

func (h *head) piece(s Stream, frame codec.Short) []byte {
	return codec.AppendShort(codec.AppendInt(append(h[:0], s.Source), int(s.Generation)), frame)
}

// Run adds a run of any stream.
func (b *Builder) Run(s Stream, start codec.Short, body []byte) {
	var h head
	b.section(sectionRun, h.piece(s, start), body)
}

// Fragment adds a part of one delta.
func (b *Builder) Fragment(s Stream, f codec.Fragment) {
	var h head
	b.section(sectionFragment, codec.AppendInt(codec.AppendInt(h.piece(s, f.Frame), f.Total), f.Offset), f.Data)
}

// StreamAck acknowledges a stream up to a byte of a frame's delta.
func (b *Builder) StreamAck(s Stream, frame codec.Short, offset int) {
	var h head
	b.section(sectionStreamAck, codec.AppendInt(h.piece(s, frame), offset), nil)
}
