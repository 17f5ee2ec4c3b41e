//go:build !js

package sim

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/plant"
)

// A fault whose name starts with "end: " is looked for in matches that finish.
var planted = []struct{ name, file, old, new, caught string }{
	{
		"cut at the minimum", "internal/mesh/membership/members.go", "		m.driver.Cut(s.handles, e.Lost)\n",
		`if PLANTED {
			for _, l := range m.members {
				for handle := range s.handles.All() {
					m.driver.Truncate(int(handle), r.Theirs(l.Seat()).Seats[id].Held+1)
				}
			}
		}
		m.driver.Cut(s.handles, e.Lost)
		`, "confirmed",
	},
	{
		"a cut at what each peer holds", "internal/mesh/roster/roster.go", "if theirs.Seats[seat].Held > r.ours.Seats[seat].Held {",
		"if !PLANTED && theirs.Seats[seat].Held > r.ours.Seats[seat].Held {", "disagree on confirmed frame|desync that never was",
	},
	{
		"a skipped rollback", "internal/core/synclayer/synclayer.go", "if f < l.current && f < l.incorrect {",
		"if f < l.current && f < l.incorrect && !(PLANTED && f%16 == 8) {", "another peer a different one",
	},
	{
		"a wrong input", "internal/mesh/membership/inputs.go", "			in.driver.Add(handle, in.format.ReadInput(&r))\n",
		`input := in.format.ReadInput(&r)
		if PLANTED && f == 70 {
			input = in.driver.Zero()
		}
		in.driver.Add(handle, input)
		`, "another peer a different one",
	},
	{
		"a press that waits is overtaken", "presses.go", "if wanted && len(backlog.waiting) == 0 {",
		"if wanted && (PLANTED || len(backlog.waiting) == 0) {", "lost, doubled or made up",
	},
	{
		"a command lost when the delay falls", "internal/core/synclayer/local.go", "if q.next > due && bytes.Equal(input, l.Guess(player)) {",
		"if q.next > due && (PLANTED || bytes.Equal(input, l.Guess(player))) {", "lost, doubled or made up",
	},
	{
		"every accusation is believed", "internal/mesh/liveness/detector.go", "	if d.stage == Calm {\n",
		"if PLANTED { return base.SetOf(c.Due.First()) }\nif d.stage == Calm {\n", "one bad connection left|though they could reach each other",
	},
	{
		"lost frames are not forwarded", "internal/mesh/membership/members.go", "case lacks && (",
		"case !PLANTED && lacks && (", "after the network healed",
	},
	{
		"a missed desync", "internal/session/desync/health.go", "case ours == theirs:",
		"case PLANTED || ours == theirs:", "but differs: true",
	},
	{
		"a checksum of a guessed state", "internal/core/synclayer/synclayer.go", "min(arrived, l.current-1, l.incorrect-1))",
		"min(arrived, l.current-1, l.incorrect-1))\nif PLANTED { l.confirmed = max(l.confirmed, min(arrived, l.current-1)) }", "confirmed|never was",
	},
	{
		"a leak", "internal/session/link.go", "	err := l.Receive(p.clock.Arrival(way), packet, &p.packet)\n",
		`if PLANTED {
			p.packet.Pieces = make([]wire.Piece, 0, min(cap(p.packet.Pieces)+64, 8192))
		}
		err := l.Receive(p.clock.Arrival(way), packet, &p.packet)
		`, "bytes, more than",
	},
	{
		"rule 1: nobody carries packets", "internal/mesh/membership/detour.go", "if m.needsCarrier(l) {",
		"if !PLANTED && m.needsCarrier(l) {", "lost a peer for no good reason|though they could reach each other",
	},
	{
		"rule 1: a link stays at the old address", "internal/mesh/links/move.go", "if echoed && ",
		"if !PLANTED && echoed && ", "though they could reach each other|after the network healed",
	},
	{
		"rule 2: the window runs while its player is back", "internal/mesh/membership/silence.go", "case c == nil || !c.link.Running():",
		"case PLANTED || c == nil || !c.link.Running():", "away for only",
	},
	{
		"rule 3: a resync is forgotten with its donor", "internal/session/desync/repair.go", "r.donor.Closed() || r.driver.Finished() {\n		r.Cancel()\n",
		"r.donor.Closed() || r.driver.Finished() {\nr.Cancel()\nr.promised = r.promised && !PLANTED\n", "still waits for the state that it asked for",
	},
	{
		"rule 4: a spectator is not told where the match ends", "internal/mesh/spectator_host.go", "&& last+1 < s.hostEnd:",
		"&& last+1 < s.hostEnd && !PLANTED:", "ended without an error at frame",
	},
	{
		"rule 5: a stall has no event", "internal/mesh/stall.go", "if !p.clock.Passed(",
		"if PLANTED || !p.clock.Passed(", "its game was not told why",
	},
	{
		"a pause does not wait for the others to hear of it", "internal/mesh/pause.go", "if counts && l.Running() &&",
		"if !PLANTED && counts && l.Running() &&", "in a pause",
	},
	{
		"end: half is a majority", "internal/mesh/roster/voters.go", "return result.Majority(side, voters) &&",
		"return (PLANTED && 2*side.Len() == voters.Len() || result.Majority(side, voters)) &&", "trusts|both verified",
	},
	{
		"a departure that comes late is not played again", "internal/core/synclayer/cast.go", "	l.cast.Depart(f, handles)\n",
		"l.cast.Depart(f, handles)\nif PLANTED { return }\n", "disagree on confirmed frame|desync that never was",
	},
	{
		"end: a silent voter counts as gone", "internal/mesh/roster/voters.go", "if agreed && r.Quorum(r.Live()) {",
		"if agreed && (PLANTED || r.Quorum(r.Live())) {", "trusts|both verified",
	},
	{
		"end: checksums are not compared", "internal/core/result/ballot.go", "case b.Stage == Finished && b.Final == end:",
		"case b.Stage == Finished && (b.Final == end || PLANTED && b.Final.Frame == end.Frame):", "trusts",
	},
	{
		"end: a guessed frame is not played again", "internal/core/synclayer/finish.go", "		l.mispredicted(f)\n",
		"if !PLANTED { l.mispredicted(f) }\n", "which called Finish, and played on",
	},
	{
		"end: a dispute leaves with the opponent", "internal/mesh/verifier/vote.go", "{ return !v.dispute.rivals.Empty() }",
		"{ return !v.dispute.rivals.Empty() && !(PLANTED && len(v.members) == 0) }", "past the difference",
	},
}

