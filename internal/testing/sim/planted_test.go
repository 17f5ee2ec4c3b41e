//go:build !js

package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A planted fault replaces some of the library's source. In the new text, PLANTED
// is true only while that fault is the one under test.
var planted = []struct{ name, file, old, new, caught string }{
	{
		"cut at the minimum", "internal/match/membership.go", "			m.cut(id, e.Lost)\n",
		`if PLANTED {
			for _, l := range m.members {
				for handle := range m.seats[id].handles.All() {
					m.layer.Truncate(int(handle), m.roster.Theirs(l.seat).Seats[id].Held+1)
				}
			}
		}
		m.cut(id, e.Lost)
		`, "confirmed",
	},
	{
		"a cut at what each peer holds", "internal/mesh/roster/roster.go", "if theirs.Seats[seat].Held > r.ours.Seats[seat].Held {",
		"if !PLANTED && theirs.Seats[seat].Held > r.ours.Seats[seat].Held {", "disagree on confirmed frame|desync that never was",
	},
	{
		"a skipped rollback", "internal/core/synclayer/synclayer.go", "if f < l.current && f < l.incorrect {",
		"if f < l.current && f < l.incorrect && !(PLANTED && f%16 == 0) {", "another peer a different one",
	},
	{
		"a wrong input", "internal/match/streams.go", "		m.layer.Add(int(handle), m.row.Inputs[handle])\n",
		`if PLANTED && f == 70 {
			m.row.Inputs[handle] = m.cfg.Zero
		}
		m.layer.Add(int(handle), m.row.Inputs[handle])
		`, "another peer a different one",
	},
	{
		"a command lost when the delay falls", "internal/core/synclayer/local.go", "if q.next > due && bytes.Equal(input, l.Guess(player)) {",
		"if q.next > due && (PLANTED || bytes.Equal(input, l.Guess(player))) {", "lost, doubled or made up",
	},
	{
		"every accusation is believed", "internal/mesh/roster/accuse.go", "if nobodyHearsIt ||",
		"if PLANTED || nobodyHearsIt ||", "one bad connection left",
	},
	{
		"lost frames are not forwarded", "internal/match/membership.go", "case lacks && (",
		"case !PLANTED && lacks && (", "after the network healed",
	},
	{
		"a missed desync", "internal/match/checksums.go", "case next.LocalSum == next.RemoteSum:",
		"case PLANTED || next.LocalSum == next.RemoteSum:", "but differs: true",
	},
	{
		"a checksum of a guessed state", "internal/core/synclayer/synclayer.go", "min(arrived, l.current-1, l.incorrect-1))",
		"min(arrived, l.current-1, l.incorrect-1))\nif PLANTED { l.confirmed = max(l.confirmed, min(arrived, l.current-1)) }", "confirmed|never was",
	},
	{
		"a leak", "internal/match/node.go", "	err := l.ep.Receive(n.when, packet, &n.packet)\n",
		`if PLANTED {
			n.packet.Pieces = make([]wire.Piece, 0, min(cap(n.packet.Pieces)+64, 8192))
		}
		err := l.ep.Receive(n.when, packet, &n.packet)
		`, "bytes, more than",
	},
}

const plantedSupport = `
import "os"

var plantedFault = os.Getenv("PLANTED_FAULT")
`

const truncate = `
func (l *SyncLayer) Truncate(player int, next base.Frame) {
	l.queues[player].next = min(l.queues[player].next, next)
}
`

// buildPlanted compiles the simulator against a library that holds all the faults.
func buildPlanted(t *testing.T) string {
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	sources := map[string]string{}
	for _, fault := range planted {
		file := filepath.Join(root, fault.file)
		if _, ok := sources[file]; !ok {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			sources[file] = strings.ReplaceAll(string(text), "\r\n", "\n")
			sources[filepath.Join(filepath.Dir(file), "planted.go")] = "package " + filepath.Base(filepath.Dir(file)) + plantedSupport
		}
		require.Equal(t, 1, strings.Count(sources[file], fault.old), "the code for %q has moved", fault.name)
		replacement := strings.ReplaceAll(fault.new, "PLANTED", fmt.Sprintf("(plantedFault == %q)", fault.name))
		sources[file] = strings.Replace(sources[file], fault.old, replacement, 1)
	}
	sources[filepath.Join(root, "internal/core/synclayer/synclayer.go")] += truncate

	dir, replace := t.TempDir(), map[string]string{}
	for file, text := range sources {
		replace[file] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[file], []byte(text), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	require.NoError(t, err)
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "simulate.exe")
	require.NoError(t, os.WriteFile(overlayFile, overlay, 0o600))
	out, err := exec.Command("go", "build", "-overlay", overlayFile, "-o", binary, "./simulate").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}

func TestTheOracleCatchesPlantedFaults(t *testing.T) {
	binary := buildPlanted(t)
	simulate := func(fault string, args ...string) (string, error) {
		cmd := exec.Command(binary, args...)
		// One worker makes the first failing seed the one that is reported.
		cmd.Env = append(os.Environ(), "PLANTED_FAULT="+fault, "GOMAXPROCS=1")
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := simulate("", "-seeds", "20")
	require.NoError(t, err, "with no fault switched on: %s", out)
	for _, fault := range planted {
		t.Run(fault.name, func(t *testing.T) {
			out, err := simulate(fault.name, "-seeds", "1000", "-failures", "1")
			require.Error(t, err, "the fault went unnoticed")
			assert.Regexp(t, fault.caught, out)
			assert.Contains(t, out, "replay: go run ./internal/testing/sim/simulate -seed ")
			t.Log(out)
		})
	}
}
