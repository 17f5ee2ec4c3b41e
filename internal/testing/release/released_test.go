package release_test

import (
	"flag"
	"os/exec"
	"path/filepath"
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

func TestReleasedPrograms(t *testing.T) {
	old := buildPrograms(t, checkOutRelease(t))
	path := filepath.Join(t.TempDir(), "ticket")
	code := proctest.Start(t, old.arena, "host", "--relay", serveRelay(t, old), "--bot", "--ticket", path).Expect(`^room (\w+)$`)[1]
	ticket, err := relay.LoadTicket(path)
	require.NoError(t, err)
	assert.Equal(t, code, ticket.Code())
}

func serveRelay(t *testing.T, of programs) (address string) {
	return proctest.Start(t, of.tool, "relay", "serve", "--bind", "127.0.0.1", "--port", "0").Expect(`^listening on (\S+)`)[1]
}
