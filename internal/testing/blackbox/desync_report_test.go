package blackbox_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/failure"
	"github.com/rollback/rollback/internal/tools/report"
	"github.com/rollback/rollback/rollbacktest"
)

// The golden report is of this game, so its types and rules must never change.
type bank struct {
	Sum      uint64
	Interest [2]int64
	Note     string
}

var bankGame = title[bank]{fresh: func() *bank { return new(bank) }, step: func(b *bank, f rollback.Frame, inputs [2]uint8) {
	b.Sum = b.Sum*31 + uint64(inputs[0]) + 256*uint64(inputs[1])
	if f%200 == 137 {
		b.Interest[1] += 5
	}
}}

// faulty returns a game that does more at a frame.
func faulty[S any](g title[S], at rollback.Frame, fault func(*S)) title[S] {
	step := g.step
	g.step = func(state *S, f rollback.Frame, inputs [2]uint8) {
		if step(state, f, inputs); f == at {
			fault(state)
		}
	}
	return g
}

// stingy skips the interest of frame 337.
var stingy = faulty(bankGame, 337, func(b *bank) { b.Interest[1] -= 5 })

// reportsOf closes a session, and returns the paths of its reports.
func reportsOf[S any](t *testing.T, s *seat[S]) (paths []string) {
	require.NoError(t, s.Close())
	s.events = append(s.events, s.Events()...)
	for _, e := range eventsAt[rollback.DesyncReportEvent](s) {
		require.NoError(t, e.Err)
		paths = append(paths, e.Path)
	}
	return paths
}

func openReport(t *testing.T, path string) *report.Report {
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	r, err := report.Read(bytes.NewReader(file))
	require.NoError(t, err)
	return r
}

func retold[S any](t *testing.T, g title[S], path string) string {
	game := rollbacktest.Game[uint8, S]{New: g.fresh, Step: g.advance, Configure: func(b *rollback.SessionBuilder[uint8, S]) { b.WithSaveInPlace(g.inPlace) }}
	return failure.Of(t, func(t testing.TB) { rollbacktest.Report(t, game, path) })
}

const secretID = 0x1122334455667788

func TestADesyncWritesAReportAtEveryEnd(t *testing.T) {
	dir, token := filepath.Join(t.TempDir(), "not yet made"), rollback.NewSeatToken()
	var replay bytes.Buffer
	recorder := rollback.NewRecorder(&replay, rollback.RecorderOptions{KeyframeInterval: 70})
	build := func() *rollback.SessionBuilder[uint8, bank] {
		return bankGame.builder().WithDesyncReports(dir).WithMatchID(secretID).WithGameVersion("1.2")
	}
	v := newVenue[bank](t)
	v.start("0", bankGame, build().WithSeatToken(token).WithRecorder(recorder).AddPlayer(rollback.Spectator("the watcher's home"), 2))
	v.start("1", stingy, build().WithSaveMode(rollback.SaveSparse).WithRunahead(2))
	v.start("the watcher's home", stingy, build())
	v.run(12 * second)

	var reports []*report.Report
	for _, s := range v.seats {
		paths := reportsOf(t, s)
		require.Len(t, paths, 1)
		r := openReport(t, paths[0])
		reports = append(reports, r)
		assert.EqualValues(t, []any{360, 300}, []any{int(r.Frame), int(r.Agreed)})
		assert.Contains(t, r.Ours.Build, runtime.GOOS+"/"+runtime.GOARCH)
		text, _ := token.MarshalText()
		for _, secret := range []string{string(text), "watcher's", strconv.FormatUint(secretID, 10), string(binary.LittleEndian.AppendUint64(nil, secretID)), dir} {
			assert.NotContains(t, unzipped(t, paths[0]), secret)
		}
		assert.Contains(t, retold(t, bankGame, paths[0]), "Played here from frame 300, the result agrees with player 0.")
	}
	assert.Equal(t, []report.Difference{{Path: "Interest[1]", Ours: "10", Theirs: "5"}}, reports[0].Differences)
	assert.Equal(t, reports[0].Ours, reports[1].Theirs)
	assert.Equal(t, reports[1].Ours, reports[0].Theirs)
	assert.Empty(t, reports[0].Omitted)
	assert.Equal(t, reports[1].Ours.State, reports[2].Ours.State)
	assert.Contains(t, reports[2].Omitted[0], "a spectator is sent none")

	require.NoError(t, recorder.Close())
	bankGame.withVersion("1.2").seeks(t, replay.Bytes(), 400, 100)
}

func unzipped(t *testing.T, path string) string {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, archive.Close()) }()
	var all bytes.Buffer
	for _, file := range archive.File {
		entry, err := file.Open()
		require.NoError(t, err)
		_, err = io.Copy(&all, entry)
		require.NoError(t, err)
	}
	return all.String()
}

