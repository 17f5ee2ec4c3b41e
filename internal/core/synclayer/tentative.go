package synclayer

import "github.com/rollback/rollback/internal/core/base"

// A tentative input is played like a guess, until the final one for its frame comes.

// Head is the first frame for which a player has neither a final input nor a tentative one.
func (l *SyncLayer) Head(player int) base.Frame {
	q := &l.queues[player]
	return max(q.next, q.tentativeEnd)
}

// Last is the input of the frame before that.
func (l *SyncLayer) Last(player int) []byte { return l.queues[player].slot(l.Head(player) - 1).data }

// Tentative is a player's input for a frame that has no final one, or else its last.
func (l *SyncLayer) Tentative(player int, f base.Frame) []byte {
	return l.queues[player].slot(min(f, l.Head(player)-1)).data
}

// StaysAbsent reports whether a player's newest final input is that of an empty seat, or it has yet to arrive.
func (l *SyncLayer) StaysAbsent(player int) bool {
	q := &l.queues[player]
	return q.staysAbsent != base.Present || q.unknownAt == q.next
}

// AddTentative stores a player's input for frame Head. given says that the game
// gave it, and it does not merely fill a gap.
func (l *SyncLayer) AddTentative(player int, input []byte, given bool) {
	q, f := &l.queues[player], l.Head(player)
	q.fitUntil(l.oldest(), f, len(l.cfg.Zero))
	s := q.slot(f)
	s.set(input, base.Present)
	s.given = given
	q.tentativeEnd = f + 1
	l.mispredicted(f)
}

// Finalize is AddStatus, and reports whether it replaces a tentative input that the game gave.
// A player who is absent is guessed to stay so.
func (l *SyncLayer) Finalize(player int, input []byte, absent base.Reason) (replaced bool) {
	q := &l.queues[player]
	q.staysAbsent = absent
	if q.next < q.tentativeEnd {
		s := q.slot(q.next)
		replaced = s.given && string(s.data) != string(input)
	}
	l.AddStatus(player, input, absent)
	return replaced
}

// Window is the number of frames that may be guessed.
func (l *SyncLayer) Window() int { return l.cfg.Window }

// SetWindow changes that if Config.WindowVaries, but not to or from 0.
func (l *SyncLayer) SetWindow(frames int) { l.cfg.Window = frames }

// Stride is Advance for so many frames, which the window must allow. On
// the way it saves only what it will need.
func (l *SyncLayer) Stride(game Game, frames int) (depth int) {
	arrived, last := l.Arrived(), l.current+base.Frame(frames)-1
	l.cells.leaveRing()
	for i := range l.queues {
		l.queues[i].fitUntil(l.oldest(), last, len(l.cfg.Zero))
	}
	depth = l.correct(game, arrived)
	for f := l.current; f <= last; f++ {
		if f < min(arrived, last) {
			l.saveIf(game, f, l.kept(f) || l.cells.landmark(f) && (last-f <= l.cells.hold || f == l.wanted))
		} else {
			l.saveIf(game, f, l.savesNew(f, arrived))
		}
		l.play(game, f, false)
		l.current++
	}
	l.confirm(arrived)
	return depth
}
