package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

func eventfulNews() News {
	n := News{Silent: base.SetFrom16(0x0102), Awaited: base.SetOf(2), Voters: base.SetBelow(4), Replaced: base.SetOf(3)}
	n.Ballot.Passed = 9
	n.Last = Last{Newest: Checksum{Frame: 5, Sum: 7}}
	n.Seats[1] = Entry{Lost: base.TimedOut, Held: 299, Withdrew: true}
	n.Seats[3] = Entry{Incarnation: 2, Outvoted: true}
	n.Seats[15] = Entry{Lost: base.Vacant, Held: base.NullFrame}
	return n
}

// These bytes are part of the protocol: to change them, raise Version.
func TestNewsBytes(t *testing.T) {
	for want, n := range map[string]News{
		"\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00": {Settled: true},
		"\x02\x01\x04\x00\x00\x0f\x00\x08\x00" + "\x00\x09" + "\x05\x07\x00\x00\x00\x00\x00\x00\x00" + "\x00" + "\x0a\x80" +
			"\x00\x04\x01\xac\x02" + "\x02\x00\x02" + "\x00\x01\x00\x00": eventfulNews(),
	} {
		b := n.Append(nil)
		assert.Equal(t, want, string(b))
		parsed, err := ParseNews(b)
		require.NoError(t, err)
		assert.Equal(t, n, parsed)
		for size := range len(b) {
			_, err := ParseNews(b[:size])
			assert.ErrorIs(t, err, codec.ErrMalformed, "cut to %d", size)
		}
		assert.Zero(t, testing.AllocsPerRun(10, func() { parsed, _ = ParseNews(n.Append(b[:0])) }))
	}
}

func TestNewsOutOfRange(t *testing.T) {
	for _, e := range []Entry{{Incarnation: 1<<30 + 1}, {Lost: base.NumReasons}, {Lost: base.Left, Held: base.MaxFrame + 1}} {
		n := News{Seats: [base.MaxSeats]Entry{e}}
		_, err := ParseNews(n.Append(nil))
		assert.ErrorIs(t, err, codec.ErrMalformed, "%+v", e)
	}
}

func FuzzNews(f *testing.F) {
	seed := eventfulNews()
	f.Add(seed.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := ParseNews(data)
		if err != nil {
			return
		}
		second, err := ParseNews(first.Append(nil))
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}
