// Package relaywire is what the relay and its client say to each other inside
// an encrypted link. docs/relay-protocol.md describes it.
package relaywire

import (
	"encoding/binary"
	"time"

	"github.com/rollback/rollback/internal/link/reliable"
	"github.com/rollback/rollback/internal/relay/secure"
)

// The protocol's times.
const (
	PingInterval = 250 * time.Millisecond // between a client's pings
	LinkTimeout  = 5 * time.Second        // of silence, before the relay drops a link
	SeatHold     = 15 * time.Second       // after that, before it frees the seat
	ResultHold   = time.Minute            // in place of that, for one who lacks a result and holds nobody up
	HostHold     = 10 * time.Minute       // in place of that, for the host of a private lobby
	AdmitTimeout = 10 * time.Second       // for the operator's admission check
)

// Frame is the first byte of a datagram's plaintext. Unknown ones are ignored.
type Frame uint8

const (
	// FrameControl carries a datagram of the reliable channel.
	FrameControl Frame = iota
	// FramePing carries 8 bytes from the client, which FramePong returns.
	FramePing
	// FramePong answers FramePing.
	FramePong
	// FrameChallenge carries 8 bytes to a client's new address, which
	// FrameResponse returns.
	FrameChallenge
	// FrameResponse answers FrameChallenge.
	FrameResponse
	// FrameClose ends the link. Its 8 bytes are a Cause, or zero.
	FrameClose
	// FrameSignal carries a player's seat, that of the receiver or the sender, and then a packet with which
	// two players set up a direct link.
	FrameSignal
	// FrameNudge goes to a WebSocket client that has gone quiet, and needs no answer.
	// Its arrival runs a page whose timers the browser holds back.
	FrameNudge
	// FrameArbiter carries a gameplay packet to the room's arbiter, or from it.
	FrameArbiter
	// FramePunch carries a Punch.
	FramePunch

	// frameSpectator plus a named spectator's seat less FirstSpectator, or framePlayer plus a
	// player's, carries a gameplay packet: to that seat on the way to the relay, and from it on the way back.
	frameSpectator Frame = 16
	framePlayer          = frameSpectator + Frame(FirstAudience-FirstSpectator)
)

const (
	// NumberSize is the size of a datagram whose frame carries 8 bytes.
	NumberSize = secure.Overhead + 1 + 8
	// MaxPacket is the longest gameplay packet.
	MaxPacket = secure.MaxPlaintext - 1
	// MaxSignal is the longest packet of a FrameSignal.
	MaxSignal = MaxPacket - 1

	maxMessage = 8 << 10
	// maxQueued holds all that a newcomer is told of the largest room, and some changes.
	maxQueued = 320 << 10
	// maxControl is the longest packet of a session, so that the lobby works on
	// every path that a match does.
	maxControl = 1100
)

// GameFrame returns the frame of a gameplay packet to or from a seat that is InMesh, or ArbiterSeat.
func GameFrame(seat Seat) Frame {
	switch {
	case seat == ArbiterSeat:
		return FrameArbiter
	case seat.IsSpectator():
		return frameSpectator + Frame(seat-FirstSpectator)
	}
	return framePlayer + Frame(seat)
}

// GameSeat undoes GameFrame, or reports that the frame carries no gameplay packet.
func (f Frame) GameSeat() (Seat, bool) {
	switch {
	case f >= framePlayer:
		return Seat(f - framePlayer), f < framePlayer+MeshPlayers
	case f >= frameSpectator:
		return FirstSpectator + Seat(f-frameSpectator), true
	}
	return ArbiterSeat, f == FrameArbiter
}

// Number returns the 8 bytes of a frame that carries them.
func Number(plaintext []byte) (uint64, bool) {
	if len(plaintext) < 9 {
		return 0, false
	}
	return binary.BigEndian.Uint64(plaintext[1:]), true
}

// Buffer is where a datagram is built. Each one is valid until the next.
type Buffer [secure.MaxDatagram]byte

func (b *Buffer) begin(f Frame) []byte { return append(b[:secure.HeaderSize], byte(f)) }

// Link is either end of an encrypted link and its reliable channel.
type Link struct {
	*secure.Session
	Control *reliable.Channel
}

// NewLink returns a link over a finished handshake.
func NewLink(session *secure.Session) Link {
	return Link{session, reliable.New(reliable.Config{
		MaxDatagram: MaxPacket, MaxSent: maxControl, MaxMessage: maxMessage, MaxQueued: maxQueued, Window: 2 * maxMessage,
	})}
}

// SealNumber returns a datagram whose frame carries 8 bytes.
func (l Link) SealNumber(b *Buffer, f Frame, n uint64) []byte {
	return l.Seal(binary.BigEndian.AppendUint64(b.begin(f), n))
}

// SealGame returns a datagram with a packet of at most MaxPacket bytes. The seat is
// InMesh, or ArbiterSeat.
func (l Link) SealGame(b *Buffer, seat Seat, packet []byte) []byte {
	return l.Seal(append(b.begin(GameFrame(seat)), packet...))
}

// SealSignal returns a datagram with a packet of at most MaxSignal bytes.
func (l Link) SealSignal(b *Buffer, seat Seat, packet []byte) []byte {
	return l.Seal(append(append(b.begin(FrameSignal), byte(seat)), packet...))
}

// Signal returns the seat and the packet of a FrameSignal.
func Signal(plaintext []byte) (seat Seat, packet []byte, ok bool) {
	if len(plaintext) < 2 || plaintext[1] >= MeshPlayers {
		return 0, nil, false
	}
	return Seat(plaintext[1]), plaintext[2:], true
}

// PollControl returns the channel's next datagram, or nil if none is due.
func (l Link) PollControl(now time.Duration, b *Buffer) []byte {
	empty := b.begin(FrameControl)
	if full := l.Control.Poll(now, empty); len(full) > len(empty) {
		return l.Seal(full)
	}
	return nil
}
