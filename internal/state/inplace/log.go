package inplace

import (
	"slices"
	"unsafe"
)

// A log holds other contents for some places in the shadows. Swapping it
// exchanges those with the shadows', so the same log then leads back.
type log struct {
	stretches []stretch
	data      []byte // the stretches' contents, end to end
	pointers  []word[unsafe.Pointer]
	numbers   []word[uintptr]
	// moved is the objects whose references are among those places.
	moved []*object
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

// A word is a number, or a pointer that is kept where the collector sees it.
type word[W uintptr | unsafe.Pointer] struct {
	owner *object
	at    *W
	value W
}

// keepBytes adds what size bytes at ptr hold now.
func (l *log) keepBytes(owner *object, ptr unsafe.Pointer, size uintptr) {
	l.stretches = append(l.stretches, stretch{owner, ptr, size})
	l.data = append(l.data, bytesAt(ptr, size)...)
}

// keepWord adds what the pointer at ptr is now.
func (l *log) keepWord(owner *object, ptr *unsafe.Pointer) {
	l.pointers = append(l.pointers, word[unsafe.Pointer]{owner, ptr, *ptr})
}

// keepNumber adds what the number at ptr is now.
func (l *log) keepNumber(owner *object, ptr *uintptr) {
	l.numbers = append(l.numbers, word[uintptr]{owner, ptr, *ptr})
}

// unsettle notes that a reference of o is being logged.
func (l *log) unsettle(o *object) {
	o.unsettle()
	if n := len(l.moved); n == 0 || l.moved[n-1] != o {
		l.moved = append(l.moved, o)
	}
}

func (l *log) swap() {
	for _, o := range l.moved {
		o.unsettle()
	}
	swapWords(l.pointers, l.reversed)
	if l.reversed {
		l.swapOldestFirst()
		swapWords(l.numbers, true)
	} else {
		swapWords(l.numbers, false)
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
}

func (l *log) swapNewestFirst() {
	start := uintptr(len(l.data))
	for _, s := range slices.Backward(l.stretches) {
		start -= s.size
		swapBytes(bytesAt(s.at, s.size), l.data[start:])
	}
}

func swapWords[W uintptr | unsafe.Pointer](words []word[W], oldestFirst bool) {
	for i := range words {
		if !oldestFirst {
			i = len(words) - 1 - i
		}
		w := &words[i]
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
	clear(l.pointers)
	clear(l.numbers)
	clear(l.moved)
	l.moved = emptied(l.moved)
	l.stretches = emptied(l.stretches)
	l.data = emptied(l.data)
	l.pointers = emptied(l.pointers)
	l.numbers = emptied(l.numbers)
	l.reversed = false
}

func emptied[E any](s []E) []E {
	var element E
	if len(s) > 0 && len(s) < cap(s)/8 && uintptr(cap(s))*unsafe.Sizeof(element) > minShrink {
		return nil
	}
	return s[:0]
}
