// Package synclayer decides what to simulate. It holds every player's inputs
// and the ring of saved states, guesses the inputs that have not arrived, and
// works out what to roll back when they do. It knows no network, no clock and
// no Go type of the game: inputs are encoded bytes and states are cell numbers.
package synclayer

import (
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
)

// Predictor appends to buf the guess that follows the input last.
type Predictor func(buf, last []byte) []byte

// Config is fixed for the life of a SyncLayer.
type Config struct {
	Players int
	// Window is the number of frames that may be guessed; 0 is lockstep.
	Window int
	// QueueLength bounds how far local input reaches past the oldest frame held.
	// It is at least Window + the input delay + QueueSlack.
	QueueLength int
	Sparse      bool
	// SumInterval is the number of frames between compared ones; 0 for none.
	SumInterval int
	// KeyInterval is the number of frames between a recording's keyframes; 0
	// for none.
	KeyInterval int
	// Zero is the encoding of the zero input.
	Zero []byte
	// Predictor is nil to repeat the last input.
	Predictor Predictor
	// WindowVaries allows SetWindow, which a ring of saved states could not follow.
	WindowVaries bool
	// Landmarks says that a player may leave with a checksum of a frame between two compared ones.
	Landmarks bool
	// Profiles is those of the local players, and guesses of others'. Unless it is nil, no arrival is guessed without one.
	Profiles map[base.Handle]cast.Profile
}

// QueueSlack is what a queue needs beyond the window and the delay: the
// current frame, the frames back to a sparse save, and one added to carry a join.
const QueueSlack = 4

// Status says where an input came from.
type Status uint8

// The statuses, in the order of the public ones.
const (
	Confirmed Status = iota
	Predicted
	Disconnected
)

const never base.Frame = math.MaxInt32

// SyncLayer is the input queues and saved states of one session.
type SyncLayer struct {
	cfg    Config
	queues []InputQueue
	cells  cells
	cast   cast.Cast

	current   base.Frame // the first frame never simulated
	arrived   base.Frame // the last frame for which every input is here
	confirmed base.Frame // the last frame simulated with final inputs
	collected base.Frame // the first frame that the session has not taken
	incorrect base.Frame // the first frame simulated with a wrong guess, or never
	finishAt  base.Frame // the first frame that called Finish before it was confirmed, or never
	// resumeAt, unless never, is the frame that the game's state was put at
	// from outside. It comes before any saved state.
	resumeAt base.Frame
	// origin is the newest frame whose state did not come from the one before.
	origin base.Frame

	// wanted is a landmark that no Stride leaves out.
	wanted        base.Frame
	sumsLandmarks bool

	spacing int
	// comparedAt is what current was when a compared frame or a keyframe was last collected.
	comparedAt base.Frame
	// Once spaced is set, a rollback may start before the first frame that is not collected: by reachBack at most.
	spaced    bool
	reachBack base.Frame
}

// New returns a layer at frame 0.
func New(cfg Config) *SyncLayer {
	cfg.Sparse = cfg.Sparse && cfg.Window > 0
	l := &SyncLayer{cfg: cfg, queues: make([]InputQueue, cfg.Players), cast: cast.New(cfg.Players)}
	for i := range l.queues {
		l.queues[i] = newInputQueue(max(min(cfg.QueueLength, 64), cfg.Window+QueueSlack+2), cfg.Zero)
	}
	l.cells.rotates = cfg.WindowVaries
	l.cells.landmarks = cfg.Landmarks && cfg.Window > 0
	if cfg.Window > 0 && !cfg.Sparse && !cfg.WindowVaries {
		l.cells.ring = cfg.Window + 1
	}
	l.Reset(0)
	for player := range l.queues {
		if _, known := cfg.Profiles[base.Handle(player)]; !known {
			l.await(player)
		}
	}
	return l
}

