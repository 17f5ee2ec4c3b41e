// Package replay writes and reads recordings of a match's confirmed log. It
// knows nothing of the game's types. docs/formats.md describes the format
// for readers who do not have the code.
package replay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
)

// A file is the magic, the version and its complement in two bytes each, and
// then blocks:
//
//	1  kind
//	4  length of the body
//	2  low half of the CRC-32C of those five bytes
//	.  body
//	4  CRC-32C of the body
//
// The length has a check of its own, or damage to it would pass for a file that
// was cut short.
const (
	magic        = "\x89RBKRPL\n"
	preambleSize = len(magic) + 4
	headSize     = 7
	crcSize      = 4

	// Version is the format that is written. Version 2 added marks, and version 3 openings, saves and arrivals.
	Version = 3
)

// The kinds of block. A reader skips those from kindOptional up.
const (
	kindHeader   = 'H'
	kindOpening  = 'O'
	kindContent  = 'C'
	kindKeyframe = 'K'
	kindRows     = 'R'
	kindEnd      = 'E'
	kindOptional = 0x80
)

// Limits on a file.
const (
	MaxMetadata    = 1 << 20
	MaxContent     = 64 << 20
	MaxKeyInterval = 1 << 20
	// maxPlayers is what the format has room for.
	maxPlayers     = 256
	maxSumInterval = 1 << 20
	maxFPS         = 10_000
	maxShape       = 1 << 16
	// maxPlainBody bounds every block but a keyframe.
	maxPlainBody = 2 << 20
)

// The ways in which a file can be unusable, and in which recording can stop.
var (
	ErrDamaged      = errors.New("rollback: damaged replay")
	ErrTruncated    = errors.New("rollback: the replay was cut short")
	ErrGap          = errors.New("rollback: the replay has a gap")
	ErrIncompatible = errors.New("rollback: incompatible replay")
	ErrStopped      = errors.New("rollback: the recording stopped")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func crc(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

func appendPreamble(b []byte, version uint16) []byte {
	b = binary.LittleEndian.AppendUint16(append(b, magic...), version)
	return binary.LittleEndian.AppendUint16(b, ^version)
}

// appendBlock appends a block whose body is the parts joined.
func appendBlock(b []byte, kind byte, parts ...[]byte) []byte {
	start, size := len(b), 0
	for _, part := range parts {
		size += len(part)
	}
	b = binary.LittleEndian.AppendUint32(append(b, kind), uint32(size))
	b = binary.LittleEndian.AppendUint16(b, uint16(crc(b[start:])))
	for _, part := range parts {
		b = append(b, part...)
	}
	return binary.LittleEndian.AppendUint32(b, crc(b[start+headSize:]))
}

func damaged(offset int64, format string, args ...any) error {
	return fmt.Errorf("%w: the block at byte %d %s", ErrDamaged, offset, fmt.Sprintf(format, args...))
}

// Header is what holds for a whole recording.
type Header struct {
	Players, FPS             int
	SumInterval, KeyInterval int
	Format                   inputlog.Format
	MatchID, StateShape      uint64
	GameVersion, InputShape  string
	Metadata                 []byte
}

func (h *Header) append(b []byte) []byte {
	for _, v := range [...]int{h.Players, h.FPS, h.SumInterval, h.KeyInterval, h.Format.Size + 1} {
		b = codec.AppendInt(b, v)
	}
	b = binary.LittleEndian.AppendUint64(b, h.MatchID)
	b = binary.LittleEndian.AppendUint64(b, h.StateShape)
	b = codec.AppendPrefixed(b, h.GameVersion)
	b = codec.AppendPrefixed(b, h.InputShape)
	return codec.AppendPrefixed(b, h.Metadata)
}

// parseHeader ignores what follows the fields that it knows.
func parseHeader(body []byte) (h Header, ok bool) {
	r := codec.NewReader(body)
	h.Players, h.FPS = r.Int(maxPlayers), r.Int(maxFPS)
	h.SumInterval, h.KeyInterval = r.Int(maxSumInterval), r.Int(MaxKeyInterval)
	h.Format.Size = r.Int(base.MaxInputSize+1) - 1
	h.MatchID, h.StateShape = r.Uint64(), r.Uint64()
	h.GameVersion, h.InputShape = string(r.Prefixed(base.MaxGameVersion)), string(r.Prefixed(maxShape))
	h.Metadata = append([]byte(nil), r.Prefixed(MaxMetadata)...)
	return h, r.Err() == nil && h.Players > 0 && h.FPS > 0 && h.KeyInterval > 0
}

// keyHead is the start of a keyframe's body. The packed state follows it.
type keyHead struct {
	frame  base.Frame
	origin bool
	codec  uint8
	size   int
}

const maxKeyHead = 2*binary.MaxVarintLen64 + 2

func (k keyHead) append(b []byte) []byte {
	var origin byte
	if k.origin {
		origin = 1
	}
	return codec.AppendInt(append(codec.AppendInt(b, int(k.frame)), origin, k.codec), k.size)
}

func parseKeyHead(body []byte) (k keyHead, packed []byte, ok bool) {
	r := codec.NewReader(body)
	k = keyHead{base.Frame(r.Int(int(base.MaxFrame))), r.Int(1) == 1, r.Byte(), r.Int(math.MaxInt32)}
	packed = r.Rest()
	return k, packed, r.Err() == nil
}
