package pack

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Codec says how a state is packed. The numbers are stored in files, and never change.
type Codec uint8

const (
	// None is the state as it is. It stands in whenever zstd would not make
	// the state smaller.
	None Codec = 0

	// Zstd cuts the state into blocks of 128 KiB, the last one shorter, and
	// packs each by itself. Both sides can then work a block at a time, without a
	// goroutine, and no input inflates by more than a block before it is checked.
	//
	//	u24  length of the body, little-endian: 1 to the size of the block
	//	...  body: the block as it is if the length is its size, else zstd
	Zstd Codec = 1

	// BlockSize is the size of a block before it is packed.
	BlockSize = 128 << 10

	blockHeader = 3
)

// A channel that is made in a bubble of package synctest is fatal outside it, and games' tests use
// those. So encoders are used as streams, which needs no channel, and the decoder is made at the start.
// Both run on the caller's goroutine.
var (
	// encoders lends one for one block, so that nothing holds on to their tables.
	encoders sync.Pool
	// decoder takes as many callers at once as there are processors.
	decoder, errDecoder = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxMemory(BlockSize), zstd.WithDecoderMaxWindow(BlockSize))
)

type encoder struct {
	*zstd.Encoder
	out bytes.Buffer
}

// AppendBlock packs one block. A block that zstd cannot shrink is stored.
func AppendBlock(dst, block []byte) []byte {
	body := len(dst) + blockHeader
	dst = append(dst, 0, 0, 0)
	if enc, err := borrowEncoder(); err == nil {
		dst = append(dst, enc.pack(block)...)
		encoders.Put(enc)
	}
	if len(dst) == body || len(dst)-body >= len(block) {
		dst = append(dst[:body], block...)
	}
	n := len(dst) - body
	dst[body-3], dst[body-2], dst[body-1] = byte(n), byte(n>>8), byte(n>>16)
	return dst
}

func bodyLength(header []byte) int {
	return int(binary.LittleEndian.Uint16(header)) | int(header[2])<<16
}

// inflate unpacks the zstd body of a block into all of dst.
func inflate(dst, body []byte) error {
	if errDecoder != nil {
		return errDecoder
	}
	out, err := decoder.DecodeAll(body, dst[:0:len(dst)])
	if err != nil {
		return err
	}
	if len(out) != len(dst) {
		return fmt.Errorf("it holds %d bytes, want %d", len(out), len(dst))
	}
	copy(dst, out) // the decoder may have moved to a buffer of its own
	return nil
}

func borrowEncoder() (*encoder, error) {
	if enc, ok := encoders.Get().(*encoder); ok {
		return enc, nil
	}
	enc, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedDefault),
		zstd.WithWindowSize(BlockSize), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	return &encoder{Encoder: enc}, err
}

// pack returns a zstd frame that is valid until its next call, or nil.
func (e *encoder) pack(block []byte) []byte {
	e.out.Reset()
	e.ResetContentSize(&e.out, int64(len(block)))
	if _, err := e.Write(block); err != nil || e.Close() != nil {
		return nil
	}
	return e.out.Bytes()
}
