package visitors_test

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

var (
	meshVisitors = flag.Int("mesh", 200, "how many visitors pass through the mesh")
	seed         = flag.Uint64("seed", 1, "that of the network and the visits")
)

// visitor is one process.
type visitor struct {
	*game
	number uint16
	sock   *socket.MemorySocket
	client *relay.Client
	// badLine and crashes are its lot.
	badLine, crashes, watches bool
	cameAt, leavesAt          time.Time
	leaving                   bool
}

// room is an open one at a relay.
type room struct {
	*world
	relay    *server.Server
	settings relay.Settings
	code     string
	visitors []*visitor
	count    uint16
	// stay is about the longest that a visitor plays.
	stay time.Duration
	// held is when the seats of those who have crashed are free again, at the latest.
	held []time.Time
	// waits is how long each visitor on a good line took from its first packet to its confirmed arrival.
	waits    []time.Duration
	recorder *rollback.Recorder
}

func newRoom(t *testing.T, arbiter bool) *room {
	r := &room{world: newWorld(t, *seed), settings: relay.Settings{Players: seats, Spectators: 2, Open: true, Arbiter: arbiter}}
	r.stay = 1200 * time.Millisecond
	if !arbiter {
		r.stay = 20 * time.Second // a join shakes hands again when its sponsor leaves
	}
	var err error
	r.relay, err = server.New(r.listen("relay"), r.clock, server.Config{Limits: server.Limits{MatchTimeout: 10 * time.Second}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.relay.Close()) })
	return r
}

func (r *room) enter(v *visitor) *visitor {
	addr := socket.Addr(fmt.Sprint("process", v.number, "-", r.count))
	v.sock = r.listen(addr)
	v.cameAt = r.now
	if v.badLine {
		bad := socket.Conditions{Delay: 50 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.05, Duplicate: 0.02}
		require.NoError(r.t, r.net.SetLink(addr, "relay", bad))
		require.NoError(r.t, r.net.SetLink("relay", addr, bad))
	}
	cfg := relay.Config{Address: "relay", GameVersion: "1", Name: nameOf(v.number), Data: dataOf(v.number), Socket: v.sock, Clock: r.clock}
	var err error
	if v.watches {
		v.client, err = relay.Watch(cfg, r.code)
	} else {
		v.client, err = relay.QuickMatch(cfg, r.settings)
	}
	require.NoError(r.t, err)
	v.client.SetReady(true)
	r.visitors = append(r.visitors, v)
	return v
}

func (r *room) start(v *visitor) {
	b, err := relay.NewSessionBuilder[uint16, state](v.client)
	require.NoError(r.t, err)
	b.WithFPS(fps)
	seen, _ := v.client.Room()
	if r.code == "" {
		r.code = seen.Code
	}
	require.Equal(r.t, r.code, seen.Code, "quick match fills the running room")
	var session rollback.Session[uint16, state]
	if v.watches {
		session, err = b.WithRecorder(r.recorder).StartSpectatorSession(seen.Host.Addr(), v.client)
	} else {
		session, err = b.StartP2PSession(v.client)
	}
	require.NoError(r.t, err)
	v.game = r.newGame(v.number, session)
}

// update reports whether a visitor has gone.
func (r *room) update(v *visitor) (gone bool) {
	v.client.Poll()
	v.client.Events()
	if v.game == nil {
		require.NoError(r.t, v.client.Err(), nameOf(v.number))
		if v.client.State() == relay.StateStarted {
			r.start(v)
		}
		return false
	}
	v.tick()
	switch {
	case v.ended():
		require.True(r.t, v.leaving, "%s: %v", nameOf(v.number), v.session.Err())
		v.client.Leave()
		r.held = append(r.held, r.now.Add(200*time.Millisecond))
		return true
	case v.watches || v.leaving:
	case !v.arrived:
		require.Less(r.t, r.now.Sub(v.cameAt), time.Minute, "%s is still %v", nameOf(v.number), v.session.CurrentState())
	case v.leavesAt.IsZero():
		v.leavesAt = r.now.Add(r.stay/5 + time.Duration(r.dice.Int64N(int64(r.stay))))
		if !v.badLine {
			r.waits = append(r.waits, r.now.Sub(v.cameAt))
		}
	case r.now.Before(v.leavesAt) || r.playing() <= 3:
	case v.crashes:
		r.held = append(r.held, r.now.Add(30*time.Second))
		return true
	default:
		v.leaving = true
		v.session.(*rollback.P2PSession[uint16, state]).Leave()
	}
	return false
}

// playing counts those who have the state and are staying. A world ends with its last player.
func (r *room) playing() (count int) {
	for _, v := range r.visitors {
		if v.game != nil && v.arrived && !v.leaving {
			count++
		}
	}
	return count
}

