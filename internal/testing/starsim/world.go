package starsim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/star/server"
	"github.com/rollback/rollback/socket"
)

const arbiterAddr socket.Addr = "arbiter"

const matchID = 7

var epoch = time.Unix(1e9, 0)

// World is a scenario being played.
type World struct {
	Scenario
	// Now counts from the start.
	Now time.Duration
	Net *socket.Network
	// Processes is every session that has been started, and Seated the newest of each seat.
	Processes, Seated []*Process
	// Arbiter is nil between a death and the successor.
	Arbiter *server.Server

	dice     dice
	sock     *socket.MemorySocket
	pollAt   time.Duration
	arbiters uint32
	// takeovers is the first frame that each successor decided.
	takeovers  []rollback.Frame
	recovering bool
	// diedEarly is set if an arbiter died before some player had played.
	diedEarly bool
	// kept is the result that an arbiter has stored for its successors, at keptAt.
	kept   *result.Result
	keptAt time.Duration
	// quorum is the seats that it has stored likewise, at quorumAt.
	quorum   base.Set
	quorumAt time.Duration
	// begun and ended say which faults have.
	begun, ended     []bool
	serials, presses []uint32
	// called says which calls have been made.
	called []bool
	// garble is the chance that a packet of the arbiter's is changed, and sealed again.
	garble float64
	trace  io.Writer
	// frame is the arbiter's first incomplete one, as of its last poll.
	frame    rollback.Frame
	problems []string
	buf      [socket.MaxPacketSize]byte
}

// New starts the arbiter, and the seats that are not open.
func New(s Scenario) *World {
	w := &World{
		Scenario: s, dice: dice{rand.New(rand.NewPCG(s.Seed, 1))}, Seated: make([]*Process, len(s.Seats)),
		begun: make([]bool, len(s.Faults)), ended: make([]bool, len(s.Faults)), serials: make([]uint32, s.players()), presses: make([]uint32, s.players()),
		called: make([]bool, len(s.Calls)),
	}
	w.Net = socket.NewNetwork(s.Seed, w.clock)
	w.startArbiter()
	for seat := range len(s.Seats) - s.Open {
		w.startProcess(seat)
	}
	return w
}

func (w *World) clock() time.Time { return epoch.Add(w.Now) }

func (w *World) tick() time.Duration { return time.Second / time.Duration(w.FPS) }

func (w *World) problem(format string, args ...any) {
	w.problems = append(w.problems, fmt.Sprintf("at %v: ", w.Now.Round(time.Millisecond))+fmt.Sprintf(format, args...))
}

func (w *World) note(format string, args ...any) {
	fmt.Fprintf(w.trace, "%7v %s\n", w.Now.Round(time.Millisecond), fmt.Sprintf(format, args...))
}

func (w *World) check(err error) {
	if err != nil {
		w.problem("%v", err)
	}
}

func (w *World) startArbiter() {
	var err error
	w.sock, err = w.Net.Listen(arbiterAddr)
	w.check(err)
	cfg := server.Config{
		Players: w.players(), MatchID: matchID, BroadcastDelay: w.BroadcastDelay, LogLimit: w.LogLimit,
		Spectators: server.MaxSpectators, Secret: [32]byte{byte(w.arbiters)}, Key: [32]byte{1}, Epoch: w.arbiters, Successor: w.arbiters > 0,
		Result: w.kept, Keep: w.keep, Quorum: w.quorum, KeepQuorum: w.keepQuorum, Hosted: w.Hosted,
		Send: func(to socket.Addr, packet []byte) { _ = w.sock.SendTo(packet, to) }, // a loss like any other
	}
	if !w.HostsTolerance {
		cfg.Tolerance = w.Tolerance
	}
	if w.Vouched {
		cfg.Vouch = w.vouch
	}
	w.recovering = cfg.Successor
	if w.Restarts {
		cfg.Restartable = true
		cfg.Successor = false
		cfg.Quorum = base.Set{}
		cfg.KeepQuorum = nil
	}
	w.arbiters++
	w.Arbiter, err = server.New(cfg, w.clock())
	w.check(err)
}

func (w *World) keep(r result.Result) bool {
	if w.kept == nil {
		w.kept = &r
		w.keptAt = w.Now
	}
	return w.Now-w.keptAt >= w.KeepAfter
}

func (w *World) keepQuorum(seats base.Set) bool {
	if seats != w.quorum {
		w.quorum = seats
		w.quorumAt = w.Now
	}
	return w.Now-w.quorumAt >= w.KeepAfter
}

