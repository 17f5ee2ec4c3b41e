package pacer

import (
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/timesync"
)

// Wait decides a tick that could make a frame, unless pacing is by interval. It
// says to skip the tick, or gives the frames that the game is advised to wait.
func (p *Pacer) Wait() (skip bool, advice int) {
	// The further ahead, the closer together the waits, but never two running.
	tick := p.ticks.Now()
	since := tick - p.lastWait
	level := p.ahead <= 0 && since > 256
	if level || since < 3 || since < 10 && float64(since)*p.ahead < 8 {
		return false, 0
	}
	wanted := false
	for _, m := range p.members {
		// Every member is asked, since asking moves its estimate of drift along.
		if m.offset.Fresh(tick) && m.offset.WantsWait(tick) {
			wanted = true
		}
	}
	// A game that ignores the advice hears it again twice a second.
	const nagEvery = 30
	switch {
	case !wanted:
	case p.cfg.Pacing == contract.BySkipping:
		p.waited(1)
		return true, 0
	case p.advised == 0 || tick-p.advisedAt >= nagEvery:
		p.advised = max(int(p.ahead)/3, 1)
		p.advisedAt = tick
		return false, p.advised
	}
	return false, 0
}

// noticeWait sees, from the time since the last tick, whether the game has
// followed the advice to wait.
func (p *Pacer) noticeWait(gap time.Duration) {
	if missed := int((gap+p.tick/2)/p.tick) - 1; missed > 0 {
		p.ticks.Interrupt()
		followed := min(missed, p.advised)
		p.waited(followed)
		p.rate.Waited(followed)
		p.advised = 0
	}
}

func (p *Pacer) waited(frames int) {
	p.lastWait = p.ticks.Now()
	p.ahead -= float64(frames)
	p.report.Waits++
	for _, m := range p.members {
		m.offset.WeWaited(p.lastWait, frames)
	}
}

// Govern is Wait for pacing by interval: it sets the length of the next tick.
// depth is the number of frames that we are guessing.
func (p *Pacer) Govern(depth int) {
	fresh, sum := false, int(p.report.Offset)
	for _, m := range p.members {
		sum += int(m.Quality.PeerReport.Offset)
		fresh = fresh || m.offset.Fresh(p.ticks.Now())
	}
	if fresh {
		p.governor.Tick(p.mean, float64(sum)/256/float64(len(p.members)), p.ahead)
	} else {
		p.governor.Coast()
	}
	// Inputs that are later than the link explains will soon stall us. A few long
	// ticks are less noticeable than a freeze.
	const brakeFrames, perFrame = 3, 0.2
	p.usualDepth += (float64(depth) + 1 - p.usualDepth) / 128
	explained := max(p.cfg.Window-brakeFrames, p.cfg.Frames(p.reach())+1, int(p.usualDepth+0.5))
	p.brake = perFrame * float64(max(depth-explained, 0))
}

// reach is the longest that an input may take to get to any member.
func (p *Pacer) reach() (longest time.Duration) {
	for _, m := range p.members {
		longest = max(longest, timesync.Reach(&m.Quality.RTT))
	}
	return longest
}

// Interval is how long the game should take over this tick.
func (p *Pacer) Interval() time.Duration {
	if p.cfg.Pacing != contract.ByInterval {
		return p.tick
	}
	return p.tick + time.Duration(float64(p.tick)*(p.governor.Stretch()+p.brake))
}

// Lag is how many frames behind the others we count as level with them.
func (p *Pacer) Lag() int { return p.report.Lag }

// SetLag changes that, as our inputs' lead changes by as much.
func (p *Pacer) SetLag(frames int) {
	p.report.Lead = max(p.report.Lead+frames-p.report.Lag, 0)
	p.report.Lag = frames
}

// ChoosesDelay reports whether the input delay is automatic.
func (p *Pacer) ChoosesDelay() bool { return p.auto != nil }

// FixDelay ends that.
func (p *Pacer) FixDelay() { p.auto = nil }

// Delay is the automatic delay.
func (p *Pacer) Delay() int { return p.delay }

// ChangeDelay looks at the links, and returns by how much it has raised Delay.
func (p *Pacer) ChangeDelay(now time.Duration) (rise int) {
	const enoughSamples = 3
	var reach time.Duration
	relieved := false
	for _, m := range p.members {
		if m.Quality.RTT.Samples() < enoughSamples {
			return 0
		}
		its, eased := timesync.Relief(&m.Quality.RTT)
		reach = max(reach, its)
		relieved = relieved || eased
	}
	if p.auto.Depth == p.cfg.Window && len(p.members) > 0 {
		// An input may just miss the peer's tick. Here that is a stall, and not a deeper rollback.
		reach += p.tick
	}
	if relieved {
		rise = p.auto.Relieve(now, reach, p.delay) - p.delay
	} else {
		rise = p.auto.Update(now, reach, p.delay) - p.delay
	}
	p.delay += rise
	return rise
}
