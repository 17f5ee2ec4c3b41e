package walk

import (
	"slices"
	"unsafe"
)

// Entities often own short slices of plain values, and lead nowhere else. In mode
// scanDisjoint a run of them is scanned and copied a field at a time, in loops
// that have settled beforehand all that depends on the type alone.

// shortSlice is the capacity in bytes up to which a slice is zeroed without a call.
const shortSlice = 64

// ownsOnlyPlainSlices reports whether every link of p is a slice of values that an assignment of bytes copies.
func (p *plan) ownsOnlyPlainSlices() bool {
	for i := range p.links {
		o := &p.links[i]
		if o.code != opSlice {
			return false
		}
		if elem := o.plan.elem; elem.size == 0 || elem.sharable || elem.onlyShared != nil || elem.has(hasPointers|needsWalk) {
			return false
		}
	}
	return len(p.links) > 0
}

// scanOwners is scanValues for a type that owns only plain slices.
func (g *graph) scanOwners(p *plan, ptr unsafe.Pointer, n int) {
	first, fields := len(g.edges), len(p.links)
	g.edges = slices.Grow(g.edges, n*fields)[:first+n*fields]
	for j := range p.links {
		g.scanOwned(p.links[j].plan.elem, unsafe.Add(ptr, p.links[j].offset), p.size, g.edges[first+j:], fields)
	}
}

// scanOwned fills every step'th edge with that of a slice. The slices lie stride bytes apart.
func (g *graph) scanOwned(elem *plan, first unsafe.Pointer, stride uintptr, edges []int32, step int) {
	room := 0
	for i, offset := 0, uintptr(0); i < len(edges); i, offset = i+step, offset+stride {
		s := (*sliceHeader)(unsafe.Add(first, offset))
		if size := uintptr(s.cap) * elem.size; size-1 < shortSlice && g.coverage.addQuickly(uintptr(s.data), size) {
			room += s.cap
			edges[i] = plainSlice
		} else {
			edges[i] = g.visitSlice(elem, s)
		}
	}
	g.tally(elem.base, room*elem.repeat)
}

// copyOwned finishes the copy of n assigned values of a type that owns only plain slices.
func (c *copier) copyOwned(p *plan, dst unsafe.Pointer, n int) {
	first, fields := c.next, len(p.links)
	for j := range p.links {
		o := &p.links[j]
		c.copyOwnedField(o.plan.elem, unsafe.Add(dst, o.offset), p.size, first+j, first+n*fields, fields)
	}
	c.next = first + n*fields
}

// copyOwnedField gives their own arrays to the slices of every step'th edge, which lie stride bytes apart.
func (c *copier) copyOwnedField(elem *plan, first unsafe.Pointer, stride uintptr, from, to, step int) {
	t, edges := c.store.slabs.get(elem.base), c.edges[:to]
	t.plan = elem.base // it is new if every slice has always been empty
	size, baseSize := int(elem.size), int(elem.base.size)
	for i, offset := from, uintptr(0); i < len(edges); i, offset = i+step, offset+stride {
		s := (*sliceHeader)(unsafe.Add(first, offset))
		switch {
		case edges[i] != plainSlice:
			c.next = i
			s.data = c.follow(s.data)
		case s.cap*size > shortSlice || (t.size-t.used)*baseSize < shortSlice:
			s.data = c.copyPlainSlice(elem, s)
		default:
			// This may zero some of the slab that is not yet handed out.
			room := (*[shortSlice]byte)(unsafe.Add(t.ptr, t.used*baseSize))
			t.used += s.cap * elem.repeat
			*room = [shortSlice]byte{}
			copy(room[:], bytesAt(s.data, s.len*size))
			s.data = unsafe.Pointer(room)
		}
	}
}
