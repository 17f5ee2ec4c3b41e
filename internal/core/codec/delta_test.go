package codec

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type deltaCase struct {
	name       string
	prev, next []byte
	bytes      string
}

func deltaCases() []deltaCase {
	zeros := func(n int) []byte { return make([]byte, n) }
	return []deltaCase{
		{"equal", []byte{1, 2}, []byte{1, 2}, ""},
		{"one byte", []byte{1, 2}, []byte{1, 3}, "89 01"},
		{"a bridged gap", zeros(3), []byte{1, 0, 2}, "83 010002"},
		{"two operations", zeros(4), []byte{1, 0, 0, 2}, "01 01 91 02"},
		{"a long skip", zeros(21), append(zeros(20), 9), "f9 05 09"},
		{"a long count", zeros(8), []byte("12345678"), "87 01 3132333435363738"},
		{"longer", []byte{7}, []byte{0, 5}, "00 02 89 05"},
		{"emptied", []byte{7}, []byte{}, "80 00"},
	}
}

func TestDeltaBytes(t *testing.T) {
	for _, c := range deltaCases() {
		delta := AppendDelta([]byte{}, c.prev, c.next)
		assert.Equal(t, unhex(t, c.bytes), delta, c.name)
		requireRoundTrip(t, c.prev, c.next)
		for n := 1; n < len(delta); n++ {
			assert.Zero(t, DeltaLen(delta[:n:n]), "%s cut to %d", c.name, n)
			_, err := ApplyDelta(bytes.Clone(c.prev), delta[:n:n], MaxRecord)
			assert.ErrorIs(t, err, ErrMalformed, "%s cut to %d", c.name, n)
		}
	}
}

func requireRoundTrip(t *testing.T, prev, next []byte) {
	delta := AppendDelta(nil, prev, next)
	require.LessOrEqual(t, len(delta), MaxDelta(len(next)))
	if len(delta) > 0 {
		require.Equal(t, len(delta), DeltaLen(append(bytes.Clone(delta), 0xff)))
	}
	record, err := ApplyDelta(bytes.Clone(prev), delta, len(next))
	require.NoError(t, err)
	require.Equal(t, string(next), string(record))
}

// Runs of changed bytes between short gaps are the worst case for MaxDelta.
func TestDeltasStayWithinTheirBound(t *testing.T) {
	for _, changed := range []int{1, 6, 7, 8, 134, 135, 136} {
		for _, gap := range []int{1, 2, 3, 15} {
			next := make([]byte, MaxRecord)
			for i := range next {
				if i%(changed+gap) < changed {
					next[i] = 1
				}
			}
			requireRoundTrip(t, nil, next)
		}
	}
}

func TestRandomDeltas(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var prev []byte
	for range 2000 {
		next := bytes.Clone(prev)
		if len(next) == 0 || rng.IntN(10) == 0 {
			next = make([]byte, 1+rng.IntN(400))
		}
		for range rng.IntN(1 << rng.IntN(9)) {
			next[rng.IntN(len(next))] = byte(rng.Uint32())
		}
		requireRoundTrip(t, prev, next)
		prev = next
	}
}

func TestMalformedDeltas(t *testing.T) {
	for name, text := range map[string]string{
		"past the record":       "a1 01",
		"longer than the limit": "80 09",
		"a huge length":         "80 ffffffffff01",
		"a length that is late": "01 01 80 02",
		"a skip with no bytes":  "88",
		"more after the last":   "81 01 81 01",
	} {
		_, err := ApplyDelta(make([]byte, 4), unhex(t, text), 8)
		assert.ErrorIs(t, err, ErrMalformed, name)
	}
}

func TestDeltasDoNotAllocate(t *testing.T) {
	cases, delta, record := deltaCases(), make([]byte, 64), make([]byte, 64)
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		for _, c := range cases {
			delta = AppendDelta(delta[:0], c.prev, c.next)
			record, _ = ApplyDelta(append(record[:0], c.prev...), delta, 64)
		}
	}))
}

func FuzzDelta(f *testing.F) {
	for _, c := range deltaCases() {
		f.Add(c.prev, c.next)
		f.Add(c.prev, unhex(f, c.bytes))
	}
	f.Fuzz(func(t *testing.T, prev, data []byte) {
		if len(data) > MaxRecord {
			return
		}
		requireRoundTrip(t, prev, data)
		const limit = 100
		if record, err := ApplyDelta(bytes.Clone(prev), data, limit); err == nil {
			require.Equal(t, len(data), DeltaLen(data))
			require.LessOrEqual(t, len(record), max(len(prev), limit))
		}
	})
}

// FuzzRun compares the parser's count with one that takes no short cuts.
func FuzzRun(f *testing.F) {
	for _, text := range []string{"", "05", "8020", "8120", "00 81ff 03", "02 0101 9102 00 8000"} {
		f.Add(unhex(f, text))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		r, frames := NewReader(body), 0
		for r.Len() > 0 {
			if frames += r.Int(MaxRunFrames); r.Len() > 0 {
				if n := DeltaLen(r.rest); n > 0 {
					r.Bytes(n)
					frames++
				} else {
					r.Fail()
				}
			}
		}
		run, err := ParseRun(0, body)
		require.Equal(t, r.Err() == nil && frames <= MaxRunFrames, err == nil)
		if err == nil {
			require.Equal(t, frames, run.Frames)
		}
	})
}

func TestExpand(t *testing.T) {
	for _, near := range []int64{0, 1, 0x7fff, 0xffff, 0x10000, 1 << 40} {
		for _, distance := range []int64{-0x8000, -1, 0, 1, 0x7fff} {
			assert.Equal(t, near+distance, Expand(Short(near+distance), near))
		}
	}
}

func unhex(t testing.TB, text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return b
}
