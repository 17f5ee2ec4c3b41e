package pause

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// End says why a pause is over.
type End uint8

// The ends.
const (
	NotEnded End = iota
	Resumed      // by a player
	Expired      // its time ran out
	Deserted     // its player is gone, or the match is over
	Refused      // some player's rules do not allow it
	numEnds
)

// maxNumber leaves room to count on.
const maxNumber = 1 << 30

// MaxSize bounds the encoding of a State.
const MaxSize = 32 + 8*base.MaxPlayers

// State is a match's newest pause. The zero value is that of a match which has had none.
type State struct {
	// Number counts the match's pauses from 1. Two that are made at once have the same.
	Number int
	// Frame is the first that is not played.
	Frame base.Frame
	// By is the seat that made it, and EndedBy the one that has Resumed.
	By, EndedBy base.Handle
	End         End
	// Remaining is the time that it had left when this was written.
	Remaining time.Duration
	// repaidAt is, by seat, the frame from which its earlier pauses no longer count.
	repaidAt [base.MaxPlayers]base.Frame
}

// Holds reports whether the match is paused, or is about to be.
func (s *State) Holds() bool { return s.Number > 0 && s.End == NotEnded }

// Ended returns s after its end.
func (s *State) Ended(why End, by base.Handle) State {
	ended := *s
	ended.End = why
	ended.EndedBy = by
	ended.Remaining = 0
	return ended
}

// Supersedes reports whether s is later news than old. Of two pauses that were made at
// once, the one that stops first stands, and then that of the lower seat.
func (s *State) Supersedes(old *State) bool {
	switch {
	case s.Number != old.Number:
		return s.Number > old.Number
	case !old.Holds() || !s.Holds():
		return old.Holds()
	}
	return s.Frame < old.Frame || s.Frame == old.Frame && s.By < old.By
}

// Append appends the encoding of s:
//
//	uvarint  Number, and unless that is 0:
//	uvarint  Frame
//	3        By, EndedBy, End
//	uvarint  Remaining, in milliseconds
//	uvarint  the number of seats whose earlier pauses still count, and for each its handle and the uvarint frames for which they do
func (s *State) Append(b []byte) []byte {
	b = codec.AppendInt(b, s.Number)
	if s.Number == 0 {
		return b
	}
	b = append(codec.AppendInt(b, int(s.Frame)), byte(s.By), byte(s.EndedBy), byte(s.End))
	b = appendMillis(b, s.Remaining)
	var owing base.Set
	for seat, f := range s.repaidAt {
		if f > s.Frame {
			owing = owing.With(base.Handle(seat))
		}
	}
	b = codec.AppendInt(b, owing.Len())
	for seat := range owing.All() {
		b = codec.AppendInt(append(b, byte(seat)), int(s.repaidAt[seat]-s.Frame))
	}
	return b
}

// ReadState reads what State.Append wrote, in a match of so many players.
func ReadState(r *codec.Reader, players int) State {
	s := State{Number: r.Int(maxNumber)}
	if s.Number == 0 {
		return s
	}
	s.Frame = base.Frame(r.Int(int(base.MaxFrame)))
	s.By = r.Handle(players)
	s.EndedBy = r.Handle(players)
	s.End = End(r.Int(int(numEnds) - 1))
	s.Remaining = readMillis(r)
	for range r.Int(players) {
		seat := r.Handle(players)
		s.repaidAt[seat] = s.Frame + base.Frame(r.Int(int(base.MaxFrame-s.Frame)))
	}
	return s
}

// Rival returns the pause that another seat has made at the same time as s.
func (s *State) Rival(by base.Handle, f base.Frame) State {
	rival := *s
	rival.By = by
	rival.Frame = f
	return rival
}

// Wish is what a player asks for. The zero value asks for nothing.
type Wish struct {
	// Number is that of the pause which it is about.
	Number int
	// Resume asks for its end. Otherwise it is to be made, and to stop no earlier than Frame.
	Resume bool
	Frame  base.Frame
}

// Append appends the encoding of w: a uvarint of twice the Number, plus 1 with Resume, and a uvarint of the Frame.
func (w Wish) Append(b []byte) []byte {
	head := 2 * w.Number
	if w.Resume {
		head++
	}
	return codec.AppendInt(codec.AppendInt(b, head), int(w.Frame))
}

// ReadWish reads what Wish.Append wrote.
func ReadWish(r *codec.Reader) Wish {
	head := r.Count()
	return Wish{Number: head / 2, Resume: head%2 == 1, Frame: base.Frame(r.Int(int(base.MaxFrame)))}
}
