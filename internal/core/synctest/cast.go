package synctest

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
)

// Everyone arrives in the first frame. In an open world they then come and go.

func (t *Test) visit(handle base.Handle, f base.Frame) cast.Visit {
	if t.cfg.SeatHold == 0 {
		return cast.Visit{}
	}
	return cast.VisitAt(handle, f)
}

// turn decides who comes and goes in a new frame.
func (t *Test) turn(f base.Frame) {
	t.cast.Forget(f - base.Frame(t.distance))
	for handle := range t.cfg.Local.All() {
		if t.visit(handle, f).Departs {
			t.cast.Depart(f, base.SetOf(handle))
		}
	}
	t.cast.Play(f, t)
}

// Turnover implements synclayer.Inputs.
func (t *Test) Turnover(f base.Frame) cast.Turnover { return t.cast.At(f) }

// Present implements cast.Inputs.
func (t *Test) Present(handle base.Handle, f base.Frame) bool {
	return t.visit(handle, f).Absent == base.Present
}

// Stranger implements cast.Inputs.
func (t *Test) Stranger(handle base.Handle, f base.Frame) cast.Profile {
	return t.visit(handle, f).Profile(t.cfg.Profiles[handle])
}
