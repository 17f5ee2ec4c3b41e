// Package seqwindow tells a packet that is new from one that is replayed.
package seqwindow

// Size is how many numbers a Window remembers. An older one counts as seen.
const Size = 1024

// Window remembers which of the newest sequence numbers have come. In its zero
// value none has.
type Window struct {
	// next is one above the highest number marked.
	next uint64
	// bits is a ring, by number, of the Size numbers below next.
	bits [Size / 64]uint64
}

// Next is one above the highest number that has come, or 0 if none has.
func (w *Window) Next() uint64 { return w.next }

// Fresh reports whether n has not come, and is recent enough to tell.
func (w *Window) Fresh(n uint64) bool {
	if n >= w.next {
		return true
	}
	word, bit := w.place(n)
	return w.next-n <= Size && *word&bit == 0
}

// Mark records a number that is Fresh. Call it only for an authentic packet.
func (w *Window) Mark(n uint64) {
	if n >= w.next+Size {
		*w = Window{next: n}
	}
	for ; w.next <= n; w.next++ {
		word, bit := w.place(w.next)
		*word &^= bit
	}
	word, bit := w.place(n)
	*word |= bit
}

func (w *Window) place(n uint64) (word *uint64, bit uint64) {
	return &w.bits[n%Size/64], 1 << (n % 64)
}
