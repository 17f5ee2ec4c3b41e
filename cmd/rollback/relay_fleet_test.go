//go:build !js

package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/relay/directory/directorytest"
	"github.com/rollback/rollback/internal/testing/proctest"
	"github.com/rollback/rollback/relay"
)

// asCommand as the first argument makes the test binary the command, which
// spares building it.
const asCommand = "as-command"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == asCommand {
		os.Args = slices.Delete(os.Args, 1, 2)
		fmt.Println("pid", os.Getpid())
		main()
	}
	if len(os.Args) > 1 && os.Args[1] == asForwarder {
		log.Fatal(forward())
	}
	m.Run()
}

// relayProcess is "relay serve" on loopback.
type relayProcess struct {
	*proctest.Process
	t                       *testing.T
	udp, webSocket, monitor string
	pid                     int
}

func startRelay(t *testing.T, args ...string) *relayProcess {
	exe, err := os.Executable()
	require.NoError(t, err)
	args = append([]string{asCommand, "relay", "serve", "--bind", "127.0.0.1", "--port", "0", "--metrics", "127.0.0.1:0", "--verbose"}, args...)
	p := &relayProcess{Process: proctest.Start(t, exe, args...), t: t}
	p.pid, err = strconv.Atoi(p.Expect(`^pid (.*)`)[1])
	require.NoError(t, err)
	p.udp, p.monitor = p.Expect(`^listening on (.*)`)[1], p.Expect(`^metrics on (.*)/metrics`)[1]
	return p
}

func (p *relayProcess) get(path string) (status int, body string) {
	response, err := http.Get(p.monitor + path)
	require.NoError(p.t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	require.NoError(p.t, response.Body.Close())
	return response.StatusCode, string(text)
}

func (p *relayProcess) ready() bool {
	status, _ := p.get("/readyz")
	return status == http.StatusOK
}

func (p *relayProcess) metric(name string) int {
	_, body := p.get("/metrics")
	match := regexp.MustCompile(`(?m)^rollback_relay_` + regexp.QuoteMeta(name) + ` (.*)$`).FindStringSubmatch(body)
	require.NotNil(p.t, match, name)
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(p.t, err)
	return int(value)
}

func (p *relayProcess) terminate() {
	if runtime.GOOS == "windows" {
		p.t.Skip("Windows has no SIGTERM")
	}
	process, err := os.FindProcess(p.pid)
	require.NoError(p.t, err)
	require.NoError(p.t, process.Signal(syscall.SIGTERM))
}

// tally is a game whose state depends on every input so far.
type tally struct{ Sum uint64 }

type gamer struct {
	client  *relay.Client
	session *rollback.P2PSession[uint8, tally]
	state   tally
	sums    map[rollback.Frame]uint64
}

// table is a match in real time.
type table struct {
	*testing.T
	gamers []*gamer
	ticks  int
}

// sitDown starts a match whose host enters at the first address, and so on.
func sitDown(t *testing.T, addresses ...string) *table { return sitDownWith(t, false, addresses...) }

func sitDownWith(t *testing.T, arbiter bool, addresses ...string) *table {
	m, code := &table{T: t}, ""
	for _, address := range addresses {
		enter := func(c relay.Config) (*relay.Client, error) { return relay.Join(c, code) }
		if code == "" {
			enter = func(c relay.Config) (*relay.Client, error) {
				return relay.Create(c, relay.Settings{Players: len(addresses), Arbiter: arbiter})
			}
		}
		client, err := enter(relay.Config{Address: address, GameVersion: `a "game" level=ERROR`})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, client.Close()) })
		client.SetReady(true)
		room, err := client.WaitRoom(t.Context())
		require.NoError(t, err)
		code, m.gamers = room.Code, append(m.gamers, &gamer{client: client, sums: map[rollback.Frame]uint64{}})
	}
	for _, g := range m.gamers {
		room, err := g.client.WaitStart(t.Context())
		require.NoError(t, err)
		builder, err := relay.NewSessionBuilder[uint8, tally](g.client)
		require.NoError(t, err)
		g.state.Sum = room.Seed
		g.session, err = builder.StartP2PSession(g.client)
		require.NoError(t, err)
	}
	m.agree()
	return m
}

