package secure

import (
	"crypto/cipher"
	"encoding/binary"
	"errors"

	"github.com/flynn/noise"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/rollback/rollback/internal/link/seqwindow"
)

var (
	// ErrForged means that a datagram was damaged, or not made by the peer.
	ErrForged = errors.New("secure: the datagram is not authentic")
	// ErrReplayed means that a datagram came before, or is too old to tell.
	ErrReplayed = errors.New("secure: the datagram is a repeat")
)

// Session seals and opens the packets of one link, in place and without
// allocating.
type Session struct {
	local, remote LinkID
	out, in       cipher.AEAD
	sent          uint64
	seen          seqwindow.Window
	nonce         [chacha20poly1305.NonceSize]byte // here, so that it does not escape
}

// newSession uses Noise's transport keys directly, with Noise's nonce layout,
// because the library's own cipher allocates a nonce for each packet.
func newSession(local, remote LinkID, out, in *noise.CipherState) (*Session, error) {
	outKey, inKey := out.UnsafeKey(), in.UnsafeKey()
	sealer, err := chacha20poly1305.New(outKey[:])
	if err != nil {
		return nil, err
	}
	opener, err := chacha20poly1305.New(inKey[:])
	if err != nil {
		return nil, err
	}
	return &Session{local: local, remote: remote, out: sealer, in: opener}, nil
}

// ID returns the id that the peer's datagrams carry.
func (s *Session) ID() LinkID { return s.local }

// Seal turns buf, which is HeaderSize spare bytes and then the plaintext, into
// a datagram. It works in place if buf has the capacity for the tag.
func (s *Session) Seal(buf []byte) []byte {
	header := binary.BigEndian.AppendUint32(appendPrefix(buf[:0], KindData, s.remote), uint32(s.sent))
	binary.LittleEndian.PutUint64(s.nonce[4:], s.sent)
	s.sent++ // 64 bits do not run out
	return s.out.Seal(header, s.nonce[:], buf[HeaderSize:], header)
}

// Open decrypts a datagram in place, and spoils it if it fails. newest reports
// that no later datagram has come before this one.
func (s *Session) Open(datagram []byte) (plaintext []byte, newest bool, err error) {
	if len(datagram) < Overhead {
		return nil, false, ErrForged
	}
	counter := widen(binary.BigEndian.Uint32(datagram[prefixSize:]), s.seen.Next())
	if !s.seen.Fresh(counter) {
		return nil, false, ErrReplayed
	}
	binary.LittleEndian.PutUint64(s.nonce[4:], counter)
	sealed := datagram[HeaderSize:]
	if plaintext, err = s.in.Open(sealed[:0], s.nonce[:], sealed, datagram[:HeaderSize]); err != nil {
		return nil, false, ErrForged
	}
	newest = counter >= s.seen.Next()
	s.seen.Mark(counter)
	return plaintext, newest, nil
}

// widen returns the counter nearest to next that has the given low half.
func widen(low uint32, next uint64) uint64 {
	distance := int64(int32(low - uint32(next)))
	if distance < 0 && uint64(-distance) > next {
		return uint64(low)
	}
	return next + uint64(distance)
}
