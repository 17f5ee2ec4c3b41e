package server

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/relay/room"
	star "github.com/rollback/rollback/internal/star/server"
	"github.com/rollback/rollback/relay"
)

func TestAFullDiskLosesOnlyWhatDoesNotFitAndIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var freed atomic.Bool
		taken := map[uint64]int{}
		r := newRecorder(func(_ context.Context, record Record) error {
			if !freed.Load() {
				return errors.New("no space left on device")
			}
			taken[record.MatchID]++
			return nil
		}, slog.New(slog.NewTextHandler(&log, nil)))
		for id := range uint64(maxRecords + 2) {
			r.add(room.Summary{MatchID: id})
			synctest.Wait()
		}
		time.Sleep(time.Hour)
		freed.Store(true)
		time.Sleep(2 * recordRetry)

		stats := r.counts()
		assert.InDelta(t, maxRecords+3600, stats.Failures, 5, "one try a second")
		assert.Equal(t, RecordStats{Delivered: maxRecords, Failures: stats.Failures, Lost: 2}, stats)
		assert.Len(t, taken, maxRecords)
		assert.NotContains(t, taken, uint64(1))
		assert.Equal(t, []int{1, 2}, []int{strings.Count(log.String(), "no space left"), strings.Count(log.String(), "is lost")})
		assert.NoError(t, r.close(recordTimeout))
	})
}

func TestARecordThatAlwaysFailsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecorder(func(_ context.Context, record Record) error {
			if record.MatchID == 0 {
				panic("a bug")
			}
			return nil
		}, slog.New(slog.DiscardHandler))
		for id := range uint64(3) {
			r.add(room.Summary{MatchID: id})
			synctest.Wait()
		}
		assert.Equal(t, RecordStats{Waiting: 1, Delivered: 2, Failures: 1}, r.counts())
		assert.ErrorContains(t, r.close(recordTimeout), "not taken: 1")
	})
}

func TestABackendThatHangsCostsBoundedMemoryAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		r := newRecorder(func(context.Context, Record) error { <-release; return nil }, slog.New(slog.DiscardHandler))
		r.add(room.Summary{})
		for range 3 {
			r.add(room.Summary{Log: room.Log{Replay: new(star.Replay), ReplayBytes: maxReplayBytes / 2}})
		}
		began := time.Now()
		assert.ErrorContains(t, r.close(recordTimeout), "not taken: 4")
		assert.Equal(t, recordTimeout, time.Since(began))
		assert.Equal(t, RecordStats{Waiting: 1, Lost: 3, ReplaysLost: 1}, r.counts())
	})
}

var storedRecord = Record{
	ID: "ffffffffffffffff", MatchID: 1<<64 - 1, Seed: 1<<63 + 1, Code: "K7QM4XPD", GameVersion: "race 1.0",
	Seats: 3, Netcode: relay.Lockstep, Data: []byte("ranked"), Public: true, Arbiter: true,
	Started: time.Unix(1e9, 0).UTC(), Ended: time.Unix(1e9+90, 0).UTC(),
	Outcome: rollback.Forfeited, Frame: 5399, Checksum: 1<<63 + 3, Absent: []rollback.PlayerHandle{2},
	Players: []PlayerRecord{
		{Handles: []rollback.PlayerHandle{0, 1}, Identity: "1001", Name: "<b>", Data: "red", Outcome: rollback.Forfeited, Frame: 5399, Checksum: 1<<63 + 3},
		{Handles: []rollback.PlayerHandle{2}, Identity: "1002", Outcome: rollback.Forfeited, Frame: 5399, Checksum: 1<<63 + 3, Away: true},
	},
	Replay: []byte("a replay\n"),
}

func TestARecordOfFormat1StaysAsItIs(t *testing.T) {
	const name = "ffffffffffffffff.json"
	loaded, err := LoadRecord(filepath.Join("testdata", name))
	require.NoError(t, err)
	assert.Equal(t, storedRecord, loaded)

	folder := filepath.Join(t.TempDir(), "new", "records")
	require.NoError(t, storedRecord.Save(folder))
	require.NoError(t, storedRecord.Save(folder), "a repeat is harmless")
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Len(t, files, 2)
	for _, file := range files {
		want, _ := os.ReadFile(filepath.Join("testdata", file.Name()))
		got, _ := os.ReadFile(filepath.Join(folder, file.Name()))
		assert.Equal(t, string(want), string(got))
	}
}

func TestARecordNeverAppearsWithoutItsReplay(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(folder, storedRecord.ID+".replay"), 0o700))
	require.Error(t, storedRecord.Save(folder))
	assert.NoFileExists(t, filepath.Join(folder, storedRecord.ID+".json"))
	assert.ErrorContains(t, Record{ID: "../x"}.Save(folder), "not 16 hexadecimal digits")
}

func TestAFileThatIsNoRecordIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.json")
	for text, want := range map[string]string{
		`{"format":2,"id":7}`: "format 2, and this release reads up to 1",
		`{}`:                  "not a match's record",
		`{"format":1,"id`:     "unexpected end",
		"\ufeff" + `{"format":1,"id":"ffffffffffffffff","replay":true}`: "x.replay",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := LoadRecord(path)
		assert.ErrorContains(t, err, want)
	}
}
