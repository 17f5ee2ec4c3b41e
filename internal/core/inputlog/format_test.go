package inputlog

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

const (
	fixedRow    = "abcd\x00\x04\x02\x01\x00\x00\x00\x00\x00\x00"
	variableRow = "\x02ab\x02cd\x00\x04\x02\x01\x00\x00\x00\x00\x00\x00"
)

func TestRowBytes(t *testing.T) {
	row := Row{Inputs: [][]byte{[]byte("ab"), []byte("cd")}, Absent: []base.Reason{base.Present, base.TimedOut}, Sum: 0x0102}
	for format, want := range map[Format]string{{2}: fixedRow, {Variable}: variableRow} {
		b, parsed := format.AppendRow(nil, &row), NewRow(2)
		assert.Equal(t, want, string(b))
		require.NoError(t, format.ParseRow(b, &parsed))
		assert.Equal(t, row, parsed)
		assert.Zero(t, testing.AllocsPerRun(10, func() { _ = format.ParseRow(format.AppendRow(b[:0], &row), &parsed) }))

		for n := range len(b) {
			assert.ErrorIs(t, format.ParseRow(b[:n], &parsed), codec.ErrMalformed, "cut to %d", n)
		}
		assert.ErrorIs(t, format.ParseRow(append(b, 0), &parsed), codec.ErrMalformed)
		b[len(b)-9] = byte(base.NumReasons)
		assert.ErrorIs(t, format.ParseRow(b, &parsed), codec.ErrMalformed)
	}
}

func TestTheLargestRowFitsARecord(t *testing.T) {
	format, row := Format{Variable}, NewRow(base.MaxPlayers)
	for i := range row.Inputs {
		row.Inputs[i] = make([]byte, base.MaxInputSize)
	}
	assert.LessOrEqual(t, len(format.AppendRow(nil, &row)), format.MaxRecord(base.MaxPlayers))
	assert.LessOrEqual(t, format.MaxRecord(base.MaxPlayers), codec.MaxRecord)

	row.Inputs[0] = make([]byte, base.MaxInputSize+1)
	assert.ErrorIs(t, format.ParseRow(format.AppendRow(nil, &row), &row), codec.ErrMalformed)
}

func FuzzRow(f *testing.F) {
	f.Add([]byte(fixedRow), uint8(3))
	f.Add([]byte(variableRow), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		format, first, second := Format{int(size) - 1}, NewRow(2), NewRow(2)
		if format.ParseRow(data, &first) != nil {
			return
		}
		b := format.AppendRow(nil, &first)
		require.NoError(t, format.ParseRow(bytes.Clone(b), &second))
		require.Equal(t, first, second)
		require.LessOrEqual(t, len(b), format.MaxRecord(2))
	})
}
