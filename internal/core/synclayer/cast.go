package synclayer

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
)

// Who arrives and departs is guessed like an input, and played again if the guess was wrong.

// Turnover is who comes and goes in a frame, as it was last played.
func (l *SyncLayer) Turnover(f base.Frame) cast.Turnover { return l.cast.At(f) }

// CastIsSteady reports whether that is nobody, in any frame that may yet be played again.
func (l *SyncLayer) CastIsSteady() bool { return l.cast.IsSteady() }

// Seated is the handles that are held at the start of a frame from Collected on.
func (l *SyncLayer) Seated(f base.Frame) base.Set { return l.cast.Seated(f) }

// Seat says who is held at the frame of a Reset that has just been made.
// Past frame 0, the guess is that the others stay away.
func (l *SyncLayer) Seat(seated base.Set) {
	l.cast.Reset(seated)
	for player := range l.queues {
		if l.origin > 0 {
			l.expect(player, seated.Has(base.Handle(player)))
		}
	}
}

func (l *SyncLayer) expect(player int, held bool) {
	q := &l.queues[player]
	q.unknownAt = q.next
	if held {
		q.unknownAt = base.NullFrame
	}
}

// Reseat corrects that for one player, whose input of that frame has yet to come.
func (l *SyncLayer) Reseat(player int, held bool) {
	if l.cast.Reseat(base.Handle(player), held) {
		l.expect(player, held)
		l.mispredicted(l.queues[player].next)
	}
}

// Introduce gives the profile of a player, in case it arrives in a frame that is not confirmed.
func (l *SyncLayer) Introduce(f base.Frame, a cast.Arrival) {
	if q := &l.queues[a.Handle]; q.unknownAt == f {
		q.unknownAt = base.NullFrame
	}
	l.cast.Introduce(f, a)
	l.mispredicted(f)
}

// Depart has those of some players depart who are absent in a frame that is not confirmed.
func (l *SyncLayer) Depart(f base.Frame, handles base.Set) {
	l.cast.Depart(f, handles)
	l.mispredicted(f)
}

// Adopt takes the turnover of the frame that Pass is about to step over, and who is held after it.
func (l *SyncLayer) Adopt(t cast.Turnover, seated base.Set) { l.cast.Adopt(l.current, t, seated) }

// Foresee is the turnover of a frame from Current on, which is shown and then undone.
func (l *SyncLayer) Foresee(f base.Frame, inputs cast.Inputs) cast.Turnover {
	l.cast.Play(f, inputs)
	return l.cast.At(f)
}

// play requests one advance.
func (l *SyncLayer) play(game Game, f base.Frame, resimulated bool) {
	l.cast.Play(f, l)
	game.Advance(f, l, resimulated)
}

// Present implements cast.Inputs.
func (l *SyncLayer) Present(handle base.Handle, f base.Frame) bool {
	_, status := l.Input(int(handle), f)
	return status != Disconnected
}

// Stranger implements cast.Inputs. The profile is blank unless it is a guess.
func (l *SyncLayer) Stranger(handle base.Handle, f base.Frame) cast.Profile {
	q := &l.queues[handle]
	if f < q.next {
		return cast.Profile{}
	}
	guess := l.cfg.Profiles[handle]
	if guess != (cast.Profile{}) {
		q.guessedAt = f
	}
	return guess
}

// await guesses that a player is absent until its next input has come, if that may bring a profile.
func (l *SyncLayer) await(player int) {
	if q := &l.queues[player]; l.cfg.Profiles != nil {
		q.unknownAt = q.next
	}
}
