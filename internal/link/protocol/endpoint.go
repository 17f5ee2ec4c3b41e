// Package protocol is the endpoint of one link between two peers: the
// handshake, acknowledgements and resends, checksums, timers and statistics.
// It is a state machine. Packets and the time go in and packets come out.
package protocol

import (
	"cmp"
	"errors"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/reliable"
	"github.com/rollback/rollback/internal/link/seqwindow"
	"github.com/rollback/rollback/internal/link/wire"
)

// The protocol's timers and limits.
const (
	// KeepAlive is the longest that a running endpoint stays silent, and the
	// time between quality reports.
	KeepAlive = 200 * time.Millisecond
	// Linger is how long a closed endpoint repeats its goodbye unasked.
	Linger = 5 * time.Second
	// MaxStreamPackets bounds the packets of one stream in one flush.
	MaxStreamPackets = 32
	// MaxMessage bounds a message on the reliable channel. The longest is that of a session which enters with every player.
	MaxMessage = 128 << 10
)

// State is the stage of an endpoint's life.
type State uint8

// The states, in the order that they are passed through.
const (
	Initializing  State = iota // no hello has been sent
	Synchronizing              // the handshake is under way
	Running
	Disconnected // the goodbye is being repeated
	Shutdown     // it only answers
)

// Local is what all endpoints of one session share.
type Local struct {
	MatchID  uint64
	Nonce    wire.Nonce
	Settings wire.Settings
	// Prove signs our nonce and a challenge with our seat's token. It may be nil.
	Prove func(purpose Purpose, nonce, challenge wire.Nonce) []byte
	// Tick is the length of a frame, and Idle the longest allowed silence.
	Tick, Idle time.Duration
	// Report is what we say about our timing.
	Report wire.Report
	// Links is how many endpoints share our line.
	Links int
	// Line is what their reliable channels know of it.
	Line reliable.Line
	// queuedUntil is until when that line counts as having a queue.
	queuedUntil time.Duration

	// aside builds the packets that are made while builder's is being sent.
	builder, aside wire.Builder
	scratch        []byte
}

// LeaveRoom keeps every packet small enough to be carried inside another.
func (l *Local) LeaveRoom() { l.builder.Spare = wire.CarriedOverhead }

// Purpose is what a token signs for, so that no signature serves another.
type Purpose string

// The purposes.
const (
	ForSeat   Purpose = "seat"
	ForPath   Purpose = "path"
	ForRecall Purpose = "recall"
)

// Sender sends a packet to an endpoint's peer, and does not keep it.
type Sender interface{ Send(packet []byte) }

// UdpProtocol is one end of a link.
//
//nolint:revive // The name is the one that GGPO and its descendants use.
type UdpProtocol struct {
	local *Local
	out   Sender
	state State
	handshake

	sendKey, receiveKey wire.Key
	seq                 wire.Seq
	seen                seqwindow.Window
	lastHeard, lastSent time.Duration
	owed                wire.Parts // answers to put in the next packet
	told                progress   // as of the last packet
	turn                Turn

	in       *inputlog.Log // the peer's inputs, which every packet acknowledges
	own      Outbound
	streams  []Outbound
	acks     []streamAck
	feedHeld base.Frame // the first frame of the peer's feed that we lack

	Quality
	path
	sums sumExchange
	news newsExchange

	channel   *reliable.Channel
	piggyback Piggyback // may be nil

	goodbye  wire.Goodbye
	closedAt time.Duration
}

// State returns the endpoint's state.
func (e *UdpProtocol) State() State { return e.state }

// LastHeard is when the last valid packet came, or when the endpoint was made.
func (e *UdpProtocol) LastHeard() time.Duration { return e.lastHeard }

func (e *UdpProtocol) establish(now time.Duration) {
	e.state = Running
	e.lastHeard = now
	e.lastSent = now
	e.setKeys(e.peerNonce)
	e.start(now)
	e.probes = nil
}

func (e *UdpProtocol) setKeys(peer wire.Nonce) {
	e.sendKey = wire.LinkKey(e.local.MatchID, e.nonce, peer)
	e.receiveKey = wire.LinkKey(e.local.MatchID, peer, e.nonce)
}

// The reasons for which Receive drops a packet that is nobody's fault.
var (
	ErrEarly     = errors.New("the handshake is not finished")
	ErrForeign   = errors.New("the check is wrong")
	ErrDuplicate = errors.New("the packet came before, or is too old")
	ErrClosed    = errors.New("the link is closed")
)

// Arrival says when a packet was read, and when it probably reached the socket.
type Arrival struct {
	Now, At time.Duration
	// Exact is false after a gap between polls too long to guess At.
	Exact bool
	Way
}

// Way is how a packet came. Like the parts of progress, it is a type of its own because
// the compiler keeps a struct in registers only if it has at most four fields.
type Way struct {
	// Carried says that the peer handed it to the player Through, and not to us.
	Carried bool
	Through base.Handle
}

