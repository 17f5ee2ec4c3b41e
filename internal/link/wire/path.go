package wire

import (
	"encoding/binary"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// The sections with which a link keeps a path to its peer.

// Carried is a packet between two players that others pass on. It has a packet of its own:
//
//	1  From
//	1  To
//	1  First
//	1  Hops
//	   Packet
type Carried struct {
	// First is the player that From gave it to.
	From, To, First base.Handle
	// Hops counts those who have passed it on, at most MaxHops.
	Hops   int
	Packet []byte
}

const (
	// MaxHops is the most players that pass one packet on.
	MaxHops = 2
	// CarriedOverhead bounds the bytes that carrying adds to a packet.
	CarriedOverhead = checkSize + 1 + 8 + 3 + 4
)

// Carried adds a packet to be passed on.
func (b *Builder) Carried(c *Carried) {
	h := head{byte(c.From), byte(c.To), byte(c.First), byte(c.Hops)}
	b.section(sectionCarried, h[:4], c.Packet)
}

func parseCarried(r *codec.Reader) Carried {
	return Carried{From: r.Seat(), To: r.Seat(), First: r.Seat(), Hops: r.Int(MaxHops), Packet: r.Rest()}
}

// CarryRequest is in every packet of a peer that gets none of the receiver's directly:
//
//	1  0, or Through + 1 if Heard
type CarryRequest struct {
	// Heard says that it gets those that the receiver hands to the player Through.
	Heard   bool
	Through base.Handle
}

// CarryRequest adds one.
func (b *Builder) CarryRequest(p CarryRequest) {
	var h head
	if p.Heard {
		h[0] = byte(p.Through) + 1
	}
	b.section(sectionCarryRequest, h[:1], nil)
}

func parseCarryRequest(r *codec.Reader) CarryRequest {
	if n := r.Int(base.MaxSeats); n > 0 {
		return CarryRequest{Heard: true, Through: base.Handle(n - 1)}
	}
	return CarryRequest{}
}

// PathProof answers a challenge that was sent to a new address:
//
//	8  Challenge
//	   Signature, by the seat's token if it has one
type PathProof struct {
	Challenge Nonce
	Signature []byte
}

// PathChallenge adds a number that only the holder of the receiving address will see.
func (b *Builder) PathChallenge(n Nonce) {
	var h head
	b.section(sectionPathChallenge, binary.LittleEndian.AppendUint64(h[:0], uint64(n)), nil)
}

// PathProof adds the answer.
func (b *Builder) PathProof(p PathProof) {
	var h head
	b.section(sectionPathProof, binary.LittleEndian.AppendUint64(h[:0], uint64(p.Challenge)), p.Signature)
}
