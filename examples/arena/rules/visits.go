package rules

import (
	"slices"

	"github.com/rollback/rollback"
)

// StepOpen is Step for a world that pilots drop into and out of. Each arrives in a new ship, and
// leaves nothing behind for the next in its seat. One who is only away keeps its ship and its score.
func (w *World) StepOpen(r rollback.Request[Input, World]) {
	if !w.Over() {
		for _, pilot := range r.Arrivals {
			at := w.safestCorner()
			w.Ships[pilot.Handle] = Ship{}
			w.Ships[pilot.Handle].launch(at)
		}
		for _, seat := range r.Departures {
			w.Ships[seat] = Ship{Away: true}
			w.Bolts = slices.DeleteFunc(w.Bolts, func(b Bolt) bool { return b.Owner == int(seat) })
		}
	}
	w.Step(r)
}
