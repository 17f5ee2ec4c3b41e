package pack

import (
	"bytes"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestCodersMayBeUsedInAndOutOfSynctestBubbles(t *testing.T) {
	raw := bytes.Repeat([]byte("state"), BlockSize/3)
	roundTrip := func(t *testing.T) {
		codec, packed := Compress(raw)
		require.Equal(t, Zstd, codec)
		unpacked, err := Decompress(codec, packed, len(raw), 0)
		require.NoError(t, err)
		require.Equal(t, raw, unpacked)
	}
	runtime.GC() // two of which empty the pool
	runtime.GC()
	for range 2 {
		synctest.Test(t, roundTrip)
		roundTrip(t)
	}
}
