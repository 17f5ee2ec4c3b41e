package release_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/rollback/rollback"
	root   = "../../.."
)

// run returns a command's standard output. env adds to the environment.
func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	if runtime.GOOS == "js" {
		t.Skip("no process can be started here")
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(append(cmd.Environ(), "GOWORK=off"), env...)
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return string(out)
}

// goPackage is what "go list" says of a package.
type goPackage struct {
	ImportPath, Name, Dir, Export string
	Standard                      bool
	GoFiles, CgoFiles             []string
}

func (p goPackage) ours() bool { return within(p.ImportPath, module) }

func within(path, prefix string) bool { return path == prefix || strings.HasPrefix(path, prefix+"/") }

func list(t *testing.T, dir string, env []string, args ...string) []goPackage {
	t.Helper()
	args = append([]string{"list", "-json=ImportPath,Name,Dir,Export,Standard,GoFiles,CgoFiles"}, args...)
	var packages []goPackage
	for d := json.NewDecoder(strings.NewReader(run(t, dir, env, "go", args...))); d.More(); {
		var p goPackage
		require.NoError(t, d.Decode(&p))
		packages = append(packages, p)
		if p.ours() {
			// The test cache knows only of files that this process has looked at.
			_, _ = os.Stat(p.Dir)
			for _, name := range p.GoFiles {
				_, _ = os.Stat(filepath.Join(p.Dir, name))
			}
		}
	}
	return packages
}

// mayBeLinked reports whether a game that imports only the core may get p with it.
func mayBeLinked(p goPackage) bool {
	if p.Standard {
		// These register flags or handlers, or add megabytes.
		return !within(p.ImportPath, "testing") && !within(p.ImportPath, "net/http")
	}
	allowed := p.ImportPath == module || p.ImportPath == module+"/socket"
	for _, prefix := range []string{module + "/internal", "github.com/cespare/xxhash/v2", "github.com/klauspost/compress", "golang.org/x"} {
		allowed = allowed || within(p.ImportPath, prefix)
	}
	return allowed && len(p.CgoFiles) == 0
}

func unwanted(t *testing.T, platform string, patterns ...string) (paths []string) {
	goos, goarch, _ := strings.Cut(platform, "/")
	env := []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=1"}
	for _, p := range list(t, root, env, append([]string{"-deps"}, patterns...)...) {
		if !mayBeLinked(p) {
			paths = append(paths, p.ImportPath)
		}
	}
	return paths
}

// The linter sees direct imports. This sees all that they bring along.
func TestTheCoreLinksNothingHeavy(t *testing.T) {
	for _, platform := range []string{"linux/amd64", "windows/amd64", "darwin/arm64", "js/wasm"} {
		assert.Empty(t, unwanted(t, platform, ".", "./socket"), "on %s; see docs/architecture.md", platform)
	}
}

func TestAnIndirectDependencyIsNoticed(t *testing.T) {
	assert.Contains(t, unwanted(t, "linux/amd64", "./relay"), "github.com/flynn/noise")
}