// playDesync plays a match until well after its desync, and returns player 0's reports.
func playDesync[S any](t *testing.T, right, wrong title[S], ticks int, configure func(*rollback.SessionBuilder[uint8, S])) []string {
	v, other := newVenue[S](t), wrong.builder()
	configure(other)
	first := v.start("0", right, right.builder().WithDesyncReports(t.TempDir()).WithDesyncRepair(true))
	v.start("1", wrong, other)
	v.run(ticks)
	return reportsOf(t, first)
}

func withDiagnosis[S any](b *rollback.SessionBuilder[uint8, S]) { b.WithDesyncDiagnosis(true) }

func TestAReportOfVersion1BecomesATest(t *testing.T) {
	const path = "../../../testdata/report/v1.zip"
	if _, err := os.Stat(path); *createGolden && err != nil {
		file, err := os.ReadFile(playDesync(t, bankGame, stingy, 10*second, withDiagnosis)[0])
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, file, 0o666))
	}
	assert.Regexp(t, `^rollbacktest: in ../../../testdata/report/v1.zip, player 0 and player 1 differ at frame 360
    player 0: linux/amd64 .*
    player 1: linux/amd64 .*
    here: .*
Played here from frame 300, the result agrees with player 0.
    Interest\[1\]: 10 here, 5 at player 1; it had that value here until the step of frame 337
No way of playing these inputs differs on this machine`, retold(t, bankGame, path))
	assert.Contains(t, retold(t, stingy, path), "agrees with player 1.\n    Interest[1]: 5 here, 10 at player 0\n")
	assert.Contains(t, retold(t, faulty(bankGame, 301, func(b *bank) { b.Note = "x" }), path), "agrees with neither")

	steps := 0
	leaky := faulty(bankGame, 320, func(b *bank) { steps++; b.Note = fmt.Sprint(steps) })
	assert.Regexp(t, "(?s)This machine can show a fault.*two runs with the same inputs differ.*step of frame 20:.*whose frame 300 is called 0", retold(t, leaky, path))
	assert.Contains(t, retold(t, bankGame, "../../../testdata/replay/v1.replay"), "it is not a desync report")

	rollbacktest.SyncTest(t, rollbacktest.Game[uint8, bank]{Step: bankGame.advance}, rollbacktest.Replay(path))
}

func TestAReportOfAStateWithoutSnapshotsStartsAtFrame0(t *testing.T) {
	paths := playDesync(t, hiveGame, faulty(hiveGame, 179, func(h *hive) { h.Honey++ }), 6*second, withDiagnosis)
	require.Len(t, paths, 1)
	assert.Regexp(t, "Played here from frame 0, the result agrees with player 0.\n    Honey: ", retold(t, hiveGame, paths[0]))
}

func TestAReportSaysWhatItLacks(t *testing.T) {
	for _, ticks := range []int{7 * second, 30 * second} { // by Close, and by waiting
		paths := playDesync(t, bankGame, stingy, ticks, func(*rollback.SessionBuilder[uint8, bank]) {})
		require.Len(t, paths, 1)
		assert.Contains(t, openReport(t, paths[0]).Omitted[0], "the other peer's state did not come")
		assert.Contains(t, retold(t, bankGame, paths[0]), "agrees with player 0")
	}
	odd := bankGame
	odd.fresh = func() *bank { return &bank{Note: "\x1b[2J"} }
	text := retold(t, bankGame, playDesync(t, bankGame, odd, 2*second, withDiagnosis)[0])
	assert.Contains(t, text, `Note: "" at player 0, "\x1b[2J" at player 1`)
	assert.Contains(t, text, "the peers may have started from different states")
}

func TestEachDesyncBetweenRepairsHasItsReportUpToABound(t *testing.T) {
	wrong := bankGame
	for i := range rollback.Frame(6) {
		wrong = faulty(wrong, 100+2400*i, func(b *bank) { b.Sum++ })
	}
	long(t)
	paths := playDesync(t, bankGame, wrong, 230*second, func(b *rollback.SessionBuilder[uint8, bank]) { withDiagnosis(b.WithDesyncRepair(true)) })
	require.Len(t, paths, 4)
	for _, path := range paths {
		assert.Contains(t, retold(t, bankGame, path), "agrees with player 0.\n    Sum: ")
	}
}

func TestAReportThatCannotBeWrittenIsAnEventAndNoMore(t *testing.T) {
	taken := filepath.Join(t.TempDir(), "a file")
	require.NoError(t, os.WriteFile(taken, nil, 0o600))
	v := newVenue[bank](t)
	s := v.start("0", bankGame, bankGame.builder().WithDesyncReports(taken))
	v.start("1", stingy, bankGame.builder().WithDesyncDiagnosis(true))
	v.run(9 * second)
	s.isRight(t, 400)
	require.NoError(t, s.Close())
	s.events = append(s.events, s.Events()...)
	assert.Contains(t, eventsAt[rollback.DesyncReportEvent](s)[0].String(), "was not written: mkdir "+taken)
}
