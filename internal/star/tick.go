package star

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/session"
)

var errAheadOfClock = fmt.Errorf("%w: one tick, for the arbiter's clock", base.ErrPredictionThreshold)

// Begin starts a poll. The time never decreases.
func (p *Player) Begin(now time.Duration) {
	p.clock.Begin(now)
	p.readiness.BeginPoll(p.phase)
	p.readiness.NoteStop(p.driver)
}

// AddInput takes the input of a local player that wants one. A tick chooses its frame.
func (p *Player) AddInput(handle base.Handle, input []byte) { p.driver.Hold(handle, input) }

// Poll ends a poll between two ticks: it runs the timers and sends what is due.
func (p *Player) Poll() {
	leaving := p.phase.Departing()
	p.update()
	if p.phase.Started() {
		p.rate.Idle(p.clock.Now() - p.tickedAt)
	}
	p.flush(leaving) // a leaver has no next tick to wait for
}

// Advance ends a poll by making this tick's requests and sending its packet.
// It may make requests although it returns an error, which then only says why
// they hold no frame with our input.
func (p *Player) Advance() error {
	p.readiness.AdvancedIn(p.State())
	p.update()
	err := p.tick()
	p.flush(true)
	p.tickedAt = p.clock.Now()
	return err
}

func (p *Player) tick() error {
	if p.phase == session.Ended {
		return nil
	}
	if p.driver.Finished() {
		p.driver.SaveFinal()
		return session.ErrFinishing
	}
	d, now := p.driver, p.clock.Now()
	p.rate.Tick(now-p.tickedAt, p.port.Local.Tick)

	// A snapshot or a repair takes the whole tick.
	if err := p.prepare(); err != nil {
		return err
	}

	if p.wasTold {
		p.playTheEnd()
		return session.ErrFinishing
	}

	if d.Stopped() || p.clockStands() {
		return p.standBy()
	}

	// The match waits for nobody, so frames are played also while we have no input to give.
	noInput := p.readiness.Check(p.phase, d)
	switch {
	case errors.Is(noInput, base.ErrInvalidFrame):
		p.End(noInput)
		return noInput
	case errors.Is(noInput, base.ErrMissingInput):
		return noInput
	}

	// Until the arbiter's clock is known, we can only catch up with its log.
	due, known := p.due()
	if !known {
		p.play(p.pacer.share(now, int(d.Arrived()+1-d.Current())))
		return session.ErrCatchingUp
	}

	// The clock says where our input goes, and how many frames bring the game up to it.
	p.fitToLink()
	p.outbox.prune(&p.source.log.Tip)
	plan := p.pacer.plan(now, position{
		due: due, current: d.Current(), head: d.Head(), arrived: d.Arrived(), ready: noInput == nil && p.outbox.hasRoom(),
	})
	if plan.place != base.NullFrame {
		p.submit(plan.place)
	}
	p.play(plan.frames)
	p.resuming = p.resuming && plan.frames == 0

	switch {
	case p.phase == session.Joining && plan.level:
		p.start()
	case plan.frames > 0 || noInput != nil:
	case plan.stalled && !p.resuming:
		p.stats.Stalls++
		return errArbiterLate
	default:
		p.stats.Skips++
		return errAheadOfClock
	}
	return noInput
}

// update takes what the arbiter has sent and what the game has played, and runs the timers.
func (p *Player) update() {
	if p.phase == session.Ended {
		return
	}
	p.blameIf(p.source.repair())
	p.reader.read(driver.MaxStride, p.source.start.Keep)
	if p.clockStands() {
		p.arbiterClock.forget()
	}
	p.readPause()
	p.arbiterClock.update(p.port.Local.Tick)
	if p.link.Running() {
		p.arbiterClock.measure(p.clock.Now(), p.link.RTT.Mean)
	}
	if p.phase == session.Starting {
		p.startOnTime()
	}
	// After a goodbye nothing more is confirmed, so that it names the last frame.
	if p.phase != session.Starting && !p.phase.SaidGoodbye() {
		_, err := p.driver.CollectAll(p.verifier)
		p.endIf(err)
	}
	if p.phase != session.Ended {
		p.service()
	}
}

func (p *Player) service() {
	p.listen(p.hear)
	if p.link.Running() {
		p.serveSnapshots()
	}
	p.sendWish()
	p.reportCatchUp(p.phase == session.Joining)
	p.watchArbiter()
	if p.lost {
		p.giveUp()
	}
	if p.phase != session.Ended {
		p.endIf(p.verifier.compare())
	}
	if p.phase != session.Ended {
		p.vote()
	}
	if p.phase.Departing() {
		p.continueLeaving()
	}
}

// due is the arbiter's clock, in frames, when a packet that is sent now arrives. It is
// known once the match runs, and we hold the log as it was when we entered.
func (p *Player) due() (frame float64, known bool) {
	return p.arbiterClock.due(p.clock.Now(), p.port.Local.Tick), p.arbiterClock.running && p.outbox.opened() && p.source.hasState()
}

// startOnTime starts a new match when the arbiter's clock says so.
func (p *Player) startOnTime() {
	due, known := p.due()
	if p.wasTold && p.source.hasState() {
		p.phase.Join()
	}
	if !known || p.wasTold {
		return
	}
	if !p.delayFilled {
		p.delayFilled = true
		p.fitToLink()
		if last := base.Frame(p.pacer.delay() - 1); last >= p.driver.Head() {
			p.submit(last)
		}
	}
	if due >= float64(p.driver.Head())-0.5 || p.clockStands() {
		p.start()
	}
}

// fitToLink keeps the delay and the window right for the link.
func (p *Player) fitToLink() {
	if p.link.Running() {
		p.pacer.fit(p.clock.Now(), &p.link.RTT, p.source.start.Tolerance)
	}
	p.driver.SetWindow(p.pacer.window)
	if local, delay := p.cfg.Local, p.pacer.delay(); delay != p.driver.Delay(local.First()) {
		p.driver.SetDelay(local, delay)
		p.host.Event(contract.Event{Kind: contract.DelayChanged, Handles: local.List(), Count: delay})
	}
}

// submit places the inputs that are held at a frame, and sends them.
func (p *Player) submit(f base.Frame) { p.outbox.add(f, p.driver.Place(f)) }

// play rolls back if a guess was wrong, and plays so many frames, if any.
func (p *Player) play(frames int) {
	if frames = min(frames, p.untilPause()); frames > 0 {
		p.stats.CountRollback(p.driver.Stride(frames))
	} else {
		p.driver.RedoFinish()
	}
}
