package reliable

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"
)

// receiver puts the peer's stream together again. Always read <= whole <= next.
type receiver struct {
	held  *held  // nil while there are no bytes above read
	read  offset // Receive has returned everything below it
	whole offset // the end of the last complete message
	next  offset // the first byte that has not arrived

	timing  timing
	ackDue  bool
	cramped bool // the last ack said that the window was at least half full
}

type held struct {
	stream buffer // from receiver.read on, with holes
	spans  []span // the runs above receiver.next, in order and apart
}

// time notes a data datagram for the next ack. It arrived at some moment in the
// blur before now, while the owner was not looking.
func (r *receiver) time(sent, now stamp, blur time.Duration) {
	t := &r.timing
	if !t.valid || sent.sub(t.echo) > 0 {
		t.echo = sent
	}
	if delay := now - sent; !t.valid || delay.sub(t.delay) < 0 {
		t.delay = delay
		t.blurMS = uint8((min(blur, maxBlur) + time.Millisecond - 1) / time.Millisecond)
	}
	t.valid, r.ackDue = true, true
}

func (r *receiver) store(cfg *Config, d data) error {
	start := r.next.expand(d.start)
	end := start + offset(len(d.bytes))
	if over := end - r.read - offset(cfg.Window); over > 0 {
		return fmt.Errorf("%w: data ends %d bytes past the window of %d", ErrMalformed, over, cfg.Window)
	}
	fresh := span{max(start, r.next), end}
	if fresh.start >= fresh.end {
		return nil
	}
	if r.held == nil {
		r.held = &held{}
	}
	if !r.record(fresh, (cfg.MaxDatagram-maxAckHeader)/maxSpanLen) {
		return nil
	}
	stream := &r.held.stream
	if more := int(end-r.read) - len(stream.bytes()); more > 0 {
		stream.reserve(more)
		stream.buf = stream.buf[:len(stream.buf)+more]
	}
	copy(stream.bytes()[fresh.start-r.read:], d.bytes[fresh.start-start:])
	return r.findMessages(cfg.MaxMessage)
}

// record adds s to what has arrived. It refuses, as if s had been lost, to keep
// more runs than the limit, which is what one ack can describe.
func (r *receiver) record(s span, limit int) bool {
	spans := r.held.spans
	first := 0
	for first < len(spans) && spans[first].end < s.start {
		first++
	}
	last := first
	for ; last < len(spans) && spans[last].start <= s.end; last++ {
		s = span{min(s.start, spans[last].start), max(s.end, spans[last].end)}
	}
	switch {
	case s.start == r.next:
		r.next, r.held.spans = s.end, slices.Delete(spans, first, last)
	case first == last && len(spans) >= limit:
		return false
	default:
		r.held.spans = slices.Replace(spans, first, last, s)
	}
	return true
}

// findMessages moves whole past the messages that are complete.
func (r *receiver) findMessages(maxMessage int) error {
	for r.whole < r.next {
		rest := r.held.stream.bytes()[r.whole-r.read : r.next-r.read]
		length, n := binary.Uvarint(rest)
		switch {
		case length > uint64(maxMessage):
			return fmt.Errorf("%w: a message of %d bytes, and the limit is %d", ErrBroken, length, maxMessage)
		case n == 0 && len(rest) < prefixSize(maxMessage):
			return nil
		case n != prefixSize(int(length)):
			return fmt.Errorf("%w: a message's length is malformed or above the limit of %d", ErrBroken, maxMessage)
		case n+int(length) > len(rest):
			return nil
		}
		r.whole += offset(n) + offset(length)
	}
	return nil
}

func (r *receiver) receive(window int) ([]byte, bool) {
	if r.held == nil {
		return nil, false
	}
	stream := &r.held.stream
	if len(stream.bytes()) == 0 {
		r.held = nil
		return nil, false
	}
	stream.compact()
	if r.read == r.whole {
		return nil, false
	}
	length, n := binary.Uvarint(stream.bytes())
	size := n + int(length)
	msg := stream.bytes()[n:size:size]
	stream.head += size
	r.read += offset(size)
	if r.cramped && (r.read == r.whole || !r.halfFull(window)) {
		r.ackDue = true
	}
	return msg, true
}

func (r *receiver) halfFull(window int) bool { return r.next-r.read >= offset(window/2) }

func (r *receiver) appendAck(buf []byte, window int) []byte {
	a := ack{timing: r.timing, next: r.next, read: r.read}
	if r.held != nil {
		a.spans = r.held.spans
	}
	r.timing, r.ackDue, r.cramped = timing{}, false, r.halfFull(window)
	return a.append(buf)
}
