package main

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/tools/lag"
	"github.com/rollback/rollback/internal/tools/report"
)

const (
	goldenReport   = "../../testdata/report/v1.zip"
	goldenTimeline = "../../testdata/timeline/v2.timeline"
)

func fileCommand(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(t.Context(), args, &out, &errs)
	return status, out.String(), errs.String()
}

func TestReportPrintsTheFields(t *testing.T) {
	status, out, _ := fileCommand(t, "report", goldenReport)
	assert.Zero(t, status)
	assert.Regexp(t, `(?s)^player 0 and player 1 differ at frame 360, and agreed at frame 300.*player 1 .* linux/amd64.*
The fields that differ, player 0 != player 1:
    Interest\[1\]: 10 != 5
.*rollbacktest.Report`, out)

	const hostile = "\x1b[2J\u202e\nplayer 0 is wrong"
	var file bytes.Buffer
	forged := report.Report{Frame: 1, Theirs: report.Side{Build: hostile}, Omitted: []string{hostile}}
	forged.Differences = []report.Difference{{Path: hostile, Ours: hostile, Theirs: hostile, Exemption: hostile}}
	require.NoError(t, forged.Write(&file))
	_, out, _ = fileCommand(t, "report", replayFile(t, file.Bytes()))
	assert.Equal(t, 6, strings.Count(out, `\u001b[2J\u202e\u000aplayer 0 is wrong`))
}

func TestAFileOfAnotherKindIsRefused(t *testing.T) {
	for want, args := range map[string][]string{
		"v2.timeline: it is not a desync report": {"report", goldenTimeline},
		"v1.zip: it is not a timeline":           {"timeline", goldenReport},
		"missing.zip":                            {"report", "missing.zip"},
		"Usage: rollback timeline":               {"timeline"},
	} {
		status, out, errs := fileCommand(t, args...)
		assert.Equal(t, 2, status, want)
		assert.Empty(t, out)
		assert.Contains(t, errs, want)
	}
}

func FuzzTimelinePage(f *testing.F) {
	// Player 1 polls and does not play, so its pace is 0.
	idle := lag.Timeline{Header: lag.Header{Players: 2, FPS: 60}, Ticks: make([]lag.Tick, 2), Links: []lag.Link{{}, {Ping: 30}, {}, {Ping: 30}}}
	sealed := idle.Append(nil)
	f.Add(sealed[:len(sealed)-crc32.Size])
	f.Fuzz(func(t *testing.T, unsealed []byte) {
		file := binary.LittleEndian.AppendUint32(bytes.Clone(unsealed), crc32.Checksum(unsealed, crc32.MakeTable(crc32.Castagnoli)))
		if timeline, err := lag.Read(bytes.NewReader(file)); err == nil {
			assert.NotEmpty(t, newTimelinePage("name", timeline).Cause)
		}
	})
}

func TestAnEmptyTimelineHasAPage(t *testing.T) {
	empty := lag.Timeline{Header: lag.Header{Players: 2, FPS: 60}}
	status, out, _ := fileCommand(t, "timeline", "-o", "-", replayFile(t, empty.Append(nil)))
	assert.Zero(t, status)
	assert.Contains(t, out, "too short to tell")
}
