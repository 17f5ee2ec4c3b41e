package driver

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// HoldLandmarks keeps those of so many frames before the first that is not collected.
func (d *Driver) HoldLandmarks(frames int) { d.layer.HoldLandmarks(frames) }

// SumLandmarks asks the game for its own checksum of each from now on.
func (d *Driver) SumLandmarks() { d.layer.SumLandmarks() }

// WantLandmark has one saved, however fast its frame is played.
func (d *Driver) WantLandmark(f base.Frame) { d.layer.WantLandmark(f) }

// Landmark is Stable for the newest landmark.
func (d *Driver) Landmark() (base.Frame, synclayer.Cell) {
	if d.Finished() {
		return base.NullFrame, synclayer.NoCell
	}
	return d.layer.Landmark()
}

// Origin is the newest frame whose state did not come from playing the one before.
func (d *Driver) Origin() base.Frame { return d.layer.Origin() }
