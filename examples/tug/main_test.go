//go:build !js

package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/proctest"
	"github.com/rollback/rollback/rollbacktest"
)

func TestDeterminism(t *testing.T) {
	rollbacktest.SyncTest(t, rollbacktest.Of(game))
	rollbacktest.Match(t, rollbacktest.Of(game))
}

// Every line counts that names the library, the match or an option of it, and so do the branch and the check that serve them.
func TestAtMostFifteenLinesAreAboutTheNetwork(t *testing.T) {
	about := regexp.MustCompile(`(?m)^[^/\n]*(play\.|rollback\.|match\b|Finish\(|flag\.String|check\(err\)|if up).*$`)
	var lines []string
	for _, name := range []string{"main.go", "game.go", "player.go"} {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		lines = append(lines, about.FindAllString(string(text), -1)...)
	}
	assert.LessOrEqual(t, len(lines), 15, strings.Join(lines, "\n"))
	t.Log(len(lines))
}

func TestRealProcessesHostJoinCrashReturnFinishAndPlayAgain(t *testing.T) {
	exe := proctest.Build(t, ".")
	for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} { // where the tickets go
		t.Setenv(name, t.TempDir())
	}
	host := proctest.Start(t, exe, "-name", "Al", "-bot", "6")
	code := host.Expect(`Tell a friend: (\S+)`)[1]
	join := func() *proctest.Process { return proctest.Start(t, exe, "-name", "Bo", "-bot", "12", code) }

	guest := join()
	guest.Expect("Press")
	guest.Kill()
	host.Expect(`Waiting for Bo, \d+ s`)

	guest = join()
	// Any result but Agreed has other words.
	const agreed = `^The match is over(?:\. .*)?: (.*)`
	first := host.Expect(agreed)[1]
	assert.Equal(t, first, guest.Expect(agreed)[1])
	second := host.Expect(agreed)[1]
	assert.Equal(t, second, guest.Expect(agreed)[1])
	assert.NotEqual(t, first, second)
	assert.Contains(t, guest.Output(), "Al has the knot")
}
