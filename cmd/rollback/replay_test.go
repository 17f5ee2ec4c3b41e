package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

const goldenReplay = "../../testdata/replay/v1.replay"

func replayCommand(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(t.Context(), append([]string{"replay"}, args...), &out, &errs)
	return status, out.String(), errs.String()
}

func replayFile(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "match.replay")
	require.NoError(t, os.WriteFile(name, content, 0o600))
	return name
}

// recordSum records a game that adds up inputs. Player 1 presses 9 in frame
// pressAt, and the game miscounts in frame faultAt.
func recordSum(t *testing.T, frames, pressAt, faultAt rollback.Frame) string {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 100})
	s, err := rollback.NewSessionBuilder[int8, int]().WithRecorder(recorder).StartSyncTestSession()
	require.NoError(t, err)
	press := func(h rollback.PlayerHandle) int8 {
		if h == 1 && s.CurrentFrame() == pressAt {
			return 9
		}
		return -1
	}
	for sum := 0; s.CurrentFrame() < frames; {
		require.NoError(t, rollback.Tick(s, &sum, press, func(sum *int, r rollback.Request[int8, int]) {
			*sum += int(r.Inputs[1].Input)
			if r.Frame == faultAt {
				*sum++
			}
		}))
	}
	require.NoError(t, s.Close())
	require.NoError(t, recorder.Close())
	return replayFile(t, file.Bytes())
}

func TestReplayInfoAndItsExitStatus(t *testing.T) {
	status, out, _ := replayCommand(t, "info", goldenReplay)
	assert.Zero(t, status)
	assert.Contains(t, out, "700, from 0 to 700 (11.667s at 60 FPS)")
	_, out, _ = replayCommand(t, "info", goldenReplay, "--metadata")
	assert.Equal(t, "map=dunes", out)

	golden, err := os.ReadFile(goldenReplay)
	require.NoError(t, err)
	status, out, errs := replayCommand(t, "info", replayFile(t, golden[:len(golden)-20]))
	assert.Equal(t, 1, status)
	assert.Contains(t, out, "finished      false")
	assert.Contains(t, errs, "cut short: its last whole block ends at frame 680")

	golden[300]++
	for want, args := range map[string][]string{
		"fails its checksum": {"info", replayFile(t, golden)},
		"nothing to play":    {"dump", replayFile(t, nil)},
		"missing.replay":     {"diff", goldenReplay, "missing.replay"},
		"FILE FILE":          {"diff", goldenReplay},
		"after --to":         {"dump", "--from", "5", "--to", "4", goldenReplay},
	} {
		status, out, errs = replayCommand(t, args...)
		assert.Equal(t, 2, status, want)
		assert.Empty(t, out)
		assert.Contains(t, errs, want)
	}
}

func TestReplayDumpIsJSONLines(t *testing.T) {
	status, out, _ := replayCommand(t, "dump", goldenReplay)
	assert.Zero(t, status)
	kinds := map[string]int{}
	for line := range strings.Lines(out) {
		var parsed struct{ Type string }
		require.NoError(t, json.Unmarshal([]byte(line), &parsed), line)
		kinds[parsed.Type]++
	}
	assert.Equal(t, map[string]int{"header": 1, "keyframe": 3, "frame": 700, "end": 1}, kinds)

	_, out, _ = replayCommand(t, "dump", goldenReplay, "--from", "350", "--to", "350")
	assert.Equal(t, []string{
		`{"type":"frame","frame":350,"inputs":[[2500,[0,5],"gg"],[2501,[0,5],""]]}`,
		`{"type":"end","frame":700,"truncated":false}`, "",
	}, strings.Split(out, "\n")[1:])
}

func TestReplayDiffNamesTheFirstDifference(t *testing.T) {
	original := recordSum(t, 300, -1, -1)
	for _, c := range []struct {
		other, want string
		status      int
	}{
		{recordSum(t, 250, -1, -1), "the same in the 250 frames, 5 checksums and 3 keyframes", 0},
		{recordSum(t, 300, 77, -1), "frame 77: player 1's input: -1 != 9", 1},
		{recordSum(t, 300, -1, 130), "frame 180: checksum", 1},
		{recordSum(t, 300, -1, 190), "frame 200: keyframes of 16 and 16 bytes differ from byte 8; the inputs are the same, and the states were at frame 180", 1},
		{goldenReplay, `game version: "" != "1.2"`, 1},
	} {
		status, out, _ := replayCommand(t, "diff", original, c.other)
		assert.Equal(t, c.status, status)
		assert.Contains(t, out, c.want)
	}
}

func TestReplayDumpGoesAsFarAsADamagedFileIsWhole(t *testing.T) {
	file, err := os.ReadFile(goldenReplay)
	require.NoError(t, err)
	file[len(file)-20]++
	name := replayFile(t, file)
	status, out, errs := replayCommand(t, "dump", "--to", "10", name)
	assert.Zero(t, status)
	assert.Equal(t, 11, strings.Count(out, `"type":"frame"`))
	assert.Contains(t, errs, "is damaged after these frames, at frame 680")

	status, out, errs = replayCommand(t, "dump", name)
	assert.Equal(t, 2, status)
	assert.Equal(t, 680, strings.Count(out, `"type":"frame"`))
	assert.NotContains(t, out, `"end"`)
	assert.Contains(t, errs, "the frames before 680 are whole")
}

func TestAReplaysTextCannotActOnATerminal(t *testing.T) {
	const text = "é\u009b31m\u202e\x7f\U000e0041\x1b"
	record := func(say string) string {
		var file bytes.Buffer
		recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{Metadata: []byte(text)})
		s, err := rollback.NewSessionBuilder[string, int]().WithGameVersion(text).WithRecorder(recorder).StartSyncTestSession()
		require.NoError(t, err)
		require.NoError(t, rollback.Tick(s, new(int), func(rollback.PlayerHandle) string { return say }, func(*int, rollback.Request[string, int]) {}))
		require.NoError(t, s.Close())
		require.NoError(t, recorder.Close())
		return replayFile(t, file.Bytes())
	}
	name := record(text)
	for _, args := range [][]string{{"info", name}, {"diff", name, record("")}, {"dump", name}} {
		_, out, errs := replayCommand(t, args...)
		assert.Contains(t, out, "é")
		assert.False(t, strings.ContainsAny(out+errs, "\u009b\u202e\x7f\U000e0041\x1b"), "%q", out)
	}
	_, out, _ := replayCommand(t, "dump", name)
	var header struct{ Metadata string }
	require.NoError(t, json.NewDecoder(strings.NewReader(out)).Decode(&header))
	assert.Equal(t, text, header.Metadata)
}

func TestADumpSaysWhoArrivesAndDeparts(t *testing.T) {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
	s, err := rollback.NewSessionBuilder[uint8, int]().WithOpenWorld(time.Second).WithProfile(0, `"Al"`, []byte{0xab}).
		WithRecorder(recorder).StartSyncTestSession()
	require.NoError(t, err)
	for range 200 {
		require.NoError(t, rollback.Tick(s, new(int), func(rollback.PlayerHandle) uint8 { return 0 }, func(*int, rollback.Request[uint8, int]) {}))
	}
	require.NoError(t, s.Close())
	require.NoError(t, recorder.Close())
	_, out, _ := replayCommand(t, "dump", replayFile(t, file.Bytes()))
	assert.Contains(t, out, `"arrivals":[{"player":0,"name":"\"Al\"","data":"ab"}`)
	assert.Regexp(t, `"departures":\[[01]\]`, out)
	for line := range strings.Lines(out) {
		require.True(t, json.Valid([]byte(line)), line)
	}
}
