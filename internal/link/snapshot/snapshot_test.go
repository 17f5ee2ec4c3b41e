package snapshot

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/pack"
)

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

// entities looks like a game's state: records of small numbers.
func entities(n int) []byte {
	rng, b := rand.New(rand.NewPCG(1, 2)), make([]byte, 0, n+32)
	for id := uint64(0); len(b) < n; id++ {
		for _, field := range []uint64{id, rng.Uint64N(5000), rng.Uint64N(4), 100} {
			b = binary.LittleEndian.AppendUint64(b, field)
		}
	}
	return b[:n]
}

func messages(id uint32, frame int32, raw []byte) (msgs [][]byte) {
	for s := NewSender(id, frame, raw); !s.Done(); {
		s.Work()
		if msg, ok := s.Next(nil); ok {
			msgs = append(msgs, msg)
		}
	}
	return msgs
}

// deliver returns all the snapshots and errors that msgs cause.
func deliver(r *Receiver, msgs [][]byte) (got []*Snapshot, errs []error) {
	for _, msg := range msgs {
		if s, err := r.Handle(msg); err != nil {
			errs = append(errs, err)
		} else if s != nil {
			got = append(got, s)
		}
	}
	return got, errs
}

func TestStatesOfEverySizeArriveAndNeverGrow(t *testing.T) {
	mixed := func(n int) []byte { return append(noise(n/2), make([]byte, n-n/2)...) }
	for _, fill := range []func(int) []byte{noise, entities, mixed} {
		for _, n := range []int{0, 1, 30, 1025, maxChunk, pack.BlockSize - 1, pack.BlockSize, pack.BlockSize + 1, 9*pack.BlockSize + 77} {
			raw := fill(n)
			msgs := messages(7, -1, bytes.Clone(raw))
			got, errs := deliver(NewReceiver(n), msgs)
			require.Empty(t, errs)
			require.Len(t, got, 1)
			assert.Equal(t, []int64{7, -1}, []int64{int64(got[0].ID), int64(got[0].Frame)})
			assert.True(t, bytes.Equal(raw, got[0].Data), "%d bytes", n)

			var sent []byte
			for _, msg := range msgs[1 : len(msgs)-1] {
				sent = append(sent, msg[1:]...)
			}
			codec, packed := pack.Compress(raw)
			assert.True(t, bytes.Equal(packed, sent))
			assert.LessOrEqual(t, len(packed), n)
			back, err := pack.Decompress(codec, packed, n, n)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(raw, back), "%d bytes", n)
		}
	}
}

func TestWorkIsSpreadOverCallsAndStartsNoGoroutine(t *testing.T) {
	goroutines := runtime.NumGoroutine()
	s, r := NewSender(1, 2, entities(20*pack.BlockSize)), NewReceiver(0)
	for range 19 {
		require.False(t, s.Work())
		_, ok := s.Next(nil)
		require.False(t, ok)
	}
	require.True(t, s.Work())
	require.Less(t, s.begin.packedSize, s.begin.size/4)
	for msg, ok := s.Next(nil); !s.Done(); msg, ok = s.Next(msg[:0]) {
		require.True(t, ok)
		before, _ := r.Received()
		_, err := r.Handle(msg)
		require.NoError(t, err)
		have, size := r.Received()
		require.Equal(t, 20*pack.BlockSize, size)
		require.LessOrEqual(t, have-before, pack.BlockSize)
		require.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
	}
	_, ok := s.Next(nil)
	assert.False(t, ok)
}

func TestABeginAbandonsTheTransferBeforeIt(t *testing.T) {
	first, second := messages(1, 10, noise(3*maxChunk)), messages(2, 20, []byte("second"))
	got, errs := deliver(NewReceiver(0), slices.Concat(first[:2], second))
	assert.Empty(t, errs)
	assert.Equal(t, []*Snapshot{{2, 20, []byte("second")}}, got)
}

// forge returns a transfer of request 1 that declares what it likes.
func forge(codec pack.Codec, size, packedSize int64, chunks ...[]byte) [][]byte {
	msgs := [][]byte{(&begin{id: 1, codec: codec, size: size, packedSize: packedSize}).append(nil)}
	for _, chunk := range chunks {
		msgs = append(msgs, append([]byte{kindChunk}, chunk...))
	}
	return append(msgs, []byte{kindCommit, 1, 0, 0, 0})
}

