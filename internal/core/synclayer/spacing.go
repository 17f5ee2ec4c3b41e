package synclayer

import "github.com/rollback/rollback/internal/core/base"

// A frame whose inputs have all arrived is never loaded, so a rollback need not save it on its way. Of the
// other frames it may save only every few, and then starts from the last of those before the wrong guess.

// MaxSpacing is the most frames from one save to the next.
const MaxSpacing = 5

// SetSpacing has the next calls save one frame in so many, and none that they know will not be loaded.
// With 0, the default, they save every frame that they play. Lockstep and sparse saving ignore it.
func (l *SyncLayer) SetSpacing(frames int) {
	l.spacing = frames
	if frames > 1 && l.cfg.Window > 0 && !l.cfg.Sparse {
		l.spaced = true
		l.cells.leaveRing()
	}
}

// savesSpaced reports whether to save a frame that may be loaded.
func (l *SyncLayer) savesSpaced(f base.Frame) bool {
	return !l.canReachNewest() || int(f-l.cells.newest) >= l.spacing || divides(l.spacing, f) || l.due(f)
}

// canReachNewest reports whether a rollback may start from the newest save. When spacing begins, that may be of a frame that is forgotten.
func (l *SyncLayer) canReachNewest() bool { return l.cells.newest >= max(l.oldest(), 0) }

// putsOff reports whether a new frame's save can wait for the next, since this tick has had a checksum to take.
func (l *SyncLayer) putsOff(f base.Frame) bool {
	return f == l.comparedAt && l.canReachNewest() && f-l.cells.newest < MaxSpacing && !l.due(f)
}

// savesAgain reports whether a rollback saves a frame on its way.
func (l *SyncLayer) savesAgain(f, arrived base.Frame) bool {
	switch {
	case l.spacing == 0 || l.cells.newest == base.NullFrame:
		return true
	case f == l.cells.newest: // it has just been loaded
		return false
	case f > arrived:
		return l.spacing == 1 || l.savesSpaced(f)
	}
	return l.due(f) || divides(l.spacing, f) && int(arrived-f) < l.spacing-1
}
