package directorytest

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/proctest"
)

// Redis is a real server on loopback, which keeps nothing on disk.
type Redis struct {
	t       testing.TB
	exe     string
	addr    string
	process *proctest.Process
}

// StartRedis starts a server that lasts as long as the test. Without the program
// it skips the test, or fails it if CI is set.
func StartRedis(t testing.TB) *Redis {
	t.Helper()
	exe, err := exec.LookPath("redis-server")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("redis-server is not installed")
	}
	require.NoError(t, err)
	r := &Redis{t: t, exe: exe, addr: FreeTCPAddr(t)}
	r.Restart()
	return r
}

var handedOut sync.Map

// FreeTCPAddr returns a loopback address for a process that must be told its port
// beforehand. The port is below those that systems hand out, so it stays free.
func FreeTCPAddr(t testing.TB) string {
	t.Helper()
	for range 100 {
		addr := fmt.Sprint("127.0.0.1:", 12000+rand.IntN(20000))
		if _, used := handedOut.LoadOrStore(addr, true); used {
			continue
		}
		if listener, err := net.Listen("tcp", addr); err == nil {
			require.NoError(t, listener.Close())
			return addr
		}
	}
	require.FailNow(t, "found no free TCP port on loopback")
	return ""
}

// URL returns the server's address.
func (r *Redis) URL() string { return "redis://" + r.addr }

// Kill ends the server, and its data with it.
func (r *Redis) Kill() { r.process.Kill() }

// Restart starts it again, at the same address.
func (r *Redis) Restart() {
	host, port, _ := net.SplitHostPort(r.addr) // it is FreeTCPAddr's
	r.process = proctest.Start(r.t, r.exe, "--bind", host, "--port", port, "--save", "", "--dir", r.t.TempDir())
	r.process.Expect("Ready to accept")
}

// HasRoom reports whether the server holds a record for a random code.
func (r *Redis) HasRoom(code string) bool {
	conn, err := net.Dial("tcp", r.addr)
	require.NoError(r.t, err)
	defer func() { require.NoError(r.t, conn.Close()) }()
	fmt.Fprintf(conn, "EXISTS {rollback}:room:%s\r\n", code)
	answer, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(r.t, err)
	return answer == ":1\r\n"
}
