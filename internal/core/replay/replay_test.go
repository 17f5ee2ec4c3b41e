package replay

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/state/walk"
)

var header = Header{Players: 1, FPS: 2, KeyInterval: 10, Format: inputlog.Format{Size: 1}, InputShape: "u8"}

func rowOf(input byte) []byte { return append([]byte{input}, make([]byte, 9)...) }

func stateOf(b byte) []byte { return bytes.Repeat([]byte{b}, 200) }

// span is an origin and its rows, whose input is the span's index.
type span struct{ from, to base.Frame }

func record(t testing.TB, spans ...span) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, 1<<20)
	require.NoError(t, w.Begin(&header))
	for i, s := range spans {
		require.NoError(t, w.Keyframe(s.from, stateOf(byte(s.from)), true))
		for f := s.from; f < s.to; f++ {
			require.NoError(t, w.Row(f, rowOf(byte(i))))
			if next := f + 1; int(next)%header.KeyInterval == 0 {
				require.NoError(t, w.Keyframe(next, stateOf(byte(next)), false))
			}
		}
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

func TestAnOriginReplacesWhatFollowsItAndMayLeaveAGap(t *testing.T) {
	f, err := Open(bytes.NewReader(record(t, span{5, 23}, span{18, 22}, span{40, 42}, span{40, 43})))
	require.NoError(t, err)
	inputs := map[base.Frame]byte{}
	for c := f.Cursor(); c.More(); {
		frame := c.Frame
		row, err := c.Next()
		require.NoError(t, err)
		inputs[frame] = row.Inputs[0][0]
	}
	want := map[base.Frame]byte{18: 1, 19: 1, 20: 1, 21: 1, 40: 3, 41: 3, 42: 3}
	for frame := base.Frame(5); frame < 18; frame++ {
		want[frame] = 0
	}
	assert.Equal(t, want, inputs)
	assert.Equal(t, len(want), f.Frames())
	assert.ErrorContains(t, NewPlayer(f, nil, 0, nil).Seek(30, false), "skipped from 22 to 40")
}

// A session may load a second snapshot before it has confirmed a frame of the first.
func TestAKeyframeWithoutRowsIsSkipped(t *testing.T) {
	f, err := Open(bytes.NewReader(record(t, []span{{2, 2}, {5, 7}, {20, 20}, {30, 30}, {40, 41}, {50, 50}}...)))
	require.NoError(t, err)
	var frames []base.Frame
	for c := f.Cursor(); c.More(); {
		frames = append(frames, c.Frame)
		_, err := c.Next()
		require.NoError(t, err)
	}
	assert.Equal(t, []base.Frame{5, 6, 40}, frames)
	assert.Len(t, f.Segments, 2)
}

func TestWriterRefusesAFrameOutOfTurn(t *testing.T) {
	w := NewWriter(&bytes.Buffer{}, 100)
	require.NoError(t, w.Begin(&header))
	require.NoError(t, w.Keyframe(0, nil, true))
	assert.ErrorIs(t, w.Row(1, rowOf(0)), base.ErrInternal)
	assert.ErrorIs(t, w.Close(), ErrStopped)
}

func TestSealedBlocksThatBreakTheFormat(t *testing.T) {
	start := appendBlock(appendPreamble(nil, 1), kindHeader, header.append(nil))
	key := appendBlock(nil, kindKeyframe, keyHead{origin: true, size: 1}.append(nil), []byte{7})
	rows := func(first byte, rest ...byte) []byte {
		return appendBlock(nil, kindRows, codec.AppendDelta([]byte{first, 0}, nil, rowOf(1)), rest)
	}
	huge := []byte{kindRows, 0xff, 0xff, 0xff, 0xff}
	for want, blocks := range map[string][][]byte{
		"declares 4294967295 bytes":     {binary.LittleEndian.AppendUint16(huge, uint16(crc(huge)))},
		"comes first, and once":         {start[preambleSize:]},
		"starts at frame 0":             {rows(0)},
		"starts at frame 3":             {key, rows(3)},
		"past where a keyframe is due":  {key, rows(0, 10)},
		"malformed rows":                {key, appendBlock(nil, kindRows, []byte{0, 5})},
		"is the keyframe of frame 4":    {key, appendBlock(nil, kindKeyframe, keyHead{frame: 4}.append(nil))},
		"unknown kind":                  {appendBlock(nil, 'Z')},
		"ends the replay, but not at f": {key, rows(0), appendBlock(nil, kindEnd, []byte{9})},
	} {
		_, err := Open(bytes.NewReader(slices.Concat(start, slices.Concat(blocks...))))
		assert.ErrorIs(t, err, ErrDamaged)
		assert.ErrorContains(t, err, want)
	}
	f, err := Open(bytes.NewReader(slices.Concat(start, key, appendBlock(nil, kindOptional, []byte("later")), rows(0, 2))))
	require.NoError(t, err)
	assert.Equal(t, 3, f.Frames())

	inflates := appendBlock(nil, kindKeyframe, keyHead{origin: true, codec: 1, size: math.MaxInt32}.append(nil), []byte{1})
	f, err = Open(bytes.NewReader(slices.Concat(start, inflates, rows(0))))
	require.NoError(t, err)
	_, err = f.Keyframe(0, 1<<20)
	assert.ErrorIs(t, err, base.ErrSerialization)
}

func TestShapePrintsWhatTheCodecEncodes(t *testing.T) {
	type input struct {
		Fire  bool
		Small int8
		Big   uint64
		Aim   [2]float32
		Odd   float64
		Turn  complex64
		Say   string
		Units []struct {
			ID int
			_  int
		}
		Nothing struct{}
	}
	codec, err := walk.NewInputCodec[input]()
	require.NoError(t, err)
	in := input{Fire: true, Small: -3, Big: math.MaxUint64, Aim: [2]float32{0.1, -2}, Odd: math.Inf(1), Turn: 1 + 2i, Say: "a\"\n"}
	in.Units = slices.Grow(in.Units, 2)[:2]
	in.Units[1].ID = -9
	shape, ok := ParseShape(codec.Shape())
	require.True(t, ok)
	encoded := codec.Append(nil, &in)
	text, ok := shape.AppendJSON(nil, encoded)
	assert.True(t, ok)
	assert.Equal(t, `[true,-3,18446744073709551615,[0.1,-2],"+Inf",[1,2],"a\"\n",[[0],[-9]],[]]`, string(text))
	_, ok = shape.AppendJSON(nil, encoded[:len(encoded)-1])
	assert.False(t, ok)

	for _, bad := range []string{"", "{u8", "u7", "[x]u8", "[2]", "u8,", strings.Repeat("[]", 10_000) + "u8"} {
		_, ok := ParseShape(bad)
		assert.False(t, ok, bad)
	}
	shape, _ = ParseShape("[2000000000][2000000000]{}")
	_, ok = shape.AppendJSON(nil, nil)
	assert.False(t, ok)
}

// reseal repairs the checks of every block, so that mutations reach the decoders.
func reseal(file []byte) []byte {
	if len(file) < preambleSize {
		return file
	}
	out, rest := bytes.Clone(file[:preambleSize]), file[preambleSize:]
	for len(rest) >= headSize+crcSize {
		size := int(min(binary.LittleEndian.Uint32(rest[1:]), uint32(len(rest)-headSize-crcSize)))
		out, rest = appendBlock(out, rest[0], rest[headSize:headSize+size]), rest[headSize+size+crcSize:]
	}
	return out
}

func FuzzOpen(f *testing.F) {
	golden, err := os.ReadFile("../../../testdata/replay/v1.replay")
	require.NoError(f, err)
	f.Add(golden)
	f.Add(record(f, span{5, 23}, span{18, 22}, span{40, 42}))
	f.Add(sampleSave(f, 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, reseal(data)} {
			file, err := Open(bytes.NewReader(data))
			if err != nil {
				continue
			}
			for i, s := range file.Segments {
				require.True(t, (s.Start < s.End || s.Start == s.End && len(file.Segments) == 1) && int(s.End-s.Start) <= file.KeyInterval)
				require.True(t, i == 0 || file.Segments[i-1].End == s.Start || s.Origin && file.Segments[i-1].End < s.Start)
				if state, err := file.Keyframe(i, 1<<16); err == nil {
					require.Len(t, state, s.StateSize)
				}
			}
			if opening, err := file.Opening(); err == nil {
				require.Len(t, opening.Content, file.ContentSize())
			}
			frames := 0
			for c := file.Cursor(); c.More() && frames < 5000; frames++ {
				if _, err := c.Next(); err != nil {
					t.Fatalf("a file that opened has an unreadable row: %v", err)
				}
			}
			require.Equal(t, min(file.Frames(), 5000), frames)
		}
	})
}

