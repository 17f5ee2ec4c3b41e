package snapshot

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"github.com/stretchr/testify/require"
)

const fuzzLimit = 3 * blockSize

// FuzzReceiver reads its input as messages, each after a byte that gives its length.
func FuzzReceiver(f *testing.F) {
	for _, raw := range [][]byte{nil, []byte("tiny"), entities(300), make([]byte, blockSize+5)} {
		var script []byte
		for _, msg := range messages(1, 2, raw) {
			script = append(append(script, byte(len(msg))), msg...)
		}
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		r := NewReceiver(fuzzLimit)
		var announced []byte
		for len(script) > 0 {
			msg := script[1:min(1+int(script[0]), len(script))]
			script = script[1+len(msg):]
			if len(msg) == beginLen && msg[0] == kindBegin {
				announced = msg[beginLen-sha256.Size:]
			}
			s, err := r.Handle(msg)
			if s != nil {
				require.NoError(t, err)
				sum := sha256.Sum256(s.Data)
				require.Equal(t, announced, sum[:])
			}
			if r.transfer != nil {
				require.LessOrEqual(t, cap(r.transfer.state.out), fuzzLimit)
			}
		}
	})
}

func FuzzDecompress(f *testing.F) {
	for _, raw := range [][]byte{[]byte("tiny"), entities(2000), make([]byte, blockSize+5)} {
		codec, packed := Compress(raw)
		f.Add(byte(codec), packed, len(raw))
	}
	f.Fuzz(func(t *testing.T, codec byte, input []byte, size int) {
		if raw, err := Decompress(Codec(codec), input, size, fuzzLimit); err == nil {
			require.Len(t, raw, size)
			require.LessOrEqual(t, size, fuzzLimit)
		}
		chosen, packed := Compress(input)
		raw, err := Decompress(chosen, packed, len(input), 0)
		require.NoError(t, err)
		require.True(t, bytes.Equal(input, raw))
	})
}