// Receive checks a packet and parses it into p. It acts on the parts that
// concern the link alone, and leaves the streams, the news and the goodbye to
// the caller. Any error but the four above means that the peer broke the protocol.
func (e *UdpProtocol) Receive(when Arrival, packet []byte, p *wire.Packet) error {
	if e.state < Running {
		return ErrEarly
	}
	newest := e.newestSeq()
	seq, ok := wire.PeekSeq(packet, newest)
	if !ok || !e.receiveKey.Verify(packet, seq) {
		return ErrForeign
	}
	if seq <= 0 || !e.seen.Fresh(uint64(seq)) {
		return ErrDuplicate
	}
	if missed := seq - newest - 1; missed >= outageRun {
		e.total.missedInOutages += missed
	}
	e.seen.Mark(uint64(seq))
	e.lastHeard = when.Now
	e.Came(when)
	e.total.received++
	e.total.bytesIn += int64(len(packet))
	err := p.Parse(packet)
	if e.state != Running {
		e.heardWhileClosed(p, err == nil)
		return ErrClosed
	}
	if err != nil {
		return err
	}
	if p.Has&wire.HasInputs != 0 && e.in != nil {
		e.owed |= wire.HasAck
	}
	if p.Has&wire.HasAck != 0 {
		if err := e.own.acknowledge(p.Ack, 0, true); err != nil {
			return err
		}
	}
	if p.Has&^(wire.HasAck|wire.HasInputs) == 0 && len(p.Pieces) == 0 && !e.peerAsksCarry {
		return nil
	}
	return e.receiveSections(when, seq, p)
}

func (e *UdpProtocol) receiveSections(when Arrival, seq wire.Seq, p *wire.Packet) error {
	e.receiveQuality(when, seq, p)
	e.receivePath(seq, p)
	e.receiveSums(p)
	e.receiveNews(p)
	for i := range p.Pieces {
		if err := e.receivePiece(&p.Pieces[i]); err != nil {
			return err
		}
	}
	if p.Has&wire.HasReliable != 0 {
		return e.Channel().Handle(when.Now, p.Reliable)
	}
	return nil
}

// Channel returns the link's reliable channel, which is made on first use.
func (e *UdpProtocol) Channel() *reliable.Channel {
	if e.channel == nil {
		e.channel = reliable.New(reliable.Config{
			MaxDatagram: wire.MaxReliable, MaxSent: wire.MaxReliable - e.local.builder.Spare, MaxMessage: MaxMessage, Line: &e.local.Line,
		})
		e.channel.SeedRTT(e.RTT.Mean)
	}
	return e.channel
}

// Progress grows whenever the peer takes more of our messages or of our feed.
func (e *UdpProtocol) Progress() (mark int64) {
	if e.channel != nil {
		mark = e.channel.Acked()
	}
	if feed := e.Stream(wire.SourceFeed); feed != nil {
		mark += int64(feed.Acked.Frame)
	}
	return mark
}

// Close ends the link. It tells its peer, with
// f.Answer set if the peer is known to have closed its end.
func (e *UdpProtocol) Close(now time.Duration, f wire.Goodbye) {
	switch {
	case e.state > Running:
		return
	case e.state < Running:
		e.abandon(now, f)
		return
	}
	// Checksums go only now: later ones are of a match that the peer is not in.
	if !f.Answer && !e.sums.delivered() {
		e.sums.resendAt = now
		e.addSums(now, e.begin(now))
		e.finish(now)
	}
	e.startGoodbye(now, f)
	e.own = Outbound{}
	e.streams = nil
	e.channel = nil
	e.state = Disconnected
	if f.Answer {
		e.state = Shutdown
	}
}

// abandon ends a handshake. The peer may have finished its half, so it is told if we know its nonce.
func (e *UdpProtocol) abandon(now time.Duration, f wire.Goodbye) {
	if peer := cmp.Or(e.peerNonce, e.asker); peer != 0 {
		e.setKeys(peer)
		e.startGoodbye(now, f)
	}
	e.state = Shutdown
	e.peerNonce = 0
}

func (e *UdpProtocol) startGoodbye(now time.Duration, f wire.Goodbye) {
	e.goodbye = f
	e.closedAt = now
	// The process may be about to exit, so one lost packet must not matter.
	for range 3 {
		e.sendGoodbye(now)
	}
}

// Acknowledged reports whether the peer has answered a goodbye that said we left.
func (e *UdpProtocol) Acknowledged() bool { return e.goodbye.Answer && e.goodbye.Reason == base.Left }

func (e *UdpProtocol) heardWhileClosed(p *wire.Packet, parsed bool) {
	if parsed {
		e.receiveChallenge(p)
	}
	if parsed && p.Has&wire.HasGoodbye != 0 {
		e.goodbye.Answer, e.state = true, Shutdown
		if p.Goodbye.Answer {
			return
		}
	}
	e.owed |= wire.HasGoodbye
}

func (e *UdpProtocol) sendGoodbye(now time.Duration) {
	b := e.begin(now)
	b.Goodbye(e.goodbye)
	e.addPathProof(b)
	// A best effort to deliver the last inputs of a session that is closed abruptly.
	if feed := e.Stream(wire.SourceFeed); feed != nil && e.goodbye.End > 0 {
		feed.next = feed.Acked.Frame
		e.addStream(now, b, feed, 1)
	}
	e.addOwnIfFits(b, e.own.Acked.Frame, e.own.end())
	e.finish(now)
	e.owed = 0
}

func (e *UdpProtocol) flushClosed(now time.Duration) {
	if e.state == Disconnected && now-e.closedAt >= Linger {
		e.state = Shutdown
	}
	idle := now - e.lastSent
	if e.owed&wire.HasGoodbye != 0 && idle >= e.local.Tick/2 || e.state == Disconnected && idle >= KeepAlive/2 {
		e.sendGoodbye(now)
	}
}

// newestSeq is the highest sequence number that has come, or 0.
func (e *UdpProtocol) newestSeq() wire.Seq { return wire.Seq(max(e.seen.Next(), 1) - 1) }

// shortOf returns the low bits of a frame, as they are sent.
func shortOf(f base.Frame) codec.Short { return codec.Short(f) }
