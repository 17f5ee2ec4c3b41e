//go:build !js

package starsim

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/plant"
)

var planted = []plant.Fault{
	{
		Name: "a player who is cut off trusts itself", File: "internal/star/finish.go", Caught: "trust different results|won by a silence",
		Old: "	return c.ending.Result(absent)\n",
		New: `r := c.ending.Result(absent)
		if PLANTED && r.Outcome == result.Unconfirmed {
			r.Outcome = result.Forfeited
		}
		return r
		`,
	},
	{
		Name: "everyone takes the match's outcome", File: "internal/star/finish.go", Caught: "trust different results|agreed with nobody",
		Old: "func (c *client) Result() result.Result {",
		New: `func (c *client) Result() result.Result {
			r := c.rightResult()
			if PLANTED && c.wasTold {
				r.Outcome = c.told.Outcome
			}
			return r
		}
		func (c *client) rightResult() result.Result {`,
	},
	{
		Name: "a host witnesses its own silence", File: "internal/star/server/result.go", Caught: "silence that may have been its own",
		Old: "if !s.cfg.Hosted &&", New: "if PLANTED || !s.cfg.Hosted &&",
	},
	{
		Name: "a successor forgets the result", File: "internal/star/server/server.go", Caught: "trust different results|has the result",
		Old: "if cfg.Result != nil {", New: "if cfg.Result != nil && !PLANTED {",
	},
	{
		Name: "a latecomer is told nothing", File: "internal/star/server/admission.go", Caught: "has the result {Outcome:abandoned",
		Old: "&& !s.answersLatecomers():", New: "&& (PLANTED || !s.answersLatecomers()):",
	},
	{
		Name: "a leaver takes its checksums with it", File: "internal/star/server/vote.go", Caught: "alone, in spite of a difference",
		Old: "c.votes.Get(i); ok {", New: "c.votes.Get(i); ok && !PLANTED {",
	},
	{
		Name: "the winner of a tie verifies by itself", File: "internal/star/verifier.go", Caught: "alone, in spite of a difference",
		Old: "case !vote.Alone:", New: "case !vote.Alone || PLANTED:",
	},
	{
		Name: "any checksum is verified", File: "internal/star/verifier.go", Caught: "verified different states",
		Old: "	case ours != vote.Sum:\n", New: "	case ours != vote.Sum && !PLANTED:\n",
	},
	{
		Name: "a successor verifies whatever log it has", File: "internal/star/server/quorum.go", Caught: "verified different states",
		Old: "	if s.cfg.KeepQuorum == nil {\n", New: "	if PLANTED {\nreturn true\n}\nif s.cfg.KeepQuorum == nil {\n",
	},
	{
		Name: "a snapshot's reader forgets who has arrived", File: "internal/core/driver/tentative.go", Caught: "is held already",
		Old: "if absent == base.Present && f <", New: "if !PLANTED && absent == base.Present && f <",
	},
	{
		Name: "a successor is sent no old text", File: "internal/star/chat.go", Caught: "has missed",
		Old: "if epoch != s.epoch {", New: "if epoch != s.epoch && !PLANTED {",
	},
	{
		Name: "a player is paused before its guesses are put right", File: "internal/session/pause.go", Caught: "has confirmed only frame",
		Old: "if d.Mode() == driver.CatchingUp {", New: "if PLANTED || d.Mode() == driver.CatchingUp {",
	},
}

// plantedInPlay show in matches that do not end.
var plantedInPlay = []plant.Fault{
	{
		Name: "a press is its own fill", File: "internal/star/journal/fill.go", Caught: "again, or out of order|has input",
		Old: "	if c.hasFill {", New: "	if c.hasFill && !PLANTED {",
	},
	{
		Name: "a late press is dropped", File: "internal/star/server/inputs.go", Caught: "was lost|was never played",
		Old: "if f < open && !commands {", New: "if f < open && (PLANTED || !commands) {",
	},
}

func TestTheOracleCatchesPlantedFaults(t *testing.T) {
	binary := plant.Build(t, "../../..", "./simulate", slices.Concat(planted, plantedInPlay))
	simulate := func(fault, seeds string) (string, error) {
		ends := !slices.ContainsFunc(plantedInPlay, func(f plant.Fault) bool { return f.Name == fault })
		cmd := exec.Command(binary, "-ends="+strconv.FormatBool(ends), "-seeds", seeds, "-failures", "1")
		cmd.Env = append(os.Environ(), plant.Variable+"="+fault)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := simulate("", "100")
	require.NoError(t, err, "with no fault switched on: %s", out)
	for _, fault := range slices.Concat(planted, plantedInPlay) {
		t.Run(fault.Name, func(t *testing.T) {
			out, err := simulate(fault.Name, "10000")
			require.Error(t, err, "the fault went unnoticed")
			assert.Regexp(t, fault.Caught, out)
			t.Logf("%.200s", out)
		})
	}
}
