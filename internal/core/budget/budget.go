// Package budget keeps the work of a tick within a limit. The times of the game's requests and the depth of
// the guesses go in. How often to save, and how much input delay to add, come out. It has no clock.
package budget

import "time"

// Kind is a kind of request.
type Kind uint8

// The kinds, in the order of the public ones.
const (
	Save Kind = iota
	Load
	Step
)

// Config is what a Budget may do.
type Config struct {
	// Limit is the longest that a tick's requests may take. With 0, only the spacing is chosen.
	Limit time.Duration
	// MostDelay bounds the frames that may be added.
	MostDelay int
	// MaySpace allows a spacing above 1.
	MaySpace bool
	// These are the session's.
	Window, Runahead int
	Sparse           bool
}

// A Plan is what a Budget has chosen.
type Plan struct {
	// Spacing is the frames from one save to the next, and Delay those that are added to the input delay.
	Spacing, Delay int
	// Over is set if a tick can take longer than the limit all the same.
	Over bool
}

// A Report is a plan with its reasons.
type Report struct {
	Plan
	Costs
	Limit time.Duration
	// Depth is that of a rollback without the plan's delay. Longest is the work of a tick with it.
	Depth   int
	Longest time.Duration
}

// A player feels every change of the delay. So a rise needs three periods that agree, and a fall more:
// many more if it is slight or leaves nothing to spare, or if the load has been coming back.
const (
	// Period is how long requests are timed for one decision.
	Period = 500 * time.Millisecond

	riseAfter       = 3  // periods
	fallAfter       = 4  // periods
	slightFallAfter = 16 // periods
	spareShare      = 10 // of the limit

	// A rise so soon after a fall doubles the wait for the next, up to a factor. Calm for so long undoes that.
	regretWithin = 20 * time.Second
	mostWariness = 8
	calmAfter    = 2 * time.Minute

	// rampTicks is the ticks with a frame between two steps of the delay, so that the game never stands for two.
	rampTicks = 2
)

// Budget is one session's.
type Budget struct {
	cfg  Config
	plan Plan

	meters    [Step + 1]meter
	depths    depths
	periodEnd time.Duration
	leastSave time.Duration

	// These are of the last period.
	costs Costs
	depth int
	// loadShares is a load over a save, in the last two periods that had one.
	loadShares [2]float64

	rise, fall, slightFall streak
	// contrary counts the periods running that have said the opposite of plan.Over.
	contrary int
	// lastBest is the spacing that the last period asked for.
	lastBest int
	wariness int
	// cameBackAt is when the load last rose, or returned during the wait for a fall.
	cameBackAt, fellAt time.Duration
	hasFallen          bool

	// delay follows that of the plan, and rested counts the ticks since it moved.
	delay, rested int
}

// A streak is the periods running that have asked for a change, and the least that they asked for.
type streak struct{ periods, frames int }

// New returns a budget that has timed nothing.
func New(cfg Config) *Budget {
	return &Budget{cfg: cfg, plan: Plan{Spacing: 1}, loadShares: [2]float64{1, 1}, wariness: 1}
}

// Spent takes the time of one request.
func (b *Budget) Spent(kind Kind, d time.Duration) { b.meters[kind].add(d) }

// SaveTakes says that a save takes at least so long, whatever the clock shows.
func (b *Budget) SaveTakes(least time.Duration) { b.leastSave = least }

// Spacing is the frames from one save to the next.
func (b *Budget) Spacing() int { return b.plan.Spacing }

// Planned is the frames that are to be added to the input delay.
func (b *Budget) Planned() int { return b.plan.Delay }

// Delay is the frames to add to the input delay in this tick. It moves towards the plan's by one at a time.
func (b *Budget) Delay() int { return b.delay }

// FixDelay takes back all that has been added, and adds no more.
func (b *Budget) FixDelay() {
	b.cfg.MostDelay = 0
	b.planDelay(0)
	b.delay = 0
}

