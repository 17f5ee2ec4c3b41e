package report

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const goodSummary = `{"kind": "rollback desync report", "format": 1, "frame": 60, "agreed": 0}`

// archiveOf returns a zip of names and contents, in turn.
func archiveOf(t testing.TB, entries ...string) io.Reader {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for i := 0; i < len(entries); i += 2 {
		entry, err := archive.Create(entries[i])
		require.NoError(t, err)
		_, err = io.WriteString(entry, entries[i+1])
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return &file
}

// endless is a file without an end.
type endless struct{}

func (endless) Read(b []byte) (int, error) { return len(b), nil }

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for want, file := range map[string]io.Reader{
		"it is not a desync report":                  endless{},
		"it is larger than":                          io.MultiReader(strings.NewReader(zipMagic), endless{}),
		"it is cut short or damaged":                 io.LimitReader(archiveOf(t, summary, goodSummary), 100),
		"the archive has no report.json":             archiveOf(t, "notes.txt", "hello"),
		"its report.json is of another kind":         archiveOf(t, summary, `{"format": 1}`),
		"newer format version 2":                     archiveOf(t, summary, `{"kind": "rollback desync report", "format": 2, "frame": "later"}`),
		"frames or differences are impossible":       archiveOf(t, summary, strings.Replace(goodSummary, "60", "-5", 1)),
		"its ours.state is larger than 16777216 byt": archiveOf(t, summary, goodSummary, "ours.state", strings.Repeat(" ", MaxPart+1)),
	} {
		_, err := Read(file)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPartThatIsTooLargeIsLeftOutAndNamed(t *testing.T) {
	var file bytes.Buffer
	require.NoError(t, (&Report{Frame: 1, Ours: Side{State: make([]byte, MaxPart+1)}, Theirs: Side{State: []byte{1}}}).Write(&file))
	r, err := Read(&file)
	require.NoError(t, err)
	assert.Nil(t, r.Ours.State)
	assert.Equal(t, []byte{1}, r.Theirs.State)
	assert.Equal(t, []string{"ours.state takes 16777217 bytes, and a report holds at most 16777216"}, r.Omitted)
}

// FuzzRead tries its input as a whole file, and as the summary in a sound one.
func FuzzRead(f *testing.F) {
	golden, err := os.ReadFile("../../../testdata/report/v1.zip")
	require.NoError(f, err)
	f.Add(golden)
	f.Add([]byte(goodSummary))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range []io.Reader{bytes.NewReader(data), archiveOf(t, summary, string(data))} {
			r, err := Read(file)
			if err != nil {
				continue
			}
			require.Less(t, r.Agreed, r.Frame)
			require.NoError(t, r.Write(io.Discard))
		}
	})
}
