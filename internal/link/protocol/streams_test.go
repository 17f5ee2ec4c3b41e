package protocol

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/testing/allocs"
)

func TestALostPacketCostsOneTick(t *testing.T) {
	p := connected(t, 0)
	p.a.ours.Append([]byte("one"))
	require.Len(t, p.flushA(), 1)
	p.a.ours.Append([]byte("two"))
	p.step()
	assert.Equal(t, []string{"one", "two"}, p.b.records)
	assert.Equal(t, 2, p.a.Own().Unacked())
	p.step()
	assert.True(t, p.a.Delivered())
}

func TestOnePacketATickAtAnyRateOfPolling(t *testing.T) {
	p := connected(t, 0)
	for range 50 {
		p.a.ours.Append(nil)
		p.a.Flush(p.now, true)
		for range 10 {
			p.now += tick / 10
			p.a.Flush(p.now, false)
		}
		require.Len(t, p.a.drain(), 1)
	}
}

func TestAnIdleLinkOnlyKeepsAlive(t *testing.T) {
	p, packets := connected(t, 0), 0
	for range 10 * KeepAlive / tick {
		p.a.lastHeard = p.now // by the peer's own keep-alives
		packets += len(p.flushA())
	}
	assert.Equal(t, 10, packets)
}

func TestAnAckOfUnsentFramesBreaksTheProtocol(t *testing.T) {
	p := connected(t, 0)
	p.a.theirs.Append(nil)
	p.a.ours.Append(nil)
	assert.ErrorIs(t, p.b.handle(p.now, p.flushA()[0]), codec.ErrMalformed)
	assert.Zero(t, p.b.Own().Acked)
}

// fill appends records of noise, and returns them.
func fill(log *inputlog.Log, frames int, size func(frame int) int) (records []string) {
	noise := rand.NewChaCha8([32]byte{})
	for i := range frames {
		record := make([]byte, size(i))
		_, _ = noise.Read(record)
		log.Append(record)
		records = append(records, string(record))
	}
	return records
}

func TestLargeFramesArriveInFragments(t *testing.T) {
	sizes := []int{0, 1, 1040, 1070, 1100, 5000, 3, codec.MaxRecord}
	for _, loss := range []float64{0, 0.3, 0.6} {
		p := connected(t, 1<<16-10)
		p.lose = lossOf(2, loss)
		want := fill(p.a.ours, 40, func(i int) int { return sizes[i%len(sizes)] })
		p.until(p.a.Delivered)
		assert.True(t, assert.ObjectsAreEqual(want, p.b.records), "at a loss of %v", loss)
	}
}

func TestAFlushSendsABoundedNumberOfPackets(t *testing.T) {
	for _, size := range []int{300, 1050, codec.MaxRecord} {
		p := connected(t, 0)
		fill(p.a.ours, 200, func(int) int { return size })
		assert.Len(t, p.flushA(), MaxStreamPackets, "frames of %d bytes", size)

		p.a.Open(wire.Stream{Source: 3}, p.a.ours, 0)
		assert.LessOrEqual(t, len(p.flushA()), 2*MaxStreamPackets)

		p.a.Stop(3)
		p.now += 3 * KeepAlive
		assert.Len(t, p.flushA(), 1, "a silent peer is only probed")
	}
}

func TestAStreamStopsAtUntilAndHeedsOnlyItsGeneration(t *testing.T) {
	p := connected(t, 0)
	p.a.Exchange(nil, nil, 0)
	want := fill(p.a.ours, 10, func(int) int { return 4 })
	p.a.Open(wire.Stream{Source: wire.SourceFeed, Generation: 2}, p.a.ours, 0)
	feed := p.a.Stream(wire.SourceFeed)
	feed.Until = 6
	p.b.Exchange(nil, nil, 0)
	p.until(p.a.Delivered)
	assert.Equal(t, want[:6], p.b.records)

	p.b.Acknowledge(wire.Stream{Source: wire.SourceFeed, Generation: 1}, inputlog.Position{Frame: 10})
	p.steps(3)
	assert.Equal(t, base.Frame(6), feed.Acked.Frame)
}

// direct hands each packet straight to an endpoint.
type direct struct {
	pair *pair
	to   *end
}

func (d direct) Send(packet []byte) {
	p := &d.to.packet
	if err := d.to.Receive(Arrival{Now: d.pair.now, At: d.pair.now, Exact: true}, packet, p); err != nil {
		d.pair.t.Fatal(err)
	}
	if p.Has&wire.HasInputs != 0 {
		_ = d.to.theirs.AcceptRun(&p.Inputs, inputlog.Bounds{Room: base.MaxFrame, Possible: base.MaxFrame}, discard{})
	}
}

type discard struct{}

func (discard) Take(base.Frame, []byte, bool) error { return nil }

func TestASteadyLinkDoesNotAllocate(t *testing.T) {
	p, record := connected(t, 0), make([]byte, 4)
	p.a.out, p.b.out = direct{p, p.b}, direct{p, p.a}
	assert.Zero(t, allocs.PerRun(1, func() {
		for range 3000 {
			record[0]++
			p.a.ours.Append(record)
			p.b.ours.Append(record)
			p.step()
		}
	}))
	assert.True(t, bytes.Equal(record, p.b.theirs.Last()))
}
