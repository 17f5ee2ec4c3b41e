package mesh

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// The errors that mean "not yet" are made once, since they come every frame.
var (
	errPacing      = fmt.Errorf("%w: one tick, to let a slower peer catch up", base.ErrPredictionThreshold)
	errLengthening = fmt.Errorf("%w: one tick, to raise the input delay", base.ErrPredictionThreshold)
	errLate        = session.WaitErrors("%w: for the input of player %d")
)

// Begin starts a poll. The time never decreases.
func (p *Player) Begin(now time.Duration) {
	p.clock.Begin(now)
	p.readiness.BeginPoll(p.phase)
	p.readiness.NoteStop(p.driver)
}

// AddInput takes the input of a local player that wants one.
func (p *Player) AddInput(handle base.Handle, input []byte) { p.driver.AddLocal(handle, input) }

// Poll ends a poll between two ticks: it runs the timers and sends what is due.
func (p *Player) Poll() {
	leaving := p.phase.Departing()
	p.update()
	local, now := &p.links.Local, p.clock.Now()
	if p.phase.Started() {
		p.pacer.Idle(now - p.tickedAt)
	}
	// Between two ticks of a match with nothing but inputs to send, nothing is
	// due, unless ticks are too far apart to time the keep-alives.
	if leaving || now >= p.linksAt || local.Tick > local.Idle/4 || now-p.tickedAt >= local.Tick*3/2 {
		p.links.Flush(p.phase, leaving) // a leaver has no next tick to wait for
	}
}

// Advance ends a poll by making this tick's requests and sending its packets.
// It may make requests although it returns an error, which then only says why
// they hold no new frame.
func (p *Player) Advance() error {
	if !p.phase.Started() {
		p.readiness.AdvancedIn(p.State())
	}
	p.update()
	err := p.tick()
	p.links.Flush(p.phase, true)
	p.tickedAt = p.clock.Now()
	return err
}

func (p *Player) tick() error {
	switch p.phase {
	case session.Ended:
		return nil
	case session.Starting, session.Withdrawn:
		return session.ErrShakingHands
	case session.Joining:
		p.members.CatchUp()
		return session.ErrCatchingUp
	}

	// After the last frame there is only its state to save.
	if p.driver.Finished() {
		p.driver.SaveFinal()
		return session.ErrFinishing
	}

	// Our input goes to the others, whether or not a frame follows.
	from, next, notices := p.members.Publish()
	p.pacer.Begin(p.clock.Now()-p.tickedAt, from, next)
	p.apply(notices)

	// A repair takes the whole tick.
	if p.continueRepair() {
		p.pacer.Hold()
		return session.ErrCatchingUp
	}
	p.driver.SaveIfWanted()

	if p.driver.Stopped() && !p.phase.Departing() {
		return p.standBy()
	}

	// The phase and the local players must allow a frame.
	if err := p.readiness.Check(p.phase, p.driver); err != nil {
		p.cannotPlay(err)
		return err
	}
	if next > from {
		p.pacer.Measure(p.driver.Current())
	}

	// So must the other players: by their inputs, and by their pace.
	if p.driver.HasStop() && !p.unaware().Empty() {
		p.pacer.Stall()
		p.noteStall(p.unaware)
		return errPauseUnanswered
	}
	if p.owedDelay > 0 {
		p.owedDelay--
		p.driver.Lengthen()
		p.pacer.Stall()
		return errLengthening
	}
	if !p.driver.CanAdvance() {
		p.stats.Stalls++
		p.pacer.Stall()
		p.noteStall(p.members.Awaits)
		return errLate[p.driver.Slowest()]
	}
	p.endStall()
	if p.pacer.ChoosesDelay() && !p.driver.HasStop() {
		p.adjustDelay()
	}
	if p.pace() {
		p.stats.Skips++
		return errPacing
	}
	if p.wantedLag != p.pacer.Lag() && !p.driver.HasStop() {
		return p.changeLag()
	}

	// Roll back if a guess was wrong, and play one frame.
	p.stats.CountRollback(p.driver.Advance())
	return nil
}

