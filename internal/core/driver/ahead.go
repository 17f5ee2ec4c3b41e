package driver

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// Ahead returns inputs for the frames from Current on, to be shown and then
// undone. Reading them changes nothing. It is nil unless the driver is Live.
func (d *Driver) Ahead() synclayer.Inputs {
	if d.mode != Live || d.Finished() {
		return nil
	}
	return (*aheadInputs)(d)
}

type aheadInputs Driver

// Input is the real one if that is here. Else a local player holds the last, and another's is guessed.
func (d *aheadInputs) Input(player int, f base.Frame) ([]byte, synclayer.Status) {
	next := d.layer.Next(player)
	input, absent := d.layer.Final(player, f)
	switch {
	case f >= next && d.cfg.Local.Has(base.Handle(player)):
		return d.layer.Tentative(player, f), synclayer.Predicted
	case f >= next && d.layer.StaysAbsent(player):
		return d.cfg.Zero, synclayer.Disconnected
	case absent != base.Present:
		return input, synclayer.Disconnected
	case f < next:
		return input, synclayer.Confirmed
	}
	return d.layer.Guess(player), synclayer.Predicted
}

func (d *aheadInputs) Turnover(f base.Frame) cast.Turnover { return d.layer.Foresee(f, d) }

func (d *aheadInputs) Present(handle base.Handle, f base.Frame) bool {
	_, status := d.Input(int(handle), f)
	return status != synclayer.Disconnected
}

func (d *aheadInputs) Stranger(handle base.Handle, f base.Frame) cast.Profile {
	if f < d.layer.Next(int(handle)) {
		return cast.Profile{}
	}
	return d.cfg.Profiles[handle]
}
