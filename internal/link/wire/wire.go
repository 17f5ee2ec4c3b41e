// Package wire lays out the packets that peers exchange, in the encodings of package codec.
// docs/protocol.md describes the same format for readers who do not have the code.
package wire

const (
	// Version is the protocol version that the handshake compares.
	Version = 3
	// ArbiterVersion stands for it in the hellos of a session and an arbiter, which carry an epoch in place of settings.
	ArbiterVersion = Version | arbiterBit
	arbiterBit     = 0x40
	// MaxPacket is the size of the largest packet.
	MaxPacket = 1100
)
