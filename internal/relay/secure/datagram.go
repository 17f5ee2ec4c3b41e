// Package secure makes encrypted links out of datagrams: a Noise handshake
// behind an address check, and then sealed packets with a replay window.
//
// Everything here is a state machine. The owner moves the bytes, and hands in
// the time and the randomness. Times are durations since any epoch.
package secure

import "encoding/binary"

// Version is that of the relay's whole protocol: the datagrams below, and the frames and messages
// within them. The first six bytes of an Init, and all of a Refuse, are the same in every version.
const Version = 3

// Kind is the first byte of a datagram. Numbers are big-endian.
type Kind uint8

const (
	// KindInit opens a handshake: kind, initiator's id (4), version, cookie
	// (16), first Noise message.
	KindInit Kind = 1 + iota
	// KindRetry asks for the Init again with a cookie: kind, initiator's id
	// (4), cookie (16).
	KindRetry
	// KindAccept ends a handshake: kind, initiator's id (4), second Noise
	// message, whose payload is the responder's id (4).
	KindAccept
	// KindRefuse declines one: kind, initiator's id (4), refusal, version.
	KindRefuse
	// KindData is a sealed packet: kind, receiver's id (4), the low half of the
	// counter (4), ciphertext, tag (16). The header is the associated data.
	KindData
)

const (
	prefixSize = 5 // kind and id
	cookieSize = 16
	cookieAt   = prefixSize + 1
	initHeader = cookieAt + cookieSize
	retrySize  = prefixSize + cookieSize
	refuseSize = prefixSize + 2
	tagSize    = 16

	// KeySize is the size of every key.
	KeySize = 32
	// HeaderSize is the room that Seal needs before the plaintext.
	HeaderSize = prefixSize + 4
	// Overhead is how much longer a datagram is than its plaintext.
	Overhead = HeaderSize + tagSize
	// MaxDatagram is IPv6's minimum MTU of 1,280 less the IPv6 and UDP headers.
	MaxDatagram = 1280 - 40 - 8
	// MaxPlaintext is the most that one datagram carries.
	MaxPlaintext = MaxDatagram - Overhead
)

// LinkID finds a link without its address, which may change. Each end picks the
// id under which it receives.
type LinkID uint32

// Refusal says why a responder declined a handshake. It is not authenticated,
// but only somebody who saw the Init knows the id that it must name.
type Refusal uint8

// The refusals.
const (
	RefusedVersion Refusal = 1 + iota // the responder speaks another version
	RefusedFull                       // it has no room for another link
	RefusedAddress                    // the address has too many links
	RefusedKey                        // the Init was made with another key
)

// Peek returns a datagram's kind and id. The kind is zero if the datagram is
// too short or too long to be one of ours.
func Peek(datagram []byte) (Kind, LinkID) {
	if len(datagram) <= prefixSize || len(datagram) > MaxDatagram {
		return 0, 0
	}
	return Kind(datagram[0]), LinkID(binary.BigEndian.Uint32(datagram[1:]))
}

// AppendRefuse appends the refusal of the Init with the given id.
func AppendRefuse(buf []byte, id LinkID, why Refusal) []byte {
	return append(appendPrefix(buf, KindRefuse, id), byte(why), Version)
}

// AppendProbe appends an Init that can get no further than its Retry, by which a round trip is timed.
func AppendProbe(buf []byte, id LinkID) []byte {
	return append(append(appendPrefix(buf, KindInit, id), Version), make([]byte, cookieSize+KeySize)...)
}

func appendPrefix(buf []byte, kind Kind, id LinkID) []byte {
	return binary.BigEndian.AppendUint32(append(buf, byte(kind)), uint32(id))
}
