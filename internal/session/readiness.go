package session

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/driver"
)

// State is the stage of a session as the game sees it, in the order of the public ones.
type State uint8

// The states.
const (
	StateSynchronizing State = iota
	StateRunning
	StatePaused
	StateEnded
)

// The errors that mean "not yet" are made once, since they come every frame.
var (
	ErrShakingHands = fmt.Errorf("%w: the handshake with the other players is not finished", base.ErrNotSynchronized)
	ErrCatchingUp   = fmt.Errorf("%w: catching up with the match", base.ErrNotSynchronized)
	ErrJustResumed  = fmt.Errorf("%w: play starts with the next tick's input", base.ErrPredictionThreshold)
	ErrPaused       = fmt.Errorf("%w: the match is paused until a peer returns", base.ErrPredictionThreshold)
	ErrMatchPaused  = fmt.Errorf("%w: a player has paused the match", base.ErrPredictionThreshold)
	ErrFinishing    = fmt.Errorf("%w: the match is over; keep ticking until the session has ended with its result", base.ErrPredictionThreshold)
	ErrLeaving      = fmt.Errorf("%w: leaving; keep polling until the session has ended", base.ErrPredictionThreshold)

	errHasInput = WaitErrors("%w: player %d already has an input for this frame")
)

// WaitErrors returns such an error for each handle.
func WaitErrors(format string) (errs [base.MaxPlayers]error) {
	for handle := range errs {
		errs[handle] = fmt.Errorf(format, base.ErrPredictionThreshold, handle)
	}
	return errs
}

var whyNotPlaying = [Ended + 1]error{
	Starting: ErrShakingHands, Joining: ErrCatchingUp, Paused: ErrPaused, Finishing: ErrFinishing,
	Leaving: ErrLeaving, Parting: ErrLeaving, Withdrawn: ErrLeaving, Ended: ErrLeaving,
}

// Wait is why the phase allows no new frame, or nil while Playing.
func (p Phase) Wait() error { return whyNotPlaying[p] }

// WantsInput returns nil if a local player's input would be taken now.
func WantsInput(phase Phase, d *driver.Driver, handle base.Handle) error {
	switch {
	case phase != Playing:
		return phase.Wait()
	case d.Stopped():
		return ErrMatchPaused
	case !d.Lacks(handle):
		return errHasInput[handle]
	}
	return nil
}

// Readiness follows what a player's game has had the chance to do. The zero value is ready.
type Readiness struct {
	// blocked is set if input was refused at some point since the last Check.
	blocked bool
	// advancesEarly is set once the game has ticked in StateSynchronizing.
	advancesEarly bool
}

// BeginPoll takes the phase in which the game has last seen the session.
func (r *Readiness) BeginPoll(phase Phase) { r.blocked = r.blocked || phase != Playing }

// NoteStop takes a driver that may have refused input since the last Check, for a pause.
func (r *Readiness) NoteStop(d *driver.Driver) { r.blocked = r.blocked || d.Stopped() }

// AdvancedIn notes the state in which the game has asked for a tick.
func (r *Readiness) AdvancedIn(state State) {
	r.advancesEarly = r.advancesEarly || state == StateSynchronizing
}

// State is how a phase looks to the game. hasState says that a session which is Joining has
// a state to play on from.
func (r *Readiness) State(phase Phase, hasState bool) State {
	switch phase {
	case Ended:
		return StateEnded
	case Paused:
		return StatePaused
	case Starting, Withdrawn:
		return StateSynchronizing
	case Joining:
		// A game that advances only a running session would never catch up.
		if r.advancesEarly || !hasState {
			return StateSynchronizing
		}
	}
	return StateRunning
}

// Check starts a tick, and returns nil if the phase and the local players allow a new
// frame. After an ErrInvalidFrame the session must end.
func (r *Readiness) Check(phase Phase, d *driver.Driver) error {
	wasBlocked := r.blocked
	r.blocked = phase != Playing
	switch f := d.Shown(d.Current()); {
	case r.blocked:
		return phase.Wait()
	case d.LacksAny() && wasBlocked:
		return ErrJustResumed
	case d.LacksAny():
		return fmt.Errorf("%w: call AddLocalInput for players %v before advancing frame %d", base.ErrMissingInput, d.Missing(), f)
	case f >= base.MaxFrame-base.MaxQueueLength:
		return fmt.Errorf("%w: the match has reached frame %d, the last that can be counted", base.ErrInvalidFrame, f)
	}
	return nil
}