func FuzzShape(f *testing.F) {
	f.Add("{u16,[2]i8,string,[]{bool,f32},c64}", []byte("\x01\x00\x02\x03\x01a\x01\x01\x00\x00\x80\x7f12345678"))
	f.Fuzz(func(t *testing.T, text string, input []byte) {
		if shape, ok := ParseShape(text); ok {
			out, ok := shape.AppendJSON(nil, input)
			require.Equal(t, ok, json.Valid(out), "%s", out)
		}
	})
}

// endless gives its bytes over and over, and counts them.
type endless struct {
	pattern []byte
	read    int
}

func (e *endless) Read(b []byte) (int, error) {
	n := copy(b, e.pattern[e.read%len(e.pattern):])
	e.read += n
	return n, nil
}

func TestZerosAfterACutAreNotReadToTheirEnd(t *testing.T) {
	file := record(t, span{0, 30})
	cut := file[:len(file)-5]
	zeros := &endless{pattern: make([]byte, 1<<20)}
	f, err := Open(io.MultiReader(bytes.NewReader(cut), zeros))
	require.NoError(t, err)
	assert.True(t, f.Truncated)
	assert.Equal(t, 30, f.Frames())
	assert.Less(t, zeros.read, 2*maxZeros)

	_, err = Open(io.MultiReader(bytes.NewReader(cut), io.LimitReader(zeros, maxZeros/2), bytes.NewReader([]byte{1})))
	assert.ErrorIs(t, err, ErrDamaged)
}
