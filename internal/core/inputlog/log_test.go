package inputlog

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/testing/allocs"
)

var unbounded = Bounds{Room: base.MaxFrame, Possible: base.MaxFrame}

// taken is a Sink that keeps what it is given.
type taken struct {
	frames  []base.Frame
	records []string
	changed []bool
	refuse  error
}

func (s *taken) Take(f base.Frame, record []byte, changed bool) error {
	if s.refuse == nil {
		s.frames, s.records, s.changed = append(s.frames, f), append(s.records, string(record)), append(s.changed, changed)
	}
	return s.refuse
}

func logOf(first base.Frame, records ...string) *Log {
	l := New(64, 64)
	l.Reset(first, []byte("a"))
	for _, record := range records {
		l.Append([]byte(record))
	}
	return l
}

func runOf(t testing.TB, l *Log, from base.Frame, room int) *codec.Run {
	body, next := l.AppendRun(nil, from, base.MaxFrame, room)
	require.LessOrEqual(t, len(body), room)
	run, err := codec.ParseRun(codec.Short(from), body)
	require.NoError(t, err)
	require.EqualValues(t, next-from, run.Frames)
	return &run
}

func TestRunBytes(t *testing.T) {
	l := logOf(0, "a", "a", "b", "c", "c")
	assert.Equal(t, []byte{2, 0x81, 3, 0, 0x81, 1, 1}, runOf(t, l, 0, 100).Body)
	assert.Equal(t, []byte{0, 0x81, 1, 1}, runOf(t, l, 3, 100).Body)
	body, next := l.AppendRun([]byte{9}, 0, 3, 100)
	assert.Equal(t, []byte{9, 2, 0x81, 3}, body)
	assert.EqualValues(t, 3, next)
	for room, frames := range []int{0, 0, 2, 2, 3, 3, 3, 4, 5} {
		assert.Equal(t, frames, runOf(t, l, 0, room).Frames, "in %d bytes", room)
	}
}

func TestARunHasABoundOnFrames(t *testing.T) {
	l := New(2*codec.MaxRunFrames, 1)
	for range codec.MaxRunFrames + 5 {
		l.Append(nil)
	}
	assert.Equal(t, codec.MaxRunFrames, runOf(t, l, 0, 100).Frames)
}

func TestAcceptTakesEachFrameOnce(t *testing.T) {
	const first = 1<<16 - 2 // the low bits wrap within the run
	from, to, sink := logOf(first, "a", "a", "b", "c", "c"), logOf(first), &taken{}
	require.NoError(t, to.AcceptRun(runOf(t, from, first+1, 100), unbounded, sink))
	assert.Empty(t, sink.frames, "a run after a gap")

	whole := runOf(t, from, first, 100)
	for _, room := range []base.Frame{1, 3, 3, 4, 9, 9} {
		require.NoError(t, to.AcceptRun(whole, Bounds{Room: first + room, Possible: first + 5}, sink))
		assert.Equal(t, first+min(room, 5), to.Next())
	}
	assert.Equal(t, &taken{
		frames:  []base.Frame{first, first + 1, first + 2, first + 3, first + 4},
		records: []string{"a", "a", "b", "c", "c"},
		changed: []bool{true, false, true, true, false},
	}, sink)
}

func TestARefusedRunChangesNothing(t *testing.T) {
	refusal := errors.New("not an input")
	for name, c := range map[string]struct {
		record string
		bounds Bounds
		refuse error
		want   error
	}{
		"too far ahead": {"b", Bounds{Room: 9}, nil, ErrTooFarAhead},
		"too long":      {string(make([]byte, 65)), unbounded, nil, codec.ErrMalformed},
		"by the sink":   {"b", unbounded, refusal, refusal},
	} {
		to := logOf(0)
		assert.ErrorIs(t, to.AcceptRun(runOf(t, logOf(0, c.record), 0, 100), c.bounds, &taken{refuse: c.refuse}), c.want, name)
		assert.Equal(t, Position{}, to.End(), name)
		assert.Equal(t, "a", string(to.Last()), name)
	}
}

func TestFragmentsMayOverlapAndRepeat(t *testing.T) {
	const record = "a record that comes in parts"
	delta, to, sink := logOf(5, record).Delta(5), logOf(5), &taken{}
	for _, step := range []struct {
		frame    codec.Short
		from, to int
		want     Position
	}{
		{5, 4, 8, Position{5, 0}}, // after a gap
		{6, 0, 8, Position{5, 0}}, // of a later frame
		{5, 0, 8, Position{5, 8}},
		{5, 0, 4, Position{5, 8}},
		{5, 4, 20, Position{5, 20}},
		{5, 20, len(delta), Position{6, 0}},
		{5, 0, len(delta), Position{6, 0}},
	} {
		fragment := codec.Fragment{Frame: step.frame, Total: len(delta), Offset: step.from, Data: delta[step.from:step.to]}
		require.NoError(t, to.AcceptFragment(&fragment, unbounded, sink))
		assert.Equal(t, step.want, to.End(), "%+v", step)
	}
	assert.Equal(t, []string{record}, sink.records)
	assert.ErrorIs(t, to.AcceptFragment(&codec.Fragment{Frame: 9}, Bounds{Possible: 9}, sink), ErrTooFarAhead)
}

