package parity

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/link/wire"
)

// noise is a Stream, which gives its bytes in parts.
type noise []byte

func newNoise(size int) noise {
	n := make(noise, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(n)
	return n
}

func (n noise) Bytes(from, until wire.Position) []byte { return n[from:min(until, from+1000)] }

// line carries a stream in packets that each have some of it, and some symbols.
type line struct {
	stream         noise
	size, symbols  int
	sent, received wire.Position
	serial         uint16
	encoder        Encoder
	receiver       Receiver
}

// send reports whether all that has been sent has then been received, and rightly.
func (l *line) send(t *testing.T, bytes int, lost bool) bool {
	from := l.sent
	l.sent += wire.Position(bytes)
	l.serial += uint16(l.symbols)
	parity := l.encoder.Symbols(&l.stream, Newest(0, l.sent, l.size), l.serial, 0, l.symbols)
	if !lost {
		l.receiver.Add(from, l.stream[from:l.sent])
		l.receiver.AddParity(&parity)
		l.receiver.Repair()
	}
	fresh := l.receiver.Take()
	if string(fresh) != string(l.stream[l.received:][:len(fresh)]) {
		t.Fatalf("wrong bytes from %d on", l.received)
	}
	l.received += wire.Position(len(fresh))
	return l.received == l.sent
}

func TestALossIsMadeGoodByAboutAsManyBytesOfParity(t *testing.T) {
	for _, size := range []int{wire.LeastCell, 128, wire.LargestCell} {
		l := &line{stream: newNoise(4 << 20), size: size, symbols: 1}
		const losses, cells = 8, 10
		waited := 0
		for range losses {
			l.send(t, cells*size, true)
			for waited++; !l.send(t, cells*size+1, false); waited++ {
				require.Less(t, waited, losses*3*cells)
			}
		}
		assert.InDelta(t, cells+2.5, float64(waited)/losses, 2, size)
	}
}

func TestAStreamOutrunsRandomLossWithoutAResendOrAnAllocation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	l := &line{stream: newNoise(4 << 20), size: wire.LeastCell, symbols: 12}
	behind, longest := 0, 0
	play := func() {
		behind++
		if l.send(t, 400+random.IntN(200), random.IntN(10) == 0) {
			behind = 0
		}
		longest = max(longest, behind)
	}
	for range 3000 {
		play()
	}
	assert.Zero(t, testing.AllocsPerRun(3000, play))
	assert.Greater(t, longest, 4)
	assert.Less(t, longest, 25)
}

func TestSymbolsThatWereKeptFillTheGapsAfterAResend(t *testing.T) {
	l := &line{stream: newNoise(1 << 20), size: wire.LeastCell, symbols: 8}
	l.send(t, 20_000, true)
	for i := range 12 {
		require.False(t, l.send(t, 300, i == 2))
	}
	l.receiver.Add(0, l.stream[:20_000])
	assert.True(t, l.send(t, 0, false))
}

func TestPiecesComeInAnyOrderWithinTheBounds(t *testing.T) {
	stream, random := newNoise(100_000), rand.New(rand.NewPCG(2, 2))
	var r Receiver
	r.Reset(1000)
	var got []byte
	for len(got) < len(stream)-1000 {
		from := min(len(got)+random.IntN(8000), len(stream))
		r.Add(wire.Position(from), stream[from:min(from+random.IntN(1100), len(stream))])
		got = append(got, r.Take()...)
	}
	assert.Equal(t, []byte(stream[1000:]), got)

	for i := range wire.Position(MaxAhead) {
		r.Add(r.end+2+2*i, []byte{1})
	}
	assert.Len(t, r.runs, maxRuns)
	r.Reset(0)
	r.Add(MaxAhead, []byte{1})
	assert.Empty(t, r.runs)
}

func TestTheCellSizeFollowsTheStreamButNotItsWobble(t *testing.T) {
	size := 0
	for _, step := range [][2]int{{0, 32}, {1024, 32}, {1025, 64}, {1000, 64}, {600, 32}, {1 << 20, 512}, {10, 32}} {
		size = CellSize(size, step[0])
		assert.Equal(t, step[1], size, step[0])
	}
}

// FuzzReceiver gives one any pieces and symbols.
func FuzzReceiver(f *testing.F) {
	f.Add([]byte{0, 9, 200, 1, 0, 40, 5, 3, 255, 0, 0, 255, 1, 0, 255})
	stream := newNoise(1 << 11)
	f.Fuzz(func(t *testing.T, steps []byte) {
		var r Receiver
		for ; len(steps) >= 3; steps = steps[3:] {
			kind, where, length := steps[0], int64(steps[1]), int64(steps[2])
			if size := wire.LeastCell << (kind / 2 % 5); kind%2 == 0 {
				r.Add(r.end+wire.Position(where*where)-100, stream[:4*length])
			} else {
				first := max(int64(r.end)/int64(size)+4*where-600, 0)
				r.AddParity(&wire.Parity{Cells: wire.Cells{Size: size, First: first, End: first + 2*length}, Serial: uint16(kind), Symbols: stream[:1024]})
			}
			r.Repair()
			r.Take()
			require.LessOrEqual(t, len(r.equations), maxEquations)
			require.Less(t, len(r.data), 8*MaxAhead)
		}
	})
}
