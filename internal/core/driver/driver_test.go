package driver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

func row(input byte) *inputlog.Row {
	return &inputlog.Row{Inputs: [][]byte{{input}, {input}, {0}}, Absent: []base.Reason{2: base.Left}}
}

// in returns a driver that has played three frames, and is in a mode.
func in(t *testing.T, mode driver.Mode) *sessiontest.Bench {
	b := sessiontest.New(sessiontest.Config())
	b.Driver.KeepRows()
	b.Play(3)
	switch mode {
	case driver.CatchingUp:
		b.Driver.BeginCatchUp()
	case driver.Replaying:
		require.NoError(t, b.Driver.Rewind(1))
	}
	b.Requests()
	return b
}

func TestEachModeWithEachInput(t *testing.T) {
	type line = driver.Driver
	advance := func(l *line) { l.AddLocal(0, []byte{7}); l.Advance() }
	for name, c := range map[string]struct {
		from      driver.Mode
		input     func(*line)
		to        driver.Mode
		confirmed base.Frame
		requests  string
	}{
		"a guess": {driver.Live, advance, driver.Live, 2, "S3 A3[7 1? 1?]"},
		"a wrong guess and a cut": {driver.Live, func(l *line) {
			advance(l)
			l.Add(1, []byte{5})
			l.Cut(base.SetOf(2), base.Left)
			advance(l)
		}, driver.Live, 3, "S3 A3[7 1? 1?] L3 S3 A3[7 5 0-] S4 A4[7 5? 0-]"},
		"a cut and a join": {driver.Live, func(l *line) {
			l.Cut(base.SetOf(2), base.Left)
			l.Join(base.SetOf(2), 4)
			advance(l)
			advance(l)
		}, driver.Live, 2, "S3 A3[7 1? 0-] S4 A4[7 1? 0?]"},
		"a save on request": {driver.Live, func(l *line) { l.WantSave(); l.SaveIfWanted(); l.SaveIfWanted() }, driver.Live, 2, "S3"},
		"a rewind":          {driver.Live, func(l *line) { assert.NoError(t, l.Rewind(1)) }, driver.Replaying, 2, "snapshot1"},
		"one out of reach":  {driver.Live, func(l *line) { assert.Error(t, l.Rewind(4)) }, driver.Live, 2, ""},
		"a replay":          {driver.Replaying, (*line).Replay, driver.Live, 2, "A1[1 1 1] A2[1 1 1]"},
		"borrowing":         {driver.Replaying, (*line).BeginCatchUp, driver.CatchingUp, 2, ""},
		"another's log": {
			driver.CatchingUp, func(l *line) { l.Load(50); l.Follow(row(9), false) },
			driver.CatchingUp, base.NullFrame, "snapshot50 A50[9 9 0-]",
		},
		"a seat in it": {
			driver.CatchingUp, func(l *line) { l.Load(50); l.TakeSeat(l.Rows(), &inputlog.Row{}); assert.False(t, l.Original()) },
			driver.Live, 49, "snapshot50",
		},
	} {
		b := in(t, c.from)
		c.input(b.Driver)
		assert.Equal(t, c.to, b.Driver.Mode(), name)
		assert.Equal(t, c.confirmed, b.Driver.Confirmed(), name)
		assert.Equal(t, c.requests, b.Requests(), name)
	}
}

func TestAReplayIsSpreadOverCalls(t *testing.T) {
	b := in(t, driver.Live)
	b.Play(2 * driver.CatchUpFrames)
	require.NoError(t, b.Driver.Rewind(0))
	calls := 0
	for ; b.Driver.Mode() == driver.Replaying; calls++ {
		b.Driver.Replay()
	}
	assert.Equal(t, 3, calls)
}

func TestPaddingStopsWhereAPeerWouldRefuseIt(t *testing.T) {
	b := in(t, driver.Live)
	for b.Driver.Pad(b.Driver.LocalEnd()) {
		require.Less(t, b.Driver.LocalEnd(), b.Driver.Collected()+base.Frame(b.Config.QueueLength))
	}
	assert.Equal(t, []byte{1}, b.Driver.LocalRecord(b.Driver.LocalEnd()-1))
	assert.Greater(t, b.Driver.LocalEnd(), base.Frame(20))
}
