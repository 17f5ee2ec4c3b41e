package relaywire

import (
	"encoding/binary"
	"net/netip"
)

// Punch is a message with which two players set up a UDP path of their own. In a FramePunch it is a seat, that
// of the receiver or the sender, a byte that is 1 for Reveal, two addresses of 18 bytes, and Body.
type Punch struct {
	Seat Seat
	// Reveal has the relay fill in Sender and Receiver with the UDP addresses that it sees of them. Each is
	// zero for one who reaches it in another way.
	Reveal           bool
	Sender, Receiver netip.AddrPort
	Body             []byte
}

const (
	addrSize    = 16 + 2
	punchHeader = 3 + 2*addrSize
	// MaxPunch is the longest Body.
	MaxPunch = 256
)

// SealPunch returns a datagram with one.
func (l Link) SealPunch(b *Buffer, p Punch) []byte {
	plain := append(b.begin(FramePunch), byte(p.Seat), 0)
	if p.Reveal {
		plain[len(plain)-1] = 1
	}
	return l.Seal(append(appendAddr(appendAddr(plain, p.Sender), p.Receiver), p.Body...))
}

// ParsePunch decodes a FramePunch. Body points into it.
func ParsePunch(plaintext []byte) (Punch, bool) {
	if len(plaintext) < punchHeader || len(plaintext) > punchHeader+MaxPunch || plaintext[1] >= MeshPlayers {
		return Punch{}, false
	}
	return Punch{
		Seat: Seat(plaintext[1]), Reveal: plaintext[2] == 1,
		Sender: readAddr(plaintext[3:]), Receiver: readAddr(plaintext[3+addrSize:]), Body: plaintext[punchHeader:],
	}, true
}

func appendAddr(b []byte, addr netip.AddrPort) []byte {
	ip := addr.Addr().As16()
	return binary.BigEndian.AppendUint16(append(b, ip[:]...), addr.Port())
}

func readAddr(b []byte) netip.AddrPort {
	port := binary.BigEndian.Uint16(b[16:])
	if port == 0 {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(b)).Unmap(), port)
}
