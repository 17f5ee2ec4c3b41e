package synclayer

import "github.com/rollback/rollback/internal/core/base"

// Finish makes a confirmed frame the last, forgets the later ones, and reports true. Any other
// frame that has been played is treated as a wrong guess, so that it is never confirmed
// without being played once more.
func (l *SyncLayer) Finish(f base.Frame) bool {
	if f > l.confirmed {
		l.mispredicted(f)
		l.finishAt = min(l.finishAt, f)
		return false
	}
	l.current = f + 1
	l.confirmed = f
	l.collected = min(l.collected, l.current)
	l.incorrect = never
	l.resumeAt = never
	l.finishAt = never
	return true
}

// FinishAt is the first frame that has called Finish before it was confirmed, or past every frame.
func (l *SyncLayer) FinishAt() base.Frame { return l.finishAt }

// RedoFinish rolls back, with no new frame, if that would confirm a frame which called Finish.
func (l *SyncLayer) RedoFinish(game Game) {
	if l.finishAt <= min(l.Arrived(), l.current-1) {
		l.Correct(game)
	}
}
