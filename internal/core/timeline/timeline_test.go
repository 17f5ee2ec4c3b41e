package timeline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/timeline"
	"github.com/rollback/rollback/internal/testing/peertest"
)

func row(input byte) *inputlog.Row {
	return &inputlog.Row{Inputs: [][]byte{{input}, {input}, {0}}, Absent: []base.Reason{2: base.Left}}
}

// in returns a timeline that has played three frames, and is in a mode.
func in(t *testing.T, mode timeline.Mode) *peertest.Bench {
	b := peertest.New(peertest.Config())
	b.Timeline.KeepRows()
	b.Play(3)
	switch mode {
	case timeline.Borrowing:
		b.Timeline.Borrow()
	case timeline.Replaying:
		require.NoError(t, b.Timeline.Rewind(1))
	}
	b.Requests()
	return b
}

func TestEachModeWithEachInput(t *testing.T) {
	type line = timeline.Timeline
	advance := func(l *line) { l.AddLocal(0, []byte{7}); l.Advance() }
	for name, c := range map[string]struct {
		from      timeline.Mode
		input     func(*line)
		to        timeline.Mode
		confirmed base.Frame
		requests  string
	}{
		"a guess": {timeline.Live, advance, timeline.Live, 2, "S3 A3[7 1? 1?]"},
		"a wrong guess and a cut": {timeline.Live, func(l *line) {
			advance(l)
			l.Add(1, []byte{5})
			l.Cut(base.SetOf(2), base.Left)
			advance(l)
		}, timeline.Live, 3, "S3 A3[7 1? 1?] L3 S3 A3[7 5 0-] S4 A4[7 5? 0-]"},
		"a cut and a join": {timeline.Live, func(l *line) {
			l.Cut(base.SetOf(2), base.Left)
			l.Join(base.SetOf(2), 4)
			advance(l)
			advance(l)
		}, timeline.Live, 2, "S3 A3[7 1? 0-] S4 A4[7 1? 0?]"},
		"a save on request": {timeline.Live, func(l *line) { l.WantSave(); l.SaveIfWanted(); l.SaveIfWanted() }, timeline.Live, 2, "S3"},
		"a rewind":          {timeline.Live, func(l *line) { assert.NoError(t, l.Rewind(1)) }, timeline.Replaying, 2, "snapshot1"},
		"one out of reach":  {timeline.Live, func(l *line) { assert.Error(t, l.Rewind(4)) }, timeline.Live, 2, ""},
		"a replay":          {timeline.Replaying, (*line).Replay, timeline.Live, 2, "A1[1 1 1] A2[1 1 1]"},
		"borrowing":         {timeline.Replaying, (*line).Borrow, timeline.Borrowing, 2, ""},
		"another's log": {
			timeline.Borrowing, func(l *line) { l.Load(50); l.Follow(row(9), false) },
			timeline.Borrowing, base.NullFrame, "snapshot50 A50[9 9 0-]",
		},
		"a seat in it": {
			timeline.Borrowing, func(l *line) { l.Load(50); l.TakeSeat(l.Rows(), 0); assert.False(t, l.Original()) },
			timeline.Live, 49, "snapshot50",
		},
	} {
		b := in(t, c.from)
		c.input(b.Timeline)
		assert.Equal(t, c.to, b.Timeline.Mode(), name)
		assert.Equal(t, c.confirmed, b.Timeline.Confirmed(), name)
		assert.Equal(t, c.requests, b.Requests(), name)
	}
}

func TestAReplayIsSpreadOverCalls(t *testing.T) {
	b := in(t, timeline.Live)
	b.Play(2 * timeline.CatchUpFrames)
	require.NoError(t, b.Timeline.Rewind(0))
	calls := 0
	for ; b.Timeline.Mode() == timeline.Replaying; calls++ {
		b.Timeline.Replay()
	}
	assert.Equal(t, 3, calls)
}

func TestPaddingStopsWhereAPeerWouldRefuseIt(t *testing.T) {
	b := in(t, timeline.Live)
	for b.Timeline.Pad(b.Timeline.LocalEnd()) {
		require.Less(t, b.Timeline.LocalEnd(), b.Timeline.Collected()+base.Frame(b.Config.QueueLength))
	}
	assert.Equal(t, []byte{1}, b.Timeline.LocalRecord(b.Timeline.LocalEnd()-1))
	assert.Greater(t, b.Timeline.LocalEnd(), base.Frame(20))
}
