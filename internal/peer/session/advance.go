package session

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/peer"
)

// Stats counts what a session has done.
type Stats struct {
	Rollbacks, Resimulated, Stalls, Skips uint64
	MaxDepth                              int
	// Depths counts rollbacks by depth; the last entry has all deeper ones.
	Depths [17]uint64
}

func (s *Stats) rolledBack(depth int) {
	s.Rollbacks++
	s.Resimulated += uint64(depth)
	s.MaxDepth = max(s.MaxDepth, depth)
	s.Depths[min(depth, len(s.Depths)-1)]++
}

// holds is why no new frame can be played in each phase.
var holds = [peer.Ended + 1]error{
	peer.Starting: errShakingHands, peer.Joining: errCatchingUp, peer.Paused: errPaused,
	peer.Leaving: errLeaving, peer.Parting: errLeaving, peer.Withdrawn: errLeaving, peer.Ended: errLeaving,
}

// WantsInput returns nil if a local player's input would be taken now.
func (s *Player) WantsInput(handle base.Seat) error {
	if err := holds[*s.Phase]; err != nil {
		s.held = true
		return err
	}
	if !s.Timeline.Missing().Has(handle) {
		return errHasInput[handle]
	}
	return nil
}

// SetDelay changes a local player's input delay, to a value that the queue has
// room for. It ends any automatic delay.
func (s *Player) SetDelay(handle base.Seat, frames int) {
	if c := s.clocked; c != nil {
		c.metronome.SetDelay(frames)
		s.Timeline.SetDelay(s.Config.Local, c.metronome.Delay())
		return
	}
	s.Timeline.SetDelay(base.SetOf(handle), frames)
	s.pacer.FixDelay()
	s.owedDelay = 0
}

// FramesAhead is how far we run ahead of the slowest peer, or of the arbiter's clock.
func (s *Player) FramesAhead() int {
	if s.clocked != nil {
		return s.clocked.metronome.FramesAhead()
	}
	return s.pacer.FramesAhead()
}

// TickInterval is how long the game should take over this tick.
func (s *Player) TickInterval() time.Duration {
	if s.clocked != nil {
		return s.clocked.metronome.Interval()
	}
	return s.pacer.Interval()
}

// Advance ends a poll by making this tick's requests and sending its packets.
// It may make requests although it returns an error, which then only says why
// they hold no new frame.
func (s *Player) Advance() error {
	s.eager = s.eager || !s.Phase.Started() && s.State() == StateSynchronizing
	s.update()
	err := s.advance()
	s.flush(true)
	s.tickedAt = s.Clock.Now()
	return err
}

func (s *Player) advance() error {
	if s.clocked != nil && !s.Ended() {
		return s.advanceClocked()
	}
	switch *s.Phase {
	case peer.Ended:
		return nil
	case peer.Starting, peer.Withdrawn:
		return errShakingHands
	case peer.Joining:
		s.held = true
		s.topology.CatchUp()
		return errCatchingUp
	}
	from, next, notices := s.topology.Publish()
	s.pacer.Begin(s.Clock.Now()-s.tickedAt, from, next)
	s.apply(notices)
	if s.mend() {
		s.pacer.Hold()
		return errCatchingUp
	}
	s.Timeline.SaveIfWanted()
	if err := s.checkInput(); err != nil {
		return err
	}
	if next > from {
		s.pacer.Measure(s.Current())
	}
	if err := s.pace(); err != nil {
		return err
	}
	if depth := s.Timeline.Advance(); depth > 0 {
		s.Stats.rolledBack(depth)
	}
	return nil
}

// mend makes this call's share of the requests of a repair, if any are due.
func (s *Player) mend() bool {
	switch {
	case s.Timeline.Mode() == driver.Replaying:
		s.Timeline.Replay()
	case s.verifier.Load():
		s.feed.Repaired()
	default:
		return false
	}
	return true
}

// checkInput returns nil if the phase and the local players allow a new frame.
func (s *Player) checkInput() error {
	err, wasHeld := holds[*s.Phase], s.held
	s.held = err != nil
	f, missing := s.Current(), s.Timeline.Missing()
	switch {
	case err != nil:
		s.pacer.Hold()
		s.stall.active = false
		return err
	case !missing.Empty() && wasHeld:
		return errJustResumed
	case !missing.Empty():
		return fmt.Errorf("%w: call AddLocalInput for players %v before advancing frame %d", base.ErrMissingInput, missing, f)
	case f >= base.MaxFrame-base.MaxQueueLength:
		s.End(fmt.Errorf("%w: the match has reached frame %d, the last that can be counted", base.ErrInvalidFrame, f))
		return errLeaving
	}
	return nil
}

// pace returns nil if the other players allow a new frame.
func (s *Player) pace() error {
	if s.owedDelay > 0 {
		s.owedDelay--
		s.Timeline.Lengthen()
		s.pacer.Stall()
		return errLengthening
	}
	if !s.Timeline.CanAdvance() {
		s.Stats.Stalls++
		s.pacer.Stall()
		s.noteStall()
		return errLate[s.Timeline.Slowest()]
	}
	s.endStall()
	if s.pacer.ChoosesDelay() {
		s.adjustDelay()
	}
	if s.Config.Pacing == contract.ByInterval {
		s.pacer.Govern(s.Timeline.Guessed())
		return nil
	}
	skip, advice := s.pacer.Wait()
	if advice > 0 {
		s.Host.Event(contract.Event{Kind: contract.WaitRecommendation, Count: advice})
	}
	if skip {
		s.Stats.Skips++
		return errPacing
	}
	return nil
}

func (s *Player) adjustDelay() {
	rise := s.pacer.ChangeDelay(s.Clock.Now())
	if rise == 0 {
		return
	}
	local, delay := s.Config.Local, s.pacer.Delay()
	s.Host.Event(contract.Event{Kind: contract.DelayChanged, Handles: local.List(), Count: delay})
	// A lockstep game has no other use for a guess, so its own may not be fit to play.
	if s.Config.Window == 0 && rise > 0 {
		s.owedDelay = rise
	} else {
		s.Timeline.SetDelay(local, delay)
	}
}
