package lag

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
)

func sample() []byte {
	t := Timeline{Header: Header{Players: 2, FPS: 60, Window: 8, Local: base.SetOf(0)}}
	for i := range 4 {
		t.Ticks = append(t.Ticks, Tick{Frame: 1, Gap: 16_667, Wait: Wait(i), Awaited: 1})
		t.Links = append(t.Links, Link{}, Link{Ping: 80, Lost: 3, Pace: 90})
	}
	return t.Append(nil)
}

// zeros is a file without an end.
type zeros struct{}

func (zeros) Read(b []byte) (int, error) {
	clear(b)
	return len(b), nil
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	changed := func(at int, value byte) io.Reader {
		file := sample()
		file[at] = value
		return bytes.NewReader(file)
	}
	for want, file := range map[string]io.Reader{
		"it is not a timeline":                  zeros{},
		"cut short, in its header":              strings.NewReader(magic),
		"cut short: 5 bytes are missing":        bytes.NewReader(sample()[:len(sample())-5]),
		"more bytes follow its end":             io.MultiReader(bytes.NewReader(sample()), zeros{}),
		"newer format version 3":                changed(len(magic), 3),
		"it is damaged: its header is impossib": changed(binary.Size(preamble{})-1, 1),
		"it fails its checksum":                 changed(40, 9),
	} {
		_, err := Read(file)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPlayerWhoNeverPlaysIsTheCause(t *testing.T) {
	idle := Timeline{Header: Header{Players: 2, FPS: 60}, Ticks: make([]Tick, 2), Links: []Link{{}, {Ping: 30}, {}, {Ping: 30}}}
	require.Contains(t, idle.Cause(), "player 1: that game manages only 0 frames a second")
}

func FuzzRead(f *testing.F) {
	f.Add(sample()[:len(sample())-crc32.Size])
	f.Fuzz(func(t *testing.T, unsealed []byte) {
		file := binary.LittleEndian.AppendUint32(bytes.Clone(unsealed), crc32.Checksum(unsealed, castagnoli))
		timeline, err := Read(bytes.NewReader(file))
		if err == nil {
			require.True(t, timeline.Averaged || bytes.Equal(file, timeline.Append(nil)))
			require.True(t, strings.HasSuffix(timeline.Cause(), "."))
		}
	})
}

func TestAFileHasRoomForEveryLocalPlayer(t *testing.T) {
	for _, players := range []int{64, 65, 256} {
		want := &Timeline{Header: Header{Players: uint16(players), FPS: 60, Local: base.SetOf(players - 1).With(3), Arbitrated: true}}
		want.Ticks = []Tick{{Awaited: uint8(players - 1)}}
		want.Links = append(make([]Link, players), Link{Ping: 9})
		got, err := Read(bytes.NewReader(want.Append(nil)))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
