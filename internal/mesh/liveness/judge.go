// Package liveness times the silence of a mesh's members, and the wait for those
// who may return. The time and the roster go in; whom to lose, and whether to
// pause, come out.
package liveness

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/mesh/roster"
)

// Stage is how far the judging of the members whose time is up has got.
type Stage uint8

// The stages.
const (
	Calm      Stage = iota // nobody's time is up
	Gathering              // others are silent too, and will be heard or run out of time
	Contested              // a witness still hears one of them, so a carrier may mend it
	Yielding               // none has, and it is for the other end to accuse us
)

// Judge decides who goes when members have been silent for too long.
type Judge struct {
	// suspicion is the silence after which we tell others that we do not hear a
	// peer: the shortest that any member uses, so that witnesses speak in time.
	suspicion time.Duration
	stage     Stage
	// opened is when the stage last stopped being Calm, and entered when it last changed.
	opened, entered time.Duration
}

// NewJudge returns a judge with our own time of suspicion.
func NewJudge(suspicion time.Duration) *Judge { return &Judge{suspicion: suspicion} }

// Stage returns how far it has got.
func (j *Judge) Stage() Stage { return j.stage }

// Suspicion is the silence after which a member counts as not heard lately.
func (j *Judge) Suspicion() time.Duration { return j.suspicion }

// Meet takes a new member's time of suspicion.
func (j *Judge) Meet(suspicion time.Duration) { j.suspicion = min(j.suspicion, suspicion) }

// Case is what is known of the members' silence.
type Case struct {
	// Due is those whose time is up, and Met all that we have shaken hands with.
	Due, Met base.Set
	// Pending says that another member is silent and may become due. The first of
	// those was last heard at PendingSince.
	Pending      bool
	PendingSince time.Duration
}

// Rule returns whom to lose now: nobody, those who are due, or all that we have met.
//
// Those who fell silent together go together. Accusing the first would have the
// others believe it, though they may still hear us, and the fault be ours.
func (j *Judge) Rule(now time.Duration, r *roster.Roster, c Case) base.Set {
	if c.Due.Empty() {
		j.enter(Calm, now)
		return base.Set{}
	}
	if j.stage == Calm {
		j.opened = now
		j.enter(Gathering, now)
	}
	if c.Pending && c.PendingSince <= j.opened {
		return base.Set{}
	}
	waited := now-j.entered >= max(time.Second, 2*j.suspicion)
	lose := c.Due
	switch verdict := r.Judge(c.Due); {
	case verdict == roster.Gone:
	case verdict == roster.Isolate:
		lose = c.Met
	case j.stage == Gathering:
		j.enter(Contested, now)
		return base.Set{}
	case !waited:
		return base.Set{}
	case verdict == roster.Accuse:
	case j.stage == Contested:
		j.enter(Yielding, now)
		return base.Set{}
	default:
		lose = c.Met
	}
	j.enter(Calm, now)
	return lose
}

func (j *Judge) enter(stage Stage, now time.Duration) {
	j.stage = stage
	j.entered = now
}
