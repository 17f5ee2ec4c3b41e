package client_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/examples/arena/bot"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// stage is a relay and its clients on virtual time, with 15 ms between them.
type stage struct {
	*testing.T
	now     time.Time
	network *socket.Network
	relay   *server.Server
	ticking []*client.Client
	opened  uint64
}

func newStage(t *testing.T) *stage {
	cryptotest.SetGlobalRandom(t, 1) // the room's seed, and so the course of the match
	s := &stage{T: t, now: time.Unix(1e9, 0)}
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
	cfg.Relay = relay.Config{Address: "relay", Socket: sock, Clock: s.clock, Name: cfg.Relay.Name}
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
	s.until(func() bool { return c.View().Phase != client.Connecting })
	return c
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

type wallet struct {
	ticket relay.Ticket
	full   bool
}

func (w *wallet) Load() (relay.Ticket, bool, error) { return w.ticket, w.full, nil }
func (w *wallet) Save(t relay.Ticket) error         { *w = wallet{t, true}; return nil }
func (w *wallet) Delete() error                     { *w = wallet{}; return nil }

type tape struct{ bytes.Buffer }

func (*tape) Close() error                          { return nil }
func (t *tape) record(bool) (io.WriteCloser, error) { return t, nil }
