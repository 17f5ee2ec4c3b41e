package reliable

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"time"
)

// Each direction is a stream of bytes, in which a message is its length as a
// uvarint and then its body. Fixed-size fields are little-endian. Offsets into
// the stream are sent modulo 2³², and stamps are microseconds modulo 2³² on the
// clock of whoever made them.
const (
	// kindData carries a piece of the stream. An empty one only asks for an ack.
	//
	//	u8   kind
	//	u32  offset of the first byte
	//	u32  stamp of this transmission
	//	...  bytes
	kindData   = 1
	dataHeader = 9

	// kindAck describes all that the receiver holds, so any ack makes up for the
	// lost ones before it. Echo, delay and blur cover the data since the last ack.
	//
	//	u8       kind
	//	u32      next: every byte below this offset has arrived
	//	u32      echo: the latest stamp
	//	u32      delay: the least of (stamp on arrival - stamp in the datagram)
	//	u8       blur: milliseconds that it may have lain in the socket, at most 50
	//	uvarint  bytes below next that Receive has not returned
	//	...      for each run of bytes above next: uvarint gap before it, uvarint length
	kindAck   = 2
	timingLen = 9

	// kindWindow is an ack without echo, delay and blur. It says that Receive has made room.
	kindWindow = 3

	maxAckHeader = 5 + timingLen + 4
	maxSpanLen   = 8
	maxBlur      = 50 * time.Millisecond
)

// offset is a position in a stream.
type offset int64

// expand returns the offset nearest to o that has the given low bits.
func (o offset) expand(low uint32) offset { return o + offset(int32(low-uint32(o))) }

// span is the bytes from start up to, and without, end.
type span struct{ start, end offset }

// stamp is a time on the wire.
type stamp uint32

func stampOf(t time.Duration) stamp { return stamp(t / time.Microsecond) }

func (s stamp) sub(other stamp) time.Duration {
	return time.Duration(int32(s-other)) * time.Microsecond
}

func prefixSize(length int) int { return (bits.Len(uint(length)|1) + 6) / 7 }

type data struct {
	start uint32
	sent  stamp
	bytes []byte
}

func (d data) append(buf []byte) []byte {
	buf = binary.LittleEndian.AppendUint32(append(buf, kindData), d.start)
	buf = binary.LittleEndian.AppendUint32(buf, uint32(d.sent))
	return append(buf, d.bytes...)
}

func parseData(b []byte) (data, error) {
	if len(b) < dataHeader {
		return data{}, fmt.Errorf("%w: data of %d bytes has no room for its header", ErrMalformed, len(b))
	}
	return data{binary.LittleEndian.Uint32(b[1:]), stamp(binary.LittleEndian.Uint32(b[5:])), b[dataHeader:]}, nil
}

// timing is what an ack says about the datagrams that caused it.
type timing struct {
	echo   stamp
	delay  stamp // includes the unknown difference between the clocks
	blurMS uint8
	valid  bool
}

type ack struct {
	timing     timing
	next, read offset
	spans      []span
}

func (a *ack) append(buf []byte) []byte {
	kind := byte(kindWindow)
	if a.timing.valid {
		kind = kindAck
	}
	buf = binary.LittleEndian.AppendUint32(append(buf, kind), uint32(a.next))
	if a.timing.valid {
		buf = binary.LittleEndian.AppendUint32(buf, uint32(a.timing.echo))
		buf = binary.LittleEndian.AppendUint32(buf, uint32(a.timing.delay))
		buf = append(buf, a.timing.blurMS)
	}
	buf = binary.AppendUvarint(buf, uint64(a.next-a.read))
	at := a.next
	for _, s := range a.spans {
		buf = binary.AppendUvarint(buf, uint64(s.start-at))
		buf = binary.AppendUvarint(buf, uint64(s.end-s.start))
		at = s.end
	}
	return buf
}

// end returns the offset after the last byte that a acknowledges.
func (a *ack) end() offset {
	if len(a.spans) == 0 {
		return a.next
	}
	return a.spans[len(a.spans)-1].end
}

// parseAck decodes an ack whose offsets are close to near, appending its spans to room.
func parseAck(b []byte, near offset, room []span) (ack, error) {
	a := ack{spans: room}
	header := 5
	if b[0] == kindAck {
		header += timingLen
	}
	if len(b) <= header {
		return ack{}, fmt.Errorf("%w: an ack of %d bytes has no room for its header", ErrMalformed, len(b))
	}
	a.next = near.expand(binary.LittleEndian.Uint32(b[1:]))
	if b[0] == kindAck {
		a.timing = timing{stamp(binary.LittleEndian.Uint32(b[5:])), stamp(binary.LittleEndian.Uint32(b[9:])), b[13], true}
	}
	unread, b := parseDistance(b[header:])
	if unread < 0 {
		return ack{}, fmt.Errorf("%w: an ack's count of unread bytes is cut short or out of range", ErrMalformed)
	}
	a.read = a.next - unread
	for len(b) > 0 {
		var gap, length offset
		gap, b = parseDistance(b)
		length, b = parseDistance(b)
		if gap <= 0 || length <= 0 {
			return ack{}, fmt.Errorf("%w: run %d of an ack is cut short or out of range", ErrMalformed, len(a.spans))
		}
		start := a.end() + gap
		a.spans = append(a.spans, span{start, start + length})
	}
	return a, nil
}

// parseDistance returns a uvarint and what follows it, or -1.
func parseDistance(b []byte) (offset, []byte) {
	v, n := binary.Uvarint(b)
	if n <= 0 || v > maxBuffer {
		return -1, nil
	}
	return offset(v), b[n:]
}
