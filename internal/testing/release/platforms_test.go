package release_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

var platforms = flag.Bool("platforms", false, "type-check every package for the other platforms")

func TestEveryPlatformTypeChecks(t *testing.T) {
	if !*platforms {
		t.Skip(`run "make cross"`)
	}
	for _, platform := range []string{"windows/amd64", "darwin/arm64", "linux/386", "js/wasm"} {
		goos, goarch, _ := strings.Cut(platform, "/")
		loaded, err := packages.Load(&packages.Config{
			Context: t.Context(), Dir: root, Tests: true,
			Mode: packages.LoadAllSyntax &^ packages.NeedTypesInfo, // from source, so nothing is compiled
			Env:  append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch),
		}, "./...")
		require.NoError(t, err)
		require.NotEmpty(t, loaded)
		for p := range packages.Postorder(loaded) {
			for _, err := range p.Errors {
				t.Errorf("%s: %v", platform, err)
			}
		}
	}
}
