// Package cast works out who arrives in a frame and who departs, by two rules:
//
//  1. A handle that nobody holds, and that has an input, arrives.
//  2. A handle that is held, has no input, and is named by a departure of that frame, departs.
//
// So the result follows from the log alone, and a departure that is written twice counts once.
package cast

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
)

// Inputs is what the rules need to know of a frame.
type Inputs interface {
	// Present reports whether a handle has an input.
	Present(handle base.Handle, f base.Frame) bool
	// Stranger is the profile of a handle that arrives without having been introduced.
	Stranger(handle base.Handle, f base.Frame) Profile
}

// Cast is the holders of a match's handles, in the frames that may yet be played again.
type Cast struct {
	everyone base.Set
	// seated is the handles that are held before the first of changes.
	seated base.Set
	// changes is in the order of its frames, as they were last played.
	changes []change
	// notes is what the log says of those frames and later ones.
	notes []note
}

type change struct {
	frame base.Frame
	Turnover
	// seated is the handles that are held after it.
	seated base.Set
}

// note is a departure or, if that is empty, an introduction.
type note struct {
	frame      base.Frame
	departures base.Set
	Arrival
}

// New returns a cast in which nobody has arrived.
func New(players int) Cast { return Cast{everyone: base.SetBelow(players)} }

// Reset forgets all frames, and goes on with some handles held.
func (c *Cast) Reset(seated base.Set) {
	c.seated = seated
	c.changes = c.changes[:0]
	c.notes = c.notes[:0]
}

// Reseat corrects Reset for one handle, and reports whether that changed anything. All frames must then be played again.
func (c *Cast) Reseat(handle base.Handle, held bool) (changed bool) {
	changed = c.seated.Has(handle) != held
	if held {
		c.seated = c.seated.With(handle)
	} else {
		c.seated = c.seated.Without(handle)
	}
	return changed
}

// Introduce gives the profile of a handle, in case it arrives in frame f.
func (c *Cast) Introduce(f base.Frame, a Arrival) {
	c.notes = append(c.notes, note{frame: f, Arrival: a})
}

// Depart names some handles in a departure of frame f.
func (c *Cast) Depart(f base.Frame, handles base.Set) {
	if !handles.Empty() {
		c.notes = append(c.notes, note{frame: f, departures: handles})
	}
}

// Seated is the handles that are held at the start of frame f.
func (c *Cast) Seated(f base.Frame) base.Set {
	for i := len(c.changes) - 1; i >= 0; i-- {
		if c.changes[i].frame < f {
			return c.changes[i].seated
		}
	}
	return c.seated
}

// At is the turnover that frame f was last played with.
func (c *Cast) At(f base.Frame) Turnover {
	for i := range c.changes {
		if c.changes[i].frame == f {
			return c.changes[i].Turnover
		}
	}
	return Turnover{}
}

// IsSteady reports whether that is empty for every frame.
func (c *Cast) IsSteady() bool { return len(c.changes) == 0 }

// Play applies the rules to frame f, and forgets how the later ones were played.
func (c *Cast) Play(f base.Frame, inputs Inputs) {
	if c.seated != c.everyone || len(c.changes)+len(c.notes) > 0 {
		c.play(f, inputs)
	}
}

func (c *Cast) play(f base.Frame, inputs Inputs) {
	var t Turnover
	seated := c.Seated(f)
	for handle := range c.everyone.Minus(seated).All() {
		if inputs.Present(handle, f) {
			t.Arrivals = append(t.Arrivals, Arrival{handle, c.profile(handle, f, inputs)})
		}
	}
	for handle := range c.named(f).Intersect(seated).All() {
		if !inputs.Present(handle, f) {
			t.Departures = t.Departures.With(handle)
		}
	}
	c.Adopt(f, t, seated.Union(t.Arrived()).Minus(t.Departures))
}

// Adopt is Play for a frame to which another has applied the rules. seated is who is held after it.
func (c *Cast) Adopt(f base.Frame, t Turnover, seated base.Set) {
	for len(c.changes) > 0 && c.changes[len(c.changes)-1].frame >= f {
		c.changes = c.changes[:len(c.changes)-1]
	}
	if !t.Empty() || seated != c.Seated(f) {
		c.changes = append(c.changes, change{f, t, seated})
	}
}

func (c *Cast) named(f base.Frame) (handles base.Set) {
	for i := range c.notes {
		if c.notes[i].frame == f {
			handles = handles.Union(c.notes[i].departures)
		}
	}
	return handles
}

func (c *Cast) profile(handle base.Handle, f base.Frame, inputs Inputs) Profile {
	for _, n := range slices.Backward(c.notes) {
		if n.frame == f && n.Handle == handle && n.departures.Empty() {
			return n.Profile
		}
	}
	return inputs.Stranger(handle, f)
}

// Forget drops what it knows of the frames before f, which are never played again.
func (c *Cast) Forget(f base.Frame) {
	if len(c.changes)+len(c.notes) == 0 {
		return
	}
	c.seated = c.Seated(f)
	c.changes = slices.DeleteFunc(c.changes, func(old change) bool { return old.frame < f })
	c.notes = slices.DeleteFunc(c.notes, func(old note) bool { return old.frame < f })
}
