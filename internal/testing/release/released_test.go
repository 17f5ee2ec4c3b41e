package release_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/netlab"
)

var releasedCommit = flag.String("released", "", "a released `commit`, whose examples, guides and stored files are tried with today's library")

// gameModule is what the released examples are moved to, so that they reach the library as a game does.
const gameModule = "example.com/released"

// upgradeDir has a patch for each step of the changelog that the released examples or guides need.
const upgradeDir = "testdata/upgrade"

// checkOut returns a folder with the released commit as it is in git.
func checkOut(t *testing.T) string {
	if *releasedCommit == "" {
		t.Skip(`run "make releasedcheck"`)
	}
	if exec.CommandContext(t.Context(), "git", "cat-file", "-e", *releasedCommit+"^{commit}").Run() != nil {
		netlab.Lacks(t, "a clone whose history reaches "+*releasedCommit)
	}
	dir, archive := t.TempDir(), filepath.Join(t.TempDir(), "source.tar")
	run(t, root, nil, "git", "archive", "-o", archive, *releasedCommit)
	run(t, dir, nil, "tar", "xf", archive)
	return dir
}

func absolute(t *testing.T, name string) string {
	name, err := filepath.Abs(name)
	require.NoError(t, err)
	return filepath.ToSlash(name)
}

// filesIn lists the files under a folder, by their paths from it.
func filesIn(t *testing.T, dir string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func readText(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

var stepLine = regexp.MustCompile(`(?m)^Step: (.+)$`)

// unlistedSteps returns what is wrong with a patch's claim to follow the changelog.
func unlistedSteps(patch, changelog string) (faults []string) {
	var steps string
	for _, section := range strings.Split(changelog, "\n### ") {
		if strings.HasPrefix(section, "To upgrade") {
			steps += strings.Join(strings.Fields(section), " ")
		}
	}
	header, _, _ := strings.Cut(patch, "\n--- ")
	quotes := stepLine.FindAllStringSubmatch(header, -1)
	if quotes == nil {
		return []string{`it must begin with "Step: " and words of a step under "To upgrade" in CHANGELOG.md`}
	}
	for _, quote := range quotes {
		if !strings.Contains(steps, quote[1]) {
			faults = append(faults, fmt.Sprintf(`%q is not under "To upgrade" in CHANGELOG.md`, quote[1]))
		}
	}
	return faults
}

func TestEveryUpgradePatchFollowsAStepOfTheChangelog(t *testing.T) {
	changelog := readText(t, filepath.Join(root, "CHANGELOG.md"))
	for _, name := range filesIn(t, upgradeDir) {
		assert.Empty(t, unlistedSteps(readText(t, filepath.Join(upgradeDir, name)), changelog), name)
	}
	const sample = "# Changelog\n### To upgrade\n- Call\n  it twice.\n### What you gain\n- Speed.\n"
	assert.Empty(t, unlistedSteps("Step: Call it twice.\n\n--- a/x", sample))
	assert.NotEmpty(t, unlistedSteps("Step: Speed.\n\n--- a/x", sample))
	assert.NotEmpty(t, unlistedSteps("--- a/x", sample))
}

// goldenTests is what is run outside examples/: the Example functions, and the tests that open a golden file.
const goldenTests = "^(Example|TestCheck$|TestChecksums$|TestInPlace$|Test.*Pinned$)"

// isGames reports whether a Go file of the released commit is such as a game has: an example, a
// test of golden files, or a helper of theirs. The rest is the library, which is today's.
func isGames(name string) bool {
	switch dir, file := path.Split(name); {
	case strings.HasPrefix(dir, "internal/testing/crossplatform/"):
		return file == "game_test.go" || file == "inplace_test.go"
	case dir == "rollbacktest/":
		return file == "example_test.go" || file == "synctest_test.go"
	case dir == "examples/arena/web/":
		return !strings.HasSuffix(file, "_test.go") // those drive a browser, by the relay's private messages
	case dir == "det/":
		return file == "example_test.go" || file == "golden_test.go" || file == "fixed_test.go"
	default:
		return strings.HasPrefix(file, "example") && strings.HasSuffix(file, "_test.go") ||
			slices.ContainsFunc([]string{"examples/", "internal/testing/proctest/", "internal/testing/failure/", "internal/testing/release/testdata/"},
				func(kept string) bool { return strings.HasPrefix(dir, kept) })
	}
}

// upgraded returns the released commit as a module that depends on today's library, with the upgrade steps taken.
func upgraded(t *testing.T) string {
	dir, today := checkOut(t), absolute(t, root)
	for _, patch := range filesIn(t, upgradeDir) {
		run(t, dir, []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}, "git", "apply", absolute(t, filepath.Join(upgradeDir, patch)))
	}
	moved := strings.NewReplacer(
		`"`+module+"/examples/", `"`+gameModule+"/examples/", `"`+module+"/internal/", `"`+gameModule+"/internal/",
		`"../../cmd/`, `"`+today+"/cmd/", `"../../../cmd/`, `"`+today+"/cmd/",
	)
	for _, name := range filesIn(t, dir) {
		switch file := filepath.Join(dir, name); {
		case path.Ext(name) == ".go" && !isGames(name):
			require.NoError(t, os.Remove(file))
		case path.Ext(name) == ".go" || path.Ext(name) == ".md":
			require.NoError(t, os.WriteFile(file, []byte(moved.Replace(readText(t, file))), 0o644))
		}
	}
	for folder, name := range map[string]string{".": gameModule, "examples/scripts": gameModule + "/examples/scripts"} {
		folder = filepath.Join(dir, folder)
		run(t, folder, nil, "go", "mod", "edit", "-module="+name, "-require="+module+"@v0.0.0", "-replace="+module+"="+today)
		run(t, folder, nil, "go", "list", "-mod=mod", "-deps", "-test", "./...")
	}
	run(t, dir, nil, "go", "list", "-mod=mod", "-deps", module+"/...") // the guides use packages that no example does
	return dir
}

// goTest runs tests in a folder, and returns what they print if any fails.
func goTest(t *testing.T, dir string, args ...string) (failure string) {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"test", "-vet=off", "-count=1", "-ldflags=-w"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "ROLLBACKTEST_UPDATE=", "ROLLBACKTEST_SEED=")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Sprintf("%s: %v\n%s", cmd, err, out)
	}
	return ""
}

