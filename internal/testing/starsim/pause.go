package starsim

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rollback/rollback"
)

// Players' pauses: how they come into a scenario, and the part of the oracle that checks them.

// longestPause ends a generated pause that nobody resumes.
const longestPause = 4 * time.Second

// Call is one of PauseMatch, or of ResumeMatch.
type Call struct {
	Seat   int
	At     time.Duration
	Resume bool
}

// pausing is what the oracle remembers of one process's pause.
type pausing struct {
	// Paused is the pause that its game has been told of, until it is told of the end. pausedAt is when that came.
	Paused   *rollback.MatchPausedEvent
	pausedAt time.Duration
	// stoodAt is the frames of all its pauses.
	stoodAt []rollback.Frame
	// asked is set by a call of PauseMatch, and cleared by one of ResumeMatch.
	asked bool
}

// addPauses gives some scenarios pauses among their faults. It has dice of its own, and leaves the rest as it is.
func (s *Scenario) addPauses(chance float64) {
	d := dice{rand.New(rand.NewPCG(s.Seed, 3))}
	if !d.chance(chance) || len(s.Faults) == 0 {
		return
	}
	s.Pauses = rollback.PauseRules{Count: 20, Longest: longestPause}
	for range 1 + d.IntN(2) {
		at := max(oneOf(d, s.Faults...).At+d.millis(-900, 400), d.millis(400, 900))
		s.Calls = append(s.Calls, Call{Seat: d.IntN(len(s.Seats)), At: at})
		if d.chance(0.3) {
			s.Calls = append(s.Calls, Call{Seat: d.IntN(len(s.Seats)), At: at + d.millis(0, 60)})
		}
		if d.chance(0.8) {
			s.Calls = append(s.Calls, Call{Seat: d.IntN(len(s.Seats)), At: at + d.millis(0, oneOf(d, 500, 3000)), Resume: true})
		}
	}
	// A call may get through only when the faults are over.
	for _, c := range s.Calls {
		s.Length = max(s.Length, c.At)
	}
	s.Length += longestPause
}

func (w *World) makeCalls() {
	for i, c := range w.Calls {
		if w.called[i] || w.Now < c.At {
			continue
		}
		w.called[i] = true
		if p := w.Seated[c.Seat]; p != nil && p.alive() {
			p.call(c)
		}
	}
}

func (p *Process) call(c Call) {
	call := p.Session.PauseMatch
	if c.Resume {
		call = p.Session.ResumeMatch
	}
	switch err := call(); {
	case err == nil:
		p.asked = !c.Resume
	case rollback.IsWaiting(err):
	case errors.Is(err, rollback.ErrInvalidRequest) && (p.leaving || p.w.FinishOdds > 0):
	default:
		p.w.problem("%v: %+v: %v", p, c, err)
	}
}

func (p *Process) noticePause(event rollback.Event) {
	switch e := event.(type) {
	case rollback.MatchPausedEvent:
		if p.Paused != nil && e.Frame <= p.Paused.Frame {
			p.w.problem("%v was told in a pause that %v", p, e)
		}
		p.Paused = &e
		p.pausedAt = p.w.Now
		p.stoodAt = append(p.stoodAt, e.Frame)
	case rollback.MatchResumedEvent:
		if p.Paused == nil || e.Frame < p.Paused.Frame {
			p.w.problem("%v was told out of turn that %v", p, e)
		}
		p.Paused = nil
	}
}

// checkPause runs after each tick: whoever is paused stands on the pause's frame, with every frame before it
// confirmed. One whose line is bad may have guessed further, and then the others must come up to it.
func (p *Process) checkPause() {
	w, s := p.w, p.Session
	if p.Paused == nil || s.CurrentState() != rollback.StatePaused || !w.honest(p.Seat) || p.Seat == spectator && w.BroadcastDelay > 0 {
		return
	}
	switch f := p.Paused.Frame; {
	case s.CurrentFrame() != f && (w.healthy(p.Seat) && p.Seat != spectator && w.Window == 0 || w.Now > w.Length+time.Second && w.Now-p.pausedAt > time.Second):
		w.problem("%v is not on the frame of its pause, %d", p, f)
	case w.healthy(p.Seat) && p.Seat != spectator && s.ConfirmedFrame() < f-1:
		w.problem("%v has confirmed only frame %d in a pause at %d", p, s.ConfirmedFrame(), f)
	case w.healthy(p.Seat) && p.Seat != spectator && w.Now-p.pausedAt > p.Paused.Remaining+time.Second:
		w.problem("%v has been paused since %v", p, p.pausedAt)
	}
}

// checkPauses: the healthy have all stood in the same pauses, and a healthy player's call has had its effect.
func (w *World) checkPauses() {
	var first *Process
	for _, p := range w.Processes {
		if p.Seat == spectator || !w.healthy(p.Seat) || !p.alive() {
			continue
		}
		undisturbed := !w.has(func(f Fault) bool {
			return f.Kind != Watch && slices.ContainsFunc(w.Calls, func(c Call) bool { return c.Seat == f.Seat })
		})
		if p.asked && len(p.stoodAt) == 0 && undisturbed {
			w.problem("%v called PauseMatch, and was never paused", p)
		}
		if first == nil {
			first = p
		}
		if undisturbed && len(w.Faults) == 1 && !slices.Equal(p.stoodAt, first.stoodAt) {
			w.problem("%v was paused at the frames %v, and %v at %v", p, p.stoodAt, first, first.stoodAt)
		}
	}
}
