// Package liveness times the silence of a mesh's members, and the wait for those
// who may return. The time and the roster go in; whom to lose, and whether to
// pause, come out.
package liveness

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/mesh/roster"
)

// Stage is how far the decision on the members whose time is up has got.
type Stage uint8

// The stages.
const (
	Calm      Stage = iota // nobody's time is up
	Gathering              // others are silent too, and will be heard or run out of time
	Contested              // a third member still hears one of them, so a carrier may mend it
	Yielding               // none has, and it is for the other end to drop us
)

// Detector decides who goes when members have been silent for too long.
type Detector struct {
	// suspicion is the silence after which we tell others that we do not hear a
	// peer: the shortest that any member uses, so that the others speak in time.
	suspicion time.Duration
	stage     Stage
	// opened is when the stage last stopped being Calm, and entered when it last changed.
	opened, entered time.Duration
}

// NewDetector returns a detector with our own time of suspicion.
func NewDetector(suspicion time.Duration) *Detector { return &Detector{suspicion: suspicion} }

// Stage returns how far it has got.
func (d *Detector) Stage() Stage { return d.stage }

// Suspicion is the silence after which a member counts as not heard lately.
func (d *Detector) Suspicion() time.Duration { return d.suspicion }

// Meet takes a new member's time of suspicion.
func (d *Detector) Meet(suspicion time.Duration) { d.suspicion = min(d.suspicion, suspicion) }

// Silence is what is known of the members' silence.
type Silence struct {
	// Due is those whose time is up, and Met all that we have shaken hands with.
	Due, Met base.Set
	// Pending says that another member is silent and may become due. The first of
	// those was last heard at PendingSince.
	Pending      bool
	PendingSince time.Duration
}

// Decide returns whom to lose now: nobody, those who are due, or all that we have met.
//
// Those who fell silent together go together. Dropping the first would have the
// others believe it, though they may still hear us, and the fault be ours.
func (d *Detector) Decide(now time.Duration, r *roster.Roster, c Silence) base.Set {
	if c.Due.Empty() {
		d.enter(Calm, now)
		return base.Set{}
	}
	if d.stage == Calm {
		d.opened = now
		d.enter(Gathering, now)
	}
	if c.Pending && c.PendingSince <= d.opened {
		return base.Set{}
	}
	waited := now-d.entered >= max(time.Second, 2*d.suspicion)
	lose := c.Due
	switch fault := r.Assess(c.Due); {
	case fault == roster.Gone:
	case fault == roster.Isolated:
		lose = c.Met
	case d.stage == Gathering:
		d.enter(Contested, now)
		return base.Set{}
	case !waited:
		return base.Set{}
	case fault == roster.TheirFault:
	case d.stage == Contested:
		d.enter(Yielding, now)
		return base.Set{}
	default:
		lose = c.Met
	}
	d.enter(Calm, now)
	return lose
}

func (d *Detector) enter(stage Stage, now time.Duration) {
	d.stage = stage
	d.entered = now
}