// guideFaults returns what is wrong with the code in a tree's manual.
func guideFaults(t *testing.T, dir string, flags ...string) (faults []string) {
	c := newChecker(t, dir, flags...)
	for _, p := range manual(t, os.DirFS(dir)) {
		faults = append(faults, c.check(p)...)
	}
	return faults
}

const upgradeAdvice = "A game that follows the released docs is broken. Mend the library; or add the step to CHANGELOG.md, and a patch that takes it to " + upgradeDir

func TestReleasedExamplesAndGuides(t *testing.T) {
	t.Parallel()
	dir := upgraded(t)
	t.Run("the examples run, and their golden files hold", func(t *testing.T) {
		t.Parallel()
		assert.Empty(t, goTest(t, dir, "./examples/..."), upgradeAdvice)
		others := slices.DeleteFunc(strings.Fields(run(t, dir, nil, "go", "list", "./...")), func(p string) bool { return within(p, gameModule+"/examples") })
		assert.Empty(t, goTest(t, dir, append([]string{"-run", goldenTests}, others...)...), upgradeAdvice)
	})
	t.Run("so do the script engines, and the browser's and the guides' code compiles", func(t *testing.T) {
		t.Parallel()
		assert.Empty(t, goTest(t, filepath.Join(dir, "examples/scripts"), "./..."), upgradeAdvice)
		run(t, dir, []string{"GOOS=js", "GOARCH=wasm"}, "go", "list", "-export", "./examples/arena/web/wasm")
		assert.Empty(t, guideFaults(t, dir), upgradeAdvice)
	})
	t.Run("a library that broke its promises would be noticed", func(t *testing.T) {
		t.Parallel()
		renamed := plant(t, "smooth/smooth.go", ") Commit(", ") Done(")
		assert.Contains(t, goTest(t, dir, renamed, "./smooth"), "poses.Commit undefined")
		assert.Contains(t, strings.Join(guideFaults(t, dir, renamed), "\n"), "docs/drawing.md:23: poses.Commit undefined")
		assert.Contains(t, goTest(t, dir, plant(t, "smooth/smooth.go", "120 * time.Millisecond", "time.Second"), "./smooth"), "--- FAIL: Example")
	})
}

// plant returns a flag with which the go command sees one of today's files changed.
func plant(t *testing.T, name, old, changed string) string {
	name = absolute(t, filepath.Join(root, name))
	text := readText(t, name)
	require.Contains(t, text, old)
	source, overlay := filepath.Join(t.TempDir(), "source.go"), filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(source, []byte(strings.Replace(text, old, changed, 1)), 0o644))
	require.NoError(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace":{%q:%q}}`, name, source), 0o644))
	return "-overlay=" + overlay
}
