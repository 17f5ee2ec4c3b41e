package plantedbugs

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/rollback/rollback/internal/testing/failure"
	"github.com/rollback/rollback/internal/tools/vet"
	"github.com/rollback/rollback/rollbacktest"
)

func TestEveryGameIsListedAndCaught(t *testing.T) {
	files := []string{"pad.go"}
	for _, b := range bugs {
		files = append(files, b.file+".go")
		assert.NotEmpty(t, b.vet+b.syncTest+b.golden, b.file)
	}
	for _, dir := range []string{"testdata/buggy", "testdata/mended"} {
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		var found []string
		for _, e := range entries {
			found = append(found, e.Name())
		}
		assert.ElementsMatch(t, files, found, dir)
	}
}

func TestSyncTestAndMatch(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.file, func(t *testing.T) {
			if b.syncTest != "" {
				text := failure.Of(t, func(t testing.TB) { b.buggy.syncTest(t, rollbacktest.Snapshots()) })
				t.Log(text)
				assert.Regexp(t, b.syncTest, text)
			}
			b.mended.syncTest(t, rollbacktest.Snapshots(), rollbacktest.Runs(2))
			b.mended.match(t)
		})
	}
}

// The two recordings of a buggy game differ, so every platform differs from at
// least one. To record them, update on amd64 and on each otherArch.
func TestGolden(t *testing.T) {
	updating := os.Getenv("ROLLBACKTEST_UPDATE") != "" || flag.Lookup("rollbacktest.update").Value.String() == "true"
	run := func(t testing.TB, g game, name string) {
		g.golden(t, rollbacktest.Frames(60), rollbacktest.GoldenFile(filepath.Join("testdata", "golden", name+".golden")))
	}
	for _, b := range bugs {
		if b.golden == "" {
			continue
		}
		t.Run(b.file, func(t *testing.T) {
			if !updating || runtime.GOARCH == "amd64" {
				run(t, b.mended, b.file+"-mended")
			}
			var said string
			for _, arch := range []string{"amd64", b.otherArch} {
				if !updating {
					said += failure.Of(t, func(t testing.TB) { run(t, b.buggy, b.file+"-"+arch) })
				} else if arch == runtime.GOARCH {
					run(t, b.buggy, b.file+"-"+arch)
				}
			}
			if t.Log(said); !updating {
				assert.Regexp(t, `The first difference is in the step of frame \d+:\n    `+b.golden, said)
			}
		})
	}
}

func TestVet(t *testing.T) {
	if runtime.GOOS == "js" {
		t.Skip("needs to run the go command")
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax | packages.NeedModule}, "./testdata/buggy", "./testdata/mended")
	require.NoError(t, err)
	require.Len(t, loaded, 2)
	for _, p := range loaded {
		// To a game, the library is another module.
		p.Module = &packages.Module{Path: p.PkgPath, GoVersion: p.Module.GoVersion, Main: true}
	}
	graph, err := checker.Analyze([]*analysis.Analyzer{vet.Analyzer}, loaded, nil)
	require.NoError(t, err)

	said := map[string]string{}
	for _, action := range graph.Roots {
		require.NoError(t, action.Err)
		for _, d := range action.Diagnostics {
			at := action.Package.Fset.Position(d.Pos)
			source, err := os.ReadFile(at.Filename)
			require.NoError(t, err)
			// No line of a mended game has the mark.
			assert.Contains(t, strings.Split(string(source), "\n")[at.Line-1], "// planted", "%v: %s", at, d.Message)
			said[strings.TrimSuffix(filepath.Base(at.Filename), ".go")] += d.Message + "\n"
		}
	}
	for _, b := range bugs {
		if t.Log(b.file, said[b.file]); b.vet != "" {
			assert.Regexp(t, b.vet, said[b.file], b.file)
		} else {
			assert.Empty(t, said[b.file], "%s should list what rollbackvet says", b.file)
		}
	}
}
