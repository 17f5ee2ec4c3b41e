package report

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

const module = "github.com/rollback/rollback"

// settings are those of a build that can change what a game computes. Others, such
// as the linker's flags, may hold paths or secrets.
var settings = []string{"GOAMD64", "GO386", "GOARM", "GOARM64", "vcs.revision", "vcs.modified"}

// Build describes this program's platform and source.
var Build = sync.OnceValue(func() string {
	words := []string{runtime.GOOS + "/" + runtime.GOARCH, runtime.Version()}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return strings.Join(words, " ")
	}
	if info.Main.Path != "" {
		words = append(words, info.Main.Path+"@"+info.Main.Version)
	}
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			words = append(words, "rollback@"+dependency.Version)
		}
	}
	for _, s := range info.Settings {
		if slices.Contains(settings, s.Key) {
			words = append(words, s.Key+"="+s.Value)
		}
	}
	return strings.Join(words, " ")
})
