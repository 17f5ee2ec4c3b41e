package play_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

type race struct {
	Seed     uint64
	Choices  []string
	Names    []string
	Level    uint64
	Distance [8]int
}

const raceFrames = 600

var game = play.Game[uint8, race]{
	Name: "race 1",
	New: func(s play.Setup) *race {
		return &race{Seed: s.Seed, Choices: s.Choices, Names: s.Names, Level: xxhash.Sum64(s.Content)}
	},
	Step: func(r *race, request rollback.Request[uint8, race]) {
		for i, in := range request.Inputs {
			r.Distance[i] += int(in.Input)
		}
		if request.Frame == raceFrames {
			request.Finish()
		}
	},
}

type match = play.Match[uint8, race]

// world is a relay and its players, on virtual time.
type world struct {
	t       *testing.T
	now     time.Time
	ticking sync.Mutex // held to change now
	net     *socket.Network
	relay   *server.Server
	dir     string
	running []*match
	sockets int
	// period is the time between two calls of Update.
	period time.Duration
	// bubbled says that the test runs in package synctest, whose time the matches use.
	bubbled bool
	// diskKeepsUp has each write take no virtual time.
	diskKeepsUp bool
	relaySocket *socket.MemorySocket
}

func newWorld(t *testing.T) *world { return newWorldWith(t, server.Config{}) }

func newWorldWith(t *testing.T, cfg server.Config) *world {
	w := &world{t: t, now: time.Unix(1e9, 0), dir: t.TempDir(), period: time.Second / 60}
	w.net = socket.NewNetwork(1, w.clock)
	require.NoError(t, w.net.SetConditions(socket.Conditions{Delay: 15 * time.Millisecond, Loss: 0.02}))
	w.restartRelay(cfg)
	return w
}

func (w *world) restartRelay(cfg server.Config) {
	if w.relaySocket != nil {
		require.NoError(w.t, w.relay.Close())
		require.NoError(w.t, w.relaySocket.Close())
	}
	var err error
	w.relaySocket, err = w.net.Listen("relay")
	require.NoError(w.t, err)
	w.relay, err = server.New(w.relaySocket, w.clock, cfg)
	require.NoError(w.t, err)
}

func (w *world) clock() time.Time {
	w.ticking.Lock()
	defer w.ticking.Unlock()
	return w.now
}

func (w *world) options(name string) play.Options {
	w.sockets++
	sock, err := w.net.Listen(socket.Addr(fmt.Sprint(name, w.sockets)))
	require.NoError(w.t, err)
	options := play.Options{Relay: "relay", Name: name, Dir: w.dir, Socket: sock}
	if !w.bubbled {
		options.Clock = w.clock
	}
	return options
}

func (w *world) add(m *match, err error) *match {
	w.t.Helper()
	require.NoError(w.t, err)
	w.running = append(w.running, m)
	w.t.Cleanup(m.Close)
	return m
}

func pedal(h rollback.PlayerHandle) uint8 { return uint8(h) + 1 }

func (w *world) run(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		for range 4 {
			w.ticking.Lock()
			w.now = w.now.Add(w.period / 4)
			w.ticking.Unlock()
			if w.bubbled {
				time.Sleep(w.period / 4)
			}
			w.relay.Poll()
		}
		for _, m := range w.running {
			if w.diskKeepsUp {
				m.AwaitDisk()
			}
			m.Update(pedal)
		}
	}
}

// reach runs until all of some matches are in a phase.
func (w *world) reach(phase play.Phase, limit time.Duration, matches ...*match) {
	w.t.Helper()
	for end := w.now.Add(limit); len(matches) > 0; w.run(w.period) {
		for len(matches) > 0 && matches[0].Phase() == phase {
			matches = matches[1:]
		}
		if len(matches) > 0 && w.now.After(end) {
			w.t.Fatalf("not %v after %v, but %v: %s (%v)", phase, limit, matches[0].Phase(), matches[0].Status(), matches[0].Err())
		}
	}
}

// pair returns a host and a guest who are playing.
func (w *world) pair(g play.Game[uint8, race]) (host, guest *match) {
	host = w.add(play.Host(g, w.options("Al")))
	w.reach(play.Lobby, time.Second, host)
	guest = w.add(play.Join(g, host.Code(), w.options("Bo")))
	w.reach(play.Playing, 3*time.Second, host, guest)
	return host, guest
}

func resultOf(m *match) rollback.Result {
	result, _ := m.Result()
	return result
}
