package release_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/proctest"
)

var released = flag.String("released", "", "a released `commit`, whose programs are built and played against today's")

// programs is the executables of one commit.
type programs struct{ arena, p2p, tool string }

func buildPrograms(t *testing.T, dir string) programs {
	return programs{
		arena: proctest.Build(t, filepath.Join(dir, "examples/arena")),
		p2p:   proctest.Build(t, filepath.Join(dir, "examples/p2p")),
		tool:  proctest.Build(t, filepath.Join(dir, "cmd/rollback")),
	}
}

// checkOutRelease returns a folder with the source of the released commit.
func checkOutRelease(t *testing.T) string {
	if *released == "" {
		t.Skip(`run "make releasedcheck"`)
	}
	if exec.CommandContext(t.Context(), "git", "cat-file", "-e", *released+"^{commit}").Run() != nil {
		t.Skipf("this clone's history does not reach %s", *released)
	}
	dir, archive := t.TempDir(), filepath.Join(t.TempDir(), "source.tar")
	run(t, root, nil, "git", "archive", "-o", archive, *released)
	run(t, dir, nil, "tar", "xf", archive)
	run(t, dir, nil, "go", "mod", "download")
	return dir
}

// sameVerdict waits for the processes to end with the same verified frame, and returns that line.
func sameVerdict(t *testing.T, all ...*proctest.Process) string {
	line := all[0].Succeed()
	require.Regexp(t, `^verified frame \d+ checksum [0-9a-f]{16}$`, line)
	for _, p := range all[1:] {
		assert.Equal(t, line, p.Succeed())
	}
	return line
}

func TestReleasedPrograms(t *testing.T) {
	old, today := buildPrograms(t, checkOutRelease(t)), buildPrograms(t, root)
	var matches sync.WaitGroup
	defer matches.Wait()
	play := func(name string, test func(*testing.T)) { matches.Go(func() { t.Run(name, test) }) }

	play("released clients meet, rejoin and record through today's relay", func(t *testing.T) {
		releasedRoom(t, old, today)
	})
	play("a released host, with today's guest and spectator", func(t *testing.T) { mixedMatch(t, old, today) })
	play("today's host, with a released guest and spectator", func(t *testing.T) { mixedMatch(t, today, old) })
}

func releasedRoom(t *testing.T, old, today programs) {
	relay := proctest.Start(t, today.tool, "relay", "serve", "--bind", "127.0.0.1", "--port", "0")
	address := relay.Expect(`^listening on (\S+)`)[1]
	start := func(command string, args ...string) *proctest.Process {
		return proctest.Start(t, old.arena, append([]string{command, "--relay", address, "--bot", "--frames", "300"}, args...)...)
	}
	ticket, replay := filepath.Join(t.TempDir(), "ticket"), filepath.Join(t.TempDir(), "replay")
	host := start("host", "--players", "2", "--record", replay)
	code := host.Expect(`^room (\w+)$`)[1]
	spectator := start("watch", "--code", code)
	spectator.Expect(`^room \w+$`)
	guest := start("join", "--code", code, "--ticket", ticket)
	guest.Expect(`^frame \d+ `)
	guest.Kill()
	guest = start("join", "--code", code, "--ticket", ticket)
	verdict := sameVerdict(t, host, guest, spectator)
	assert.Equal(t, verdict, proctest.Start(t, today.arena, "replay", replay, "--bot").Succeed(), "today's build plays the replay")
}

func mixedMatch(t *testing.T, host, others programs) {
	a, b, c := proctest.FreeUDPAddr(t), proctest.FreeUDPAddr(t), proctest.FreeUDPAddr(t)
	spectator := proctest.Start(t, others.p2p, "-role", "spectator", "-listen", c, "-peer", a)
	spectator.Expect("listening on")
	player0 := proctest.Start(t, host.p2p, "-role", "player0", "-listen", a, "-peer", b, "-spectator", c)
	player1 := proctest.Start(t, others.p2p, "-role", "player1", "-listen", b, "-peer", a)
	sameVerdict(t, player0, player1, spectator)
}
