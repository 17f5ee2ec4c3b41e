package starsim

import (
	"cmp"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/guestbook"
)

// stepGuests checks a frame's arrivals and departures. That all agree on them is part of there being one log.
func (p *Process) stepGuests(r *rollback.Request[Input, State]) {
	err := guestbook.Step(&p.State.Guests, r)
	// A player or an arbiter that garbles its packets may garble a profile.
	if p.w.Named && p.w.garble == 0 && !p.w.has(func(f Fault) bool { return f.Kind == Mangle }) {
		err = cmp.Or(err, guestbook.Named(r))
	}
	if err != nil {
		p.w.problem("%v: %v", p, err)
	}
}
