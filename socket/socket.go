// Package socket carries a session's packets.
//
// A socket moves bytes and knows nothing of messages, so a transport of your
// own is the two methods of [NonBlockingSocket], and sockets stack.
//
//   - [ListenUDP] plays over a real network.
//   - [FromPacketConn] adapts any [net.PacketConn].
//   - [NewNetwork] is a seeded network in memory, on your clock, for tests.
//   - [Impair] adds delay, loss and the like to any socket.
//   - [Inbox] is half of a transport whose packets come by callback.
//
// Package sockettest checks a transport against the contract.
package socket

import (
	"errors"
	"fmt"
	"io"
)

// Addr names a peer: "192.0.2.7:7000", a relay seat, a Steam id. It means
// something only to the socket. Sessions compare addresses as strings.
type Addr string

// NonBlockingSocket sends and receives whole packets, unreliably. Neither
// method may wait, because both run on the game loop.
//
// A session calls a socket from one goroutine at a time. It counts an error
// from either method as a lost packet and carries on, except for one that
// matches [net.ErrClosed], which ends the session.
type NonBlockingSocket interface {
	// SendTo sends a packet, which may be lost, repeated or reordered. It
	// neither changes packet nor keeps it after returning.
	SendTo(packet []byte, to Addr) error

	// ReceiveFrom copies the next packet into buf, or returns [ErrNoPacket]
	// when nothing is waiting. A packet sent to from reaches the sender.
	//
	// A packet longer than buf is never passed off as a shorter one. The
	// sockets of this package drop it and return an error that matches
	// [io.ErrShortBuffer].
	ReceiveFrom(buf []byte) (n int, from Addr, err error)
}

// Resolver is implemented by sockets whose addresses have several spellings.
// A session resolves each peer's address once, when it starts.
type Resolver interface {
	// Resolve returns the spelling that ReceiveFrom will report for an
	// address, or says why the address cannot be used. It may wait.
	Resolve(Addr) (Addr, error)
}

// MaxPacketSize is the longest packet that a session sends. It leaves room for
// encryption and relay headers within IPv6's minimum MTU of 1,280 bytes.
const MaxPacketSize = 1100

// maxDatagram is the longest packet that a socket with a queue carries: the
// UDP payload of an Ethernet frame. It exceeds MaxPacketSize so that a socket
// stacked on top can add its header.
const maxDatagram = 1472

// ErrNoPacket is returned by ReceiveFrom when nothing is waiting.
var ErrNoPacket = errors.New("socket: no packet is waiting")

// These are made once, so that a flood of bad packets makes no garbage.
var (
	errShortBuffer = fmt.Errorf("socket: dropped a packet that is too long: %w", io.ErrShortBuffer)
	errTooLong     = fmt.Errorf("socket: cannot send a packet of more than %d bytes", maxDatagram)
)

// deliver copies a packet into buf, whole or not at all.
func deliver(buf, packet []byte) (int, error) {
	if len(packet) > len(buf) {
		return 0, errShortBuffer
	}
	return copy(buf, packet), nil
}
