// Package plant builds a simulator against a library with faults in it, to prove that its oracle sees them.
package plant

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Variable is the environment variable that names the fault to switch on.
const Variable = "PLANTED_FAULT"

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

// Fault replaces some of the library's source. In New, PLANTED is true only while that fault is switched on.
type Fault struct {
	// File is relative to the module's root.
	Name, File, Old, New string
	// Caught matches what the oracle must say.
	Caught string
}

// Build compiles a command with all the faults in it, and returns its path. The source is not changed.
func Build(t *testing.T, root, command string, faults []Fault) string {
	root, err := filepath.Abs(root)
	require.NoError(t, err)
	sources := map[string]string{}
	for _, fault := range faults {
		file := filepath.Join(root, fault.File)
		if _, ok := sources[file]; !ok {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			sources[file] = strings.ReplaceAll(string(text), "\r\n", "\n")
			clause := packageClause.FindString(sources[file])
			sources[filepath.Join(filepath.Dir(file), "planted.go")] = fmt.Sprintf("%s\nimport \"os\"\nvar planted = os.Getenv(%q)", clause, Variable)
		}
		require.Equal(t, 1, strings.Count(sources[file], fault.Old), "the code for %q has moved", fault.Name)
		faulty := strings.ReplaceAll(fault.New, "PLANTED", fmt.Sprintf("(planted == %q)", fault.Name))
		sources[file] = strings.Replace(sources[file], fault.Old, faulty, 1)
	}
	dir, replace := t.TempDir(), map[string]string{}
	for file, text := range sources {
		replace[file] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[file], []byte(text), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	require.NoError(t, err)
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "planted.exe")
	require.NoError(t, os.WriteFile(overlayFile, overlay, 0o600))
	out, err := exec.Command("go", "build", "-overlay", overlayFile, "-o", binary, command).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}