// update takes what the game has played, and runs the machines if one is due.
func (p *Player) update() {
	// After a goodbye nothing more is confirmed, so that it names the last frame.
	if p.phase.Started() && !p.phase.SaidGoodbye() {
		compared, err := p.driver.CollectAll(p.verifier)
		if compared {
			p.serviceAt = session.AtOnce
		}
		if err != nil {
			p.End(err)
		}
	}
	if p.clock.Now() >= p.serviceAt && p.phase != session.Ended {
		p.service()
	}
}

// service runs every machine once.
func (p *Player) service() {
	p.serviceAt = session.Never
	p.serviceChannels()
	p.apply(p.members.Watch())
	if p.phase != session.Ended {
		p.servicePause()
	}
	if p.phase != session.Joining && p.phase != session.Ended {
		p.compare()
		p.feed.Archive()
		p.feed.Watch()
		p.feedCandidates()
		p.apply(p.members.Admit())
	}
	if p.phase != session.Ended && !p.phase.SaidGoodbye() {
		p.conclude()
	}
	if p.phase.Departing() {
		p.continueLeaving()
	}
	p.linksAt = p.links.Deadline(p.members.Count())
	p.serviceAt = min(p.serviceAt, p.linksAt, p.members.Deadline(), p.repair.Deadline(), p.verifier.Deadline(), p.feed.Deadline(), p.pause.Deadline())
}

func (p *Player) compare() {
	if err := p.verifier.Compare(); err != nil {
		p.fail(err)
	}
	// A newcomer cannot wait for our repair, which may itself have to wait for the pause to end.
	if p.verifier.StaysOutvoted() || p.verifier.Lost() && p.members.HasCandidate() {
		p.members.DeclareOutvoted()
	}
}

// feedCandidates keeps the rows that newcomers need, and drops one that cannot keep up.
func (p *Player) feedCandidates() {
	for _, l := range p.links.All() {
		if l.Role == links.Candidate && l.Running() && l.Talking() && !p.phase.Departing() && !p.feed.Retain(l, true) {
			p.members.DropCandidate(l)
		}
	}
}

// continueRepair makes this call's share of the requests of a repair, if any are due.
func (p *Player) continueRepair() bool {
	switch {
	case p.driver.Mode() == driver.Replaying:
		p.driver.Replay()
	case p.repair.Load():
		p.feed.Repaired()
	default:
		return false
	}
	return true
}

// cannotPlay takes the reason for which a tick failed its readiness check.
func (p *Player) cannotPlay(cause error) {
	switch {
	case p.phase != session.Playing:
		p.pacer.Hold()
		p.stall.active = false
	case errors.Is(cause, base.ErrInvalidFrame):
		p.End(cause)
	}
}

// pace keeps us level with the others, and reports whether to skip this tick for that.
func (p *Player) pace() (skip bool) {
	if p.cfg.Pacing == contract.ByInterval {
		p.pacer.Govern(p.driver.Guessed())
		return false
	}
	skip, advice := p.pacer.Wait()
	if advice > 0 {
		p.host.Event(contract.Event{Kind: contract.WaitRecommendation, Count: advice})
	}
	return skip
}

func (p *Player) adjustDelay() {
	rise := p.pacer.ChangeDelay(p.clock.Now())
	if rise == 0 {
		return
	}
	local, delay := p.cfg.Local, p.pacer.Delay()
	p.host.Event(contract.Event{Kind: contract.DelayChanged, Handles: local.List(), Count: delay + p.wantedLag})
	// A lockstep game has no other use for a guess, so its own may not be fit to play.
	if p.cfg.Window == 0 && rise > 0 {
		p.owedDelay = rise
	} else {
		p.driver.SetDelay(local, delay+p.pacer.Lag())
	}
}
