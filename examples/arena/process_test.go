package main

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/proctest"
)

// table is one room on a real relay, and the processes in it.
type table struct {
	t                  *testing.T
	arena, relay, code string
	frames             string
	peers              []*proctest.Process
}

func (m *table) start(command string, args ...string) *proctest.Process {
	args = append([]string{command, "--relay", m.relay, "--bot", "--frames", m.frames}, args...)
	if m.code != "" {
		args = append(args, "--code", m.code)
	}
	return proctest.Start(m.t, m.arena, args...)
}

// seat starts a peer, and waits until it is in the room.
func (m *table) seat(command string, args ...string) *proctest.Process {
	p := m.start(command, args...)
	m.code = p.Expect(`^room (\w+)$`)[1]
	m.peers = append(m.peers, p)
	return p
}

// lastLine waits for every peer to end with the same last line, and returns it.
func (m *table) lastLine() string {
	line := m.peers[0].Succeed()
	require.Regexp(m.t, `^verified frame `+m.frames+` checksum [0-9a-f]{16}$`, line)
	for _, p := range m.peers {
		assert.Equal(m.t, line, p.Succeed())
		assert.NotContains(m.t, p.Output(), "desync")
	}
	return line
}

func (m *table) replay(path string) string {
	return proctest.Start(m.t, m.arena, "replay", path, "--bot").Succeed()
}

// crash fills a room of four, and kills its last player mid-match. It returns
// that player's arguments.
func (m *table) crash(netcode, record string) (args []string) {
	args = []string{"--ticket", filepath.Join(m.t.TempDir(), "ticket"), "--record", record}
	m.seat("host", "--players", "4", "--netcode", netcode)
	m.seat("join")
	m.seat("join")
	victim := m.start("join", args...)
	victim.Expect(`^frame \d+ `)
	victim.Kill()
	return args
}

func TestProcesses(t *testing.T) {
	t.Parallel()
	arena, tool := proctest.Build(t, "."), proctest.Build(t, "../../cmd/rollback")
	// The matches mostly wait on the clock, so all run at once, whatever -parallel says.
	var matches sync.WaitGroup
	defer matches.Wait()
	run := func(name, frames string, test func(*testing.T, *table)) {
		matches.Go(func() {
			t.Run(name, func(t *testing.T) {
				relay := proctest.Start(t, tool, "relay", "serve", "--bind", "127.0.0.1", "--port", "0")
				test(t, &table{t: t, arena: arena, relay: relay.Expect(`^listening on (\S+)`)[1], frames: frames})
			})
		})
	}

	run("a stranger cannot take a held seat, and its ticket can", "300", func(t *testing.T, m *table) {
		args := m.crash("rollback", filepath.Join(t.TempDir(), "replay"))
		m.peers[0].Expect(`^Player 4 is away$`)
		assert.Contains(t, m.peers[0].Output(), "Paused for Player 4")

		stranger := m.start("join", "--name", "Player 4")
		assert.Equal(t, 1, stranger.Wait())
		assert.Contains(t, stranger.Output(), "match started")
		assert.Contains(t, stranger.Output(), "To watch: arena watch --relay "+m.relay+" --code "+m.code)

		m.seat("join", args...).Expect(`^Player 4 is back at frame \d+$`)
		m.lastLine()
	})

	run("a killed bot is back before it is missed", "300", func(t *testing.T, m *table) {
		record := filepath.Join(t.TempDir(), "replay")
		args := m.crash("lockstep", record)
		m.seat("join", args...).Expect(`^Player 4 is back at frame \d+$`)
		assert.Equal(t, m.lastLine(), m.replay(record+".2"))
		tickets, _ := filepath.Glob(filepath.Join(args[1], "*.ticket"))
		assert.Empty(t, tickets, "a used-up ticket is deleted")
	})

	run("strangers meet by a quick match and by the list", "60", func(t *testing.T, m *table) {
		m.seat("quick", "--players", "3", "--name", "<first>")
		listed := proctest.Start(t, arena, "list", "--relay", m.relay).Succeed()
		assert.Equal(t, m.code+`  2 of 3 seats free, in the lobby, hosted by "<first>"`, listed)
		m.code = "http://127.0.0.1/?room=" + m.code
		m.seat("join", "--ship", "halo")
		m.code = ""
		m.seat("quick", "--players", "3")
		m.lastLine()
	})

	run("an arbiter plays on through dropouts and a crash", "300", func(t *testing.T, m *table) {
		ticket := filepath.Join(t.TempDir(), "ticket")
		host := m.seat("host", "--players", "3", "--arbiter")
		m.seat("watch")
		m.seat("join", "--dropouts")
		victim := m.start("join", "--ticket", ticket)
		victim.Expect(`^frame \d+ `)
		victim.Kill()
		m.seat("join", "--ticket", ticket)
		m.lastLine()
		assert.NotContains(t, host.Output(), "Paused")
	})

	for _, netcode := range []string{"rollback", "lockstep"} {
		run("four bots, a spectator and a replay agree in "+netcode, "170", func(t *testing.T, m *table) {
			record := filepath.Join(t.TempDir(), "replay")
			host := m.seat("host", "--players", "4", "--netcode", netcode, "--record", record)
			m.seat("watch")
			m.seat("join")
			m.seat("join")
			m.seat("join", "--lag", "30ms", "--loss", "0.02")
			assert.Equal(t, m.lastLine(), m.replay(record))
			if netcode == "lockstep" {
				assert.NotRegexp(t, `rollbacks [1-9]`, host.Output())
			}
		})
	}
}
