package snapshot

import (
	"crypto/sha256"
	"hash"

	"github.com/rollback/rollback/internal/core/pack"
)

type stage uint8

const (
	packing stage = iota
	beginning
	chunking
	done
)

// Sender turns one state into messages. Call Work until it is ready, then Next
// whenever the channel wants more.
type Sender struct {
	begin   begin
	stage   stage
	raw     []byte
	packed  int // bytes of raw
	hash    hash.Hash
	scratch []byte
	pieces  [][]byte // what is left to send; no chunk spans two
}

// NewSender takes ownership of raw, the encoded state of a frame, and does no work yet.
func NewSender(id uint32, frame int32, raw []byte) *Sender {
	return &Sender{begin: begin{id: id, frame: frame, codec: pack.Zstd, size: int64(len(raw))}, raw: raw, hash: sha256.New()}
}

// Work compresses and hashes the next 128 KiB, which takes about a millisecond,
// and reports whether all of the state is done.
func (s *Sender) Work() (ready bool) {
	if s.stage != packing {
		return true
	}
	if rest := s.raw[s.packed:]; len(rest) > 0 {
		block := rest[:min(len(rest), pack.BlockSize)]
		s.hash.Write(block)
		s.scratch = pack.AppendBlock(s.scratch[:0], block)
		s.pieces = append(s.pieces, append([]byte(nil), s.scratch...))
		s.packed += len(block)
		s.begin.packedSize += int64(len(s.scratch))
	}
	if s.packed < len(s.raw) {
		return false
	}
	if s.begin.packedSize >= s.begin.size {
		s.begin.codec, s.begin.packedSize, s.pieces = pack.None, s.begin.size, [][]byte{s.raw}
	}
	s.hash.Sum(s.begin.sum[:0])
	s.stage, s.raw, s.packed, s.scratch = beginning, nil, 0, nil
	return true
}

// Next appends the next message, of at most MaxMessage bytes, to buf. It returns
// buf and false if the sender is not ready, or is done.
func (s *Sender) Next(buf []byte) ([]byte, bool) {
	switch s.stage {
	case beginning:
		s.stage = chunking
		return s.begin.append(buf), true
	case chunking:
		if len(s.pieces) > 0 && len(s.pieces[0]) == 0 {
			s.pieces[0], s.pieces = nil, s.pieces[1:]
		}
		if len(s.pieces) == 0 {
			s.stage, s.pieces = done, nil
			return s.begin.appendCommit(buf), true
		}
		chunk := s.pieces[0][:min(len(s.pieces[0]), maxChunk)]
		s.pieces[0] = s.pieces[0][len(chunk):]
		return append(append(buf, kindChunk), chunk...), true
	default:
		return buf, false
	}
}

// Done reports whether Next has returned the last message.
func (s *Sender) Done() bool { return s.stage == done }
