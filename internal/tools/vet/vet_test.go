package vet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/rollback/rollback/internal/tools/vet"
)

const asTool = "ROLLBACKVET_TEST_AS_TOOL"

// TestMain lets the test binary stand in for the tool, so that fixes are merged
// and applied by the real driver.
func TestMain(m *testing.M) {
	if os.Getenv(asTool) != "" {
		singlechecker.Main(vet.Analyzer)
	}
	os.Exit(m.Run())
}

// module is a scratch copy of testdata/game, with testdata/lib and det as dependencies.
type module struct {
	t   *testing.T
	dir string
}

func newModule(t *testing.T) module {
	if runtime.GOOS == "js" {
		t.Skip("needs to run the go command")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(root, os.DirFS("testdata")))
	m := module{t, filepath.Join(root, "game")}
	m.write("../lib/go.mod", "module example.com/lib\ngo 1.26\n")
	const self = "github.com/rollback/rollback"
	require.NoError(t, os.CopyFS(filepath.Join(root, "rollback", "det"), os.DirFS("../../../det")))
	m.write("../rollback/go.mod", "module "+self+"\ngo 1.26\n")
	m.write("go.mod", "module example.com/game\ngo 1.26\nrequire example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n"+
		"require "+self+" v0.0.0\nreplace "+self+" => ../rollback\n")
	return m
}

func (m module) write(name, text string) {
	require.NoError(m.t, os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600))
}

func (m module) read(name string) string {
	text, err := os.ReadFile(filepath.Join(m.dir, name))
	require.NoError(m.t, err)
	return string(text)
}

func (m module) run(env []string, name string, args ...string) (stdout, stderr string) {
	var out, errs bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = m.dir, &out, &errs
	cmd.Env = append(append(os.Environ(), "GOWORK=off", "GOFLAGS=-trimpath", "GOPROXY=off"), env...)
	require.NoError(m.t, cmd.Run(), "%s %v: %s", name, args, &errs)
	return out.String(), errs.String()
}

func (m module) tool(args ...string) string {
	self, err := os.Executable()
	require.NoError(m.t, err)
	out, _ := m.run([]string{asTool + "=1", "GOFLAGS=", "GORACE=atexit_sleep_ms=0"}, self, args...)
	return out
}

// reports returns the messages for each "file:line".
func (m module) reports(patterns ...string) map[string][]string {
	var tree map[string]map[string][]struct{ Posn, Message string }
	out := m.tool(append([]string{"-json"}, patterns...)...)
	require.NoError(m.t, json.Unmarshal([]byte(out), &tree), out)
	reports := map[string][]string{}
	seen := map[string]bool{} // a package with tests is checked twice
	for _, pkg := range tree {
		for _, d := range pkg[vet.Analyzer.Name] {
			if key := d.Posn + d.Message; !seen[key] {
				seen[key] = true
				line := filepath.ToSlash(d.Posn[len(m.dir)+1 : strings.LastIndex(d.Posn, ":")])
				reports[line] = append(reports[line], d.Message)
			}
		}
	}
	return reports
}

// Each `pattern` after "// want" must match one report on its line, and nothing
// else may be reported.
func TestReportsAreThoseWanted(t *testing.T) {
	m := newModule(t)
	m.write("util/spaced.go", "// rollback:deterministic\npackage util\n")
	reports := m.reports("./...")
	assert.Equal(t, []string{"this comment marks nothing; remove the space after //"}, reports["util/spaced.go:1"])
	delete(reports, "util/spaced.go:1")

	files, err := fs.Glob(os.DirFS(m.dir), "*/*.go")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	quoted := regexp.MustCompile("`([^`]*)`")
	for _, file := range files {
		for i, text := range strings.Split(m.read(file), "\n") {
			line := fmt.Sprintf("%s:%d", file, i+1)
			_, wants, _ := strings.Cut(text, "// want ")
			left := reports[line]
			for _, want := range quoted.FindAllStringSubmatch(wants, -1) {
				j := slices.IndexFunc(left, regexp.MustCompile(want[1]).MatchString)
				if assert.GreaterOrEqual(t, j, 0, "%s: nothing matches %s in %q", line, want[0], left) {
					left = slices.Delete(left, j, j+1)
				}
			}
			assert.Empty(t, left, "%s: %s", line, text)
		}
	}
}

