package synclayer

import "github.com/rollback/rollback/internal/core/base"

// slot holds a frame's real input once it has arrived, and until then the
// guess that the frame was last simulated with.
type slot struct {
	data   []byte
	absent base.Reason
	// given says that a tentative input is one that the game gave.
	given bool
}

// InputQueue holds one player's inputs around the current frame.
type InputQueue struct {
	slots []slot     // a ring, by frame
	next  base.Frame // the first frame whose input has not arrived
	// tentativeEnd, if it is past next, is the first frame without a tentative input.
	tentativeEnd base.Frame
	// staysAbsent, unless Present, is the guess that the player is absent from next on.
	staysAbsent base.Reason
	// gone, unless Present, makes the player absent from next on.
	gone base.Reason
	// While next is unknownAt, the guess is that the player has not arrived. guessedAt is the last
	// frame that was played with a guess of its profile.
	unknownAt, guessedAt base.Frame

	guess    []byte
	guessFor base.Frame // the value of next that guess was made at
}

func newInputQueue(length int, zero []byte) InputQueue {
	q := InputQueue{slots: newSlots(base.CeilPow2(length), len(zero))}
	q.reset(0, zero)
	return q
}

func newSlots(count, size int) []slot {
	slots, backing := make([]slot, count), make([]byte, count*size)
	for i := range slots {
		slots[i].data = backing[i*size : i*size : (i+1)*size]
	}
	return slots
}

// fit makes room for the next input, keeping the frames from oldest on and the
// one before, which guesses may start from.
//
// A queue never refuses a frame. A flush can wait for a frame or a note that is
// far ahead while it keeps the session from advancing, so refusing would
// deadlock. The caller bounds how far ahead a peer may be.
func (q *InputQueue) fit(oldest base.Frame, size int) {
	if int(q.next-oldest)+2 > len(q.slots) {
		q.grow(oldest, size)
	}
}

// fitUntil makes room for a guess or a tentative input of frame last.
func (q *InputQueue) fitUntil(oldest, last base.Frame, size int) {
	for int(last-oldest)+2 > len(q.slots) {
		q.grow(oldest, size)
	}
}

func (q *InputQueue) grow(oldest base.Frame, size int) {
	old := *q
	q.slots = newSlots(2*len(old.slots), size)
	for f := oldest - 1; f < oldest-1+base.Frame(len(old.slots)); f++ {
		q.slot(f).set(old.slot(f).data, old.slot(f).absent)
		q.slot(f).given = old.slot(f).given
	}
}

func (q *InputQueue) reset(next base.Frame, zero []byte) {
	q.next, q.gone, q.guessFor = next, base.Present, base.NullFrame
	q.tentativeEnd = next
	q.staysAbsent = base.Present
	q.unknownAt = base.NullFrame
	q.guessedAt = base.NullFrame
	q.slot(next-1).set(zero, base.Present)
}

func (q *InputQueue) slot(f base.Frame) *slot { return &q.slots[int(f)&(len(q.slots)-1)] }

func (s *slot) set(data []byte, absent base.Reason) {
	s.absent = absent
	// Most inputs are a few bytes, for which a call to memmove is most of the cost.
	if len(data) >= 4 && len(data) <= 8 && len(data) == len(s.data) {
		tail := len(data) - 4
		*(*[4]byte)(s.data), *(*[4]byte)(s.data[tail:]) = [4]byte(data), [4]byte(data[tail:])
		return
	}
	s.data = append(s.data[:0], data...)
}

// predict returns the guess for every frame from next on.
func (q *InputQueue) predict(predictor Predictor) []byte {
	last := q.slot(q.next - 1).data
	if predictor == nil {
		return last
	}
	if q.guessFor != q.next {
		q.guess, q.guessFor = predictor(q.guess[:0], last), q.next
	}
	return q.guess
}