// The log forgets, compacts and grows, and its byte offsets wrap.
func TestALogAgreesWithASlice(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	from, to, sink := New(20, 300), New(20, 300), &taken{}
	from.dataStart, *from.start(0) = 1<<32-5000, 1<<32-5000
	var records []string
	var c Cursor
	record := []byte{}
	for f := range base.Frame(3000) {
		if rng.IntN(3) == 0 {
			record = bytes.Repeat([]byte{byte(f)}, rng.IntN(3)*150)
		}
		from.Append(record)
		records = append(records, string(record))
		if f == 1000 {
			from.Reserve(100)
			require.GreaterOrEqual(t, from.Capacity(), 100)
		}
		at := from.First() + base.Frame(rng.IntN(int(from.Next()-from.First())))
		require.NoError(t, from.Seek(&c, at))
		require.Equal(t, records[at], string(from.Read(&c)), "frame %d", at)

		resend := max(to.Next()-base.Frame(rng.IntN(3)), 0)
		require.NoError(t, to.AcceptRun(runOf(t, from, resend, 1100), unbounded, sink))
	}
	assert.Equal(t, records, sink.records)
	assert.EqualValues(t, from.Capacity(), from.Next()-from.First())
	assert.ErrorIs(t, from.Seek(&c, from.First()-1), ErrForgotten)
	assert.ErrorIs(t, from.Seek(&c, from.Next()+1), ErrForgotten)
}

type discard struct{}

func (discard) Take(base.Frame, []byte, bool) error { return nil }

func TestASteadyStreamDoesNotAllocate(t *testing.T) {
	from, to, record := New(128, 8), New(128, 8), make([]byte, 8)
	var body []byte
	assert.Zero(t, allocs.PerRun(1, func() {
		for range 5000 {
			record[from.Next()%8]++
			from.Append(record)
			body, _ = from.AppendRun(body[:0], to.Next(), from.Next(), 100)
			if run, _ := codec.ParseRun(codec.Short(to.Next()), body); to.AcceptRun(&run, unbounded, discard{}) != nil {
				t.Fail()
			}
		}
	}))
	assert.Equal(t, record, to.Last())
}

// FuzzAccept checks that whatever a log takes, it reads back as the sink saw it.
func FuzzAccept(f *testing.F) {
	f.Add([]byte{2, 0x81, 3, 0, 0x81, 1, 1}, uint16(0), []byte{0, 2, 0x89, 5}, uint8(2))
	f.Fuzz(func(t *testing.T, body []byte, start uint16, delta []byte, split uint8) {
		l, sink, bounds := logOf(0), &taken{}, Bounds{Room: 40, Possible: 50}
		for range 2 {
			if run, err := codec.ParseRun(codec.Short(start), body); err == nil {
				_ = l.AcceptRun(&run, bounds, sink)
			}
			cut, frame := min(int(split), len(delta)), codec.Short(l.Next())
			_ = l.AcceptFragment(&codec.Fragment{Frame: frame, Total: len(delta), Data: delta[:cut]}, bounds, sink)
			_ = l.AcceptFragment(&codec.Fragment{Frame: frame, Total: len(delta), Offset: cut, Data: delta[cut:]}, bounds, sink)
		}
		require.LessOrEqual(t, l.Next(), bounds.Room)
		require.Len(t, sink.records, int(l.Next()))
		var c Cursor
		require.NoError(t, l.Seek(&c, 0))
		for _, record := range sink.records {
			require.LessOrEqual(t, len(record), 64)
			require.Equal(t, record, string(l.Read(&c)))
		}
	})
}

func TestAmendReplacesTheNewestRecord(t *testing.T) {
	for _, held := range []int{0, 1, 3, 40} {
		log := New(8, 16)
		log.Reset(5, []byte("start"))
		for i := range held {
			log.Append([]byte{byte(i / 2), 1})
		}
		log.Amend([]byte{9, 9})
		log.Append([]byte{9, 8})
		var c Cursor
		require.NoError(t, log.Seek(&c, log.Next()-1))
		assert.EqualValues(t, 5+held, c.Frame)
		assert.Equal(t, []byte{9, 9}, c.Record)
		assert.Equal(t, []byte{9, 8}, log.Read(&c))
	}
}
