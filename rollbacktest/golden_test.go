package rollbacktest_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/internal/testing/failure"
	"github.com/rollback/rollback/rollbacktest"
)

// golden is a file in a directory that does not exist yet.
type golden[I, S any] struct {
	t    *testing.T
	path string
}

func newGolden[I, S any](t *testing.T) golden[I, S] {
	return golden[I, S]{t, filepath.Join(t.TempDir(), "testdata", "game.golden")}
}

func (g golden[I, S]) run(update string, game rollbacktest.Game[I, S], options ...rollbacktest.Option) string {
	g.t.Setenv("ROLLBACKTEST_UPDATE", update)
	options = append([]rollbacktest.Option{rollbacktest.GoldenFile(g.path), rollbacktest.Frames(100)}, options...)
	return failure.Of(g.t, func(t testing.TB) { rollbacktest.Golden(t, game, options...) })
}

func (g golden[I, S]) edit(suffix string, change func([]byte) []byte) {
	data, err := os.ReadFile(g.path + suffix)
	require.NoError(g.t, err)
	require.NoError(g.t, os.WriteFile(g.path+suffix, change(data), 0o600))
}

var lucky = duelWith(func(d *duel, r request) {
	if r.Frame >= 41 {
		d.Luck += 3
	}
})

func TestGoldenNamesTheFrameAndTheField(t *testing.T) {
	g := newGolden[pad, duel](t)
	assert.Contains(t, g.run("", sound), "does not exist. To record it, run the test with -rollbacktest.update")
	require.Empty(t, g.run("1", sound))
	assert.Empty(t, g.run("0", sound))
	assert.Contains(t, g.run("", lucky), "in the step of frame 41:\n    Luck: 0 recorded, 3 here\n")

	t.Setenv("ROLLBACKTEST_SEED", "random")
	g.edit("", func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) })
	assert.Empty(t, g.run("", sound))

	g.edit(".states", func(data []byte) []byte { return data[:20] })
	assert.Regexp(t, `frame 41:\n    the checksum .*ends before this frame\): \w{16} recorded, \w{16} here`, g.run("", lucky))
	require.NoError(t, os.Remove(g.path+".states"))
	assert.Empty(t, g.run("", sound))
	assert.Contains(t, g.run("", lucky), "in the step of frame 41:")
}

func TestGoldenPassesOverWhatShellsAndEditorsAdd(t *testing.T) {
	g := newGolden[pad, duel](t)
	t.Setenv("ROLLBACKTEST_SEED", "7\r")
	require.Empty(t, g.run("1 ", sound))
	g.edit("", func(text []byte) []byte {
		return append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte(" \r\n"))...)
	})
	assert.Empty(t, g.run("", sound))
	assert.Contains(t, g.run("", lucky), "in the step of frame 41:")
}

func TestGoldenTellsOtherCausesApart(t *testing.T) {
	g := newGolden[pad, duel](t)
	require.Empty(t, g.run("1", sound))
	assert.Contains(t, g.run("", sound, rollbacktest.Seed(9)), "frames 100, seed 1, and the test has players 2, frames 100, seed 9")
	other := sound
	other.Input = func(turn) pad { return pad{Buttons: 77} }
	assert.Contains(t, g.run("", other), "The inputs of frame 0 differ")
	other = game{New: func() *duel { return &duel{} }, Step: sound.Step}
	assert.Contains(t, g.run("", other), "The first difference is before the first step")

	g.edit("", func(text []byte) []byte {
		head, _, _ := bytes.Cut(text, []byte("\n50 "))
		return head
	})
	assert.Contains(t, g.run("", sound), "has 50 checksums, and should have 101")
	g.edit("", func(text []byte) []byte { return append(text, "\n<<<<<<< HEAD"...) })
	assert.Contains(t, g.run("", sound), "game.golden:54 is not the line of frame 50")
	g.edit("", func([]byte) []byte { return nil })
	assert.Contains(t, g.run("", sound), "is not a golden file")
}

func TestGoldenDoesNotRecordChance(t *testing.T) {
	g, calls := newGolden[pad, duel](t), 0
	assert.Contains(t, g.run("1", duelWith(func(d *duel, _ request) { calls++; d.Luck = calls })), "two runs with the same inputs differ")
	assert.NoFileExists(t, g.path)
}

func TestGoldenBoundsTheStates(t *testing.T) {
	type noise struct {
		Dice  det.Rand
		Cells [1024]uint64
		Wrong bool
	}
	wrongFrom := func(f rollback.Frame) rollbacktest.Game[bool, noise] {
		return rollbacktest.Game[bool, noise]{Step: func(n *noise, r rollback.Request[bool, noise]) {
			for i := range n.Cells {
				n.Cells[i] = n.Dice.Uint64()
			}
			n.Wrong = r.Frame >= f
		}}
	}
	g := newGolden[bool, noise](t)
	require.Empty(t, g.run("1", wrongFrom(100)))
	info, err := os.Stat(g.path + ".states")
	require.NoError(t, err)
	assert.LessOrEqual(t, info.Size(), int64(256<<10))
	assert.Contains(t, g.run("", wrongFrom(10)), "frame 10:\n    Wrong: false recorded, true here")
	assert.Contains(t, g.run("", wrongFrom(90)), "frame 90:\n    the checksum")
}