func TestABadTransferIsRefusedOnceAndByName(t *testing.T) {
	zeros := pack.AppendBlock(nil, make([]byte, pack.BlockSize))
	short := pack.AppendBlock(nil, make([]byte, 500))
	// A frame that does not state its size, of one run of 1,000 bytes.
	unsized := []byte{10, 0, 0, 0x28, 0xb5, 0x2f, 0xfd, 0, 0, 0x43, 0x1f, 0, 'x'}
	zstd := func(size int64, packed ...[]byte) [][]byte {
		return forge(pack.Zstd, size, int64(len(slices.Concat(packed...))), packed...)
	}
	for _, tc := range []struct {
		kind error
		text string
		msgs [][]byte
	}{
		{pack.ErrTooLarge, "67108865 bytes, and the limit is 67108864", zstd(DefaultLimit+1, zeros)},
		{pack.ErrTooLarge, "18446744073709551615 bytes", zstd(-1, zeros)},
		{ErrHashMismatch, fmt.Sprintf("%x, want 0000", sha256.Sum256([]byte("a"))), forge(pack.None, 1, 1, []byte("a"))},
		{pack.ErrMalformed, "unknown codec 2", forge(2, 1, 1)},
		{pack.ErrMalformed, "cannot pack 5 bytes into 6", forge(pack.Zstd, 5, 6)},
		{pack.ErrMalformed, "cannot pack 5 bytes into 4", forge(pack.None, 5, 4)},
		{pack.ErrMalformed, "2 packed bytes came after 0, of a declared 1", forge(pack.None, 1, 1, []byte("ab"))},
		{pack.ErrMalformed, "ends after 1 of 2 packed bytes", forge(pack.None, 2, 2, []byte("a"))},
		{pack.ErrMalformed, "which hold 131072 of 131073", zstd(pack.BlockSize+1, zeros)},
		{pack.ErrMalformed, "inflates past its declared 1000 bytes", zstd(1000, zeros)},
		{pack.ErrMalformed, "inflates past its declared 999 bytes", zstd(999, unsized)},
		{pack.ErrMalformed, "inflates past its declared 131072 bytes", zstd(pack.BlockSize, zeros, zeros)},
		{pack.ErrMalformed, "holds 500 bytes, want 600", zstd(600, short)},
		{pack.ErrMalformed, "more than 2 blocks", zstd(DefaultLimit, bytes.Repeat(zeros, 3))},
		{pack.ErrMalformed, "a body of 16777215 bytes", zstd(100, []byte{255, 255, 255})},
		{pack.ErrMalformed, "magic number", zstd(100, []byte{5, 0, 0, 1, 2, 3, 4, 5})},
		{pack.ErrMalformed, "a chunk of 0 bytes", forge(pack.None, 1, 1, nil)},
		{pack.ErrMalformed, "a chunk of 4097 bytes", forge(pack.None, 5000, 5000, noise(4097))},
		{pack.ErrMalformed, "request 9 during request 1", [][]byte{forge(pack.None, 0, 0)[0], {kindCommit, 9, 0, 0, 0}}},
		{pack.ErrMalformed, "a commit of 1 bytes", [][]byte{forge(pack.None, 0, 0)[0], {kindCommit}}},
		{pack.ErrMalformed, "without a begin", forge(pack.None, 1, 1, []byte("a"))[1:]},
		{pack.ErrMalformed, "a begin of 1 bytes", [][]byte{{kindBegin}}},
		{pack.ErrMalformed, "kind of message 4", [][]byte{{4}}},
		{pack.ErrMalformed, "empty message", [][]byte{nil}},
	} {
		t.Run(tc.text, func(t *testing.T) {
			got, errs := deliver(NewReceiver(DefaultLimit), slices.Concat(tc.msgs, messages(5, 6, []byte("good"))))
			require.Len(t, errs, 1)
			require.ErrorIs(t, errs[0], tc.kind)
			assert.ErrorContains(t, errs[0], tc.text)
			assert.Equal(t, []*Snapshot{{5, 6, []byte("good")}}, got)
		})
	}
}

// The golden messages, one a line in hex, stand for what is already in replay
// files and in other peers' builds. They are never regenerated.
func TestGoldenMessagesKeepDecoding(t *testing.T) {
	text, err := os.ReadFile("testdata/messages.hex")
	require.NoError(t, err)
	var msgs [][]byte
	for _, line := range strings.Fields(string(text)) {
		msg, err := hex.DecodeString(line)
		require.NoError(t, err)
		msgs = append(msgs, msg)
	}
	got, errs := deliver(NewReceiver(0), msgs)
	require.Empty(t, errs)
	// Two zstd blocks and a stored one, then a state that is not compressed.
	large := append(bytes.Repeat([]byte("0123456789abcdef"), 2*pack.BlockSize/16), "tail"...)
	assert.Equal(t, []*Snapshot{{0x01020304, 600, large}, {2, 601, []byte("tiny")}}, got)
	assert.Equal(t, msgs[len(msgs)-3:], messages(2, 601, []byte("tiny")))
}

func BenchmarkWork(b *testing.B) {
	for name, raw := range map[string][]byte{"entities": entities(8 << 20), "noise": noise(8 << 20)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(pack.BlockSize)
			for s := NewSender(1, 1, raw); b.Loop(); {
				if s.Work() {
					s = NewSender(1, 1, raw)
				}
			}
		})
	}
}

func BenchmarkReceive(b *testing.B) {
	msgs := messages(1, 1, entities(8<<20))
	b.SetBytes(8 << 20)
	for b.Loop() {
		deliver(NewReceiver(0), msgs)
	}
}
