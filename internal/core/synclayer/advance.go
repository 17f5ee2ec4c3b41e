package synclayer

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
)

// Inputs gives a frame's encoded inputs, one player at a time.
type Inputs interface {
	Input(player int, f base.Frame) ([]byte, Status)
	// Turnover is who comes and goes in the frame.
	Turnover(f base.Frame) cast.Turnover
}

// Game receives the requests that a layer makes, in order.
type Game interface {
	Save(f base.Frame, cell Cell, compared bool)
	Load(f base.Frame, cell Cell)
	// Advance reads every player's input before it returns.
	Advance(f base.Frame, inputs Inputs, resimulated bool)
}

// CanAdvance reports whether the window allows a new frame.
func (l *SyncLayer) CanAdvance() bool { return l.current-base.Frame(l.cfg.Window) <= l.Arrived() }

// Advance corrects what was guessed wrong and simulates one new frame, which
// CanAdvance must allow. It returns the number of frames simulated again.
func (l *SyncLayer) Advance(game Game) (depth int) {
	arrived := l.Arrived()
	depth = l.correct(game, arrived)
	f := l.current
	l.saveIf(game, f, l.savesNew(f, arrived))
	l.play(game, f, false)
	l.current++
	l.confirm(arrived)
	return depth
}

// savesNew reports whether to save a frame that is simulated for the first time.
func (l *SyncLayer) savesNew(f, arrived base.Frame) bool {
	switch {
	case l.cfg.Window == 0:
		return l.due(f)
	case l.cfg.Sparse:
		stale := int(f-l.cells.newest) >= l.cfg.Window
		return l.cells.newest == base.NullFrame || f <= arrived && (stale || l.due(f))
	}
	return l.spacing <= 1 || l.savesSpaced(f) && !l.putsOff(f)
}

// Correct brings the game back to the current frame after Resume, or a wrong guess. It returns the number of frames simulated again.
func (l *SyncLayer) Correct(game Game) (depth int) {
	arrived := l.Arrived()
	depth = l.correct(game, arrived)
	l.confirm(arrived)
	return depth
}

// SaveCurrent saves the current frame if it is final, for a session that needs
// a Stable state while it cannot advance or does not save.
func (l *SyncLayer) SaveCurrent(game Game) bool {
	final := l.collected == l.current && l.resumeAt == never
	l.cells.keep = l.oldest()
	l.saveIf(game, l.current, final)
	return final
}

// Pass steps over a frame whose inputs have all arrived, and which the caller
// then plays by itself. It never follows a frame that was guessed. Unlike Advance
// it may be called several times between collections.
func (l *SyncLayer) Pass(game Game) {
	l.cells.keep = l.collected
	l.saveIf(game, l.current, l.kept(l.current))
	l.confirmed = l.current
	l.current++
}

func (l *SyncLayer) saveIf(game Game, f base.Frame, wanted bool) {
	if wanted {
		game.Save(f, l.cells.take(f), l.Compared(f) || l.sumsLandmarks && l.cells.landmark(f))
	}
}

// correct emits the rollback, if one is due, and returns its depth.
func (l *SyncLayer) correct(game Game, arrived base.Frame) int {
	from := l.incorrect
	l.cells.keep = l.oldest()
	switch {
	case l.resumeAt != never:
		from = l.resumeAt
	case l.cfg.Sparse:
		if from == never && !l.needsSparseSave(arrived) {
			return 0
		}
		from = l.cells.newest
		game.Load(from, l.cells.find(from))
	case from == never:
		return 0
	default:
		from = l.loadBefore(game, from)
	}
	for f := from; f < l.current; f++ {
		switch {
		case l.cfg.Window == 0:
			l.saveIf(game, f, l.due(f))
		case l.cfg.Sparse:
			l.saveIf(game, f, f == l.resumeAt || f > from && f <= arrived && (f == min(arrived, l.current-1) || l.due(f)))
		default:
			l.saveIf(game, f, l.savesAgain(f, arrived))
		}
		l.play(game, f, true)
	}
	l.incorrect, l.resumeAt, l.finishAt = never, never, never
	return int(l.current - from)
}

// loadBefore requests the load of the newest saved frame up to a wrong guess, and returns that frame.
func (l *SyncLayer) loadBefore(game Game, wrong base.Frame) base.Frame {
	f, cell := l.cells.latest(wrong)
	l.cells.forgetAfter(f)
	game.Load(f, cell)
	return f
}

// needsSparseSave reports whether a sparse session has to go back although it
// guessed right: to save a compared frame, or because its save has grown old.
func (l *SyncLayer) needsSparseSave(arrived base.Frame) bool {
	saved, final := l.cells.newest, min(arrived, l.current-1)
	if saved == base.NullFrame || final <= saved {
		return false
	}
	for _, interval := range [...]base.Frame{base.Frame(l.cfg.SumInterval), base.Frame(l.cfg.KeyInterval)} {
		if interval > 0 && final/interval > saved/interval {
			return true
		}
	}
	if l.cells.landmarks && final/LandmarkInterval > saved/LandmarkInterval {
		return true
	}
	return int(l.current-saved) > l.cfg.Window && arrived < l.current
}