// Reset forgets all inputs and states, and goes on at frame f.
func (l *SyncLayer) Reset(f base.Frame) {
	l.current, l.confirmed, l.collected, l.origin = f, f-1, f, f
	l.incorrect, l.resumeAt, l.finishAt = never, never, never
	l.reachBack = 0
	l.cells.clear()
	l.cast.Reset(base.Set{})
	for i := range l.queues {
		l.queues[i].reset(f, l.cfg.Zero)
	}
	l.findArrived()
}

// Current is the frame that the next new advance starts from.
func (l *SyncLayer) Current() base.Frame { return l.current }

// Confirmed is the last frame that was simulated with final inputs, as of the
// last Confirm or Advance.
func (l *SyncLayer) Confirmed() base.Frame { return l.confirmed }

// Next is the first frame for which player's input has not arrived.
func (l *SyncLayer) Next(player int) base.Frame { return l.queues[player].next }

func (l *SyncLayer) oldest() base.Frame {
	if l.cfg.Sparse && l.cells.newest != base.NullFrame {
		return min(l.collected, l.cells.newest)
	}
	return l.collected - l.reachBack
}

// Arrived is the last frame for which every input is here.
func (l *SyncLayer) Arrived() base.Frame { return l.arrived }

// findArrived works that out anew.
func (l *SyncLayer) findArrived() {
	next, queues := never, l.queues
	for i := range queues {
		if q := &queues[i]; q.next < next && q.gone == base.Present {
			next = q.next
		}
	}
	l.arrived = next - 1
}

// Slowest is the player whose inputs reach least far.
func (l *SyncLayer) Slowest() int {
	arrived := l.Arrived()
	for i := range l.queues {
		if q := &l.queues[i]; q.next == arrived+1 && q.gone == base.Present {
			return i
		}
	}
	return 0
}

// Add stores player's next input.
func (l *SyncLayer) Add(player int, input []byte) { l.AddStatus(player, input, base.Present) }

// AddStatus is Add for a frame that the player may have been absent from.
func (l *SyncLayer) AddStatus(player int, input []byte, absent base.Reason) {
	q := &l.queues[player]
	q.fit(l.oldest(), len(l.cfg.Zero))
	f, s := q.next, q.slot(q.next)
	q.next++
	// A row comes in the order of its players, so if the next lacks this frame, nothing has changed.
	if f == l.arrived+1 && !l.lacks(player+1, f) {
		l.findArrived()
	}
	if f >= l.current || s.absent != absent || f == q.guessedAt || string(s.data) != string(input) {
		s.set(input, absent)
		l.mispredicted(f)
	}
}

func (l *SyncLayer) lacks(player int, f base.Frame) bool {
	return player < len(l.queues) && l.queues[player].next == f && l.queues[player].gone == base.Present
}

func (l *SyncLayer) mispredicted(f base.Frame) {
	if f < l.current && f < l.incorrect {
		l.incorrect = f
	}
}

// Cut makes player absent from the first frame that has not arrived.
func (l *SyncLayer) Cut(player int, reason base.Reason) {
	q := &l.queues[player]
	q.gone = reason
	l.findArrived()
	l.mispredicted(q.next)
}

// Revive makes a player that was cut present again from frame f, which is
// after the confirmed frame.
func (l *SyncLayer) Revive(player int, f base.Frame) {
	q := &l.queues[player]
	for q.next = max(q.next, l.oldest()-1); q.next < f; q.next++ {
		q.fit(l.oldest(), len(l.cfg.Zero))
		q.slot(q.next).set(l.cfg.Zero, q.gone)
	}
	q.gone, q.guessFor = base.Present, base.NullFrame
	l.await(player)
	l.findArrived()
	l.mispredicted(f)
}

// Guess is the predictor's input for player's next frame.
func (l *SyncLayer) Guess(player int) []byte { return l.queues[player].predict(l.cfg.Predictor) }

// Final returns player's input for a frame that has arrived and is not yet
// collected, and why the player was absent, if so.
func (l *SyncLayer) Final(player int, f base.Frame) ([]byte, base.Reason) {
	q := &l.queues[player]
	if f >= q.next {
		return l.cfg.Zero, q.gone
	}
	s := q.slot(f)
	return s.data, s.absent
}

