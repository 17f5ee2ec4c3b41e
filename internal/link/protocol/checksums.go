package protocol

import (
	"encoding/binary"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
)

// SumIndex numbers the compared frames: it is the frame over the interval.
type SumIndex int32

// maxSumsInPacket leaves room for the other sections.
const maxSumsInPacket = 48

// SumLog holds a peer's newest checksums.
type SumLog struct {
	first, next SumIndex
	ring        []uint64
}

// NewSumLog returns a log that starts at index from, and spans the most frames
// by which two peers' confirmed frames can differ.
func NewSumLog(interval int, from SumIndex) *SumLog {
	const span = 2 * (base.MaxWindow + base.MaxDelay)
	return &SumLog{first: from, next: from, ring: make([]uint64, base.CeilPow2(span/interval+8))}
}

// Next is the index after the newest.
func (l *SumLog) Next() SumIndex { return l.next }

// Add stores a checksum, unless it is older than the newest. After a gap the
// earlier ones are forgotten.
func (l *SumLog) Add(i SumIndex, sum uint64) {
	if i < l.next {
		return
	}
	if i > l.next {
		l.first = i
	}
	l.ring[int(i)&(len(l.ring)-1)], l.next = sum, i+1
	l.first = max(l.first, l.next-SumIndex(len(l.ring)))
}

// Get returns a checksum, if the log holds it.
func (l *SumLog) Get(i SumIndex) (uint64, bool) {
	return l.ring[int(i)&(len(l.ring)-1)], i >= l.first && i < l.next
}

type sumExchange struct {
	ours, theirs *SumLog
	acked, sent  SumIndex
	resendAt     time.Duration
}

// ExchangeSums starts sending our checksums from index from. It returns the
// log in which the peer's arrive.
func (e *UdpProtocol) ExchangeSums(ours *SumLog, interval int, from SumIndex) *SumLog {
	e.sums = sumExchange{ours: ours, theirs: NewSumLog(interval, from), acked: from, sent: from}
	return e.sums.theirs
}

func (s *sumExchange) delivered() bool { return s.ours == nil || s.acked >= s.ours.next }

func (s *sumExchange) due(now time.Duration) bool {
	return !s.delivered() && (s.sent < s.ours.next || now >= s.resendAt)
}

func (e *UdpProtocol) addSums(now time.Duration, b *wire.Builder) {
	s := &e.sums
	if e.owed&wire.HasSumAck != 0 {
		b.SumAck(codec.Short(s.theirs.next))
	}
	if !s.due(now) {
		return
	}
	first, data := max(s.acked, s.ours.first), e.local.scratch[:0]
	s.sent = min(s.ours.next, first+maxSumsInPacket)
	for i := first; i < s.sent; i++ {
		sum, _ := s.ours.Get(i)
		data = binary.LittleEndian.AppendUint64(data, sum)
	}
	b.Sums(codec.Short(first), data)
	e.local.scratch = data
	s.resendAt = now + min(e.RTT.Mean+2*e.RTT.Jitter+3*e.local.Tick, 2*KeepAlive)
}

func (e *UdpProtocol) receiveSums(p *wire.Packet) {
	s := &e.sums
	if s.ours == nil {
		return
	}
	if p.Has&wire.HasSumAck != 0 {
		s.acked = max(s.acked, min(codec.Expand(p.SumAck, s.acked), s.ours.next))
	}
	if p.Has&wire.HasSums != 0 {
		i := codec.Expand(p.FirstSum, s.theirs.next)
		for data := p.Sums; len(data) > 0; data, i = data[8:], i+1 {
			s.theirs.Add(i, binary.LittleEndian.Uint64(data))
		}
		e.owed |= wire.HasSumAck
	}
}
