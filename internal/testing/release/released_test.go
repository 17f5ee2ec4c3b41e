package release_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/proctest"
	"github.com/rollback/rollback/relay"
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
	play("released clients are kept out of a room with an arbiter", func(t *testing.T) { arbitratedRoom(t, old, today) })
	play("a released relay has no arbiter", func(t *testing.T) { releasedRelay(t, old) })
	play("a released ticket opens today", func(t *testing.T) { releasedTicket(t, old, today) })
	play("a released host, with today's guest and spectator", func(t *testing.T) { mixedMatch(t, old, today) })
	play("today's host, with a released guest and spectator", func(t *testing.T) { mixedMatch(t, today, old) })
}

func releasedRoom(t *testing.T, old, today programs) {
	address := serveRelay(t, today)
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

func serveRelay(t *testing.T, of programs) (address string) {
	return proctest.Start(t, of.tool, "relay", "serve", "--bind", "127.0.0.1", "--port", "0").Expect(`^listening on (\S+)`)[1]
}

func arbitratedRoom(t *testing.T, old, today programs) {
	address := serveRelay(t, today)
	host := proctest.Start(t, today.arena, "host", "--relay", address, "--bot", "--frames", "120", "--arbiter")
	code := host.Expect(`^room (\w+)$`)[1]
	// The arena's own version may keep a released one out first, so this room has the released game's.
	version := releasedGameVersion(t, old, address)
	client, err := relay.Create(relay.Config{Address: address, GameVersion: version}, relay.Settings{Players: 2, Spectators: 1, Arbiter: true})
	require.NoError(t, err)
	defer func() { assert.NoError(t, client.Close()) }()
	room, err := client.WaitRoom(t.Context())
	require.NoError(t, err)
	for _, command := range []string{"join", "watch"} {
		refused := proctest.Start(t, old.arena, command, "--relay", address, "--bot", "--code", room.Code)
		assert.Equal(t, 1, refused.Wait())
		assert.Contains(t, refused.Output(), relay.ErrOtherVersion.Error()+": room "+room.Code+" needs a later release")
	}
	sameVerdict(t, host, proctest.Start(t, today.arena, "join", "--relay", address, "--bot", "--code", code))
}

// releasedGameVersion reads it from the refusal of a client that has another.
func releasedGameVersion(t *testing.T, old programs, address string) string {
	code := proctest.Start(t, old.arena, "host", "--relay", address, "--bot").Expect(`^room (\w+)$`)[1]
	client, err := relay.Join(relay.Config{Address: address}, code)
	require.NoError(t, err)
	defer func() { assert.NoError(t, client.Close()) }()
	_, err = client.WaitRoom(t.Context())
	require.ErrorIs(t, err, relay.ErrOtherVersion)
	return regexp.MustCompile(`the room plays "([^"]*)"`).FindStringSubmatch(err.Error())[1]
}

func releasedRelay(t *testing.T, old programs) {
	cfg := relay.Config{Address: serveRelay(t, old)}
	enter := func(s relay.Settings) (*relay.Client, error) {
		client, err := relay.Create(cfg, s)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, client.Close()) })
		_, err = client.WaitRoom(t.Context())
		return client, err
	}
	for _, players := range []int{2, 64} {
		_, err := enter(relay.Settings{Players: players, Arbiter: true, Code: "ROOM"})
		assert.ErrorIs(t, err, relay.ErrOtherVersion)
	}
	client, err := enter(relay.Settings{Players: 2, Code: "ROOM"})
	require.NoError(t, err, "no room was opened for those")
	assert.ErrorIs(t, client.SetSettings(relay.Settings{Players: 2, Arbiter: true}), relay.ErrOtherVersion)
}

func releasedTicket(t *testing.T, old, today programs) {
	address, path := serveRelay(t, today), filepath.Join(t.TempDir(), "ticket")
	version := releasedGameVersion(t, old, address)
	code := proctest.Start(t, old.arena, "host", "--relay", address, "--bot", "--ticket", path).Expect(`^room (\w+)$`)[1]
	ticket, err := relay.LoadTicket(path)
	require.NoError(t, err)
	client, err := relay.Rejoin(relay.Config{GameVersion: version}, ticket)
	require.NoError(t, err)
	defer func() { assert.NoError(t, client.Close()) }()
	room, err := client.WaitRoom(t.Context())
	require.NoError(t, err)
	assert.Equal(t, code, room.Code)
}

func mixedMatch(t *testing.T, host, others programs) {
	a, b, c := proctest.FreeUDPAddr(t), proctest.FreeUDPAddr(t), proctest.FreeUDPAddr(t)
	spectator := proctest.Start(t, others.p2p, "-role", "spectator", "-listen", c, "-peer", a)
	spectator.Expect("listening on")
	player0 := proctest.Start(t, host.p2p, "-role", "player0", "-listen", a, "-peer", b, "-spectator", c)
	player1 := proctest.Start(t, others.p2p, "-role", "player1", "-listen", b, "-peer", a)
	sameVerdict(t, player0, player1, spectator)
}
