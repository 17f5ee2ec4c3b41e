package sim

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func TestSeeds(t *testing.T) {
	total, failures := Search(Generate, 1, 400, 5)
	for _, f := range failures {
		t.Error(f)
	}
	// A simulator that had stopped causing trouble would pass too.
	for name, count := range map[string]int{
		"losses": total.Losses, "joins": total.Joins, "pauses": total.Pauses, "desyncs": total.Desyncs, "snapshots": total.Snapshots,
	} {
		assert.Greater(t, count, 50, name)
	}
	assert.Greater(t, total.Overlapping, 400/3)
	assert.Greater(t, total.HomeLines, 400/6)
}

func TestEndings(t *testing.T) {
	total, failures := Search(GenerateEnding, 1, 1000, 5)
	for _, f := range failures {
		t.Error(f)
	}
	for outcome, count := range total.Outcomes {
		assert.Greater(t, count, 10, rollback.Outcome(outcome))
	}
}

func TestKeptScenarios(t *testing.T) {
	files, err := filepath.Glob("../../../testdata/scenarios/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			scenario, err := Parse(string(text))
			require.NoError(t, err)
			_, err = Run(scenario, nil)
			assert.NoError(t, err, "replay: go run ./internal/testing/sim/simulate -file testdata/scenarios/%s", filepath.Base(file))
		})
	}
}

func TestASeedReplaysExactlyFromItsText(t *testing.T) {
	for seed := range uint64(30) {
		scenario := Generate(seed)
		parsed, err := Parse(scenario.String())
		require.NoError(t, err)
		require.Equal(t, scenario, parsed)

		var first, second bytes.Buffer
		a, errA := Run(scenario, &first)
		b, errB := Run(parsed, &second)
		require.NoError(t, errA)
		require.NoError(t, errB)
		require.Equal(t, a, b)
		require.Equal(t, first.String(), second.String(), "seed %d", seed)
	}
}

func TestParseNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"peer Handles=1\nplayer":          `line 2: "player"`,
		"peer Hands=1":                    `no field "Hands"`,
		"peer Handles=1x":                 "Handles=1x",
		"peer\naction At=3":               "line 2",
		"match Seed=1":                    "no peer",
		"peer\naction Do=crash A=4":       "does not exist",
		"peer\nline Process=1":            "does not exist",
		"peer\nspectator Host=1 # nobody": "not a peer",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestShrinkKeepsTheFailure(t *testing.T) {
	scenario, err := Parse(`
match Timeout=1s Heal=2s Expect=no-loss InputBytes=8
peer Handles=2 Window=4 Queue=128 Sparse=true
peer Handles=1 Window=8 Queue=128
spectator
action Do=weather Latency=20ms Loss=5
action At=500ms Do=delay B=3
action At=1s Do=crash A=1`)
	require.NoError(t, err)
	small := Shrink(scenario)
	assert.Equal(t, `match Timeout=1s Heal=2s Expect=no-loss
peer Handles=1 Window=8 Queue=128
peer Handles=1 Window=8 Queue=128
action At=1s Do=crash A=1
`, small.String())
}
