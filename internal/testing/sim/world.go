package sim

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/socket"
)

const (
	tick = time.Second / 60
	// syncTimeout is short, since some scenarios have to sit through it.
	syncTimeout = 9 * time.Second
	// After healing, the match must be seen to be well for a whole look, within patience.
	look     = 700 * time.Millisecond
	patience = 45 * time.Second
)

// Result is what a run covered.
type Result struct {
	// Time is the simulated time, and Frames the frames that all sessions played.
	Time   time.Duration
	Frames int
	// These count events at all sessions.
	Losses, Joins, Pauses, Desyncs, Snapshots, MatchPauses int
	// Overlapping counts the scenarios in which one fault began during another.
	Overlapping int
	// HomeLines counts those with a home line.
	HomeLines int
	// Outcomes counts the sessions that ended, by outcome.
	Outcomes [rollback.Agreed + 1]int
}

// Add adds another run's figures.
func (r *Result) Add(o Result) {
	*r = Result{
		r.Time + o.Time, r.Frames + o.Frames,
		r.Losses + o.Losses, r.Joins + o.Joins, r.Pauses + o.Pauses, r.Desyncs + o.Desyncs, r.Snapshots + o.Snapshots, r.MatchPauses + o.MatchPauses,
		r.Overlapping + o.Overlapping, r.HomeLines + o.HomeLines, r.Outcomes,
	}
	for outcome, count := range o.Outcomes {
		r.Outcomes[outcome] += count
	}
}

// Run plays a scenario, and returns the first thing that the oracle objects to.
// If trace is not nil, it gets the story.
func Run(s *Scenario, trace io.Writer) (Result, error) {
	if s.InputBytes > 0 {
		return run[largeInput](s, trace)
	}
	if s.Presses {
		return run[pressInput](s, trace)
	}
	return run[smallInput](s, trace)
}

// slot is a place for a process: a peer's seat, or a spectator's.
type slot[I input[I]] struct {
	index         int
	addr          socket.Addr
	former        []socket.Addr // which others may still send to
	handles       base.Set
	token         rollback.SeatToken
	process       *process[I] // the newest; nil before the first
	runs          int
	kicked, moved bool
	tainted       bool // an earlier run was
	// absence is for how long in all its player may have been missed.
	absence time.Duration
	// line is zero for a perfect one.
	line      Line
	uploading bool
}

type world[I input[I]] struct {
	*Scenario
	now     time.Duration
	net     *socket.Network
	slots   []*slot[I]
	players int
	ballast string

	pending []Action // in order of time
	cuts    map[[2]int]int
	links   map[[2]int]Action // those with conditions of their own
	weather Action
	// The shortest of any player, and the longest of any link so far.
	shortestTimeout, longestDelay time.Duration
	// longestQueue is that of any line that an upload has filled so far.
	longestQueue time.Duration
	// These are when a path last came or went, a member last ran, a state was last
	// spoilt, and the next sample is due.
	changedAt, matchSeenAt, spoiltAt, sampleAt time.Duration
	truth                                      [base.MaxPlayers][]uint64

	finale

	trace   io.Writer
	result  Result
	failure error
}

func run[I input[I]](s *Scenario, trace io.Writer) (result Result, err error) {
	w := &world[I]{Scenario: s, trace: trace, cuts: map[[2]int]int{}, links: map[[2]int]Action{}, ballast: noise(s.Seed, s.StateBytes)}
	defer func() {
		if r := recover(); r != nil {
			result, err = w.result, fmt.Errorf("at %v: panic: %v", w.now, r)
			if trace != nil {
				printStack(trace)
			}
		}
	}()
	w.net = socket.NewNetwork(s.Seed, func() time.Time { return time.Unix(0, int64(w.now)) })
	if s.Overlaps() {
		w.result.Overlapping = 1
	}
	w.result.HomeLines = min(len(s.Lines), 1)
	w.addSlots()
	w.addLines()
	w.runUntil(s.Heal)
	w.heal()
	for w.failure == nil {
		w.markProgress()
		w.runUntil(w.now + look)
		trouble := w.trouble()
		if trouble == "" {
			w.finalChecks()
			break
		}
		w.logf("not well yet: %s", trouble)
		if w.now > s.Heal+patience {
			w.failf("%v after the network healed, %s", patience, trouble)
		}
	}
	w.result.Time = w.now
	return w.result, w.failure
}

func (w *world[I]) addSlots() {
	w.shortestTimeout = time.Hour
	for i := range len(w.Peers) + len(w.Spectators) {
		s := &slot[I]{index: i, addr: socket.Addr(fmt.Sprint("p", i))}
		if i < len(w.Peers) {
			for range w.Peers[i].Handles {
				s.handles = s.handles.With(base.Handle(w.players))
				w.players++
			}
			w.shortestTimeout = min(w.shortestTimeout, cmp.Or(w.Peers[i].Timeout, w.Timeout))
			copy(s.token[:], noise(mix(w.Seed, uint64(i)), len(s.token)))
			if !w.Peers[i].Reserved {
				w.pending = append(w.pending, Action{At: w.Peers[i].Start, Do: launch, A: i})
			}
		} else {
			w.pending = append(w.pending, Action{At: w.Spectators[i-len(w.Peers)].Start, Do: launch, A: i})
		}
		w.slots = append(w.slots, s)
	}
	w.schedule(w.Actions...)
}

func (w *world[I]) schedule(actions ...Action) {
	w.pending = append(w.pending, actions...)
	slices.SortStableFunc(w.pending, func(a, b Action) int { return cmp.Compare(a.At, b.At) })
}

func (w *world[I]) runUntil(end time.Duration) {
	for w.failure == nil {
		var next *process[I]
		at := end + 1
		for _, s := range w.slots {
			if p := s.process; p != nil && !p.dead && p.wake < at {
				next, at = p, p.wake
			}
		}
		for ; w.sampleAt <= w.now; w.sampleAt += sampleEvery {
			w.sample()
		}
		switch {
		case len(w.pending) > 0 && w.pending[0].At <= min(at, end):
			a := w.pending[0]
			w.now, w.pending = max(w.now, a.At), w.pending[1:]
			w.act(a)
		case next != nil:
			w.now = at
			next.tick()
		default:
			w.now = end
			return
		}
	}
}

func (w *world[I]) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3fs %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world[I]) failf(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("at %v: %s", w.now.Round(time.Millisecond), fmt.Sprintf(format, args...))
		w.logf("FAILED: %v", w.failure)
	}
}

func (w *world[I]) must(err error) {
	if err != nil {
		w.failf("%v", err)
	}
}
