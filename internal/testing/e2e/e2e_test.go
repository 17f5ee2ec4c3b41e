package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/proctest"
)

// TestProcesses runs its cases all at once. They spend their time waiting for
// the next tick, so t.Parallel's limit of one a core would only slow them.
func TestProcesses(t *testing.T) {
	example, peer := proctest.Build(t, "../../../examples/p2p"), proctest.Build(t, "peer")
	outside := buildOutside(t)
	var wg sync.WaitGroup
	run := func(name string, test func(*testing.T, string), exe string) {
		wg.Go(func() { t.Run(name, func(t *testing.T) { test(t, exe) }) })
	}
	run("the example in one process", exampleInOneProcess, example)
	run("the example as three", exampleAsThree, example)
	run("the example with bad flags", exampleWithBadFlags, example)
	run("three of five survive", threeOfFiveSurvive, peer)
	run("a restart while the others play on", restartInPlay, peer)
	run("a restart while the others wait", restartInPause, peer)
	run("a module outside the checkout", outsideModulePlays, outside)
	wg.Wait()
}

const exampleResult = `^verified frame 300 checksum [0-9a-f]{16}$`

func exampleInOneProcess(t *testing.T, exe string) {
	p := proctest.Start(t, exe)
	p.Expect(`frame \d+, ping \S+, [1-9]\d* rollbacks`)
	assert.Regexp(t, exampleResult, p.Succeed())
}

func exampleAsThree(t *testing.T, exe string) {
	a, b, c := proctest.FreeUDPAddr(t), proctest.FreeUDPAddr(t), proctest.FreeUDPAddr(t)
	spectator := proctest.Start(t, exe, "-role", "spectator", "-listen", c, "-peer", a)
	spectator.Expect("listening on")
	player0 := proctest.Start(t, exe, "-role", "player0", "-listen", a, "-peer", b, "-spectator", c)
	player1 := proctest.Start(t, exe, "-role", "player1", "-listen", b, "-peer", a)
	assert.Regexp(t, exampleResult, sameResult(t, player0, player1, spectator))
}

func exampleWithBadFlags(t *testing.T, exe string) {
	for want, args := range map[string][]string{
		"needs -role, -listen and -peer": {"-role", "player0"},
		`-role is "referee"`:             {"-role", "referee", "-listen", "127.0.0.1:0", "-peer", proctest.FreeUDPAddr(t)},
	} {
		p := proctest.Start(t, exe, args...)
		assert.Equal(t, 1, p.Wait())
		assert.Contains(t, p.Output(), want)
	}
}

// sameResult returns the last line of processes that all succeed and agree on it.
func sameResult(t *testing.T, processes ...*proctest.Process) string {
	result := processes[0].Succeed()
	for _, p := range processes[1:] {
		assert.Equal(t, result, p.Succeed())
	}
	return result
}

// match is some runs of the command in peer/.
type match struct {
	t      *testing.T
	exe    string
	flags  []string
	tokens []string
	addrs  []string
	peers  []*proctest.Process
}

// startMatch returns once every player has verified a second of play.
func startMatch(t *testing.T, exe string, players int, flags ...string) *match {
	m := &match{t: t, exe: exe, flags: flags, addrs: make([]string, players), peers: make([]*proctest.Process, players)}
	for i := range players {
		token, err := rollback.NewSeatToken().MarshalText()
		require.NoError(t, err)
		m.tokens = append(m.tokens, string(token))
		m.launch(i)
	}
	for _, p := range m.peers {
		p.Send(strings.Join(m.addrs, " "))
	}
	for _, p := range m.peers {
		p.Expect(`^in sync at frame 60$`)
	}
	return m
}

func (m *match) launch(i int) {
	m.peers[i] = proctest.Start(m.t, m.exe, append([]string{"-handle", strconv.Itoa(i), "-token", m.tokens[i]}, m.flags...)...)
	m.addrs[i] = m.peers[i].Expect(`^listening on (\S+)$`)[1]
}

// expectLoss waits until the survivors have dropped a player, all at one frame.
func (m *match) expectLoss(player int, survivors ...*proctest.Process) {
	pattern := `\[` + strconv.Itoa(player) + `\].* is disconnected after frame (\d+)`
	cut := survivors[0].Expect(pattern)[1]
	for _, p := range survivors[1:] {
		assert.Equal(m.t, cut, p.Expect(pattern)[1], "the last frame of player %d", player)
	}
}

func threeOfFiveSurvive(t *testing.T, exe string) {
	m := startMatch(t, exe, 5)
	survivors := []*proctest.Process{m.peers[1], m.peers[2], m.peers[4]}
	m.peers[0].Kill()
	// The second dies once the first has been missed, and before it is dropped.
	m.peers[3].Expect(`\[0\].* is silent`)
	m.peers[3].Kill()
	// Both losses may be settled at once, so they can be reported in either order.
	for _, p := range survivors {
		p.Expect(`is disconnected after frame`)
		p.Expect(`is disconnected after frame`)
		p.Expect(`^in sync`)
	}
	survivors[0].Send("stop")
	assert.Regexp(t, `^verified frame \d+ checksum \w{16} absent map\[0:\d+ 3:\d+\]$`, sameResult(t, survivors...))
}

func restartInPlay(t *testing.T, exe string) {
	m := startMatch(t, exe, 3)
	m.peers[0].Kill()
	m.expectLoss(0, m.peers[1], m.peers[2])
	m.peers[1].Expect(`^in sync`)
	m.restart(0)
	assert.Regexp(t, `^verified frame \d+ checksum \w{16} absent map\[0:\d+\]$`, sameResult(t, m.peers...))
}

func restartInPause(t *testing.T, exe string) {
	m := startMatch(t, exe, 3, "-timeout", "2s", "-window", "1m")
	m.peers[2].Kill()
	m.peers[0].Expect(`^paused: `)
	m.restart(2)
	m.peers[0].Expect(`^resumed$`)
	assert.Regexp(t, `^verified frame \d+ checksum \w{16} absent map\[(2:\d+)?\]$`, sameResult(t, m.peers...))
}

// restart starts a player again, on a new port, and has it end the match. So the
// match ends only if its inputs count again.
func (m *match) restart(player int) {
	m.launch(player)
	p := m.peers[player]
	p.Send(strings.Join(m.addrs, " "))
	p.Expect(`^loaded a snapshot`)
	p.Expect(`plays from frame`)
	p.Expect(`^in sync`)
	p.Send("stop")
}

// buildOutside builds testdata/outside as a module of its own, which sees only
// what the library exports.
func buildOutside(t *testing.T) string {
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/outside")))
	// The library's own requirements stand in for what "go get" would fetch.
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	const library = "github.com/rollback/rollback"
	proctest.Go(t, dir, "mod", "edit", "-module=example.com/game", "-require="+library+"@v0.0.0", "-replace="+library+"="+root)
	return proctest.Build(t, dir)
}

func outsideModulePlays(t *testing.T, exe string) {
	assert.Equal(t, "[120 240] [120 240]", proctest.Start(t, exe).Succeed())
}
