package starsim

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback"
)

// Play runs a scenario to its end, and returns what the oracle finds. trace may be nil.
func Play(s Scenario, trace io.Writer) (*World, error) {
	w := New(s)
	w.trace = trace
	if s.FinishOdds > 0 {
		w.runToResult()
		return w, w.Check()
	}
	w.Run(w.Length + Settle)
	// A player who leaves, or garbles its entry, before the arbiter knows it is waited for.
	if w.frame == 0 && w.has(func(f Fault) bool { return f.Kind == Leave || f.Kind == Mangle }) {
		w.Run(w.Now + syncTimeout + Settle)
	}
	// A takeover, and a repair after it, have waits of their own.
	if w.befalls(0, Die) || w.has(func(f Fault) bool { return f.Kind == Corrupt || f.Kind == Forge || f.Kind == Lie }) {
		w.Run(w.Now + Settle)
	}
	return w, w.Check()
}

// runToResult plays until the faults are over and every session has ended, or should have.
func (w *World) runToResult() {
	const longest = 90 * time.Second
	w.Run(w.Length + w.tick())
	for len(w.problems) == 0 && w.Now < w.Length+longest && slices.ContainsFunc(w.Processes, func(p *Process) bool { return !p.dead && !p.ended }) {
		w.Run(w.Now + w.tick())
	}
}

// Check holds a match whose faults are over to the arbiter's promises.
func (w *World) Check() error {
	w.checkVerified()
	for _, p := range w.Processes {
		if w.Chat && w.honest(p.Seat) {
			w.checkChat(p)
		}
	}
	switch {
	case len(w.problems) > 0:
	case w.FinishOdds > 0:
		w.checkResults()
	default:
		w.checkEnds()
	}
	if len(w.problems) == 0 && w.FinishOdds == 0 {
		w.checkPauses()
		truth := w.checkLog()
		for _, p := range w.Processes {
			if w.honest(p.Seat) && truth != nil {
				w.checkInputs(p, truth)
				w.checkPresses(p, truth)
				w.checkState(p, truth)
				w.checkHealth(p)
			}
		}
	}
	if len(w.problems) == 0 {
		return nil
	}
	return fmt.Errorf("seed %d: %s\n%v", w.Seed, strings.Join(w.problems[:min(len(w.problems), 3)], "\n"), w.Scenario)
}

func (p *Process) alive() bool { return !p.dead && p.Session.CurrentState() != rollback.StateEnded }

// outvotable reports whether those who are wrong on purpose may at times be the only ones who vote.
func (w *World) outvotable() bool {
	wrong := w.has(func(f Fault) bool { return f.Kind == Corrupt || f.Kind == Lie || f.Kind == Mangle })
	return wrong && !w.healthy(0)
}

// checkEnds: nothing ends a session but its own choice, and everyone else is playing again.
func (w *World) checkEnds() {
	for _, p := range w.Processes {
		err := p.Session.Err()
		switch {
		case p.dead || !w.honest(p.Seat):
		case p.leaving && !p.alive() && err == nil:
		case p.kicked && errors.Is(err, rollback.ErrRefused):
		case errors.Is(err, rollback.ErrHostLost) && w.missedTakeover(p):
		case errors.Is(err, rollback.ErrMismatchedChecksum) && w.outvotable():
		case errors.Is(err, rollback.ErrMismatchedChecksum) && w.InPlace && w.Repair && p.corruptAt > 0: // no snapshot can repair it
		case p.leaving || p.kicked || !p.alive():
			w.problem("%v: leaving %v, kicked %v", p, p.leaving, p.kicked)
		case p.Seat != spectator && w.Now-p.presentAt > time.Second:
			w.problem("%v has not played since %v", p, p.presentAt)
		case p.Seat == spectator && w.behind(p) > time.Second+w.BroadcastDelay:
			w.problem("%v is %v behind", p, w.behind(p))
		case p.Seat == spectator && w.behind(p) < w.BroadcastDelay-w.tick():
			w.problem("%v is only %v behind", p, w.behind(p))
		}
	}
}

func (w *World) behind(p *Process) time.Duration {
	return time.Duration(w.frame-p.Session.CurrentFrame()) * w.tick()
}

// missedTakeover reports whether a process may have held log that its successor never got:
// because it was away itself or, for a spectator, because the player who had as much was.
func (w *World) missedTakeover(p *Process) bool {
	return w.befalls(0, Die) && w.has(func(f Fault) bool {
		return f.Kind < Die && (f.Seat == p.Seat || p.Seat == spectator || f.Kind >= Pause)
	})
}

// checkLog: there is one log. It returns the longest.
func (w *World) checkLog() (truth *Process) {
	for _, p := range w.Processes {
		if p.alive() && p.Seat != spectator && w.honest(p.Seat) && p.row(0) != nil && (truth == nil || p.confirmed > truth.confirmed) {
			truth = p
		}
	}
	for _, p := range w.Processes {
		if truth == nil {
			break
		}
		for f := range min(p.confirmed, truth.confirmed) + 1 {
			row, want := p.row(f), truth.row(f)
			if row != nil && want != nil && !slices.Equal(row, want) && !w.undone(p, f) {
				w.problem("%v has %v in frame %d, and %v has %v", p, row, f, truth, want)
				break
			}
		}
	}
	return truth
}

