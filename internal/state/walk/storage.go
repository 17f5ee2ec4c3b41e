package walk

import (
	"math/bits"
	"reflect"
	"unsafe"
)

// A sizeClass says which pieces of memory can stand in for each other.
type sizeClass struct {
	plan *plan
	size int // a run's length, or the logarithm of a map's
	kind nodeKind
}

// A piece is one allocation that a copy made.
type piece struct {
	ptr   unsafe.Pointer
	class sizeClass
	next  int32 // in its free list, plus one
}

// A pool remembers what the last copy allocated, and offers the next copy
// those pieces that are safe to overwrite.
type pool struct {
	owned, free []piece
	lists       map[sizeClass]int32 // indexes heads
	heads       []int32             // index free, plus one
	lastClass   sizeClass
	lastList    int32
}

// recycle moves the owned pieces that are reusable to the free lists, and forgets the rest.
func (p *pool) recycle(reusable func(i int, pc *piece) bool) {
	clear(p.free)
	clear(p.lists)
	p.free, p.owned = p.owned, p.free[:0]
	p.heads, p.lastClass = p.heads[:0], sizeClass{}
	for i := len(p.free) - 1; i >= 0; i-- {
		if pc := &p.free[i]; reusable(i, pc) {
			head := p.head(pc.class)
			pc.next, *head = *head, int32(i+1)
		} else {
			*pc = piece{}
		}
	}
}

func (p *pool) head(class sizeClass) *int32 {
	if class != p.lastClass {
		list, ok := p.lists[class]
		if !ok {
			if p.lists == nil {
				p.lists = map[sizeClass]int32{}
			}
			list = int32(len(p.heads))
			p.lists[class], p.heads = list, append(p.heads, 0)
		}
		p.lastClass, p.lastList = class, list
	}
	return &p.heads[p.lastList]
}

// take returns n values or a map for n entries, which may hold old contents.
func (p *pool) take(kind nodeKind, pl *plan, n int) unsafe.Pointer {
	class := sizeClass{pl, n, kind}
	if kind == nodeMap {
		class.size = bits.Len(uint(n))
	}
	var ptr unsafe.Pointer
	switch head := p.head(class); {
	case *head != 0:
		ptr, *head = p.free[*head-1].ptr, p.free[*head-1].next
	case kind == nodeMap:
		ptr = reflect.MakeMapWithSize(pl.typ, n).UnsafePointer()
	default:
		ptr = pl.allocate(n)
	}
	p.owned = append(p.owned, piece{ptr: ptr, class: class})
	return ptr
}

// holds reports whether a map or box is a part of the graph.
func (g *graph) holds(pc *piece) bool {
	return g.find(pc.class.kind, pc.ptr, pc.class.plan, 1) != noNode
}

// storage is the memory of a Store: a slab for the blocks of each type, so that
// reuse depends only on their total size, and a pool for the rest.
type storage struct {
	catalog *catalog
	slabs   perPlan[typedSlab]
	pool    pool
	// Long stretches of spare capacity that this save and the last left zero:
	// their starts, by their ends. A preallocated slice is not cleared again and again.
	zeroed, wasZeroed map[uintptr]uintptr
}

type typedSlab struct {
	slab
	plan *plan
}

// minShrink is the size in bytes below which an oversized slab is kept.
const minShrink = 64 << 10

// prepare makes room for a copy of src. It lets go of any memory that src
// itself uses, as after `*live = store.Value`.
func (s *storage) prepare(src *graph) {
	if s.catalog != src.catalog {
		*s = storage{catalog: src.catalog, zeroed: map[uintptr]uintptr{}, wasZeroed: map[uintptr]uintptr{}}
	}
	s.zeroed, s.wasZeroed = s.wasZeroed, s.zeroed
	clear(s.zeroed)
	for _, t := range s.slabs.all {
		t.used = 0
	}
	if src.mode == scanDisjoint {
		for _, t := range src.tallies.all {
			s.reserve(t.plan, t.count)
		}
	} else {
		for i := range src.blocks {
			if b := &src.blocks[i]; i != int(src.nodes[0].part) {
				s.reserve(b.plan, b.count)
			}
		}
	}
	for _, t := range s.slabs.all {
		bytes := uintptr(t.size) * t.plan.size
		if t.used > t.size || t.used < t.size/8 && bytes > minShrink || src.touches(t.ptr, bytes) {
			size := t.used
			if t.size > 0 { // it has changed once, so it may again
				size += size / 4
			}
			t.slab = slab{ptr: t.plan.allocate(size), size: size}
		}
		t.used = 0
	}
	s.pool.recycle(func(_ int, pc *piece) bool { return !src.holds(pc) })
}

// minRemembered is the size in bytes from which a zeroed stretch is remembered.
const minRemembered = 2 << 10

// markZero notes that size bytes at ptr will be zero, and returns how many at their front may not be yet.
func (s *storage) markZero(ptr unsafe.Pointer, size uintptr) uintptr {
	start, end := uintptr(ptr), uintptr(ptr)+size
	s.zeroed[end] = start
	if was, ok := s.wasZeroed[end]; ok {
		return max(was, start) - start
	}
	return size
}

func (s *storage) reserve(p *plan, n int) {
	if n > 0 {
		t := s.slabs.get(p)
		t.plan = p
		t.used += n
	}
}

// liveStorage is the memory that loads have given to the game. The game may
// since have dropped a piece from its state and kept it elsewhere, or put other
// memory in its place. So a piece is reused only if a load allocated it and the
// state still holds all of it.
type liveStorage struct {
	pool     pool
	sorter   sorter
	reusable []bool
}

// prepare frees the pieces that live holds and src does not. A nil live holds nothing.
func (s *liveStorage) prepare(live, src *graph) {
	s.reusable = s.reusable[:0]
	s.sorter.reset()
	for i := range s.pool.owned {
		pc := &s.pool.owned[i]
		isRun := pc.class.kind == nodeRun
		s.reusable = append(s.reusable, live != nil && !isRun && live.holds(pc) && !src.holds(pc))
		if live != nil && isRun {
			s.sorter.add(uint64(uintptr(pc.ptr)), i)
		}
	}
	l, r := 0, 0 // all three lists are in the order of addresses
	for _, item := range s.sorter.sort() {
		pc := &s.pool.owned[item.index]
		for l < len(live.blocks) && live.blocks[l].start() < uintptr(pc.ptr) {
			l++
		}
		for r < len(src.blocks) && src.blocks[r].end() <= uintptr(pc.ptr) {
			r++
		}
		if l == len(live.blocks) {
			break
		}
		b := &live.blocks[l]
		s.reusable[item.index] = b.ptr == pc.ptr && b.plan == pc.class.plan && b.count == pc.class.size &&
			l != int(live.nodes[0].part) && (r == len(src.blocks) || src.blocks[r].start() >= b.end())
	}
	s.pool.recycle(func(i int, _ *piece) bool { return s.reusable[i] })
}