// fused returns whether each exported function of package fuse has a fused
// instruction on arm64 or with GOAMD64=v3.
func (m module) fused() map[string]bool {
	fused := map[string]bool{}
	header := regexp.MustCompile(`^example.com/game/fuse\.([A-Z]\w*) STEXT`)
	instruction := regexp.MustCompile(`\tV?FN?M(ADD|SUB)`)
	for _, env := range [][]string{{"GOOS=linux", "GOARCH=arm64"}, {"GOOS=linux", "GOARCH=amd64", "GOAMD64=v3"}} {
		_, listing := m.run(env, "go", "build", "-gcflags=-S", "./fuse")
		name := ""
		for line := range strings.Lines(listing) {
			if match := header.FindStringSubmatch(line); match != nil {
				name = match[1]
			} else if line[0] != '\t' {
				name = ""
			}
			if name != "" {
				fused[name] = fused[name] || instruction.MatchString(line)
			}
		}
	}
	require.Len(m.t, fused, len(regexp.MustCompile(`(?m)^func [A-Z]`).FindAllString(m.read("fuse/fuse.go"), -1)))
	return fused
}

func TestFusingAgreesWithTheCompilerAndFixesStopIt(t *testing.T) {
	m := newModule(t)
	before := regexp.MustCompile(`^(Fused|Manual|Exact)`)
	for name, fused := range m.fused() {
		assert.Equal(t, before.MatchString(name), fused, name)
	}

	m.tool("-fix", "./fuse")
	after := regexp.MustCompile(`^(Manual|Exact)`)
	for name, fused := range m.fused() {
		assert.Equal(t, after.MatchString(name), fused, "%s, once fixed", name)
	}
	assert.Len(t, m.reports("./fuse"), strings.Count(m.read("fuse/fuse.go"), "\nfunc Manual"))
	assert.Contains(t, m.read("fuse/fuse.go"), "p.vx = float64(p.vx * (k - 1))")
}

func TestOtherFixesCompile(t *testing.T) {
	m := newModule(t)
	m.tool("-fix", "./order", "./fixed")
	m.run([]string{"GOFLAGS="}, "go", "build", "./order", "./fixed")
	for _, want := range []string{"use(b.speed.Mul(dt))", "use((b.speed + dt).Div(-dt))", "b.speed = b.speed.Mul(friction)", "use((dt * 2).Mul(dt))"} {
		assert.Contains(t, m.read("fixed/fixed.go"), want)
	}
	const loop = "\tfor _, name := range slices.Sorted(maps.Keys(m)) { // want `range over map`\n"
	assert.Contains(t, m.read("order/bare.go"), loop+"\t\tscore := m[name]\n\t\tuse(name, score)\n")
	assert.Contains(t, m.read("order/block.go"), "import (\n\t\"maps\"\n\t\"slices\"\n\t\"sort\"\n)")
}

func TestAFixedLoopPassesOverWhatACallDeletes(t *testing.T) {
	m := newModule(t)
	require.NoError(t, os.Mkdir(filepath.Join(m.dir, "duel"), 0o700))
	m.write("duel/main.go", `//rollback:deterministic
package main

type unit struct{ foe int }

func (u *unit) strike(units map[int]*unit) { delete(units, u.foe) }

func main() {
	units := map[int]*unit{1: {foe: 2}, 2: {foe: 1}}
	for id, u := range units {
		u.strike(units)
		println(id)
	}
	others := map[int]int{3: 4, 4: 3}
	for id, foe := range others {
		delete(others, foe)
		println(id)
	}
}
`)
	m.tool("-fix", "./duel")
	_, printed := m.run([]string{"GOFLAGS="}, "go", "run", "./duel")
	assert.Equal(t, "1\n3\n", printed)
	assert.Empty(t, m.reports("./duel"))
}