// undone reports whether a frame may have been decided again by a successor that a process never reached.
func (w *World) undone(p *Process, f rollback.Frame) bool {
	return !p.alive() && slices.ContainsFunc(w.takeovers, func(first rollback.Frame) bool { return f >= first && int(p.confirmed-first) < 10*w.FPS })
}

// checkPresses: the log holds each press once and in order, and none is lost.
func (w *World) checkPresses(p, truth *Process) {
	for _, handle := range p.handles {
		var logged []uint32
		for f := range truth.confirmed + 1 {
			row := truth.row(f)
			if row == nil {
				return
			}
			press := row[handle].Press
			if press > 0 && (len(logged) > 0 && press <= logged[len(logged)-1] || press > w.presses[handle]) {
				w.problem("player %d has press %d again, or out of order, in frame %d", handle, press, f)
				return
			}
			if press > 0 {
				logged = append(logged, press)
			}
		}
		onTheirWay := 12
		if delay, _ := p.Player.InputDelay(handle); p.w.Lockstep {
			onTheirWay += delay / 10
		}
		for _, press := range p.pressed[handle][:max(len(p.pressed[handle])-onTheirWay, 0)] {
			if _, found := slices.BinarySearch(logged, press); !found && p.alive() {
				w.problem("%v: press %d of player %d was lost", p, press, handle)
				return
			}
		}
	}
}

// checkInputs: the log holds only what a player gave, in order; and all of it, if that was
// commands or the player was healthy.
func (w *World) checkInputs(p, truth *Process) {
	for _, handle := range p.handles {
		var logged []uint32
		last := uint32(0)
		for f := range truth.confirmed + 1 {
			row := truth.row(f)
			if row == nil {
				return // the truth has a gap, from a snapshot
			}
			switch serial := row[handle].Serial; {
			case serial == 0 || serial == last && !w.Commands:
			case serial <= last || serial > w.serials[handle]:
				w.problem("player %d has input %d after %d, in frame %d", handle, serial, last, f)
				return
			default:
				last = serial
				logged = append(logged, serial)
			}
		}
		given := p.given[handle]
		owed := p.alive() && (w.Commands || w.healthy(p.Seat))
		onTheirWay := w.FPS / 2
		if delay, _ := p.Player.InputDelay(handle); w.Lockstep {
			onTheirWay = max(onTheirWay, delay+w.FPS/10)
		}
		for i := 0; owed && i < len(given)-onTheirWay; i++ {
			if _, found := slices.BinarySearch(logged, given[i]); !found {
				w.problem("%v: input %d of player %d was never played", p, given[i], handle)
				return
			}
		}
	}
}

// checkState: everyone has the same state, unless it went wrong and cannot be repaired.
func (w *World) checkState(p, truth *Process) {
	corrupted := w.has(func(f Fault) bool { return f.Kind == Corrupt })
	if !p.alive() || corrupted && !w.Repair {
		return
	}
	f := min(p.confirmed, truth.confirmed)
	if p.row(f) != nil && p.frames[f].digest != truth.frames[f].digest || p.State.Closure == "forged" && !w.forgerAlone() {
		w.problem("%v differs from %v after frame %d", p, truth, f)
	}
	if p.Seat != spectator && w.SumInterval > 0 && !p.verifies() {
		w.problem("%v has verified only frame %d", p, p.Player.LastVerifiedFrame())
	}
}

// forgerAlone reports whether a forger may be the only one to give a state.
func (w *World) forgerAlone() bool { return !w.healthy(0) }

func (p *Process) verifies() bool {
	w := p.w
	spoiled := w.has(func(f Fault) bool { return f.Kind == Mangle }) && len(w.Seats) == 2
	// The survivor of a tie has nobody to settle it with.
	alone := !slices.ContainsFunc(w.Processes, func(other *Process) bool { return other != p && other.Seat != spectator && other.alive() })
	doubted := alone && len(EventsOf[rollback.DesyncDetectedEvent](p)) > 0
	return spoiled || doubted || w.mayLackVerified() || int(p.confirmed-p.Player.LastVerifiedFrame()) < 3*w.FPS+w.SumInterval
}

// mayLackVerified reports whether a successor may have gone on without most of those who could verify a frame before it.
func (w *World) mayLackVerified() bool {
	late := 0
	for _, p := range w.Processes {
		gone := p.dead || p.leaving || p.kicked || errors.Is(p.Session.Err(), rollback.ErrHostLost)
		if p.Seat != spectator && (gone || !w.honest(p.Seat)) {
			late++
		}
	}
	return w.befalls(0, Die) && (2*late >= len(w.Seats)-w.Open || w.Restarts && (late > 0 || w.diedEarly))
}

// checkHealth: a healthy player never stalls and has no input replaced, whatever the others do.
func (w *World) checkHealth(p *Process) {
	if p.Seat == spectator || !w.healthy(p.Seat) {
		return
	}
	if replaced := EventsOf[rollback.InputReplacedEvent](p); len(replaced) > 0 {
		w.problem("%v: %v", p, replaced[0])
	}
	// A game that fixes a short window has chosen to stall.
	if stalls := p.Player.Stats().Stalls; stalls > 0 && (w.Window == 0 || w.Window > 60 || w.Lockstep) {
		w.problem("%v stalled for %d ticks", p, stalls)
	}
	if len(EventsOf[rollback.SnapshotLoadedEvent](p)) > 0 && p.Seat == 0 {
		w.problem("%v was repaired", p)
	}
}