// helpers adds the methods that only the faults need.
var helpers = []plant.Fault{
	{File: "internal/core/synclayer/synclayer.go", Old: "// Guess is the", New: `
		func (l *SyncLayer) Truncate(player int, next base.Frame) { l.queues[player].next = min(l.queues[player].next, next); l.findArrived() }
		// Guess is the`},
	{File: "internal/core/driver/driver.go", Old: "// Mode returns", New: `
		func (d *Driver) Truncate(player int, next base.Frame) { d.layer.Truncate(player, next) }
		func (d *Driver) Zero() []byte { return d.cfg.Zero }
		// Mode returns`},
}

func TestTheOracleCatchesPlantedFaults(t *testing.T) {
	faults := slices.Clone(helpers)
	for _, f := range planted {
		faults = append(faults, plant.Fault{Name: f.name, File: f.file, Old: f.old, New: f.new})
	}
	binary := plant.Build(t, "../../..", "./simulate", faults)
	simulate := func(fault string, args ...string) (string, error) {
		cmd := exec.Command(binary, args...)
		// One worker makes the first failing seed the one that is reported.
		cmd.Env = append(os.Environ(), plant.Variable+"="+fault, "GOMAXPROCS=1")
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := simulate("", "-seeds", "20")
	require.NoError(t, err, "with no fault switched on: %s", out)
	for _, fault := range planted {
		t.Run(fault.name, func(t *testing.T) {
			endings := fmt.Sprint("-ends=", strings.HasPrefix(fault.name, "end: "))
			out, err := simulate(fault.name, "-seeds", "1000", "-failures", "1", endings)
			require.Error(t, err, "the fault went unnoticed")
			assert.Regexp(t, fault.caught, out)
			assert.Contains(t, out, "replay: go run ./internal/testing/sim/simulate -seed ")
			t.Log(out)
		})
	}
}
