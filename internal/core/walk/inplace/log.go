package inplace

import (
	"cmp"
	"slices"
	"unsafe"
)

// A log holds other contents for some places in the shadows. Swapping it
// exchanges those with the shadows', so the same log then leads back.
type log struct {
	stretches []stretch
	data      []byte // the stretches' contents, end to end
	words     []word
	// reversed is set after an odd number of swaps. A place may be in the log
	// twice, so each swap must go the other way round from the last.
	reversed bool
}

// A stretch is bytes that hold no pointer.
type stretch struct {
	owner *object
	at    unsafe.Pointer
	size  uintptr
}

// A word is a pointer, kept where the collector sees it.
type word struct {
	owner *object
	at    *unsafe.Pointer
	value unsafe.Pointer
}

// keepBytes adds what size bytes at ptr hold now.
func (l *log) keepBytes(owner *object, ptr unsafe.Pointer, size uintptr) {
	l.stretches = append(l.stretches, stretch{owner, ptr, size})
	l.data = append(l.data, bytesAt(ptr, size)...)
}

// keepWord adds what the pointer at ptr is now.
func (l *log) keepWord(owner *object, ptr *unsafe.Pointer) {
	l.words = append(l.words, word{owner, ptr, *ptr})
}

func (l *log) swap() {
	if l.reversed {
		l.swapOldestFirst()
	} else {
		l.swapNewestFirst()
	}
	l.reversed = !l.reversed
}

func (l *log) swapOldestFirst() {
	data := l.data
	for _, s := range l.stretches {
		swapBytes(bytesAt(s.at, s.size), data)
		data = data[s.size:]
	}
	for i := range l.words {
		w := &l.words[i]
		*w.at, w.value = w.value, *w.at
	}
}

func (l *log) swapNewestFirst() {
	start := uintptr(len(l.data))
	for _, s := range slices.Backward(l.stretches) {
		start -= s.size
		swapBytes(bytesAt(s.at, s.size), l.data[start:])
	}
	for i := len(l.words) - 1; i >= 0; i-- {
		w := &l.words[i]
		*w.at, w.value = w.value, *w.at
	}
}

// swapBytes exchanges a with the start of b.
func swapBytes(a, b []byte) {
	var held [128]byte
	for len(a) > 0 {
		n := copy(held[:], a)
		copy(a[:n], b)
		copy(b, held[:n])
		a, b = a[n:], b[n:]
	}
}

// minShrink is the size in bytes below which an oversized log is kept.
const minShrink = 64 << 10

// reset empties the log. It keeps the memory, unless one busy frame has left far too much.
func (l *log) reset() {
	clear(l.stretches)
	clear(l.words)
	l.stretches = emptied(l.stretches)
	l.data = emptied(l.data)
	l.words = emptied(l.words)
	l.reversed = false
}

func emptied[E any](s []E) []E {
	var element E
	if len(s) > 0 && len(s) < cap(s)/8 && uintptr(cap(s))*unsafe.Sizeof(element) > minShrink {
		return nil
	}
	return s[:0]
}

// keepPlacesOf fills an empty log with what the shadows hold now at every place
// that is in one of logs, once, less the places of objects that are gone.
func (l *log) keepPlacesOf(logs []*log) {
	for _, other := range logs {
		l.stretches = append(l.stretches, other.stretches...)
		l.words = append(l.words, other.words...)
	}
	l.words = slices.DeleteFunc(l.words, func(w word) bool { return w.owner.count == 0 })
	slices.SortFunc(l.words, func(a, b word) int {
		return cmp.Compare(uintptr(unsafe.Pointer(a.at)), uintptr(unsafe.Pointer(b.at)))
	})
	l.words = slices.CompactFunc(l.words, func(a, b word) bool { return a.at == b.at })
	for i := range l.words {
		l.words[i].value = *l.words[i].at
	}

	l.stretches = slices.DeleteFunc(l.stretches, func(s stretch) bool { return s.owner.count == 0 })
	l.stretches = joinOverlapping(l.stretches)
	for _, s := range l.stretches {
		l.data = append(l.data, bytesAt(s.at, s.size)...)
	}
}

func joinOverlapping(all []stretch) []stretch {
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Compare(uintptr(a.at), uintptr(b.at)) })
	joined := all[:0]
	for _, s := range all {
		if n := len(joined); n > 0 {
			last := &joined[n-1]
			if offset := uintptr(s.at) - uintptr(last.at); offset < last.size {
				last.size = max(last.size, offset+s.size)
				continue
			}
		}
		joined = append(joined, s)
	}
	clear(all[len(joined):])
	return joined
}
