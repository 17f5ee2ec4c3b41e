package client_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/bot"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// stage is a relay and its clients on virtual time, with 15 ms between them.
type stage struct {
	*testing.T
	now       time.Time
	network   *socket.Network
	relay     *server.Server
	ticking   []*client.Client
	opened    uint64
	addresses map[*client.Client]socket.Addr
	dirs      map[*client.Client]string
}

func newStage(t *testing.T) *stage {
	cryptotest.SetGlobalRandom(t, 1) // the room's seed, and so the course of the match
	s := &stage{T: t, now: time.Unix(1e9, 0), addresses: map[*client.Client]socket.Addr{}, dirs: map[*client.Client]string{}}
	s.network = socket.NewNetwork(1, s.clock)
	require.NoError(t, s.network.SetConditions(socket.Conditions{Delay: 15 * time.Millisecond}))
	sock, err := s.network.Listen("relay")
	require.NoError(t, err)
	s.relay, err = server.New(sock, s.clock, server.Config{})
	require.NoError(t, err)
	return s
}

func (s *stage) clock() time.Time { return s.now }

// open adds a bot, and ticks until the relay has answered it.
func (s *stage) open(cfg client.Config) *client.Client {
	s.opened++
	sock, err := s.network.Listen(socket.Addr(fmt.Sprint("peer", s.opened)))
	require.NoError(s, err)
	cfg.Relay, cfg.Socket, cfg.Clock, cfg.Dir = "relay", sock, s.clock, cmp.Or(cfg.Dir, os.DevNull)
	if cfg.Role != client.Quick {
		cfg.Code = "arena"
	}
	if cfg.Pilot == nil {
		cfg.Pilot = bot.New(s.opened).Input
	}
	c, err := client.Open(cfg)
	require.NoError(s, err)
	s.Cleanup(func() { _ = c.Close() })
	s.ticking = append(s.ticking, c)
	s.addresses[c], s.dirs[c] = socket.Addr(fmt.Sprint("peer", s.opened)), cfg.Dir
	s.until(func() bool { return c.View().Phase != play.Connecting })
	return c
}

func room(s relay.Settings) play.Options { return play.Options{Room: s} }

// replay opens a recording, and ticks nothing else from now on.
func (s *stage) replay(recording *tape, frame rollback.Frame) *client.Client {
	c, err := client.Open(client.Config{Options: play.Options{Clock: s.clock}, Role: client.Replay, Replay: bytes.NewReader(recording.Bytes()), Frames: frame})
	require.NoError(s, err)
	s.ticking = []*client.Client{c}
	return c
}

// crash is freeze for a client that is to come back: its process's end frees its ticket, and tells nobody.
func (s *stage) crash(c *client.Client) {
	s.freeze(c)
	s.network.Cut(s.addresses[c], "relay")
	if c.Phase() != play.Lobby {
		c.Match.Close()
		return
	}
	// In a lobby Close gives the ticket up, which a crash does not.
	var tickets []string
	require.Eventually(s, func() bool {
		tickets, _ = filepath.Glob(filepath.Join(s.dirs[c], "*.ticket"))
		return len(tickets) == 1
	}, time.Minute, time.Millisecond)
	ticket, err := os.ReadFile(tickets[0])
	require.NoError(s, err)
	c.Match.Close()
	require.NoError(s, os.WriteFile(tickets[0], ticket, 0o600))
}

// freeze stops ticking a client, as if its process had died.
func (s *stage) freeze(c *client.Client) {
	s.ticking = slices.DeleteFunc(s.ticking, func(other *client.Client) bool { return other == c })
}

func (s *stage) until(done func() bool) {
	s.Helper()
	for range 60 * rules.FPS {
		if done() {
			return
		}
		s.now = s.now.Add(time.Second / rules.FPS)
		s.relay.Poll()
		for _, c := range s.ticking {
			c.Tick()
		}
	}
	require.FailNow(s, "it did not happen within a minute")
}

func (s *stage) untilFrame(c *client.Client, frame int) {
	s.Helper()
	s.until(func() bool { w := c.View().World; return w != nil && int(w.Frame) >= frame })
}

// agreed plays until the clients are done, and returns the result that all must have.
func (s *stage) agreed(clients ...*client.Client) client.Result {
	s.Helper()
	for _, c := range clients {
		s.until(c.Done)
	}
	want, _ := clients[0].Result()
	for i, c := range clients {
		require.NoError(s, c.Err(), "client %d", i)
		got, ok := c.Result()
		assert.True(s, ok, "client %d", i)
		assert.Equal(s, want, got, "client %d", i)
	}
	return want
}

type tape struct{ bytes.Buffer }

func (*tape) Close() error                      { return nil }
func (t *tape) record() (io.WriteCloser, error) { return t, nil }