// until plays, and fails if any frame lacks a player's input.
func (m *table) until(what string, done func() bool) {
	m.Helper()
	ticker := time.NewTicker(time.Second / 60)
	defer ticker.Stop()
	for limit := m.ticks + 90*60; !done(); m.ticks++ {
		require.Less(m, m.ticks, limit, "waiting for %s", what)
		<-ticker.C
		for _, g := range m.gamers {
			input := func(h rollback.PlayerHandle) uint8 { return uint8(m.ticks / (7 + int(h))) }
			require.NoError(m, rollback.Tick(g.session, &g.state, input, func(s *tally, r rollback.Request[uint8, tally]) {
				for _, in := range r.Inputs {
					require.NotEqual(m, rollback.InputDisconnected, in.Status)
					s.Sum = s.Sum*6364136223846793005 + uint64(in.Input) + 1
				}
				g.sums[r.Frame] = s.Sum
			}))
		}
	}
}

// agree plays until everyone has verified a frame that nobody had reached.
func (m *table) agree() {
	m.Helper()
	frame := m.gamers[0].session.CurrentFrame() + 20
	for _, g := range m.gamers {
		m.until("a verified frame", func() bool { return g.session.LastVerifiedFrame() > frame })
		require.NotZero(m, g.sums[frame])
		require.Equal(m, m.gamers[0].sums[frame], g.sums[frame])
	}
}

// startFleet returns three nodes that have heard of each other.
func startFleet(t *testing.T) (redis *directorytest.Redis, nodes []*relayProcess) {
	redis = directorytest.StartRedis(t)
	keyFile := filepath.Join(t.TempDir(), "relay.key")
	for range 3 {
		tcp := directorytest.FreeTCPAddr(t)
		node := startRelay(t, "--redis", redis.URL(), "--key-file", keyFile, "--websocket", tcp, "--advertise-websocket", "ws://"+tcp)
		node.webSocket, nodes = "ws://"+tcp, append(nodes, node)
	}
	for _, n := range nodes {
		(&table{T: t}).until("the fleet", func() bool { return n.ready() && n.metric("other_nodes") == 2 })
	}
	return redis, nodes
}

// owner returns the node that has the room first, and then the others.
func owner(t *testing.T, nodes []*relayProcess) []*relayProcess {
	with := slices.DeleteFunc(slices.Clone(nodes), func(n *relayProcess) bool { return n.metric("rooms") == 0 })
	require.Len(t, with, 1)
	return append(with, slices.DeleteFunc(slices.Clone(nodes), func(n *relayProcess) bool { return n == with[0] })...)
}

func TestAMatchOutlivesAKilledNodeAndADrainedOne(t *testing.T) {
	t.Parallel()
	outliveTwoNodes(t, false)
}

func TestAnArbitratedMatchOutlivesAKilledNodeAndADrainedOne(t *testing.T) {
	t.Parallel()
	last := outliveTwoNodes(t, true)
	assert.Equal(t, 3, last.metric("arbiter_players"))
	assert.Positive(t, last.metric("arbiter_inputs_total"))
	assert.Zero(t, last.metric("packets_total"))
}

// outliveTwoNodes plays over UDP and WebSocket, and returns the node that is left.
func outliveTwoNodes(t *testing.T, arbiter bool) *relayProcess {
	_, nodes := startFleet(t)
	m := sitDownWith(t, arbiter, nodes[0].udp, nodes[1].udp+","+nodes[2].udp, nodes[2].webSocket)
	nodes = owner(t, nodes)
	nodes[0].Kill()
	m.agree()

	nodes = owner(t, nodes[1:])
	nodes[0].terminate()
	m.until("the room to move", func() bool { return nodes[1].metric("rooms") == 1 })
	m.agree()
	assert.Contains(t, nodes[0].Succeed(), "rooms=0")
	assert.Equal(t, 1, nodes[1].metric("rooms_in_total"))
	return nodes[1]
}

