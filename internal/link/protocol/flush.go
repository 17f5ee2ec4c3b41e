package protocol

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// wideAfter is the number of packets that the peer may have missed before it
// is sent whole sequence numbers. A short one reaches twice as far.
const wideAfter = 1 << 14

// Flush sends what is due. The session passes tick once a frame, after its new
// input. A flush between ticks holds back what the next tick will carry anyway,
// which is how a link costs one packet a tick however often it is polled. Only
// repeats wait for the clock, since a game may tick much faster than it runs.
func (e *UdpProtocol) Flush(now time.Duration, tick bool) {
	if e.state != Running {
		if e.state < Running {
			e.flushHandshake(now)
		} else {
			e.flushClosed(now)
		}
		return
	}
	idle, patience := now-e.lastSent, e.local.Tick*3/2
	if tick {
		patience = e.local.Tick / 2
	}
	fresh := tick && (e.hasFresh() || e.piggybackIsFresh(now))
	due := fresh || idle >= patience && e.hasPending(now)
	if due && !e.awaitsTurn(now) || idle >= e.longestIdle(now) {
		e.send(now)
	}
	if e.channel != nil {
		e.flushChannel(now)
	}
}

// progress is how far each exchange has got, apart from the streams that we send.
type progress struct {
	inputs, feed base.Frame
	sums         bothWays[SumIndex]
	news         bothWays[int]
}

type bothWays[T any] struct{ ours, theirs T }

func (e *UdpProtocol) progress() progress {
	p := progress{feed: e.feedHeld, news: bothWays[int]{e.news.version, e.news.theirVersion}}
	if e.in != nil {
		p.inputs = e.in.Next()
	}
	if e.sums.ours != nil {
		p.sums = bothWays[SumIndex]{e.sums.ours.next, e.sums.theirs.next}
	}
	return p
}

// hasFresh reports whether there is anything that the peer has never been told.
func (e *UdpProtocol) hasFresh() bool {
	fresh := e.own.fresh() || e.progress() != e.told
	for i := range e.streams {
		fresh = fresh || e.streams[i].fresh()
	}
	return fresh
}

func (e *UdpProtocol) hasPending(now time.Duration) bool {
	return e.owed != 0 || len(e.acks) > 0 || !e.streamsDelivered() || e.sums.due(now) || e.news.pending()
}

func (e *UdpProtocol) streamsDelivered() bool {
	done := e.own.Unacked() == 0
	for i := range e.streams {
		done = done && e.streams[i].Unacked() == 0
	}
	return done
}

// Delivered reports whether the peer has acknowledged all our streams, checksums and news.
func (e *UdpProtocol) Delivered() bool {
	return e.streamsDelivered() && e.sums.delivered() && !e.news.pending()
}

func (e *UdpProtocol) begin(now time.Duration) *wire.Builder {
	e.seq++
	b := &e.local.builder
	b.Begin(e.seq, e.seq-e.echoed > wideAfter)
	if e.in != nil {
		b.Ack(shortOf(e.in.Next()))
	}
	if request, requests := e.CarryRequest(now); requests {
		b.CarryRequest(request)
	}
	return b
}

func (e *UdpProtocol) finish(now time.Duration) {
	packet := e.local.builder.Finish(e.sendKey)
	e.local.Line.Sent(len(packet))
	e.transmit(now, packet)
}

func (e *UdpProtocol) transmit(now time.Duration, packet []byte) {
	e.lastSent = now
	e.total.bytesOut += int64(len(packet))
	e.out.Send(packet)
}

func (e *UdpProtocol) send(now time.Duration) {
	b := e.begin(now)
	e.addQuality(now, b)
	if e.owed != 0 || !e.sums.delivered() || e.news.pending() {
		e.addSums(now, b)
		e.addNews(b)
	}
	e.addPathProof(b)
	e.owed = 0
	e.told = e.progress()
	for _, ack := range e.acks {
		e.makeRoom(now, b)
		b.StreamAck(ack.stream, shortOf(ack.at.Frame), ack.at.Offset)
	}
	e.acks = e.acks[:0]
	// A peer that has gone quiet is only probed, not flooded.
	packets := MaxStreamPackets
	if now-e.lastHeard > 2*KeepAlive+e.RTT.Mean {
		packets = 1
	}
	for i := range e.streams {
		e.addStream(now, b, &e.streams[i], packets)
	}
	if e.piggyback != nil {
		e.addPiggyback(now, b)
	}
	e.addOwn(now, b, packets)
	e.finish(now)
}

// makeRoom starts a new packet if this one is nearly full, and reports whether it did.
func (e *UdpProtocol) makeRoom(now time.Duration, b *wire.Builder) bool {
	const worthwhile = 64
	if b.Room() >= wire.PieceOverhead+worthwhile {
		return false
	}
	e.finish(now)
	e.begin(now)
	return true
}

func (e *UdpProtocol) flushChannel(now time.Duration) {
	// These packets must not put off the keep-alive, which carries the report.
	sent := e.lastSent
	for {
		e.local.scratch = e.channel.Poll(now, e.local.scratch[:0])
		if len(e.local.scratch) == 0 {
			break
		}
		e.seq++
		e.local.builder.Begin(e.seq, e.seq-e.echoed > wideAfter)
		e.local.builder.Reliable(e.local.scratch)
		e.transmit(now, e.local.builder.Finish(e.sendKey))
	}
	e.lastSent = sent
}
