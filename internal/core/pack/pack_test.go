package pack

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

// sample returns n bytes that compress well.
func sample(n int) []byte { return bytes.Repeat([]byte("a state "), n)[:n] }

func TestMemoryFollowsTheDataAndMovesInSmallSteps(t *testing.T) {
	u, err := NewUnpacker(None, DefaultLimit, DefaultLimit, 0)
	require.NoError(t, err)
	require.Zero(t, cap(u.out))
	for piece := sample(4096); len(u.out) < 3<<20; {
		if len(u.out) == cap(u.out) {
			require.LessOrEqual(t, len(u.out)-len(u.larger), 2*4096, "left to copy")
		}
		require.NoError(t, u.Write(piece, 0))
		require.LessOrEqual(t, cap(u.out)+cap(u.larger), 6*len(u.out))
	}
}

func TestDecompressChecksTheDeclaredSize(t *testing.T) {
	codec, packed := Compress(sample(5000))
	_, err := Decompress(codec, packed, 5000, 4999)
	require.ErrorIs(t, err, ErrTooLarge)
	for _, size := range []int{-1, 0, 4999, 5001} {
		_, err = Decompress(codec, packed, size, 0)
		require.ErrorIs(t, err, ErrMalformed)
	}
	for n := range packed {
		_, err = Decompress(codec, packed[:n], 5000, 0)
		require.ErrorIs(t, err, ErrMalformed)
	}
}

func FuzzDecompress(f *testing.F) {
	for _, raw := range [][]byte{[]byte("tiny"), sample(2000), make([]byte, BlockSize+5)} {
		codec, packed := Compress(raw)
		f.Add(byte(codec), packed, len(raw))
	}
	f.Fuzz(func(t *testing.T, codec byte, input []byte, size int) {
		if raw, err := Decompress(Codec(codec), input, size, 3*BlockSize); err == nil {
			require.Len(t, raw, size)
			require.LessOrEqual(t, size, 3*BlockSize)
		}
		chosen, packed := Compress(input)
		raw, err := Decompress(chosen, packed, len(input), 0)
		require.NoError(t, err)
		require.True(t, bytes.Equal(input, raw))
	})
}
