package effects

import (
	"cmp"
	"slices"

	"github.com/rollback/rollback"
)

// maxTolerance keeps sums of frames far from overflow.
const maxTolerance = 1 << 16

func (q *Queue[C]) tolerance() rollback.Frame {
	if q.Tolerance == 0 {
		return defaultTolerance
	}
	return rollback.Frame(min(max(q.Tolerance, 0), maxTolerance))
}

// match pairs this tick's emissions with the occurrences that are missing. The
// surest pairs are made first, so that a cue which stayed where it was is never
// taken for its neighbour.
func (q *Queue[C]) match() {
	q.pair(0, nil, false)
	q.pair(0, q.Same, false)
	q.pair(q.tolerance(), q.Same, false)
	q.pair(q.tolerance(), q.Same, true)
}

// pair gives each emission, oldest first, the oldest occurrence within reach,
// which leaves the fewest of either over.
func (q *Queue[C]) pair(reach rollback.Frame, same func(a, b C) bool, cancelled bool) {
	// An occurrence is out of place once it has moved, so the search cannot be a
	// binary one. Only those before first are certain to be of no more use.
	first := 0
	for i := range q.emitted {
		e := &q.emitted[i]
		for first < len(q.followed) && (!q.followed[first].missing || q.followed[first].frame < e.frame-reach) {
			first++
		}
		for j := first; j < len(q.followed) && !e.matched; j++ {
			o := &q.followed[j]
			if !o.missing || o.cancelled != cancelled || o.frame < e.frame-reach {
				continue
			}
			if o.frame > e.frame+reach {
				break
			}
			if o.cue == e.cue || same != nil && same(o.cue, e.cue) {
				o.cue, o.frame, o.missing, e.matched = e.cue, e.frame, false, true
			}
		}
	}
}

// settle reports what became of the occurrences, and forgets those that can
// change no more.
func (q *Queue[C]) settle() {
	q.sort()
	kept, reach := q.followed[:0], q.tolerance()
	for _, o := range q.followed {
		switch {
		case o.missing && !o.cancelled && (o.frame+reach < q.present || q.finished):
			o.cancelled = true
			q.report(Cancelled, o)
		case !o.missing && o.cancelled:
			o.cancelled = false
			q.report(Restored, o)
		}
		switch {
		case !o.missing && o.frame < q.open:
			q.report(Confirmed, o)
		case !o.cancelled || o.frame+reach >= q.open:
			kept = append(kept, o)
		}
	}
	clear(q.followed[len(kept):])
	q.followed = kept
}

func (q *Queue[C]) sort() {
	slices.SortStableFunc(q.followed, func(a, b occurrence[C]) int { return cmp.Compare(a.frame, b.frame) })
}

// search returns the index of the first occurrence that is not before frame.
func (q *Queue[C]) search(frame rollback.Frame) int {
	i, _ := slices.BinarySearchFunc(q.followed, frame, func(o occurrence[C], f rollback.Frame) int { return cmp.Compare(o.frame, f) })
	return i
}
