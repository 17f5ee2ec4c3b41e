// Package pack compresses an encoded state, for a snapshot or a replay's keyframe.
package pack

import (
	"errors"
	"fmt"
	"math"

	"github.com/klauspost/compress/zstd"
)

// DefaultLimit is the default for the size of the largest state that is unpacked.
const DefaultLimit = 64 << 20

var (
	// ErrTooLarge means that a state's declared size is above the limit.
	ErrTooLarge = errors.New("snapshot too large")
	// ErrMalformed means that a packed state, or a message with a piece of one, breaks the format or its declared sizes.
	ErrMalformed = errors.New("malformed snapshot")
)

// Compress packs raw in one call. The result is never longer than raw, and with
// None it is raw itself.
func Compress(raw []byte) (Codec, []byte) {
	var packed []byte
	for rest := raw; len(rest) > 0; {
		n := min(len(rest), BlockSize)
		packed, rest = AppendBlock(packed, rest[:n]), rest[n:]
	}
	if len(packed) >= len(raw) {
		return None, raw
	}
	return Zstd, packed
}

// Decompress returns, in new memory, the size bytes that Compress packed. It
// refuses a size above limit, which is DefaultLimit if it is not positive. It
// cannot notice all damage: that takes a checksum, which is the caller's job.
func Decompress(codec Codec, packed []byte, size, limit int) ([]byte, error) {
	u, err := NewUnpacker(codec, int64(size), int64(len(packed)), limit)
	if err != nil {
		return nil, err
	}
	if err := u.Write(packed, math.MaxInt); err != nil {
		return nil, err
	}
	return u.Finish()
}

// Unpacker restores a state from pieces of its packed form, cut anywhere.
type Unpacker struct {
	codec            Codec
	size, packedSize int
	taken            int    // packed bytes so far
	pending          []byte // the start of a block, with its header
	out              []byte
	larger           []byte // replaces out when that is full; holds a copy of its start
}

// NewUnpacker returns one for a state of size bytes. limit is as for Decompress.
func NewUnpacker(codec Codec, size, packedSize int64, limit int) (*Unpacker, error) {
	if limit <= 0 {
		limit = DefaultLimit
	}
	switch {
	case size > int64(limit):
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, size, limit)
	case codec > Zstd:
		return nil, fmt.Errorf("%w: unknown codec %d", ErrMalformed, codec)
	case packedSize > size, codec == None && packedSize != size:
		return nil, fmt.Errorf("%w: codec %d cannot pack %d bytes into %d", ErrMalformed, codec, size, packedSize)
	}
	return &Unpacker{codec: codec, size: int(size), packedSize: int(packedSize)}, nil
}

// Write takes the next piece, which may complete up to maxBlocks blocks.
func (u *Unpacker) Write(piece []byte, maxBlocks int) error {
	if len(piece) > u.packedSize-u.taken {
		return fmt.Errorf("%w: %d packed bytes came after %d, of a declared %d", ErrMalformed, len(piece), u.taken, u.packedSize)
	}
	u.taken += len(piece)
	if u.codec == None {
		copy(u.extend(len(piece)), piece)
		return nil
	}
	for blocks := 0; len(piece) > 0; blocks++ {
		if len(u.out) == u.size {
			return fmt.Errorf("%w: it inflates past its declared %d bytes", ErrMalformed, u.size)
		}
		piece = u.fill(piece, blockHeader)
		if len(u.pending) < blockHeader {
			break
		}
		length, size := bodyLength(u.pending), min(u.size-len(u.out), BlockSize)
		if length == 0 || length > size {
			return fmt.Errorf("%w: the block at byte %d has a body of %d bytes, want 1 to %d", ErrMalformed, len(u.out), length, size)
		}
		piece = u.fill(piece, blockHeader+length)
		if len(u.pending) < blockHeader+length {
			break
		}
		if blocks == maxBlocks {
			return fmt.Errorf("%w: a chunk completes more than %d blocks", ErrMalformed, maxBlocks)
		}
		if err := u.unpackBlock(u.pending[blockHeader:], size); err != nil {
			return err
		}
		u.pending = u.pending[:0]
	}
	return nil
}

// fill moves bytes from piece until n are pending, and returns the rest.
func (u *Unpacker) fill(piece []byte, n int) []byte {
	n = min(max(n-len(u.pending), 0), len(piece))
	u.pending = append(u.pending, piece[:n]...)
	return piece[n:]
}

func (u *Unpacker) unpackBlock(body []byte, size int) error {
	at := len(u.out)
	block := u.extend(size)
	if len(body) == size {
		copy(block, body)
		return nil
	}
	switch err := inflate(block, body); {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: the block at byte %d of %d inflates past its declared %d bytes", ErrMalformed, at, u.size, size)
	case err != nil:
		return fmt.Errorf("%w: the block at byte %d: %w", ErrMalformed, at, err)
	}
	return nil
}

// extend adds n bytes to out, and returns them to be filled. Memory follows the
// data and not the declared size. To copy tens of megabytes at a stroke would
// cost a frame, so the move to a larger buffer is spread over the calls that
// fill the second half of the present one.
func (u *Unpacker) extend(n int) []byte {
	have, need := len(u.out), len(u.out)+n
	if need > cap(u.out) {
		if need > cap(u.larger) {
			u.larger = u.allocate(need)
		}
		u.out, u.larger = append(u.larger, u.out[len(u.larger):]...), nil
	} else if room := cap(u.out); room < u.size && have > room/2 {
		if u.larger == nil {
			u.larger = u.allocate(room)
		}
		u.larger = append(u.larger, u.out[len(u.larger):min(have, 2*(have-room/2))]...)
	}
	u.out = u.out[:need]
	return u.out[have:]
}

// allocate returns room for twice n bytes, or for the whole state if that is less.
func (u *Unpacker) allocate(n int) []byte { return make([]byte, 0, n+min(n, u.size-n)) }

// Restored returns the start of the state, as far as it has come.
func (u *Unpacker) Restored() []byte { return u.out }

// Size is that of the whole state.
func (u *Unpacker) Size() int { return u.size }

// Finish returns the state, or an error if some of it is missing.
func (u *Unpacker) Finish() ([]byte, error) {
	if u.taken < u.packedSize || len(u.out) < u.size {
		return nil, fmt.Errorf("%w: it ends after %d of %d packed bytes, which hold %d of %d",
			ErrMalformed, u.taken, u.packedSize, len(u.out), u.size)
	}
	return u.out, nil
}
