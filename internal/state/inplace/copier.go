package inplace

import (
	"bytes"
	"sync"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// An action is what a copier does where a value differs from its shadow.
type action uint8

const (
	record          action = iota // log the shadow, and make it the value
	fill                          // the same without the log
	restorePointers               // make the value its shadow, where that is a pointer
	restoreBytes                  // and where it is not
)

// A copier compares values with their shadows, and writes only where they differ.
type copier struct {
	action action
	log    *log
	owner  *object // of what is logged
	// differed is set once anything differs, and moved once a reference does.
	differed, moved bool

	encoded [2][]byte // scratch of codecs
	matcher matcher
}

const (
	// chunkSize is how many bytes are compared at once, before any is looked at more closely.
	chunkSize = 1 << 10
	// pieceSize is the least that is logged of a longer stretch of bytes.
	pieceSize = 32
)

func (c *copier) begin(a action) {
	c.action = a
	c.differed = false
	c.moved = false
}

// record begins to bring shadows up to date, and to keep what they held in l.
func (c *copier) record(l *log) {
	c.begin(record)
	c.log = l
}

// move notes that a reference differs.
func (c *copier) move() {
	c.moved = true
	if c.action == record {
		c.log.unsettle(c.owner)
	}
}

// object goes through all that the shadows' version reaches of o.
func (c *copier) object(o *object) {
	switch o.kind {
	case kindRun:
		c.run(o, o.first, o.count)
	case kindMap:
		c.recordMap(o)
	}
}

// run goes through the values of o from one index up to another.
func (c *copier) run(o *object, from, to int32) {
	if o.has(byWords) && c.action == record {
		c.recordWords(o)
		return
	}
	l := o.layout
	c.owner = o
	c.values(l, l.at(o.shadow, int(from)), l.at(o.live, int(from)), int(to-from))
}

func (c *copier) values(l *layout, shadow, live unsafe.Pointer, n int) {
	switch {
	case l.size == 0 || n == 0:
	case !l.partial && !l.pointers:
		c.bytes(shadow, live, uintptr(n)*l.size, false)
	case l.partial || n == 1:
		for i := range n {
			c.spans(l, l.at(shadow, i), l.at(live, i))
		}
	default:
		step := max(chunkSize/int(l.size), 1)
		for i := 0; i < n; i += step {
			c.chunk(l, l.at(shadow, i), l.at(live, i), min(step, n-i))
		}
	}
}

func (c *copier) chunk(l *layout, shadow, live unsafe.Pointer, n int) {
	if equal(shadow, live, uintptr(n)*l.size) {
		return
	}
	for i := range n {
		if s, v := l.at(shadow, i), l.at(live, i); n == 1 || !equal(s, v, l.size) {
			c.spans(l, s, v)
		}
	}
}

func (c *copier) spans(l *layout, shadow, live unsafe.Pointer) {
	for i := range l.spans {
		s := &l.spans[i]
		saved, now := unsafe.Add(shadow, s.offset), unsafe.Add(live, s.offset)
		switch s.kind {
		case spanBytes:
			c.bytes(saved, now, s.size, s.moves)
		case spanPointer:
			if a, b := (*unsafe.Pointer)(saved), (*unsafe.Pointer)(now); *a != *b {
				c.pointer(a, b, s.moves)
			}
		case spanArray:
			c.values(s.elem, saved, now, s.count)
		case spanCodec:
			c.codec(s, saved, now)
		case spanPool:
			if c.action == restoreBytes {
				rules.EmptyPool((*sync.Pool)(now))
			}
		}
	}
}

func (c *copier) pointer(shadow, live *unsafe.Pointer, moves bool) {
	c.differed = true
	if moves {
		c.move()
	}
	switch c.action {
	case record:
		c.log.keepWord(c.owner, shadow)
		*shadow = *live
	case fill:
		*shadow = *live
	case restorePointers:
		*live = *shadow
	}
}

// bytes finds the stretches of pieces that differ.
func (c *copier) bytes(shadow, live unsafe.Pointer, size uintptr, moves bool) {
	if c.action == restorePointers {
		return
	}
	differs := func(at, n uintptr) bool {
		return !equal(unsafe.Add(shadow, at), unsafe.Add(live, at), min(n, size-at))
	}
	for at := uintptr(0); at < size; {
		switch {
		case at%chunkSize == 0 && !differs(at, chunkSize):
			at += chunkSize
		case !differs(at, pieceSize):
			at += pieceSize
		default:
			start := at
			at += pieceSize
			for at < size && differs(at, pieceSize) {
				at += pieceSize
			}
			c.stretch(unsafe.Add(shadow, start), unsafe.Add(live, start), min(at, size)-start)
			if moves {
				c.move()
			}
		}
	}
}

func (c *copier) stretch(shadow, live unsafe.Pointer, size uintptr) {
	c.differed = true
	if c.action == restoreBytes {
		copy(bytesAt(live, size), bytesAt(shadow, size))
		return
	}
	if c.action == record {
		c.log.keepBytes(c.owner, shadow, size)
	}
	copy(bytesAt(shadow, size), bytesAt(live, size))
}

// codec replaces a value that encodes differently with a new copy. Nothing
// changes such a copy afterwards, so the log can treat it as plain words.
func (c *copier) codec(s *span, shadow, live unsafe.Pointer) {
	if c.action == restoreBytes || c.alike(s, shadow, live) {
		return
	}
	c.differed = true
	source, copied := live, s.elem.allocate(1)
	if c.action == restorePointers {
		source = shadow
	}
	if !isZero(source, s.size) {
		s.codec.Copy(copied, source)
	}
	if c.action != restorePointers {
		c.spans(s.elem, shadow, copied)
		return
	}
	c.restore(s.elem, copied, live, 1)
	c.action = restorePointers
}

// alike never shows the codec a zero value, which may be ours and not the game's.
func (c *copier) alike(s *span, a, b unsafe.Pointer) bool {
	if zeroA, zeroB := isZero(a, s.size), isZero(b, s.size); zeroA || zeroB {
		return zeroA == zeroB
	}
	// The results are copied: a codec may return memory that is the state's.
	for i, value := range [2]unsafe.Pointer{a, b} {
		data, err := s.codec.Encode(c.encoded[i][:0], value)
		if err != nil {
			return false
		}
		c.encoded[i] = append(c.encoded[i][:0], data...)
	}
	return bytes.Equal(c.encoded[0], c.encoded[1])
}

// restore makes n values their shadows.
func (c *copier) restore(l *layout, shadow, live unsafe.Pointer, n int) {
	c.action = restorePointers
	c.values(l, shadow, live, n)
	c.action = restoreBytes
	c.values(l, shadow, live, n)
}

func isZero(ptr unsafe.Pointer, size uintptr) bool {
	return len(bytes.TrimLeft(bytesAt(ptr, size), "\x00")) == 0
}
