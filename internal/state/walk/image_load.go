package walk

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// loadImage writes the parts that have a home among the originals. It writes only what differs, so a
// table that never changes is never written, although other goroutines may be reading it.
func (e *env) loadImage(parts []imagePart) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault, ok := recover().(runtime.Error); ok {
			err = fmt.Errorf("the snapshot changes memory that cannot be written: %w", fault)
		}
	}()
	// Maps go first, while the numbers that their keys hold are as they were.
	for _, part := range parts {
		if part.isMap && part.home != part.built {
			e.updateMap(part.plan, part.home, part.built)
		}
	}
	for _, part := range parts {
		if !part.isMap && part.home != part.built {
			e.update(part.plan, part.home, part.built, part.room)
		}
	}
	return nil
}

// update makes n values at dst those at src, but for the fields that an image leaves out. It
// reports whether it wrote anything.
func (e *env) update(p *plan, dst, src unsafe.Pointer, n int) (wrote bool) {
	if n == 0 || p.size == 0 {
		return false
	}
	if p.kind == kindArray {
		return e.update(p.elem, dst, src, n*p.length)
	}
	if !p.has(hasPointers | hasShared | hasIgnored | hasOpaque) {
		to, from := bytesAt(dst, n*int(p.size)), bytesAt(src, n*int(p.size))
		wrote = !bytes.Equal(to, from)
		if wrote {
			copy(to, from)
		}
		return wrote
	}
	for i := range n {
		wrote = e.updateOne(p, p.at(dst, i), p.at(src, i)) || wrote
	}
	return wrote
}

func (e *env) updateOne(p *plan, dst, src unsafe.Pointer) (wrote bool) {
	if p.kind != kindStruct {
		wrote = !e.mayStay(p, dst, src)
		if wrote {
			p.value(dst).Set(p.value(src))
		}
		return wrote
	}
	for _, f := range p.fields {
		wrote = e.update(f.plan, unsafe.Add(dst, f.offset), unsafe.Add(src, f.offset), 1) || wrote
	}
	if p.isPool {
		rules.EmptyPool((*sync.Pool)(dst))
	}
	return wrote
}

// mayStay reports whether the value at dst, which is no struct or array, will do for that at src.
func (e *env) mayStay(p *plan, dst, src unsafe.Pointer) bool {
	switch {
	case bytes.Equal(bytesAt(dst, int(p.size)), bytesAt(src, int(p.size))):
		return true
	case p.kind == kindString:
		return *(*string)(dst) == *(*string)(src)
	case p.kind == kindSlice:
		a, b := (*sliceHeader)(dst), (*sliceHeader)(src)
		return a.cap == 0 && b.cap == 0 && a.data != nil && b.data != nil
	case p.kind == kindInterface:
		return e.holdsSame(p, dst, src)
	case p.kind == kindCodec:
		if isZero(p, dst) {
			return false
		}
		ours, ourErr := p.codec.Encode(nil, dst)
		ours = bytes.Clone(ours) // a codec may use one buffer for both
		theirs, theirErr := p.codec.Encode(nil, src)
		return ourErr == nil && theirErr == nil && bytes.Equal(ours, theirs)
	case p.kind == kindNamed:
		return isZero(p, src) && !e.isDefinition(p, dst)
	}
	return p.class == rules.Outside && isZero(p, src)
}

func (e *env) holdsSame(p *plan, dst, src unsafe.Pointer) bool {
	ours, ourValue, _ := e.held(p, dst)
	theirs, theirValue, _ := e.held(p, src)
	if ours == nil || ours != theirs || e.holdsBorrowedNumber(p, dst) {
		return false
	}
	return !e.update(ours, e.clone(ours, ourValue, 1), theirValue, 1)
}

// holdsBorrowedNumber reports whether an interface holds a number that may lie in an array of
// the state, as a script engine's do. The load may write another there.
func (e *env) holdsBorrowedNumber(p *plan, slot unsafe.Pointer) bool {
	held, value, _ := e.held(p, slot)
	return held != nil && held.kind == kindScalar && inHeap(value)
}

// updateMap fills the map dst anew if any entry differs. A value keeps the fields that an image
// leaves out, if its key is still there.
func (e *env) updateMap(p *plan, dst, src unsafe.Pointer) {
	old, entries := e.copyEntries(p, dst), e.copyEntries(p, src)
	differs := old.len != entries.len
	for i := 0; i < old.len && p.key.kind == kindInterface; i++ {
		differs = differs || e.holdsBorrowedNumber(p.key, p.key.at(old.keys, i))
	}
	for i := range entries.len {
		was := e.mapValue(p, dst).MapIndex(p.key.value(p.key.at(entries.keys, i)))
		if !was.IsValid() {
			differs = true
			continue
		}
		kept, value := p.elem.allocate(1), p.elem.at(entries.values, i)
		p.elem.value(kept).Set(was)
		differs = e.update(p.elem, kept, value, 1) || differs
		p.elem.value(value).Set(p.elem.value(kept))
	}
	if differs {
		e.writeMap(p, dst, entries)
	}
}
