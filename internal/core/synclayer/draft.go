package synclayer

import "github.com/rollback/rollback/internal/core/base"

// With an arbiter, a local input is a draft: it is played like a guess, until the
// arbiter's cell for that frame is added.

// Drafted is the first frame for which a player has neither a cell nor a draft.
func (l *SyncLayer) Drafted(player int) base.Frame {
	q := &l.queues[player]
	return max(q.next, q.drafted)
}

// Last is the input of the frame before that.
func (l *SyncLayer) Last(player int) []byte { return l.queues[player].slot(l.Drafted(player) - 1).data }

// Tentative is a player's draft for a frame that has no cell, or else its last.
func (l *SyncLayer) Tentative(player int, f base.Frame) []byte {
	return l.queues[player].slot(min(f, l.Drafted(player)-1)).data
}

// Absent reports whether a player's newest cell is that of an empty seat.
func (l *SyncLayer) Absent(player int) bool {
	q := &l.queues[player]
	return q.slot(q.next-1).absent != base.Present
}

// Draft stores a player's input for frame Drafted. given says that the game
// gave it, and it does not merely fill a gap.
func (l *SyncLayer) Draft(player int, input []byte, given bool) {
	q, f := &l.queues[player], l.Drafted(player)
	q.fitUntil(l.oldest(), f, len(l.cfg.Zero))
	s := q.slot(f)
	s.set(input, base.Present)
	s.given = given
	q.drafted = f + 1
	l.mispredicted(f)
}

// Settle is AddStatus, and reports whether the cell replaces an input that the game gave.
func (l *SyncLayer) Settle(player int, input []byte, absent base.Reason) (replaced bool) {
	if q := &l.queues[player]; q.next < q.drafted {
		s := q.slot(q.next)
		replaced = s.given && string(s.data) != string(input)
	}
	l.AddStatus(player, input, absent)
	return replaced
}

// Window is the number of frames that may be guessed.
func (l *SyncLayer) Window() int { return l.cfg.Window }

// SetWindow changes that in an arbitrated session, but not to or from 0.
func (l *SyncLayer) SetWindow(frames int) { l.cfg.Window = frames }

// Stride is Advance for an arbitrated session, of as many frames as the window allows. On
// the way it saves only what it will need.
func (l *SyncLayer) Stride(game Game, frames int) (depth int) {
	arrived, last := l.Arrived(), l.current+base.Frame(frames)-1
	for i := range l.queues {
		l.queues[i].fitUntil(l.oldest(), last, len(l.cfg.Zero))
	}
	depth = l.correct(game, arrived)
	for f := l.current; f <= last; f++ {
		if f < min(arrived, last) {
			l.saveIf(game, f, l.kept(f))
		} else {
			l.saveIf(game, f, l.savesNew(f, arrived))
		}
		game.Advance(f, l, false)
		l.current++
	}
	l.confirm(arrived)
	return depth
}

// tentative is Input for a frame that an arbiter has not settled. A player who is
// absent is guessed to stay so.
func (l *SyncLayer) tentative(q *InputQueue, f base.Frame) ([]byte, Status) {
	s := q.slot(f)
	switch absent := q.slot(q.next - 1).absent; {
	case f < q.drafted:
	case absent != base.Present:
		s.set(l.cfg.Zero, absent)
		return s.data, Disconnected
	default:
		s.set(q.predict(l.cfg.Predictor), base.Present)
	}
	return s.data, Predicted
}