// Report returns the plan, with the last period's measurements.
func (b *Budget) Report() Report {
	longest := b.longest(b.depth-b.plan.Delay, b.plan.Spacing)
	return Report{Plan: b.plan, Costs: b.costs, Limit: b.cfg.Limit, Depth: max(b.depth, 0), Longest: longest}
}

// Tick takes a tick that has played a new frame. depth is how deep the next rollback could be if no
// delay had been added. It reports whether the plan has changed.
func (b *Budget) Tick(now time.Duration, depth int) (changed bool) {
	b.ramp()
	if b.depths.count == 0 {
		b.periodEnd = now + Period
	}
	b.depths.add(depth)
	const enough = 4
	if now < b.periodEnd || b.depths.count < enough {
		return false
	}
	was := b.plan
	b.measure()
	if b.cfg.Limit > 0 {
		b.chooseDelay(now)
	}
	b.chooseSpacing(b.plan != was)
	return b.plan != was
}

// chooseSpacing follows any other change at once. Alone it needs two periods that agree, and no other change in sight.
func (b *Budget) chooseSpacing(atOnce bool) {
	best := b.spacingFor(b.depth - b.plan.Delay)
	if atOnce || best == b.lastBest && b.rise.periods == 0 && (b.plan.Over || b.contrary == 0) {
		b.plan.Spacing = best
	}
	b.lastBest = best
}

func (b *Budget) ramp() {
	b.rested = min(b.rested+1, rampTicks)
	if b.delay != b.plan.Delay && b.rested == rampTicks {
		b.delay += min(max(b.plan.Delay-b.delay, -1), 1)
		b.rested = 0
	}
}

func (b *Budget) chooseDelay(now time.Duration) {
	needed, fits := b.leastDelay(b.cfg.Limit)
	ample, _ := b.leastDelay(b.cfg.Limit - b.cfg.Limit/spareShare)
	if b.fall.periods >= fallAfter && ample >= b.plan.Delay {
		b.cameBackAt = now
	}
	if now-b.cameBackAt > calmAfter {
		b.wariness = 1
	}
	delay := b.plan.Delay
	b.rise.extend(needed-delay, 1)
	b.fall.extend(delay-ample, min(max(delay, 1), 2))
	b.slightFall.extend(delay-needed, 1)
	switch {
	case b.rise.periods >= riseAfter:
		b.raise(now, b.rise.frames)
	case b.fall.periods >= fallAfter*b.wariness:
		b.lower(now, b.fall.frames)
	case b.slightFall.periods >= slightFallAfter*b.wariness:
		b.lower(now, b.slightFall.frames)
	}
	b.judge(fits)
}

// extend counts one more period if that asks for at least so many frames, and else ends the streak.
func (s *streak) extend(frames, least int) {
	switch {
	case frames < least:
		*s = streak{}
	case s.periods < 2: // the first may have seen only a part of the change
		*s = streak{s.periods + 1, frames}
	default:
		*s = streak{s.periods + 1, min(s.frames, frames)}
	}
}

func (b *Budget) raise(now time.Duration, frames int) {
	if b.hasFallen && now-b.fellAt < regretWithin {
		b.wariness = min(2*b.wariness, mostWariness)
	}
	b.planDelay(b.plan.Delay + frames)
	b.cameBackAt = now
	b.hasFallen = false
}

func (b *Budget) lower(now time.Duration, frames int) {
	b.planDelay(b.plan.Delay - frames)
	b.fellAt = now
	b.hasFallen = true
}

func (b *Budget) planDelay(frames int) {
	b.plan.Delay = frames
	b.rise, b.fall, b.slightFall = streak{}, streak{}, streak{}
}

// judge changes Over once enough periods running have said so.
func (b *Budget) judge(fits bool) {
	b.contrary++
	if fits != b.plan.Over {
		b.contrary = 0
	}
	if b.plan.Over && b.contrary >= fallAfter*b.wariness || !b.plan.Over && b.contrary >= riseAfter {
		b.plan.Over = !b.plan.Over
		b.contrary = 0
	}
}
