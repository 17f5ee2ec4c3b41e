package protocol

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

// MaxInFlight keeps the frames that are sent close enough to those that the
// peer holds for 16 bits to tell them apart.
const MaxInFlight = 2 * codec.MaxRunFrames

// Outbound is a log that is sent again and again until it is acknowledged.
type Outbound struct {
	Stream wire.Stream
	Log    *inputlog.Log
	Acked  inputlog.Position
	// Until is the first frame that must not be sent.
	Until base.Frame
	// Window is the most frames past Acked that are sent, at most MaxInFlight.
	Window base.Frame

	sent base.Frame // the end of the stream when it was last sent
	flight
}

func (o *Outbound) end() base.Frame {
	if o.Log == nil {
		return o.Acked.Frame
	}
	return min(o.Log.Next(), o.Until)
}

// Unacked is the number of frames that the peer has yet to acknowledge.
func (o *Outbound) Unacked() int { return max(int(o.end()-o.Acked.Frame), 0) }

func (o *Outbound) fresh() bool { return o.end() > max(o.sent, o.Acked.Frame) }

// acknowledge moves Acked forward. Only for our own inputs is it strictly
// wrong to acknowledge more than we hold: a forwarded stream has other senders.
func (o *Outbound) acknowledge(frame codec.Short, offset int, strict bool) error {
	at := inputlog.Position{Frame: codec.Expand(frame, o.Acked.Frame), Offset: offset}
	if o.Log == nil || !o.Acked.Before(at) {
		return nil
	}
	inside := at.Frame >= o.Log.First() && at.Frame < o.Log.Next() && (offset == 0 || offset < len(o.Log.Delta(at.Frame)))
	if !inside {
		if strict && at != (inputlog.Position{Frame: o.Log.Next()}) {
			return fmt.Errorf("%w: it acknowledges frame %d, which was never sent", codec.ErrMalformed, at.Frame)
		}
		at = inputlog.Position{Frame: max(min(at.Frame, o.Log.Next()), o.Acked.Frame)}
	}
	o.Acked = at
	return nil
}

type streamAck struct {
	stream wire.Stream
	at     inputlog.Position
}

// Exchange starts sending our inputs from frame from, and acknowledging the
// peer's, which the caller stores in theirs.
func (e *UdpProtocol) Exchange(ours, theirs *inputlog.Log, from base.Frame) {
	e.in = theirs
	e.own = Outbound{
		Stream: wire.Stream{Source: wire.SourceOwn}, Log: ours,
		Acked: inputlog.Position{Frame: from}, Until: base.MaxFrame, Window: MaxInFlight,
	}
}

// Own is the stream of our inputs.
func (e *UdpProtocol) Own() *Outbound { return &e.own }

// Stream returns the forwarded stream or feed from a source, or nil. The
// pointer is valid until the next Open or Stop.
func (e *UdpProtocol) Stream(source uint8) *Outbound {
	for i := range e.streams {
		if e.streams[i].Stream.Source == source {
			return &e.streams[i]
		}
	}
	return nil
}

// Open starts sending a log from frame from, in place of any from that source.
func (e *UdpProtocol) Open(s wire.Stream, log *inputlog.Log, from base.Frame) {
	e.Stop(s.Source)
	e.streams = append(e.streams, Outbound{Stream: s, Log: log, Acked: inputlog.Position{Frame: from}, Until: base.MaxFrame, Window: MaxInFlight})
}

// Stop ends the stream from a source.
func (e *UdpProtocol) Stop(source uint8) {
	e.streams = slices.DeleteFunc(e.streams, func(o Outbound) bool { return o.Stream.Source == source })
}

// Acknowledge tells the peer how much of a stream we hold.
func (e *UdpProtocol) Acknowledge(s wire.Stream, at inputlog.Position) {
	if s.Source == wire.SourceFeed {
		e.feedHeld = at.Frame
	}
	for i := range e.acks {
		if e.acks[i].stream.Source == s.Source {
			e.acks[i] = streamAck{s, at}
			return
		}
	}
	e.acks = append(e.acks, streamAck{s, at})
}

func (e *UdpProtocol) receivePiece(p *wire.Piece) error {
	if p.Kind != wire.PieceAck {
		return nil
	}
	if p.Stream.Source == wire.SourceOwn {
		return e.own.acknowledge(p.Frame, p.Offset, true)
	}
	if o := e.Stream(p.Stream.Source); o != nil && o.Stream == p.Stream {
		return o.acknowledge(p.Frame, p.Offset, false)
	}
	return nil
}

// addOwn adds our inputs that are due: in the short form if they fit, or as pieces.
func (e *UdpProtocol) addOwn(now time.Duration, b *wire.Builder, packets int) {
	from, end := e.span(now, &e.own)
	if !e.addOwnIfFits(b, from.Frame, end) {
		e.addPieces(now, b, &e.own, from, end, packets)
	}
}

// addOwnIfFits adds some of our inputs in the short form, and reports whether none are left to send.
func (e *UdpProtocol) addOwnIfFits(b *wire.Builder, from, end base.Frame) bool {
	o := &e.own
	if end <= from || from < o.Log.First() {
		return true
	}
	body, next := o.Log.AppendRun(e.local.scratch[:0], from, end, b.Room()-2)
	e.local.scratch = body
	if next < end {
		return false
	}
	b.Inputs(shortOf(from), body)
	o.sent = end
	o.next = end
	return true
}

// addStream adds what is due of a forwarded stream or a feed.
func (e *UdpProtocol) addStream(now time.Duration, b *wire.Builder, o *Outbound, packets int) {
	from, end := e.span(now, o)
	e.addPieces(now, b, o, from, end, packets)
}

// addPieces adds a part of a stream, starting new packets as needed. What does not
// fit into so many waits for the next send.
func (e *UdpProtocol) addPieces(now time.Duration, b *wire.Builder, o *Outbound, from inputlog.Position, end base.Frame, packets int) {
	o.sent = o.end()
	at := from
	for at.Frame < end {
		if packets == 1 && at != from && b.Room() < wire.MaxPacket/8 {
			break
		}
		if e.makeRoom(now, b) {
			packets = max(packets-1, 1)
		}
		room := b.Room() - wire.PieceOverhead
		if at.Offset == 0 {
			body, next := o.Log.AppendRun(e.local.scratch[:0], at.Frame, end, room)
			e.local.scratch = body
			if next > at.Frame {
				b.Run(o.Stream, shortOf(at.Frame), body)
				at.Frame = next
				continue
			}
		}
		delta := o.Log.Delta(at.Frame)
		data := delta[at.Offset:min(at.Offset+room, len(delta))]
		b.Fragment(o.Stream, codec.Fragment{Frame: shortOf(at.Frame), Total: len(delta), Offset: at.Offset, Data: data})
		at.Offset += len(data)
		if at.Offset == len(delta) {
			at = inputlog.Position{Frame: at.Frame + 1}
		}
	}
	o.next = at.Frame
}
