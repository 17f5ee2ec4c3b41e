package secure

import (
	"bytes"
	"encoding/binary"

	"github.com/flynn/noise"
)

// Random fills a slice with secret random bytes, and cannot fail.
type Random func([]byte)

// Key returns 32 random bytes.
func (r Random) Key() (key [KeySize]byte) {
	r(key[:])
	return key
}

// Uint64 returns a random number.
func (r Random) Uint64() uint64 {
	var b [8]byte
	r(b[:])
	return binary.BigEndian.Uint64(b[:])
}

var ciphers = noise.NewCipherSuite(noise.DH25519, noise.CipherChaChaPoly, noise.HashSHA256)

// Suite is a handshake pattern with its keys.
type Suite struct {
	pattern noise.HandshakePattern
	label   string
	static  noise.DHKey
	shared  []byte
}

const relayLabel = "rollback relay"

// RelayClient is the initiator of Noise NX, which learns the responder's public key.
func RelayClient() Suite { return Suite{pattern: noise.HandshakeNX, label: relayLabel} }

// RelayServer is the responder of Noise NX.
func RelayServer(private [KeySize]byte) Suite {
	s, public := RelayClient(), PublicKey(private)
	s.static = noise.DHKey{Private: private[:], Public: public[:]}
	return s
}

// Shared is either end of Noise NNpsk0, which proves that both know the key.
func Shared(key [KeySize]byte) Suite {
	return Suite{pattern: noise.HandshakeNN, label: "rollback direct", shared: key[:]}
}

// PublicKey returns the X25519 public key of a private one.
func PublicKey(private [KeySize]byte) (public [KeySize]byte) {
	pair, _ := ciphers.GenerateKeypair(bytes.NewReader(private[:])) // any 32 bytes are a key
	copy(public[:], pair.Public)
	return public
}

// begin starts a handshake. The prologue binds what travels outside Noise.
func (s Suite) begin(initiator bool, id LinkID, ephemeral [KeySize]byte) (*noise.HandshakeState, error) {
	return noise.NewHandshakeState(noise.Config{
		CipherSuite:   ciphers,
		Random:        bytes.NewReader(ephemeral[:]),
		Pattern:       s.pattern,
		Initiator:     initiator,
		Prologue:      binary.BigEndian.AppendUint32(append([]byte(s.label), Version), uint32(id)),
		PresharedKey:  s.shared,
		StaticKeypair: s.static,
	})
}
