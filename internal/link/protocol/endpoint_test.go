package protocol

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

func TestReceiveSaysWhyItDrops(t *testing.T) {
	p := connected(t, 0)
	p.a.ours.Append([]byte{1})
	packet := p.flushA()[0]
	heard := p.b.LastHeard()
	assert.ErrorIs(t, newEnd(1, 0xb).handle(p.now, packet), ErrEarly)
	assert.ErrorIs(t, p.a.handle(p.now, packet), ErrForeign, "reflected")
	for n := range len(packet) {
		assert.ErrorIs(t, p.b.handle(p.now, packet[:n]), ErrForeign, "cut to %d", n)
	}
	assert.Equal(t, heard, p.b.LastHeard())
	assert.NoError(t, p.b.handle(p.now, packet))
	assert.ErrorIs(t, p.b.handle(p.now+tick, packet), ErrDuplicate)
	assert.Equal(t, p.now, p.b.LastHeard())
	assert.Len(t, p.b.records, 1)
}

func isWide(packet []byte) bool { return packet[4]&0x40 != 0 }

func TestSequenceNumbersAndFramesWrap(t *testing.T) {
	p := connected(t, 1<<16-100)
	p.a.ours.Append([]byte{1})
	first := p.flushA()[0]
	require.NoError(t, p.b.handle(p.now, first))
	p.a.seq = 1<<16 - 200
	for p.a.seq < 1<<16+10 {
		p.a.ours.Append([]byte{byte(p.a.seq)})
		p.step()
	}
	assert.Equal(t, p.a.ours.Next(), p.b.theirs.Next())
	assert.Equal(t, p.a.ours.Last(), p.b.theirs.Last())
	assert.ErrorIs(t, p.b.handle(p.now, first), ErrForeign, "its low bits are current again")
	p.a.ours.Append(nil)
	assert.False(t, isWide(p.flushA()[0]))
}

func TestWideNumbersBridgeALongOutage(t *testing.T) {
	p := connected(t, 0)
	p.steps(5)
	p.a.seq += 5 << 15 // all lost
	p.a.ours.Append([]byte{1})
	packet := p.flushA()[0]
	require.True(t, isWide(packet))
	require.NoError(t, p.b.handle(p.now, packet))
	assert.Equal(t, p.a.seq, p.b.newestSeq())

	p.steps(int(2 * KeepAlive / tick))
	p.a.ours.Append([]byte{2})
	assert.False(t, isWide(p.flushA()[0]), "once a report is answered")
}

func TestTheRoundTripLeavesOutThePeersWait(t *testing.T) {
	p := connected(t, 0)
	p.a.ours.Append(nil)
	p.deliver(p.b, p.flushA())
	p.now += 15 * tick
	p.b.Flush(p.now, true)
	p.now += 2 * tick
	p.deliver(p.a, p.b.drain())
	require.NotZero(t, p.a.echoed)
	assert.Equal(t, 2*tick, p.a.RTT.Mean)
}

func TestNewsAndChecksumsArriveUnderLoss(t *testing.T) {
	const from, count = 1<<16 - 50, 2 * maxSumsInPacket
	p := connected(t, 0)
	p.lose = lossOf(1, 0.6)
	ours := NewSumLog(1, from)
	p.a.ExchangeSums(ours, 1, from)
	theirs := p.b.ExchangeSums(NewSumLog(1, from), 1, from)
	for i := range SumIndex(count) {
		ours.Add(from+i, uint64(i)*3)
	}
	p.a.Announce([]byte("old"))
	late := p.flushA()
	p.a.Announce([]byte("new"))
	p.until(func() bool { return p.a.Delivered() && !p.a.news.pending() })
	require.NoError(t, p.b.handle(p.now, late[0]))

	for i := range SumIndex(count) {
		sum, ok := theirs.Get(from + i)
		require.True(t, ok)
		require.Equal(t, uint64(i)*3, sum)
	}
	news, unread := p.b.TakeNews()
	assert.True(t, unread)
	assert.Equal(t, "new", string(news))
	_, unread = p.b.TakeNews()
	assert.False(t, unread)
}

func TestAGoodbyeIsRepeatedUntilAnswered(t *testing.T) {
	p := connected(t, 0)
	p.a.ours.Append([]byte("last"))
	p.a.Close(p.now, wire.Goodbye{Reason: base.Left})
	copies := p.a.drain()
	require.Len(t, copies, 3)
	require.NoError(t, p.b.handle(p.now, copies[2]))
	assert.Equal(t, wire.Goodbye{Reason: base.Left}, p.b.packet.Goodbye)
	assert.Equal(t, []string{"last"}, p.b.records)

	p.now += KeepAlive
	assert.Len(t, p.flushA(), 1)
	p.b.Close(p.now, wire.Goodbye{Reason: base.Left, Answer: true})
	p.step()
	assert.Equal(t, Shutdown, p.a.State())
	p.now += KeepAlive
	p.b.Flush(p.now, true)
	assert.Empty(t, append(p.flushA(), p.b.drain()...))
}

func TestAnUnansweredGoodbyeStops(t *testing.T) {
	p := connected(t, 0)
	p.a.Close(p.now, wire.Goodbye{Reason: base.Left})
	p.a.drain()
	p.now += Linger
	assert.Empty(t, p.flushA())
	assert.Equal(t, Shutdown, p.a.State())
}

// FuzzReceive gives a running endpoint any packet that has a valid check.
func FuzzReceive(f *testing.F) {
	busy := func(t testing.TB) *pair {
		p := connected(t, 0)
		for _, e := range []*end{p.a, p.b} {
			sums := NewSumLog(60, 0)
			sums.Add(0, 1)
			e.ExchangeSums(sums, 60, 0)
			e.Announce([]byte("news"))
			e.ours.Append([]byte{1})
			e.ours.Append(bytes.Repeat([]byte{2}, 1200))
			e.Open(wire.Stream{Source: 3}, e.ours, 0)
			require.NoError(t, e.Channel().Send([]byte("message")))
		}
		return p
	}
	p := busy(f)
	p.step()
	for _, packet := range p.flushA() {
		f.Add(packet)
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		seq, ok := wire.PeekSeq(packet, 0)
		if !ok || len(packet) > wire.MaxPacket {
			return
		}
		p := busy(t)
		p.flushA()
		packet = bytes.Clone(packet)
		p.a.receiveKey.Seal(packet, seq)
		_ = p.a.handle(p.now, packet)
		require.LessOrEqual(t, p.a.Own().Acked.Frame, p.a.ours.Next())
		packets := p.flushA()
		require.Less(t, len(packets), 10)
		for _, packet := range packets {
			require.LessOrEqual(t, len(packet), wire.MaxPacket)
			require.NoError(t, new(wire.Packet).Parse(packet))
		}
	})
}
