// Package snapshot moves a game's encoded state between peers, as a sequence of
// messages for an ordered, reliable channel: begin, chunks, commit.
//
// Sender and Receiver are state machines that do a bounded piece of work in each
// call, so that a large state never stalls the game loop.
package snapshot

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/rollback/rollback/internal/core/pack"
)

// DefaultLimit is the default for the size of the largest state that is accepted.
const DefaultLimit = pack.DefaultLimit

// MaxMessage is the size of the largest message.
const MaxMessage = 1 + maxChunk

// ErrHashMismatch means that a state is not the one whose hash was announced.
var ErrHashMismatch = errors.New("snapshot has the wrong hash")

// Snapshot is a state that has arrived whole and matches its hash.
type Snapshot struct {
	ID    uint32 // of the request that it answers
	Frame int32
	Data  []byte // the caller's to keep
}

// Integers are little-endian.
const (
	// kindBegin starts a transfer, and abandons the one before it.
	//
	//	u8   kind
	//	u32  request id
	//	i32  frame
	//	u8   codec
	//	u64  size of the state
	//	u64  size of the packed state, which is no larger
	//	32   SHA-256 of the state
	kindBegin = 1
	beginLen  = 26 + sha256.Size

	// kindChunk carries the next piece of the packed state.
	//
	//	u8   kind
	//	...  1 to 4,096 bytes, which complete at most two blocks
	kindChunk      = 2
	maxChunk       = 4096
	maxChunkBlocks = 2

	// kindCommit ends a transfer.
	//
	//	u8   kind
	//	u32  request id
	kindCommit = 3
	commitLen  = 5
)

type begin struct {
	id               uint32
	frame            int32
	codec            pack.Codec
	size, packedSize int64
	sum              [sha256.Size]byte
}

func (b *begin) append(buf []byte) []byte {
	buf = binary.LittleEndian.AppendUint32(append(buf, kindBegin), b.id)
	buf = binary.LittleEndian.AppendUint32(buf, uint32(b.frame))
	buf = binary.LittleEndian.AppendUint64(append(buf, byte(b.codec)), uint64(b.size))
	buf = binary.LittleEndian.AppendUint64(buf, uint64(b.packedSize))
	return append(buf, b.sum[:]...)
}

func (b *begin) appendCommit(buf []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(buf, kindCommit), b.id)
}

func parseBegin(msg []byte) (begin, error) {
	if len(msg) != beginLen {
		return begin{}, fmt.Errorf("%w: a begin of %d bytes, want %d", pack.ErrMalformed, len(msg), beginLen)
	}
	b := begin{
		id:         binary.LittleEndian.Uint32(msg[1:]),
		frame:      int32(binary.LittleEndian.Uint32(msg[5:])),
		codec:      pack.Codec(msg[9]),
		size:       int64(binary.LittleEndian.Uint64(msg[10:])),
		packedSize: int64(binary.LittleEndian.Uint64(msg[18:])),
		sum:        [sha256.Size]byte(msg[26:]),
	}
	if b.size < 0 || b.packedSize < 0 {
		return begin{}, fmt.Errorf("%w: %d bytes, packed into %d", pack.ErrTooLarge, uint64(b.size), uint64(b.packedSize))
	}
	return b, nil
}
