package session

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
)

// A Sealer keeps texts from whoever can see the packets. Each end publishes an X25519 key, and
// seals with AES-GCM under a key that is derived from both, one for each direction. A sealed text
// is its serial number as a uvarint, which is the nonce, and the ciphertext.
type Sealer struct {
	private *ecdh.PrivateKey
	// serial is that of the last text that it sealed, for any peer.
	serial uint64
}

// NewSealer returns one whose key follows from a secret.
func NewSealer(secret *[32]byte) *Sealer {
	seed := sha256.Sum256(append([]byte("rollback text key "), secret[:]...))
	private, _ := ecdh.X25519().NewPrivateKey(seed[:]) // any 32 bytes will do
	return &Sealer{private: private}
}

// Public is the key to give the peers.
func (s *Sealer) Public() wire.TextKey { return wire.TextKey(s.private.PublicKey().Bytes()) }

// Seal is what a Sealer has agreed with one peer. The zero value has agreed nothing yet.
type Seal struct {
	peer          wire.TextKey
	outward, back cipher.AEAD
	// opened is the serial of the peer's last text.
	opened uint64
}

// agree makes seal the one for a peer's key, unless it is.
func (s *Sealer) agree(seal *Seal, peer wire.TextKey) error {
	if seal.outward != nil && seal.peer == peer {
		return nil
	}
	public, _ := ecdh.X25519().NewPublicKey(peer[:]) // any 32 bytes will do
	shared, err := s.private.ECDH(public)
	if err != nil {
		return fmt.Errorf("%w: its key for texts: %w", codec.ErrMalformed, err)
	}
	ours := s.Public()
	*seal = Seal{peer: peer, outward: newAEAD(shared, ours, peer), back: newAEAD(shared, peer, ours)}
	return nil
}

// newAEAD cannot fail, since its sizes are fixed.
func newAEAD(shared []byte, from, to wire.TextKey) cipher.AEAD {
	key, _ := hkdf.Key(sha256.New, shared, slices.Concat(from[:], to[:]), "rollback text", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCM(block)
	return aead
}

func nonceOf(serial uint64) []byte {
	return binary.LittleEndian.AppendUint64(make([]byte, 4, 12), serial)
}

// Seal appends a sealed text for a peer. An error means that its key is none.
func (s *Sealer) Seal(buf []byte, seal *Seal, peer wire.TextKey, plain []byte) ([]byte, error) {
	if err := s.agree(seal, peer); err != nil {
		return nil, err
	}
	s.serial++
	return seal.outward.Seal(binary.AppendUvarint(buf, s.serial), nonceOf(s.serial), plain, nil), nil
}

// Open returns what a peer has sealed. It refuses a text that was changed, or that came before.
func (s *Sealer) Open(seal *Seal, peer wire.TextKey, sealed []byte) ([]byte, error) {
	if err := s.agree(seal, peer); err != nil {
		return nil, err
	}
	r := codec.NewReader(sealed)
	serial := r.Uvarint(1 << 63)
	plain, err := seal.back.Open(nil, nonceOf(serial), r.Rest(), nil)
	if err != nil || serial <= seal.opened {
		return nil, fmt.Errorf("%w: the seal of a text", codec.ErrMalformed)
	}
	seal.opened = serial
	return plain, nil
}
