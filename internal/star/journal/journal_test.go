package journal

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/link/wire"
)

var (
	key   = [32]byte{1}
	terms = wire.Terms{Players: 5, FPS: 60, SumInterval: 10, Zero: "\x00", Variable: true}
)

// notes is what a log says, by player, and then its other entries.
type notes [6][]string

func (n *notes) Input(handle base.Handle, f base.Frame, input []byte, absent base.Reason) {
	n[handle] = append(n[handle], fmt.Sprintf("%d %x %d", f, input, absent))
}

func (n *notes) Presence(handles base.Set, from base.Frame, absent base.Reason) {
	n[5] = append(n[5], fmt.Sprint(handles, from, absent))
}

func (*notes) Introduce(base.Frame, cast.Arrival) {}

func (*notes) Depart(base.Frame, base.Set) {}

func (*notes) Last(wire.Last) {}

func (n *notes) Vote(v Vote) { n[5] = append(n[5], fmt.Sprint(v)) }

func newWriter(terms *wire.Terms) (*Writer, *Log) {
	log := NewLog(NewLedger(terms))
	return NewWriter(log, NewSealer(&key, 1, terms), 3), log
}

// scribble writes a random log, and returns it with what it should say.
func scribble(t testing.TB, seed uint64, batches int) (*Log, *notes) {
	w, log := newWriter(&terms)
	random, want := rand.New(rand.NewPCG(seed, 0)), &notes{}
	fill := func(handle base.Handle, until base.Frame) {
		for c, f := w.Columns[handle], w.Columns[handle].Next; f < until; f++ {
			want.Input(handle, f, c.Input, c.Absent)
		}
		w.Fill(handle, until)
	}
	for batch := range batches {
		for range random.IntN(8) {
			handle := base.Handle(random.IntN(5))
			switch c := &w.Columns[handle]; {
			case random.IntN(20) == 0:
				reason := base.TimedOut - c.Absent
				want.Presence(base.SetOf(handle), c.Next, reason)
				w.Presence(base.SetOf(handle), reason)
			case c.Absent == base.Present:
				input := slices.Repeat([]byte{byte(random.IntN(3))}, random.IntN(3)*random.IntN(200))
				want.Input(handle, c.Next, input, base.Present)
				w.Add(handle, input)
			}
		}
		for handle := range base.SetBelow(5).All() {
			fill(handle, base.Frame(batch))
		}
		if base.Frame(w.NextVote)*10 < w.Complete() {
			v := Vote{Index: w.NextVote, Sum: random.Uint64(), Tied: batch%3 == 0, Alone: batch%3 == 1, Rival: uint64(max(1-batch%3, 0))}
			want.Vote(v)
			w.Majority(v)
		}
		require.NoError(t, w.Seal())
	}
	return log, want
}

func all(log *Log) []byte {
	data, _ := log.AppendPart(nil, 0, log.End())
	return data
}

func readAll(log *Log, reader Ledger) *notes {
	got := &notes{}
	for more := true; more; {
		more = log.Read(&reader, log.End(), got)
	}
	return got
}

func TestABatchHasTheseBytes(t *testing.T) {
	w, log := newWriter(&wire.Terms{Players: 3, FPS: 60, Zero: "\x00"})
	w.Add(0, []byte{0})
	w.Add(1, []byte{5})
	w.Fill(2, 3)
	w.Presence(base.SetOf(2), base.Left)
	require.NoError(t, w.Seal())
	assert.Equal(t, "1d"+"0203000000"+"0039"+"0105"+"0103"+"010405"+"4916287c", fmt.Sprintf("%x", log.Bytes(0, log.End())))
}

func TestAReaderSeesWhatWasWrittenHoweverTheBytesAreCut(t *testing.T) {
	for seed := range uint64(20) {
		log, want := scribble(t, seed, 300)
		copied := NewLog(NewLedger(&terms))
		for piece := range slices.Chunk(log.Bytes(0, log.End()), 1+int(seed*seed)) {
			require.NoError(t, copied.Append(piece))
		}
		assert.Equal(t, log.Tip.Append(nil), copied.Tip.Append(nil))
		require.Equal(t, want, readAll(copied, copied.Oldest()))
	}
}

