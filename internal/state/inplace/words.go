package inplace

import (
	"math/bits"
	"unsafe"
)

// Most objects are one small struct, of which a few words change in a frame.
// These are compared and logged word by word, which is several times faster than by spans.

// wordMasks has a bit for each word of a value.
type wordMasks struct{ pointers, moves uint64 }

const (
	maxWords = 64
	// minStretch is the number of words in a row that are logged as bytes, which takes less room.
	minStretch = 3
)

// masks returns the masks of a layout, or nil if it cannot be handled by words.
func (l *layout) masks() *wordMasks {
	if l.partial || l.addresses || l.size > maxWords*wordSize || uintptr(l.typ.Align())%wordSize != 0 {
		return nil
	}
	if l.words == nil {
		l.words = new(wordMasks)
		l.words.add(l, 0)
	}
	return l.words
}

func (m *wordMasks) add(l *layout, offset uintptr) {
	for _, s := range l.spans {
		start := offset + s.offset
		for i := range s.count {
			m.add(s.elem, start+uintptr(i)*s.elem.size)
		}
		for at := start; at < start+s.size; at += wordSize {
			if s.kind == spanPointer {
				m.pointers |= 1 << (at / wordSize)
			}
			if s.moves {
				m.moves |= 1 << (at / wordSize)
			}
		}
	}
}

// differingWords has a bit for each word in which o differs from its shadow.
func (o *object) differingWords() (differing uint64) {
	n := o.layout.size / wordSize
	shadow := unsafe.Slice((*uintptr)(o.shadow), n)
	live := unsafe.Slice((*uintptr)(o.live), n)
	for i := len(live) - 1; i >= 0; i-- {
		var bit uint64
		if live[i] != shadow[i] {
			bit = 1
		}
		differing = 2*differing + bit
	}
	return differing
}

func (o *object) word(i int) (shadow, live unsafe.Pointer) {
	return unsafe.Add(o.shadow, i*int(wordSize)), unsafe.Add(o.live, i*int(wordSize))
}

func (c *copier) recordWords(o *object) {
	masks, differing := o.layout.words, o.differingWords()
	c.differed = c.differed || differing != 0
	c.owner = o
	if differing&masks.moves != 0 {
		c.move()
	}
	for pointers := differing & masks.pointers; pointers != 0; pointers &= pointers - 1 {
		shadow, live := o.word(bits.TrailingZeros64(pointers))
		c.pointer((*unsafe.Pointer)(shadow), (*unsafe.Pointer)(live), false)
	}
	for numbers := differing &^ masks.pointers; numbers != 0; {
		i := bits.TrailingZeros64(numbers)
		n := bits.TrailingZeros64(^(numbers >> i)) // in a row
		shadow, live := o.word(i)
		if n >= minStretch {
			c.stretch(shadow, live, uintptr(n)*wordSize)
		} else {
			n = 1
			c.log.keepNumber(o, (*uintptr)(shadow))
			*(*uintptr)(shadow) = *(*uintptr)(live)
		}
		numbers &^= (1<<n - 1) << i
	}
}

func (o *object) restoreWords() {
	pointers := o.layout.words.pointers
	for differing := o.differingWords(); differing != 0; differing &= differing - 1 {
		i := bits.TrailingZeros64(differing)
		if shadow, live := o.word(i); pointers>>i&1 != 0 {
			*(*unsafe.Pointer)(live) = *(*unsafe.Pointer)(shadow)
		} else {
			*(*uintptr)(live) = *(*uintptr)(shadow)
		}
	}
}