func (w *World) vouch(addr socket.Addr) (handles base.Set, ok bool) {
	for _, p := range w.Processes {
		if p.line.sock.LocalAddr() == addr {
			for _, handle := range p.handles {
				handles = handles.With(base.Handle(handle))
			}
			return handles, true
		}
	}
	return handles, false
}

// Run plays until a time.
func (w *World) Run(until time.Duration) {
	for w.Now < until && len(w.problems) == 0 {
		next := min(w.pollAt, until)
		for _, p := range w.Processes {
			if !p.dead {
				next = min(next, p.tickAt)
			}
		}
		w.Now = next
		if w.Now >= w.pollAt {
			w.applyFaults()
			w.makeCalls()
			w.pollArbiter()
		}
		for _, p := range w.Processes {
			if !p.dead && w.Now >= p.tickAt {
				p.tick()
			}
		}
	}
}

func (w *World) pollArbiter() {
	w.pollAt = w.Now + w.tick()/2
	if w.Arbiter == nil || w.active(0, Pause) {
		return
	}
	now := w.clock()
	for {
		n, from, err := w.sock.ReceiveFrom(w.buf[:])
		if err != nil {
			break
		}
		if !w.active(0, Isolate) {
			w.Arbiter.Handle(from, w.buf[:n], now)
		}
	}
	w.Arbiter.Tick(now)
	stats := w.Arbiter.Stats()
	w.frame = rollback.Frame(stats.Frame)
	if w.recovering && stats.Running {
		w.recovering = false
		w.takeovers = append(w.takeovers, w.frame)
	}
	if every := time.Second / 2; w.trace != nil && w.Now/every != w.pollAt/every {
		w.note("%+v %v", stats, w.Processes)
	}
}

// active reports whether a seat has a fault of this kind just now.
func (w *World) active(seat int, kind Kind) bool {
	for i, f := range w.Faults {
		if f.Kind == kind && (f.Seat == seat || kind >= Pause) && w.begun[i] && !w.ended[i] {
			return true
		}
	}
	return false
}

// cut reports whether a seat's packets are lost just now, in the direction of Deaf or Mute.
func (w *World) cut(seat int, direction Kind) bool {
	const every, length = 5 * time.Second, 400 * time.Millisecond
	for i, f := range w.Faults {
		mine := f.Seat == seat && (f.Kind == Outage || f.Kind == direction || f.Kind == Dropouts && (w.Now-f.At)%every < length)
		if (mine || f.Kind == Isolate) && w.begun[i] && !w.ended[i] {
			return true
		}
	}
	return false
}

func (w *World) applyFaults() {
	for i, f := range w.Faults {
		if !w.begun[i] && w.Now >= f.At {
			w.begun[i] = true
			w.begin(f)
			w.shape()
		}
		if !w.ended[i] && w.Now >= f.At+f.For {
			w.ended[i] = true
			w.end(f)
			w.shape()
		}
	}
}

func (w *World) begin(f Fault) {
	p := w.Processes[len(w.Processes)-1]
	if f.Seat != spectator {
		p = w.Seated[f.Seat]
	}
	switch {
	case f.Kind == Watch:
		w.startProcess(spectator)
	case f.Kind == Join:
		w.startProcess(f.Seat)
	case f.Kind == Die && w.Arbiter != nil:
		w.diedEarly = w.diedEarly || slices.ContainsFunc(w.Processes, func(p *Process) bool { return p.Seat != spectator && p.playedAt == 0 })
		w.Arbiter = nil
		w.check(w.sock.Close())
	case p == nil || p.dead || p.Seat != f.Seat:
	case f.Kind == Crash:
		p.kill()
	case f.Kind == Move:
		p.line.move()
	case f.Kind == Corrupt:
		p.corruptAt = p.Session.CurrentFrame() + 2
	case f.Kind == Leave:
		p.Player.Leave()
		p.leaving = true
		p.leaveAt = w.Now
		p.leftInSilence = w.cut(p.Seat, Deaf) || p.awaitsArbiter()
		p.confirmedAtLeave = p.confirmed
	case f.Kind == Kick:
		p.kicked = !w.Seated[0].dead && w.Seated[0].Player.DisconnectPlayer(p.handles[0]) == nil
	}
}

func (w *World) end(f Fault) {
	switch {
	case f.Kind == Crash:
		w.startProcess(f.Seat)
	case f.Kind == Die && !w.active(0, Die):
		w.startArbiter()
	}
}

// shape gives every line the conditions that it has just now.
func (w *World) shape() {
	for _, p := range w.Processes {
		if !p.dead {
			p.line.shape()
		}
	}
}
