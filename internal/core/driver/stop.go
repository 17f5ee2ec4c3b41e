package driver

import "github.com/rollback/rollback/internal/core/base"

// A stop is the frame that a player's pause lets nobody play.

// StopAt sets it, or lifts it with base.MaxFrame. The caller plays no frame from there on.
func (d *Driver) StopAt(f base.Frame) { d.stop = f }

// HasStop reports whether one is set.
func (d *Driver) HasStop() bool { return d.stop != base.MaxFrame }

// UntilStop is the frames that may yet be played.
func (d *Driver) UntilStop() int { return max(int(d.stop-d.layer.Current()), 0) }

// Stopped reports whether that is none.
func (d *Driver) Stopped() bool { return d.layer.Current() >= d.stop }

// StandBy requests any rollback that is due, with no new frame, and then once a save of the final state that the game
// stands in. It returns the number of frames simulated again.
func (d *Driver) StandBy() (depth int) {
	depth = d.layer.Correct(d.played)
	if newest, _ := d.layer.Newest(); depth == 0 && newest != d.layer.Current() {
		d.layer.SaveCurrent(d.game)
	}
	return depth
}