func (r *room) run() {
	for range 4 {
		r.now = r.now.Add(tick / 4)
		r.relay.Poll()
	}
	for _, v := range slices.Clone(r.visitors) {
		if r.update(v) {
			require.NoError(r.t, v.sock.Close())
			r.visitors = slices.DeleteFunc(r.visitors, func(o *visitor) bool { return o == v })
		}
	}
	r.held = slices.DeleteFunc(r.held, r.now.After)
}

// pass lets visitors in until there have been so many. Each comes when one who stays sees a free seat.
func (r *room) pass(total int) {
	for int(r.count) < total {
		free := r.count == 0
		if i := slices.IndexFunc(r.visitors, func(v *visitor) bool { return v.game != nil && v.arrived }); i >= 0 {
			seen, _ := r.visitors[i].client.Room()
			taken := 0
			for _, m := range seen.Members {
				if !m.Seat.IsSpectator() {
					taken++
				}
			}
			for _, v := range r.visitors {
				if !v.watches && r.now.Sub(v.cameAt) < time.Second && !slices.ContainsFunc(seen.Members, func(m relay.Member) bool { return m.Name == nameOf(v.number) }) || v.game == nil {
					taken++
				}
			}
			free = taken < seats
		}
		if free {
			r.count++
			r.enter(&visitor{number: r.count, badLine: r.count%10 == 3, crashes: r.count%50 == 25})
		}
		r.run()
	}
}

// heap is the least of some readings, since pools take two collections to empty, and the recorder may be at work.
func heap() int {
	least := math.MaxInt
	for range 8 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		least = min(least, int(stats.HeapAlloc))
	}
	return least
}

// settle runs until everyone has arrived, and all but the last few have gone.
func (r *room) settle() {
	for end := r.now.Add(2 * time.Second); r.now.Before(end) || len(r.held) > 0 || r.playing() > 3 || slices.ContainsFunc(r.visitors, func(v *visitor) bool {
		return !v.watches && (v.game == nil || !v.arrived || v.leaving)
	}); {
		r.run()
	}
}

func passThrough(t *testing.T, arbiter bool, total int) {
	r := newRoom(t, arbiter)
	file, err := os.Create(filepath.Join(t.TempDir(), "replay"))
	require.NoError(t, err)
	defer func() { assert.NoError(t, file.Close()) }()
	r.recorder = rollback.NewRecorder(file, rollback.RecorderOptions{})
	r.pass(total / 10)
	spectator := r.enter(&visitor{watches: true})
	r.pass(total / 3)
	r.settle()
	early := heap()
	r.pass(total)
	r.settle()
	late := heap()

	arrivals, departures := r.visits()
	require.Len(t, arrivals, total)
	require.Len(t, departures, total-r.playing())
	for number, count := range arrivals {
		require.Equal(t, 1, count, "the arrivals of %s", nameOf(number))
	}
	assert.Greater(t, spectator.compared, len(r.truth)/2)
	assert.Less(t, len(r.truth)-int(spectator.session.ConfirmedFrame()), 2*fps, "the spectator has kept up")
	assert.Less(t, late-early, 1<<20, "the heap is flat")
	slices.Sort(r.waits)
	median, longest := r.waits[len(r.waits)/2], r.waits[len(r.waits)-1]
	if arbiter {
		assert.Less(t, longest, 2*time.Second)
	}
	assert.Less(t, median, 2*time.Second)

	require.NoError(t, spectator.session.Close())
	require.NoError(t, r.recorder.Close())
	recorded, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	replayed := r.replay(recorded)
	assert.Greater(t, replayed, len(r.truth)/2)
	t.Logf("%d visitors in %d frames, %d of them watched and %d replayed; median wait %v, 9 in 10 %v, longest %v; heap %d KiB, then %d KiB",
		total, len(r.truth), spectator.compared, replayed, median, r.waits[len(r.waits)*9/10], longest, early>>10, late>>10)
}

// replay compares a file with the history, and returns its number of frames.
func (r *room) replay(file []byte) int {
	w := r.world
	session, err := rollback.NewSessionBuilder[uint16, state]().WithGameVersion("1").StartReplaySession(bytes.NewReader(file))
	require.NoError(w.t, err)
	g := w.newGame(0, session)
	for !g.ended() {
		g.tick()
	}
	require.NoError(w.t, session.Err())
	return g.compared
}

func TestAThousandVisitorsPassThroughEightSeats(t *testing.T) {
	total := 1000
	if testing.Short() {
		total = 100
	}
	passThrough(t, true, total)
}

func TestVisitorsPassThroughAMesh(t *testing.T) { passThrough(t, false, *meshVisitors) }
