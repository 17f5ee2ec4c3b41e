package main

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const asTool = "ROLLBACKVET_TEST_AS_TOOL"

// The race detector otherwise holds each process for a second at its exit.
const noExitDelay = "GORACE=atexit_sleep_ms=0"

// TestMain lets the test binary stand in for the tool, which saves building it.
func TestMain(m *testing.M) {
	if os.Getenv(asTool) != "" {
		main()
	}
	os.Exit(m.Run())
}

// The module imports nothing from the standard library, so it is quick to check.
var game = fstest.MapFS{
	"go.mod": {Data: []byte("module example.com/game\ngo 1.26\n")},
	"ids/ids.go": {Data: []byte(`package ids

var last int

func Next() int { last++; return last }

type Counter struct{ n int }

func (c *Counter) Bump() { c.n++ }
`)},
	"util/util.go": {Data: []byte(`package util

import "example.com/game/ids"

var Spawns ids.Counter

func Spawn() int { return ids.Next() }

func Scale(x, k float64) (int, float64) { return 0, x * k }
`)},
	"sim/sim.go": {Data: []byte(`//rollback:deterministic
package sim

import "example.com/game/util"

func Step(x, v float64) float64 {
	util.Spawn()
	util.Spawns.Bump()
	_, dx := util.Scale(v, 0.1)
	return x + dx
}
`)},
	"sim/sim_test.go": {Data: []byte("package sim\n\nfunc background() { go Step(1, 2) }\n")},
}

func TestRunsAloneAndUnderGoVet(t *testing.T) {
	if runtime.GOOS == "js" {
		t.Skip("needs to run the go command")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	for name, command := range map[string][]string{
		"alone":  {self, "-test=false"},
		"go vet": {"go", "vet", "-vettool=" + self},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, game))
			run := func(args ...string) (string, error) {
				cmd := exec.Command(command[0], append(command[1:], args...)...)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), asTool+"=1", noExitDelay, "GOWORK=off", "GOFLAGS=", "GOPROXY=off")
				out, err := cmd.CombinedOutput()
				return string(out), err
			}

			out, err := run("./...")
			require.Error(t, err)
			require.Contains(t, out, "sim.go:7:2: through util.Spawn → ids.Next, at ids/ids.go:5: write to package variable last")
			require.Contains(t, out, "sim.go:8:2: ids.Counter.Bump changes package variable util.Spawns")
			require.Contains(t, out, "sim.go:10:9: the product at util/util.go:9 and this addition may be fused")
			require.NotContains(t, out, "sim_test.go")

			out, err = run("-fix", "./sim")
			require.NoError(t, err, out)
			fixed, err := os.ReadFile(dir + "/sim/sim.go")
			require.NoError(t, err)
			require.Contains(t, string(fixed), "return x + float64(dx)")

			mended := strings.Replace(string(fixed), "\tutil.Spawn()\n\tutil.Spawns.Bump()\n", "", 1)
			require.NoError(t, os.WriteFile(dir+"/sim/sim.go", []byte(mended), 0o600))
			out, err = run("./...")
			require.NoError(t, err, out)
			require.Empty(t, out)
		})
	}
}
