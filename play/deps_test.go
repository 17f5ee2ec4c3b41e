//go:build !js

package play_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/testing/proctest"
)

func TestItBringsInNothingHeavy(t *testing.T) {
	for _, target := range [][2]string{{"linux", "amd64"}, {"js", "wasm"}} {
		t.Setenv("GOOS", target[0])
		t.Setenv("GOARCH", target[1])
		imports := proctest.Go(t, ".", "list", "-deps", ".")
		assert.Contains(t, imports, "rollback/relay\n")
		if target[0] != "js" { // mDNS and its logger are no part of WebRTC
			imports = strings.NewReplacer("github.com/pion/mdns/v2\n", "", "github.com/pion/logging\n", "").Replace(imports)
		}
		assert.NotRegexp(t, "redis|prometheus|pion|webrtc", imports)
	}
}
