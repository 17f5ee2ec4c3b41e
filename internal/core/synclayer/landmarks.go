package synclayer

import "github.com/rollback/rollback/internal/core/base"

// A player who leaves can give the checksum only of a state that it has, and by the time that arrives the
// others have reused their cell for that frame. So all of them save the same few frames, the landmarks, and
// hold those for longer.

// LandmarkInterval is the number of frames from one to the next.
const LandmarkInterval = 15

// HoldLandmarks keeps those of so many frames before the oldest that a rollback needs. In lockstep, none is
// saved while that is 0.
func (l *SyncLayer) HoldLandmarks(frames int) {
	l.cells.hold = base.Frame(frames)
	if l.cfg.Window == 0 {
		l.cells.landmarks = l.cfg.Landmarks && frames > 0
	}
}

// SumLandmarks asks the game for its own checksum of each that is saved from now on.
func (l *SyncLayer) SumLandmarks() { l.sumsLandmarks = true }

// WantLandmark has one saved even in the middle of a long Stride.
func (l *SyncLayer) WantLandmark(f base.Frame) { l.wanted = f }

// Landmark returns the newest that is final and saved, or the null frame.
func (l *SyncLayer) Landmark() (base.Frame, Cell) {
	newest, _ := l.Stable()
	f := newest - newest%LandmarkInterval
	if cell := l.cells.find(f); newest > 0 && l.cells.landmark(f) && cell != NoCell {
		return f, cell
	}
	return base.NullFrame, NoCell
}

func (c *cells) landmark(f base.Frame) bool { return c.landmarks && uint32(f)%LandmarkInterval == 0 }

// spares reports whether the state of a frame must be kept.
func (c *cells) spares(f base.Frame) bool {
	return f >= max(c.keep, 0) || f > 0 && c.landmark(f) && f >= c.keep-c.hold
}

// due reports whether a session that saves rarely saves the final state of frame f.
func (l *SyncLayer) due(f base.Frame) bool { return l.kept(f) || l.cells.landmark(f) }
