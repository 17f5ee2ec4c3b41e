package visitors_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/guestbook"
	"github.com/rollback/rollback/socket"
)

const (
	seats = 8
	fps   = 30
	tick  = time.Second / fps
)

var trace = flag.Bool("events", false, "log every event")

// state is the game's. An input is the number of the visitor who gave it, or 0.
type state struct {
	Book    guestbook.Book
	Holders [seats]uint16
	Digest  uint64
	Ballast string
}

type (
	builder = rollback.SessionBuilder[uint16, state]
	request = rollback.Request[uint16, state]
)

func nameOf(number uint16) string { return fmt.Sprint("visitor ", number) }

func dataOf(number uint16) string { return fmt.Sprint(number) }

// frame is what came of one.
type frame struct {
	digest               uint64
	arrivals, departures [seats]uint16
}

// world is a network, and the one history that all its sessions must confirm.
type world struct {
	t       *testing.T
	now     time.Time
	net     *socket.Network
	dice    *rand.Rand
	ballast string
	truth   []frame
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, now: time.Unix(1e9, 0), dice: rand.New(rand.NewPCG(seed, 0)), truth: make([]frame, 0, 1<<16)}
	w.net = socket.NewNetwork(seed, w.clock)
	require.NoError(t, w.net.SetConditions(socket.Conditions{Delay: 10 * time.Millisecond, Loss: 0.005}))
	noise := make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	w.ballast = string(noise)
	return w
}

func (w *world) clock() time.Time { return w.now }

func (w *world) listen(addr socket.Addr) *socket.MemorySocket {
	sock, err := w.net.Listen(addr)
	require.NoError(w.t, err)
	return sock
}

// game is a session and its state.
type game struct {
	w       *world
	number  uint16
	session rollback.Session[uint16, state]
	state   state
	// played is the newest simulation of each frame that is not yet compared.
	played map[rollback.Frame]frame
	// compared counts the frames that are, and arrived is set once one of them has had our own arrival.
	compared int
	arrived  bool
	heard    []string
}

func (w *world) newGame(number uint16, session rollback.Session[uint16, state]) *game {
	return &game{w: w, number: number, session: session, state: state{Ballast: w.ballast}, played: map[rollback.Frame]frame{}}
}

func (g *game) step(s *state, r request) {
	if err := guestbook.Step(&s.Book, &r); err != nil {
		g.w.t.Fatalf("%s: %v", nameOf(g.number), err)
	}
	var f frame
	for _, a := range r.Arrivals {
		_, err := fmt.Sscan(string(a.Data), &s.Holders[a.Handle])
		require.NoError(g.w.t, err, "even a guess has the profile")
		require.Equal(g.w.t, nameOf(s.Holders[a.Handle]), a.Name)
		f.arrivals[a.Handle] = s.Holders[a.Handle]
	}
	for _, handle := range r.Departures {
		f.departures[handle] = s.Holders[handle]
		s.Holders[handle] = 0
	}
	for handle, in := range r.Inputs {
		if in.Status == rollback.InputConfirmed && in.Input != 0 && in.Input != s.Holders[handle] {
			g.w.t.Fatalf("in frame %d, visitor %d has an input of visitor %d", r.Frame, s.Holders[handle], in.Input)
		}
		s.Digest = (s.Digest+uint64(in.Input))*0x9e3779b97f4a7c15 + uint64(s.Holders[handle]) | 1
	}
	f.digest = s.Digest
	g.played[r.Frame] = f
}

func (g *game) input(rollback.PlayerHandle) uint16 {
	return g.number * uint16((int(g.session.CurrentFrame())+int(g.number))/8%2)
}

func (g *game) ended() bool { return g.session.CurrentState() == rollback.StateEnded }

// tick plays, and compares what is confirmed with the history.
func (g *game) tick() {
	if err := rollback.Tick(g.session, &g.state, g.input, g.step); err != nil && !g.ended() {
		g.w.t.Fatalf("%s: %v", nameOf(g.number), err)
	}
	for _, e := range g.session.Events() {
		if *trace {
			g.w.t.Logf("%v: %s: %v", g.w.now.Sub(time.Unix(1e9, 0)).Round(time.Millisecond), nameOf(g.number), e)
		}
		switch e := e.(type) {
		case rollback.MessageEvent:
			g.heard = append(g.heard, e.Text)
		case rollback.DesyncDetectedEvent:
			g.w.t.Fatalf("%s: %v", nameOf(g.number), e)
		case rollback.SnapshotLoadedEvent:
			clear(g.played)
		}
	}
	for number, f := range g.played {
		if number <= g.session.ConfirmedFrame() {
			g.compare(number, f)
			delete(g.played, number)
		}
	}
}

func (g *game) compare(number rollback.Frame, f frame) {
	w := g.w
	for int(number) >= len(w.truth) {
		w.truth = append(w.truth, frame{})
	}
	if known := w.truth[number]; known.digest != 0 && known != f {
		w.t.Fatalf("%s has %+v in frame %d, and another %+v", nameOf(g.number), f, number, known)
	}
	w.truth[number] = f
	g.compared++
	for _, handle := range g.session.LocalPlayerHandles() {
		g.arrived = g.arrived || f.arrivals[handle] == g.number
	}
}

// visits counts each visitor's arrivals and departures in the history.
func (w *world) visits() (arrivals, departures map[uint16]int) {
	arrivals, departures = map[uint16]int{}, map[uint16]int{}
	for _, f := range w.truth {
		for handle := range seats {
			arrivals[f.arrivals[handle]]++
			departures[f.departures[handle]]++
		}
	}
	delete(arrivals, 0)
	delete(departures, 0)
	return arrivals, departures
}
