package protocol

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

const (
	tick      = 10 * time.Millisecond
	testMatch = 7
)

// end is an endpoint with the little that a session puts round it.
type end struct {
	*UdpProtocol
	ours, theirs *inputlog.Log
	outbox       [][]byte
	packet       wire.Packet
	records      []string
	outcome      Outcome
	refusal      error
}

func (e *end) Send(packet []byte) { e.outbox = append(e.outbox, bytes.Clone(packet)) }

func (e *end) Take(_ base.Frame, record []byte, _ bool) error {
	e.records = append(e.records, string(record))
	return nil
}

func (e *end) drain() [][]byte {
	packets := e.outbox
	e.outbox = nil
	return packets
}

func newEnd(seat int, nonce wire.Nonce) *end {
	local := &Local{MatchID: testMatch, Nonce: nonce, Tick: tick, Idle: KeepAlive, Settings: wire.Settings{
		Players: 2, FPS: 100, Delay: seat + 1, Seats: 0x10, Claims: base.SetOf(seat),
	}}
	e := &end{ours: inputlog.New(256, codec.MaxRecord), theirs: inputlog.New(256, codec.MaxRecord)}
	e.UdpProtocol = Dial(local, e, base.SetOf(1-seat), 0)
	return e
}

func (e *end) handle(now time.Duration, packet []byte) error {
	if h, ok := wire.ParseHello(packet, testMatch); ok {
		var err error
		if e.outcome, err = e.Hello(now, &h, false); err != nil {
			e.refusal = err
		}
		return nil
	}
	p, bounds := &e.packet, inputlog.Bounds{Room: base.MaxFrame, Possible: e.theirs.Next() + 2*codec.MaxRunFrames}
	if err := e.Receive(Arrival{Now: now, At: now, Exact: true}, packet, p); err != nil {
		return err
	}
	for i := range p.Pieces {
		var err error
		switch piece := &p.Pieces[i]; piece.Kind {
		case wire.PieceRun:
			err = e.theirs.AcceptRun(&piece.Run, bounds, e)
		case wire.PieceFragment:
			err = e.theirs.AcceptFragment(&piece.Fragment, bounds, e)
		default:
			continue
		}
		if e.Acknowledge(p.Pieces[i].Stream, e.theirs.End()); err != nil {
			return err
		}
	}
	if p.Has&wire.HasInputs != 0 {
		return e.theirs.AcceptRun(&p.Inputs, bounds, e)
	}
	return nil
}

// pair is two ends of a link that takes one tick each way.
type pair struct {
	t    testing.TB
	a, b *end
	now  time.Duration
	lose func() bool
}

func newPair(t testing.TB) *pair {
	return &pair{t: t, a: newEnd(0, 0xa), b: newEnd(1, 0xb), lose: func() bool { return false }}
}

// connected returns a pair that exchanges inputs from a frame on, and has
// nothing in flight.
func connected(t testing.TB, from base.Frame) *pair {
	p := newPair(t)
	p.until(p.running)
	for _, e := range []*end{p.a, p.b} {
		e.drain()
		e.ours.Reset(from, nil)
		e.theirs.Reset(from, nil)
		e.Exchange(e.ours, e.theirs, from)
	}
	return p
}

func (p *pair) running() bool { return p.a.State() == Running && p.b.State() == Running }

func (p *pair) step() {
	p.a.Flush(p.now, true)
	p.b.Flush(p.now, true)
	p.now += tick
	toB, toA := p.a.drain(), p.b.drain()
	p.deliver(p.b, toB)
	p.deliver(p.a, toA)
}

func (p *pair) deliver(to *end, packets [][]byte) {
	for _, packet := range packets {
		require.LessOrEqual(p.t, len(packet), wire.MaxPacket)
		if p.lose() {
			continue
		}
		if err := to.handle(p.now, packet); to.State() == Running {
			require.NoError(p.t, err)
		}
	}
}

func (p *pair) steps(n int) {
	for range n {
		p.step()
	}
}

func (p *pair) until(done func() bool) {
	for i := 0; !done(); i++ {
		require.Less(p.t, i, 5000, "the link is stuck")
		p.step()
	}
}

// flushA returns the packets of a's next tick, undelivered.
func (p *pair) flushA() [][]byte {
	p.now += tick
	p.a.Flush(p.now, true)
	return p.a.drain()
}
