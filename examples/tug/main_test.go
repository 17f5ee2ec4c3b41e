//go:build !js

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/testing/proctest"
	"github.com/rollback/rollback/rollbacktest"
)

func TestDeterminism(t *testing.T) {
	rollbacktest.SyncTest(t, rollbacktest.Of(game))
	rollbacktest.Match(t, rollbacktest.Of(game))
}

func TestRealProcessesHostJoinCrashReturnFinishAndPlayAgain(t *testing.T) {
	exe := proctest.Build(t, ".")
	for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} { // where the tickets go
		t.Setenv(name, t.TempDir())
	}
	host := proctest.Start(t, exe, "-name", "Al", "-bot", "6")
	code := host.Expect(`Tell a friend: (\S+)`)[1]
	join := func() *proctest.Process { return proctest.Start(t, exe, "-name", "Bo", "-bot", "12", "-join", code) }

	guest := join()
	guest.Expect("Press")
	guest.Kill()
	host.Expect(`Waiting for Bo, \d+ s`)

	guest = join()
	const agreed = `The result is agreed, with checksum (\w+)`
	first := host.Expect(agreed)[1]
	assert.Equal(t, first, guest.Expect(agreed)[1])
	second := host.Expect(agreed)[1]
	assert.Equal(t, second, guest.Expect(agreed)[1])
	assert.NotEqual(t, first, second)
	assert.Contains(t, guest.Output(), "Al has the knot")
}