func TestAMatchOutlivesRedisAndThenItsNode(t *testing.T) {
	t.Parallel()
	redis, nodes := startFleet(t)
	m := sitDown(t, nodes[0].udp, nodes[1].udp, nodes[2].udp)
	nodes = owner(t, nodes)
	redis.Kill()
	for _, n := range nodes {
		m.until("the node to notice", func() bool { return !n.ready() })
	}
	m.agree()
	late, err := relay.Create(relay.Config{Address: nodes[1].udp}, relay.Settings{Players: 2})
	require.NoError(t, err)
	m.until("a refusal", func() bool { return late.State() != relay.StateConnecting })
	assert.ErrorIs(t, late.Err(), relay.ErrUnavailable)
	require.NoError(t, late.Close())

	redis.Restart()
	room, _ := m.gamers[0].client.Room()
	m.until("the room to be written again", func() bool { return redis.HasRoom(room.Code) })
	nodes[0].Kill()
	m.agree()
	owner(t, nodes[1:])
}

func TestALoneRelayIsWatchedAndDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	p := startRelay(t)
	assert.True(t, p.ready())
	m := sitDown(t, p.udp, p.udp)
	assert.Equal(t, 1, p.metric("rooms"))
	assert.Equal(t, 2, p.metric("seats"))
	assert.Positive(t, p.metric("packets_total"))
	assert.Zero(t, p.metric(`dropped_total{reason="forged"}`))

	p.terminate()
	m.until("the drain", func() bool { return !p.ready() })
	status, _ := p.get("/healthz")
	assert.Equal(t, http.StatusOK, status)
	m.agree()
	for _, g := range m.gamers {
		g.client.Leave()
	}
	assert.Contains(t, p.Succeed(), "rooms=0")
	room, _ := m.gamers[0].client.Room()
	assert.NotContains(t, p.Output(), room.Code)
	assert.Contains(t, p.Output(), `game="a \"game\" level=ERROR"`)
}

func TestLoadReportsAndNamesTheLimitThatStopsIt(t *testing.T) {
	t.Parallel()
	var stdout, stderr strings.Builder
	load := func(p *relayProcess) int {
		return run(t.Context(), []string{"relay", "load", "--relay", p.udp, "--rooms", "3", "--duration", "200ms"}, &stdout, &stderr)
	}
	assert.Zero(t, load(startRelay(t)), stderr.String())
	assert.Contains(t, stdout.String(), "delivered  72, 100.000%")
	assert.Equal(t, 1, load(startRelay(t, "--max-links-per-address", "2")))
	assert.Contains(t, stderr.String(), "--max-links-per-address 6")
}

func TestLoadPlaysArbitratedRoomsAndReportsTheirCost(t *testing.T) {
	t.Parallel()
	p := startRelay(t)
	var stdout, stderr strings.Builder
	args := []string{"relay", "load", "--relay", p.udp, "--arbiter", "--rooms", "2", "--players", "3", "--duration", "500ms"}
	if runtime.GOOS == "linux" {
		args = append(args, "--metrics", p.monitor+"/metrics")
	}
	if run(t.Context(), args, &stdout, &stderr) != 0 { // as it may on a busy machine
		require.Contains(t, stderr.String(), "fell short")
	}
	assert.Regexp(t, `360 inputs a second\nsent +\d+ of 180,.*\nunreplaced \d+`, stdout.String())
	assert.Equal(t, runtime.GOOS == "linux", strings.Contains(stdout.String(), "% a room"))
	assert.Greater(t, p.metric("arbiter_inputs_total")+p.metric("arbiter_filled_total"), 6*100)
}

func TestOptionsComeFromTheEnvironmentUnlessGiven(t *testing.T) {
	mistake := func(args ...string) string {
		var stderr strings.Builder
		assert.Equal(t, 2, run(t.Context(), append([]string{"relay", "serve"}, args...), io.Discard, &stderr))
		return stderr.String()
	}
	t.Setenv("ROLLBACK_RELAY_PORT", "70000")
	assert.Contains(t, mistake(), "70000")
	assert.Contains(t, mistake("--port", "80000"), "80000")
	t.Setenv("ROLLBACK_RELAY_MAX_ROOMS", "many")
	assert.Regexp(t, `"ROLLBACK_RELAY_MAX_ROOMS".* not "many"`, mistake())
	t.Setenv("ROLLBACK_RELAY_MAX_ROOMS", "5\r")
	assert.Regexp(t, `"ROLLBACK_RELAY_MAX_ROOMS".* not "5\\r"`, mistake())
}

func TestAGameLinksNeitherPrometheusNorRedis(t *testing.T) {
	assert.NotRegexp(t, "prometheus|redis", proctest.Go(t, "../..", "list", "-buildvcs=false", "-deps", "./relay", "./relay/server"))
}
