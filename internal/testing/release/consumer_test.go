package release_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	modmodule "golang.org/x/mod/module"
	modzip "golang.org/x/mod/zip"
)

var consumer = flag.Bool("consumer", false, "fetch and build the committed HEAD as a game's module would")

// version is given to HEAD for the proxy alone. No release will have it.
const version = "v0.0.1-consumercheck"

func fileURL(path string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/") }

// sandbox is a user's machine with no network. Its module cache is its own, so
// nothing of ours is in it, and nothing is left in the real one.
type sandbox struct {
	t   *testing.T
	dir string
	env []string
	// dependencies is a proxy that serves what the real module cache has.
	dependencies string
}

func newSandbox(t *testing.T, dir string) *sandbox {
	require.NoError(t, os.Mkdir(dir, 0o755))
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	cache := strings.TrimSpace(run(t, root, nil, "go", "env", "GOMODCACHE"))
	return &sandbox{t: t, dir: dir, dependencies: fileURL(filepath.Join(cache, "cache", "download")), env: []string{
		"GOMODCACHE=" + filepath.Join(dir, "modules"), "GOBIN=" + filepath.Join(dir, "bin"),
		// Dependencies are compiled afresh here, which is quicker unoptimised.
		"GOFLAGS=-modcacherw -gcflags=github.com/...=-N -gcflags=golang.org/...=-N -gcflags=google.golang.org/...=-N",
		"GOENV=off", "GOTOOLCHAIN=local",
		"GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=",
		"GIT_CONFIG_GLOBAL=" + filepath.Join(dir, "gitconfig"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
	}}
}

func (s *sandbox) run(dir, name string, args ...string) string {
	s.t.Helper()
	return strings.TrimSpace(run(s.t, filepath.Join(s.dir, dir), s.env, name, args...))
}

// clone makes a repository whose branch main is the committed HEAD.
func (s *sandbox) clone() string {
	checkout, err := filepath.Abs(root)
	require.NoError(s.t, err)
	s.run(".", "git", "init", "-q", "-b", "main", "clone")
	s.run("clone", "git", "fetch", "-q", "--update-shallow", fileURL(checkout), "HEAD")
	s.run("clone", "git", "reset", "-q", "--hard", "FETCH_HEAD")
	return filepath.Join(s.dir, "clone")
}

// use fetches the library, plays a match, and installs the commands.
func (s *sandbox) use() {
	t := s.t
	require.NoError(t, os.CopyFS(filepath.Join(s.dir, "game"), os.DirFS(filepath.Join(s.dir, "clone/internal/testing/e2e/testdata/outside"))))
	s.run("game", "go", "mod", "init", "example.com/game")
	s.run("game", "go", "get", module+"@latest")
	assert.Equal(t, "[120 240] [120 240]", s.run("game", "go", "run", "."))
	assert.Contains(t, s.run("game", "go", "list", "-m", "-f={{.Dir}}", module), filepath.Join(s.dir, "modules"))

	s.run(".", "go", "install", module+"/cmd/rollback@latest", module+"/cmd/rollbackvet@latest")
	bin := filepath.Join(s.dir, "bin")
	assert.Contains(t, s.run("clone", filepath.Join(bin, "rollback"), "replay", "info", "testdata/replay/v1.replay"), "700")
	s.run("game", filepath.Join(bin, "rollbackvet"), "./...")
}

func TestConsumer(t *testing.T) {
	if !*consumer {
		t.Skip(`run "make consumercheck"`)
	}
	// At the same path, the second sandbox finds its dependencies compiled.
	dir := filepath.Join(t.TempDir(), "sandbox")
	t.Run("from a git URL", func(t *testing.T) { fromGit(newSandbox(t, dir)) })
	t.Run("from a zip in a proxy", func(t *testing.T) { fromProxy(newSandbox(t, dir)) })
}

// fromGit has the settings that the README gives for depending on a clone.
func fromGit(s *sandbox) {
	s.run(".", "git", "config", "--global", "url."+fileURL(s.clone())+".insteadOf", "https://"+module)
	s.env = append(s.env, "GOPRIVATE="+module, "GOPROXY="+s.dependencies)
	s.use()
}

func fromProxy(s *sandbox) {
	t := s.t
	clone, served := s.clone(), filepath.Join(s.dir, "proxy", module, "@v")
	goMod, err := os.ReadFile(filepath.Join(clone, "go.mod"))
	require.NoError(t, err)
	var zip strings.Builder
	require.NoError(t, modzip.CreateFromDir(&zip, modmodule.Version{Path: module, Version: version}, clone))
	require.NoError(t, os.MkdirAll(served, 0o755))
	for name, content := range map[string]string{
		"list":            version + "\n",
		version + ".info": fmt.Sprintf(`{"Version":%q}`, version),
		version + ".mod":  string(goMod),
		version + ".zip":  zip.String(),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(served, name), []byte(content), 0o644))
	}
	s.env = append(s.env, "GOPROXY="+fileURL(filepath.Join(s.dir, "proxy"))+","+s.dependencies)
	s.use()
}