// Input returns what frame f is simulated with, and remembers a guess so that
// it can be compared with the real input. Call it from Game.Advance.
func (l *SyncLayer) Input(player int, f base.Frame) ([]byte, Status) {
	q := &l.queues[player]
	switch s := q.slot(f); {
	case f < q.next && s.absent == base.Present:
		return s.data, Confirmed
	case f < q.next, q.gone != base.Present:
		return l.cfg.Zero, Disconnected
	case f < q.tentativeEnd:
		return s.data, Predicted
	case q.staysAbsent != base.Present:
		s.set(l.cfg.Zero, q.staysAbsent)
		return s.data, Disconnected
	case q.unknownAt == q.next:
		s.set(l.cfg.Zero, base.Vacant)
		return s.data, Disconnected
	default:
		s.set(q.predict(l.cfg.Predictor), base.Present)
		return s.data, Predicted
	}
}

// Confirm moves the confirmed frame over the guesses that proved right.
func (l *SyncLayer) Confirm() { l.confirm(l.Arrived()) }

func (l *SyncLayer) confirm(arrived base.Frame) {
	l.confirmed = max(l.confirmed, min(arrived, l.current-1, l.incorrect-1))
}

// Compared reports whether the checksum of frame f is exchanged.
func (l *SyncLayer) Compared(f base.Frame) bool { return divides(l.cfg.SumInterval, f) }

// Keyframe reports whether the state of frame f is recorded, and whether that
// is because it does not follow from the frame before.
func (l *SyncLayer) Keyframe(f base.Frame) (key, origin bool) {
	origin = l.cfg.KeyInterval > 0 && f == l.origin
	return origin || divides(l.cfg.KeyInterval, f), origin
}

// kept reports whether the session needs the final state of frame f.
func (l *SyncLayer) kept(f base.Frame) bool {
	key, _ := l.Keyframe(f)
	return key || l.Compared(f)
}

func divides(interval int, f base.Frame) bool {
	return interval > 0 && uint32(f)%uint32(interval) == 0
}

// Collected is the first frame that Collect has not returned.
func (l *SyncLayer) Collected() base.Frame { return l.collected }

// Collect returns the next confirmed frame, once, and for a compared frame or
// a keyframe the cell of its final state. The caller reads the frame's inputs
// and the cell at once. It must collect, after the game has carried out all
// requests, before every Advance.
func (l *SyncLayer) Collect() (f base.Frame, cell Cell, ok bool) {
	f, cell = l.collected, NoCell
	if f > l.confirmed || l.resumeAt != never {
		return f, cell, false
	}
	if l.kept(f) {
		// A sparse session saves the frame in its next rollback.
		cell = l.cells.find(f)
		if cell == NoCell {
			return f, cell, false
		}
		l.comparedAt = l.current
	}
	l.cast.Forget(l.oldest())
	l.collected++
	if l.spaced && l.reachBack < MaxSpacing-1 {
		l.reachBack++
	}
	return f, cell, true
}

// Stable returns the newest saved state that is final and no later than
// Collected, so that the confirmed log continues from it.
func (l *SyncLayer) Stable() (base.Frame, Cell) {
	return l.cells.latest(min(l.collected, l.confirmed+1))
}

// Newest returns the newest saved state that is final.
func (l *SyncLayer) Newest() (base.Frame, Cell) { return l.cells.latest(l.confirmed + 1) }

// Saved returns the cell that holds frame f, or NoCell.
func (l *SyncLayer) Saved(f base.Frame) Cell { return l.cells.find(f) }

// Resume says that the game's state was replaced, and is now that of frame
// Collected. The next Advance simulates on from there, and loads nothing.
func (l *SyncLayer) Resume() {
	l.cells.clear()
	l.resumeAt, l.origin = l.collected, l.collected
	l.mispredicted(l.confirmed + 1) // nothing more is confirmed until it has been played on the new state
}

// Origin is the newest frame whose state did not come from playing the one before.
func (l *SyncLayer) Origin() base.Frame { return l.origin }
