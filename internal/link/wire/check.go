package wire

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// Every packet starts with a 32-bit check of the rest of it, then a byte whose
// top bit says whether it is a hello.
const (
	checkSize = 4
	flagHello = 0x80
)

// Key makes the check of one direction of one link differ from all others. It
// is no secret from anyone who saw the handshake.
type Key uint64

// Nonce is the random number by which one run of one session is known.
type Nonce uint64

// LinkKey returns the key of packets from one nonce to another. With both
// nonces zero, it is the key of the match's hellos.
func LinkKey(matchID uint64, from, to Nonce) Key {
	var b [24]byte
	binary.LittleEndian.PutUint64(b[0:], matchID)
	binary.LittleEndian.PutUint64(b[8:], uint64(from))
	binary.LittleEndian.PutUint64(b[16:], uint64(to))
	return Key(xxhash.Sum64(b[:]))
}

// check covers the whole sequence number although only its low bits are sent,
// so a packet replayed after they have wrapped fails it.
func (k Key) check(packet []byte, seq Seq) uint32 {
	const odd = 0x9e3779b97f4a7c15
	h := (xxhash.Sum64(packet[checkSize:]) ^ uint64(k)) + uint64(seq)*odd
	h = (h ^ h>>32) * odd
	return uint32(h >> 32)
}

// Seal writes the check into the first bytes of packet.
func (k Key) Seal(packet []byte, seq Seq) {
	binary.LittleEndian.PutUint32(packet, k.check(packet, seq))
}

// Verify reports whether packet was sealed with this key and number.
func (k Key) Verify(packet []byte, seq Seq) bool {
	return len(packet) > checkSize && binary.LittleEndian.Uint32(packet) == k.check(packet, seq)
}

// IsHello reports whether packet claims to belong to a handshake.
func IsHello(packet []byte) bool { return len(packet) > checkSize && packet[checkSize]&flagHello != 0 }