func TestAReaderCanStartBeforeAnyFrameThatIsCovered(t *testing.T) {
	log, want := scribble(t, 1, 1000)
	whole := log.Size()
	log.Forget(500, 1<<30, log.End())
	assert.Less(t, log.Size(), whole*2/3)
	require.True(t, log.Covers(500))
	assert.False(t, log.Covers(300))
	for _, f := range []base.Frame{500, 700, 999} {
		from := log.Before(f)
		assert.InDelta(t, int(f), int(from.Complete()), 100)
		require.LessOrEqual(t, from.Reach(base.SetBelow(5)), f)
		assert.Equal(t, want[2][from.Columns[2].Next:], readAll(log, from)[2])
	}
	needed := log.Before(800).Position
	log.Forget(0, 0, needed)
	assert.Equal(t, needed, log.First(), "the limit spares what is needed")
}

func TestOnlyALogOfThisMatchIsAdopted(t *testing.T) {
	log, _ := scribble(t, 2, 140)
	earlier := log.Before(135).Tip
	log.Forget(130, 1<<30, log.End())
	data, sealer := all(log), NewSealer(&key, 1, &terms)
	adopted, err := sealer.Adopt(data)
	require.NoError(t, err)
	assert.Equal(t, log.Tip.Append(nil), adopted.Tip.Append(nil))
	assert.True(t, adopted.Has(earlier))
	earlier.Tag++
	assert.False(t, adopted.Has(earlier))

	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1
		_, err := sealer.Adopt(changed)
		require.Error(t, err, "byte %d", i)
	}
	other := terms
	other.FPS++
	for _, sealer := range []*Sealer{NewSealer(&[32]byte{2}, 1, &terms), NewSealer(&key, 2, &terms), NewSealer(&key, 1, &other)} {
		_, err := sealer.Adopt(data)
		assert.ErrorIs(t, err, ErrForged)
	}

	forger := NewWriter(log, NewSealer(&[32]byte{}, 1, &terms), 3)
	forger.Fill(0, 200)
	require.NoError(t, forger.Seal())
	_, err = sealer.Adopt(all(log))
	assert.ErrorIs(t, err, ErrForged, "nobody can make it longer")
}

func TestALogIsHandedOverInPartsFromItsEnd(t *testing.T) {
	log, want := scribble(t, 5, 1000)
	sealer := NewSealer(&key, 1, &terms)
	part := func(from *Log, until wire.Position) *Log {
		data, ok := from.AppendPart(nil, until-20_000, until)
		require.True(t, ok)
		adopted, err := sealer.Adopt(data)
		require.NoError(t, err)
		return adopted
	}
	taken := part(log, log.End())
	taken.Forget(990, 1<<30, taken.End())
	assert.False(t, taken.Prepend(part(log, log.Since(500))), "there is a gap")
	parts := 0
	for ; taken.First() > 0; parts++ {
		require.True(t, taken.Prepend(part(log, taken.First())))
	}
	assert.Greater(t, parts, 5)
	assert.Equal(t, log.Size(), taken.Size())
	assert.Equal(t, want, readAll(taken, taken.Oldest()))
	assert.Equal(t, slices.Concat(log.Share()...), slices.Concat(taken.Share()...))
	for _, l := range []*Log{log, taken} {
		l.Forget(l.FrameBefore(100_000), 1<<30, l.End())
		assert.InDelta(t, 80_000, int(l.First()), 20_000)
	}
	assert.Equal(t, all(log), all(taken))
	_, ok := log.AppendPart(nil, 0, log.First())
	assert.False(t, ok)
}

func FuzzLog(f *testing.F) {
	log, _ := scribble(f, 3, 12)
	f.Add(slices.Clone(log.Bytes(0, log.End())))
	f.Fuzz(func(t *testing.T, data []byte) {
		log := NewLog(NewLedger(&terms))
		if len(data) > 1000 || log.Append(data) != nil {
			return
		}
		reader := log.Oldest()
		for more := true; more; {
			more = log.Read(&reader, log.End(), nil)
		}
		require.Equal(t, log.Tip.Append(nil), reader.Append(nil))
	})
}

func FuzzAdopt(f *testing.F) {
	log, _ := scribble(f, 4, 6)
	genuine := all(log)
	f.Add(genuine)
	f.Fuzz(func(t *testing.T, data []byte) {
		if ledger, _, err := ParseLedger(data, &terms); err == nil {
			clone := ledger.Clone()
			require.Equal(t, ledger.Append(nil), clone.Append(nil))
		}
		if adopted, err := NewSealer(&key, 1, &terms).Adopt(data); err == nil {
			require.True(t, log.Has(adopted.Tip.Tip))
		}
	})
}
