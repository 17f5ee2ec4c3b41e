package rollback

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/budget"
	"github.com/rollback/rollback/internal/core/contract"
)

// WithFrameBudget has a P2P session keep the saves, loads and steps of each tick within so much time. Give it
// what a frame leaves after drawing. The session times them by its own clock, and chooses how often to save and the least
// input delay that makes the deepest rollback fit: at most half a second, on top of the game's own. Only this player feels
// that delay, and it is given back when the load has gone. Each choice is a [FrameBudgetEvent].
//
// [SessionBuilder.WithSaveMode] takes the first choice away, and [P2PSession.SetInputDelay] the second. A loop without [Tick] or
// [Fulfill] must call [P2PSession.Spent]. The default is 0, for no budget.
func (b *SessionBuilder[I, S]) WithFrameBudget(limit time.Duration) *SessionBuilder[I, S] {
	b.frameBudget = limit
	return b
}

// FrameBudgetEvent reports what a session has done to keep within [SessionBuilder.WithFrameBudget], and why.
type FrameBudgetEvent struct {
	Budget time.Duration
	// Step, Save and Load are what one of each takes. Depth is that of a rollback, without AddedDelay.
	Step, Save, Load time.Duration
	Depth            int
	// AddedDelay is the frames on top of the game's own input delay. SaveInterval is those from one save to the next.
	AddedDelay, SaveInterval int
	// Longest is what a tick may take with those. Fits is false if nothing that the session may do brings that within Budget,
	// and for 2 s or more after that.
	Longest time.Duration
	Fits    bool

	_ struct{}
}

func (e FrameBudgetEvent) String() string {
	round := func(d time.Duration) time.Duration { return d.Round(10 * time.Microsecond) }
	saves, verdict := "every frame", "the budget is"
	if e.SaveInterval > 1 {
		saves = fmt.Sprintf("one frame in %d", e.SaveInterval)
	}
	switch {
	case e.Fits:
	case e.Longest > e.Budget:
		verdict = "nothing more can be done to fit the budget of"
	default:
		verdict = "until a moment ago nothing could fit the budget of"
	}
	return fmt.Sprintf("a step takes %v, a save %v and a load %v, and rollbacks would be of %s: with %s of input delay added and %s saved, a tick takes up to %v; %s %v",
		round(e.Step), round(e.Save), round(e.Load), countFrames(e.Depth), countFrames(e.AddedDelay), saves, round(e.Longest), verdict, round(e.Budget))
}

func (FrameBudgetEvent) event() {}

func budgetEvent(r *budget.Report) FrameBudgetEvent {
	return FrameBudgetEvent{
		Budget: r.Limit, Step: r.Step, Save: r.Save, Load: r.Load, Depth: r.Depth,
		AddedDelay: r.Delay, SaveInterval: r.Spacing, Longest: r.Longest, Fits: !r.Over,
	}
}

// Spent gives the time that the game took over one request, to the frame budget and the timeline.
// [Tick] and [Fulfill] do that themselves.
func (s *P2PSession[I, S]) Spent(kind RequestKind, d time.Duration) {
	if kind <= AdvanceFrame {
		s.net.game.spent(kind, d)
	}
}

const (
	// mostAddedDelay bounds what a budget adds.
	mostAddedDelay = 500 * time.Millisecond
	// Tick spaces the saves of a state that has largeState bytes even without a budget. No machine compares
	// more than fastestCompare of them in a nanosecond, which is all that is known if the clock is virtual.
	largeState     = 1 << 20
	fastestCompare = 32
	// untimedTicks is how long a session with a budget waits for the first request to be timed.
	untimedTicks = 120
)

// thrift is what a P2P session needs to spare the game work.
type thrift struct {
	cfg budget.Config
	// inTick is set from the start of Tick to its AdvanceFrame.
	inTick bool
	// played counts the ticks with a new frame, up to untimedTicks.
	played int
}

func (b *SessionBuilder[I, S]) newThrift(cfg *contract.Config) thrift {
	delay := cfg.Delay
	if cfg.AutoDelay != nil {
		delay = cfg.AutoDelay.Max
	}
	most := min(cfg.Frames(mostAddedDelay), mostDelay(cfg.Window, cfg.QueueLength)-delay)
	if cfg.Window == 0 {
		most = 0
	}
	return thrift{cfg: budget.Config{
		Limit: b.frameBudget, MostDelay: most, MaySpace: !b.saveMode.set && cfg.Window > 0, Window: cfg.Window, Runahead: b.runahead, Sparse: cfg.Sparse,
	}}
}

// advanceSparing is the network's advance, without the saves that the game can do without.
func (s *P2PSession[I, S]) advanceSparing() ([]Request[I, S], error) {
	g, d := s.net.game, s.net.driver
	s.thrift.inTick = false
	spacing := 1
	if g.budget == nil && s.thrift.cfg.MaySpace && g.vault.Size() >= largeState {
		g.timeFor(budget.New(s.thrift.cfg))
	}
	if g.budget != nil {
		spacing = g.budget.Spacing()
	}
	before := d.Current()
	d.SetSpacing(spacing)
	requests, err := s.net.advance()
	d.SetSpacing(0)
	if g.budget != nil && d.Current() > before && s.CurrentState() == StateRunning && !d.HasStop() {
		s.followBudget()
	}
	return requests, err
}

// followBudget ends a tick that has a new frame.
func (s *P2PSession[I, S]) followBudget() {
	g, d, added := s.net.game, s.net.driver, s.player.AddedDelay()
	if s.thrift.cfg.Limit == 0 {
		g.budget.SaveTakes(time.Duration(g.vault.Size() / fastestCompare))
		g.budget.Tick(s.net.elapsed, d.Depth())
		return
	}
	s.checkTimed()
	was := g.budget.Planned()
	if g.budget.Tick(s.net.elapsed, d.Depth()+added) {
		report := g.budget.Report()
		s.net.Event(contract.Event{Kind: contract.BudgetChanged, Budget: &report})
		if local := s.cfg.Local; report.Delay != was {
			s.net.Event(contract.Event{Kind: contract.DelayChanged, Handles: local.List(), Count: d.Delay(local.First()) - added + report.Delay})
		}
	}
	s.player.AddDelay(g.budget.Delay())
}

// checkTimed tells the game, once, if its budget has nothing to go by.
func (s *P2PSession[I, S]) checkTimed() {
	if s.thrift.played == untimedTicks {
		return
	}
	s.thrift.played++
	if s.thrift.played == untimedTicks && !s.net.game.everTimed {
		s.net.report.here(SeverityWarning, ViolationConfiguration, s.CurrentFrame(),
			"the frame budget does nothing, since no request has been timed; carry them out with Tick or Fulfill, or call Spent for each")
	}
}

// timing is who wants to know how long the game takes over its requests.
type timing struct {
	clock    func() time.Time
	timeline *Timeline      // may be nil
	budget   *budget.Budget // may be nil
	// timed is set if either is there, and everTimed once they have been told anything.
	timed, everTimed bool
}

func (t *timing) timeFor(b *budget.Budget) {
	t.budget = b
	t.timed = true
}

func (t *timing) spent(kind RequestKind, d time.Duration) {
	t.everTimed = true
	t.timeline.Spent(kind, d)
	if t.budget != nil {
		t.budget.Spent(budget.Kind(kind), d)
	}
}
