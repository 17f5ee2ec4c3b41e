package replay

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
)

func newSave(rows int) *Save {
	s := &Save{
		Header:  Header{Players: 1, FPS: 60, KeyInterval: 10, Format: inputlog.Format{Size: 1}, Metadata: []byte("setup")},
		Opening: Opening{First: 7}, Start: 9, State: []byte("a state"),
	}
	for i := range rows {
		s.Rows = append(s.Rows, s.Format.AppendRow(nil, &inputlog.Row{Inputs: [][]byte{{byte(i / 2)}}, Absent: []base.Reason{0}}))
	}
	return s
}

// sampleSave returns the file of one with some content.
func sampleSave(t testing.TB, rows int) []byte {
	s := newSave(rows)
	s.Content = bytes.Repeat([]byte("level"), 40)
	var file bytes.Buffer
	require.NoError(t, s.Write(&file))
	return file.Bytes()
}

func TestAParcelHoldsASaveAndItsContent(t *testing.T) {
	for _, rows := range []int{0, 5} {
		want := newSave(rows)
		parcel, err := Parcel(want, []byte("level"))
		require.NoError(t, err)
		got, opening, err := ParseParcel(parcel, 100)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, Opening{First: base.Frame(9 + rows), Inherited: []byte("setup"), Content: []byte("level")}, opening)
	}
}

func TestNoPartOfASaveIsTakenForTheWhole(t *testing.T) {
	whole := sampleSave(t, 0)
	for size := range whole {
		file, err := Open(bytes.NewReader(whole[:size]))
		if err == nil {
			_, err = file.SaveAt(9, 100)
		}
		require.ErrorIs(t, err, ErrTruncated, size)
	}
}

func TestWhatTheFormatHasNoRoomForIsRefusedByName(t *testing.T) {
	begin := func(players int) []byte {
		h := newSave(0).Header
		h.Players = players
		return appendBlock(appendPreamble(nil, Version), kindHeader, h.append(nil))
	}
	tooMuch := codec.AppendInt([]byte{0, 0}, MaxContent+1)
	for want, c := range map[string]struct {
		file []byte
		is   error
	}{
		"malformed header":          {begin(257), ErrDamaged},
		"67108865 bytes of content": {appendBlock(begin(2), kindOpening, tooMuch), ErrDamaged},
		"does not declare":          {appendBlock(begin(2), kindContent, []byte{0, 1}), ErrDamaged},
	} {
		_, err := Open(bytes.NewReader(c.file))
		assert.ErrorIs(t, err, c.is)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParcel(f *testing.F) {
	f.Add(sampleSave(f, 0), []byte("level"))
	f.Add(sampleSave(f, 5), []byte{})
	f.Fuzz(func(t *testing.T, file, content []byte) {
		for _, parcel := range [][]byte{file, append(codec.AppendPrefixed(nil, reseal(file)), content...)} {
			save, opening, err := ParseParcel(parcel, 1<<16)
			if err != nil || save == nil {
				continue
			}
			require.Equal(t, save.End(), opening.First)
			require.LessOrEqual(t, len(save.State), 1<<16)
			row := inputlog.NewRow(save.Players)
			for _, record := range save.Rows {
				require.NoError(t, save.Format.ParseRow(record, &row))
			}
		}
	})
}
