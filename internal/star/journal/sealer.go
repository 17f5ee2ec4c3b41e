package journal

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"

	"github.com/rollback/rollback/internal/link/wire"
)

// Sealer makes a match's tags. Only arbiters have its key, so no session can forge a
// longer log for a successor. Each tag covers the one before, and so the whole log.
type Sealer struct {
	terms   *wire.Terms
	mac     hash.Hash
	scratch []byte
}

// NewSealer returns the sealer of one match.
func NewSealer(key *[32]byte, matchID uint64, terms *wire.Terms) *Sealer {
	derive := hmac.New(sha256.New, key[:])
	derive.Write(terms.Append(binary.LittleEndian.AppendUint64(nil, matchID)))
	return &Sealer{terms: terms, mac: hmac.New(sha256.New, derive.Sum(nil))}
}

// tag is that of a batch that comes after a ledger. A checkpoint's covers all of the ledger.
func (s *Sealer) tag(before *Ledger, signed []byte, checkpoint bool) wire.Tag {
	if checkpoint {
		s.scratch = before.Append(append(s.scratch[:0], 1))
	} else {
		s.scratch = before.Tip.Append(append(s.scratch[:0], 0))
	}
	s.mac.Reset()
	s.mac.Write(s.scratch)
	s.mac.Write(signed)
	s.scratch = s.mac.Sum(s.scratch[:0])
	return wire.Tag(binary.LittleEndian.Uint32(s.scratch))
}

// ErrForged reports a log that no arbiter of this match wrote.
var ErrForged = errors.New("the log does not match its tags")

// Adopt checks what Log.AppendPart wrote, and returns it as a log.
func (s *Sealer) Adopt(data []byte) (*Log, error) {
	oldest, data, err := ParseLedger(data, s.terms)
	if err != nil {
		return nil, err
	}
	log := NewLog(oldest)
	for first := true; first || len(data) > 0; first = false {
		b, whole, _ := split(data)
		if !whole || first && !b.checkpoint || b.tag != s.tag(&log.Tip, b.signed, b.checkpoint) {
			return nil, ErrForged
		}
		if err := log.Append(data[:b.size()]); err != nil {
			return nil, err
		}
		data = data[b.size():]
	}
	return log, nil
}
