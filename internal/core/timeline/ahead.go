package timeline

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// Ahead returns inputs for the frames from Current on, to be shown and then
// undone. Reading them changes nothing. It is nil unless the timeline is Live.
func (t *Timeline) Ahead() synclayer.Inputs {
	if t.mode != Live {
		return nil
	}
	return (*aheadInputs)(t)
}

type aheadInputs Timeline

// Input is the real one if that is here. Else a local player holds the last, and another's is guessed.
func (t *aheadInputs) Input(player int, f base.Frame) ([]byte, synclayer.Status) {
	next := t.layer.Next(player)
	input, absent := t.layer.Final(player, f)
	switch {
	case t.cfg.Arbitrated && f >= next && t.cfg.Local.Has(base.Seat(player)):
		return t.layer.Tentative(player, f), synclayer.Predicted
	case t.cfg.Arbitrated && f >= next && t.layer.Absent(player):
		return t.cfg.Zero, synclayer.Disconnected
	case absent != base.Present:
		return input, synclayer.Disconnected
	case f < next:
		return input, synclayer.Confirmed
	case t.cfg.Local.Has(base.Seat(player)):
		input, _ = t.layer.Final(player, next-1)
		return input, synclayer.Predicted
	}
	return t.layer.Guess(player), synclayer.Predicted
}
