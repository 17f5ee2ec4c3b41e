package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
)

// Players' pauses: how they come into a scenario, and the part of the oracle that checks them.

// pauseRules allows every pause of a scenario, and ends any that nobody resumes.
var pauseRules = rollback.PauseRules{Count: 20, Longest: 4 * time.Second}

// pausing is what the oracle remembers of one process's pause.
type pausing struct {
	// paused is set from a MatchPausedEvent, which is pausedBy, to its MatchResumedEvent. pausedAt is when that came.
	paused   bool
	pausedBy rollback.MatchPausedEvent
	pausedAt time.Duration
	// asked is set from a call of PauseMatch until its game has been told of a pause.
	asked bool
}

// addPauses gives some scenarios pauses among their faults. It has dice of its own, and leaves the rest as it is.
func (g *generator) addPauses(percent int) {
	own := &generator{Rand: rand.New(rand.NewPCG(g.Seed, 0x9a05e)), Scenario: g.Scenario}
	if !own.chance(percent) {
		return
	}
	faults := slices.Clone(g.Actions)
	for range 1 + own.IntN(2) {
		at := min(max(pick(own, faults...).At+own.between(0, 1000*ms)-700*ms, own.between(500*ms, 900*ms)), g.Heal)
		own.add(Action{At: at, Do: Pause, A: own.peer()})
		if own.chance(30) {
			own.add(Action{At: min(at+own.between(0, 60*ms), g.Heal), Do: Pause, A: own.peer()})
		}
		if own.chance(80) {
			own.add(Action{At: min(at+own.between(0, pick(own, 400*ms, 3000*ms)), g.Heal), Do: Resume, A: own.peer()})
		}
	}
	slices.SortStableFunc(g.Actions, func(a, b Action) int { return cmp.Compare(a.At, b.At) })
}

func (p *process[I]) pauseOrResume(verb Verb) {
	call := p.session.ResumeMatch
	if verb == Pause {
		call = p.session.PauseMatch
	}
	switch err := call(); {
	case err == nil:
		p.asked = verb == Pause && !p.paused
	case rollback.IsWaiting(err) && !p.playing(), errors.Is(err, rollback.ErrSessionEnded):
	case errors.Is(err, rollback.ErrInvalidRequest) && (p.player == nil || p.quit || p.world.called):
	default:
		p.failf("%s: %v", verb, err)
	}
}

func (p *process[I]) noticePause(e rollback.MatchPausedEvent) {
	if p.paused {
		p.failf("was told of a pause in a pause: %v", e)
	}
	p.world.result.MatchPauses++
	p.pausing = pausing{paused: true, pausedBy: e, pausedAt: p.world.now}
}

func (p *process[I]) noticeResume(e rollback.MatchResumedEvent) {
	if !p.paused || e.Frame != p.pausedBy.Frame {
		p.failf("was told out of turn that %v", e)
	}
	p.paused = false
}

// checkPause runs after each tick: a player who has been told of a pause stands on its frame, with every
// frame before it confirmed, and so does whoever it plays with. Nobody stands for longer than the rules allow.
func (p *process[I]) checkPause() {
	if !p.paused || !p.playing() || p.finished {
		return
	}
	w, s, f := p.world, p.session, p.pausedBy.Frame
	switch {
	case s.CurrentState() != rollback.StatePaused:
		p.failf("is %v in a pause", s.CurrentState())
	case s.CurrentFrame() != f || s.ConfirmedFrame() != f-1:
		p.failf("is at frame %d, with %d confirmed, in a pause at frame %d", s.CurrentFrame(), s.ConfirmedFrame(), f)
	case w.now-max(p.pausedAt, p.frozenUntil) > pauseRules.Longest+time.Second:
		p.failf("has been paused since %v", p.pausedAt)
	}
	for _, other := range p.companions() {
		q := other.process
		if q.playing() && q.paused && q.pausedBy.Frame == f && q.group() == p.group() && !slices.Equal(q.pausedBy.Handles, p.pausedBy.Handles) {
			p.failf("and %s disagree on who paused: %v and %v", q.name, p.pausedBy, q.pausedBy)
		}
	}
}

// checkPassing takes a frame that a player is about to play for the first time. If a pause stands there
// at another, and has stood at all the rest, then somebody must have ended it.
func (p *process[I]) checkPassing(f rollback.Frame) {
	if p.player == nil || !p.playing() || p.toldAt(f) {
		return
	}
	for _, other := range p.companions() {
		q := other.process
		if q != p && q.playing() && q.paused && q.pausedBy.Frame == f && q.group() == p.group() && p.inTouchWithAll() && p.world.untroubled() && !q.pauserDied() {
			p.failf("played frame %d, where %s stands in a pause that it was not told of", f, q.name)
		}
	}
}

// pauserDied reports whether the session that made its pause is gone, which ends that before anybody is told of a loss.
func (p *process[I]) pauserDied() bool {
	return slices.ContainsFunc(p.world.slots, func(s *slot[I]) bool {
		return s.handles.Has(base.Handle(p.pausedBy.Handles[0])) && (s.runs > 1 || s.process.dead)
	})
}

func (p *process[I]) toldAt(f rollback.Frame) bool {
	return p.pausedBy.Handles != nil && p.pausedBy.Frame == f
}

// untroubled reports whether no player has come or gone, which ends a pause at some before others have stood in it.
func (w *world[I]) untroubled() bool { return w.result.Losses == 0 && w.result.Joins == 0 && !w.called }

// pauseTrouble is rule 3 for PauseMatch.
func (p *process[I]) pauseTrouble() string {
	if p.asked && p.world.untroubled() && p.world.Expect == ExpectNoLoss {
		return fmt.Sprintf("has called PauseMatch, and plays on at frame %d", p.session.CurrentFrame())
	}
	return ""
}
