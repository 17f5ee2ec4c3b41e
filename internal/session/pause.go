package session

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/pause"
)

var (
	errPauseEarly = fmt.Errorf("%w: a player cannot pause or resume before it plays", base.ErrNotSynchronized)
	errPauseLate  = fmt.Errorf("%w: a player who has finished or is leaving cannot pause or resume", base.ErrInvalidRequest)
)

// Pause is the match's newest pause by a player, as far as a session knows. It stops the driver
// there, tells the game, and keeps what the game has asked for until that is done.
type Pause struct {
	cfg    *contract.Config
	driver *driver.Driver
	clock  *Clock
	// tell gives the game an event about a seat's players.
	tell func(seat base.Handle, e contract.Event)

	state  pause.State
	endsAt time.Duration
	// stands is set from a MatchPaused event to its MatchResumed.
	stands bool
	// toMake and toEnd are the numbers of the pauses that our game has asked to make and to end, or 0.
	toMake, toEnd int
}

// NewPause returns that of a match which has had none.
func NewPause(cfg *contract.Config, d *driver.Driver, clock *Clock, tell func(base.Handle, contract.Event)) *Pause {
	return &Pause{cfg: cfg, driver: d, clock: clock, tell: tell}
}

// State is the pause. The caller must not change it.
func (p *Pause) State() *pause.State { return &p.state }

// Stands reports whether the game has been told that the match is paused.
func (p *Pause) Stands() bool { return p.stands }

// Remaining is how long the pause may yet last.
func (p *Pause) Remaining() time.Duration { return max(p.endsAt-p.clock.Now(), 0) }

// Deadline is when Update, or the end of the pause, is next due.
func (p *Pause) Deadline() time.Duration {
	switch {
	case !p.state.Holds():
		return Never
	case p.stands:
		return p.endsAt
	}
	return AtOnce
}

// Take replaces the pause with later news.
func (p *Pause) Take(next *pause.State) {
	same := next.Number == p.state.Number
	switch {
	case !p.state.Holds():
	case !same:
		p.tellEnd(pause.Resumed, nil) // we have missed by whom
	case !next.Holds():
		p.tellEnd(next.End, &next.EndedBy)
	case next.Frame < p.state.Frame && p.stands:
		p.tellEnd(pause.Resumed, nil) // a delayed spectator has been told of its rival
	case next.Frame != p.state.Frame:
		p.stands = false
	}
	p.state = *next
	p.endsAt = p.clock.Now() + next.Remaining
	p.driver.StopAt(base.MaxFrame)
	if next.Holds() {
		p.driver.StopAt(next.Frame)
	}
	if p.toMake <= next.Number {
		p.toMake = 0
	}
	if p.toEnd < next.Number || p.toEnd == next.Number && !next.Holds() {
		p.toEnd = 0
	}
}

// tellEnd also tells of the pause itself, if the others stood in it before we got there.
func (p *Pause) tellEnd(why pause.End, by *base.Handle) {
	if !p.stands && (why == pause.Resumed || why == pause.Expired) && !p.driver.Finished() {
		p.tellStart()
	}
	if !p.stands {
		return
	}
	p.stands = false
	e := contract.Event{Kind: contract.MatchResumed, Frame: p.state.Frame, PauseEnd: why}
	if why != pause.Resumed || by == nil {
		e.Nameless = true
		p.tell(p.state.By, e)
		return
	}
	p.tell(*by, e)
}

func (p *Pause) tellStart() {
	p.stands = true
	p.tell(p.state.By, contract.Event{Kind: contract.MatchPaused, Frame: p.state.Frame, Remaining: p.Remaining()})
}

// Update tells the game once it has played, with final inputs, all that it will get: the frames
// before the pause, less those that a broadcast delay holds back. It must have carried out all requests.
func (p *Pause) Update(heldBack int) {
	d := p.driver
	if !p.state.Holds() || p.stands || d.Finished() || d.Mode() == driver.Replaying {
		return
	}
	played := d.Confirmed() + 1
	if d.Mode() == driver.CatchingUp {
		played = d.Current()
		if played > p.state.Frame {
			return // this is the log of another side of a parted match
		}
	}
	if played+base.Frame(heldBack) >= p.state.Frame {
		p.tellStart()
	}
}

// Shown is how a session in some state looks to the game.
func (p *Pause) Shown(state State) State {
	if p.stands && state != StateEnded && !p.driver.Finished() {
		return StatePaused
	}
	return state
}

// AsSeated returns the phase that says what a player may ask for. A newcomer who has caught up with
// a pause may have no frame of its own until that is over, and is not kept waiting for one.
func (p *Pause) AsSeated(phase Phase) Phase {
	if phase == Joining && p.stands {
		return Playing
	}
	return phase
}

func (p *Pause) checkPhase(phase Phase) error {
	switch p.AsSeated(phase) {
	case Playing, Paused:
		return nil
	case Starting, Joining:
		return errPauseEarly
	}
	return errPauseLate
}

// AskToPause takes the game's call. If the match is pausing already, that pause will do.
func (p *Pause) AskToPause(phase Phase, terms pause.Terms) error {
	if err := p.checkPhase(phase); err != nil {
		return err
	}
	if p.state.Holds() && (p.toEnd == 0 || !p.stands) {
		p.toEnd = 0
		return nil
	}
	next, err := terms.Next(&p.state, p.cfg.Local, max(p.driver.Current(), p.state.Frame))
	if err != nil {
		return err
	}
	p.toMake = next.Number
	if p.toEnd == next.Number {
		p.toEnd = 0
	}
	return nil
}

// AskToResume takes the game's call. If the match is not pausing, there is nothing to do.
func (p *Pause) AskToResume(phase Phase, terms pause.Terms) error {
	if err := p.checkPhase(phase); err != nil {
		return err
	}
	if err := terms.MayResume(&p.state, p.cfg.Local); err != nil {
		return err
	}
	if p.state.Holds() {
		p.toMake = 0
		p.toEnd = p.state.Number
	} else {
		p.toEnd = p.toMake
	}
	return nil
}

// Wish is what is to be done next for the game. A pause is ended only once it stands, so that all stop there.
func (p *Pause) Wish() pause.Wish {
	switch {
	case p.stands && p.toEnd == p.state.Number:
		return pause.Wish{Number: p.toEnd, Resume: true}
	case !p.state.Holds():
		return pause.Wish{Number: p.toMake}
	}
	return pause.Wish{}
}

// GiveUp forgets a pause that the game has asked for, and that the rules no longer allow.
func (p *Pause) GiveUp() {
	p.toMake = 0
	p.toEnd = 0
}
