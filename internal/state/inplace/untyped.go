package inplace

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// An unsafe.Pointer says nothing of what it points to, so that cannot be saved
// through it. It is accepted if it points to something that is saved anyway or
// never changes, if it lies under a struct with registered roots, or if it is
// only another view of a typed value. Any other would lose changes silently.

// untypedPointers is what a trace gathers for that check.
type untypedPointers struct {
	found      []untypedPointer
	withRoots  []*object
	types      map[unsafe.Pointer]bool // of the reflect.Types that the state has held
	byAddress  []extent
	floodQueue []*object
}

type untypedPointer struct {
	owner *object
	to    unsafe.Pointer
	edge  **object
	// was is the object that it pointed into last time.
	was *object
}

// An extent is the memory that a trace reached of one object.
type extent struct {
	start, end uintptr
	object     *object
}

// nowhere is where the runtime puts every value without a size.
var nowhere = unsafe.Pointer(new(struct{}))

func (u *untypedPointers) note(owner *object, to unsafe.Pointer, edge **object) {
	if to != nil && !owner.has(covered) {
		u.found = append(u.found, untypedPointer{owner, to, edge, *edge})
	}
	*edge = nil
}

func (u *untypedPointers) noteRoots(owner *object) { u.withRoots = append(u.withRoots, owner) }

func (u *untypedPointers) noteType(t unsafe.Pointer) {
	if u.types == nil {
		u.types = map[unsafe.Pointer]bool{}
	}
	u.types[t] = true
}

func (u *untypedPointers) reset() {
	clear(u.found)
	clear(u.withRoots)
	clear(u.byAddress)
	u.found = u.found[:0]
	u.withRoots = u.withRoots[:0]
	u.byAddress = u.byAddress[:0]
}

func extentOf(o *object) extent {
	if o.kind == kindRun {
		return extent{o.start() + uintptr(o.first)*o.layout.size, o.key(), o}
	}
	if o.kind == kindBox {
		return extent{o.start(), o.start() + o.layout.size, o}
	}
	return extent{o.start(), o.start() + 1, o}
}

func (e extent) has(address uintptr) bool { return address >= e.start && address < e.end }

func (t *tracer) checkUntyped() {
	u := &t.untyped
	flooded := false
	for i := range u.found {
		p := &u.found[i]
		if p.was != nil && p.was.count > 0 && p.was.mark == t.mark && extentOf(p.was).has(uintptr(p.to)) {
			continue
		}
		p.was = nil
		if p.owner.has(covered) || p.to == nowhere || u.types[p.to] || t.layouts.rules.Shared.Has(p.to, 1) {
			continue
		}
		if !flooded {
			t.coverUnderRoots()
			flooded = true
		}
		if !p.owner.has(covered) && !t.place(p) {
			t.visiting = p.owner
			t.refuseField(p.edge, "this unsafe.Pointer leads to memory that is not saved; name that with RegisterRoots or, "+
				"if it never changes,", rules.Shared)
			return
		}
	}
	for _, p := range u.found {
		*p.edge = p.was
	}
}

// place finds the object that p points into, or covers its owner if that is a
// view of memory that another object has as typed. It reports whether it did either.
func (t *tracer) place(p *untypedPointer) bool {
	p.was = t.memberAround(uintptr(p.to))
	if p.was != nil {
		return true
	}
	own := extentOf(p.owner)
	outer := t.memberAround(own.start)
	if p.owner.kind != kindRun || outer == nil || outer.kind != kindRun || extentOf(outer).end < own.end {
		return false
	}
	if !outer.layout.hasUntypedIn(own.start-outer.start(), own.end-outer.start()) {
		p.owner.flags |= covered
	}
	return p.owner.has(covered)
}

// hasUntypedIn reports whether a run of l has an unsafe pointer between two
// offsets. An array that has any counts as having them throughout.
func (l *layout) hasUntypedIn(start, end uintptr) bool {
	for value := start - start%l.size; value < end && l.untyped; value += l.size {
		for _, s := range l.slots {
			first, last := value+s.offset, value+s.offset
			if s.kind == slotArray {
				last += uintptr(s.count)*s.to.size - 1
			}
			if first < end && last >= start && (s.kind == slotUntyped || s.kind == slotArray && s.to.untyped) {
				return true
			}
		}
	}
	return false
}

// memberAround returns the member that has an address and reaches furthest past it, or nil.
func (t *tracer) memberAround(address uintptr) *object {
	u := &t.untyped
	if len(u.byAddress) == 0 {
		for _, o := range t.members.list {
			u.byAddress = append(u.byAddress, extentOf(o))
		}
		slices.SortFunc(u.byAddress, func(a, b extent) int {
			return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end), cmp.Compare(typedFirst(a), typedFirst(b)))
		})
		for i := 1; i < len(u.byAddress); i++ {
			if last := u.byAddress[i-1]; last.end >= u.byAddress[i].end {
				u.byAddress[i] = last
			}
		}
	}
	i := sort.Search(len(u.byAddress), func(i int) bool { return u.byAddress[i].start > address })
	if i > 0 && u.byAddress[i-1].has(address) {
		return u.byAddress[i-1].object
	}
	return nil
}

func typedFirst(e extent) int {
	if e.object.layout.untyped {
		return 1
	}
	return 0
}

// coverUnderRoots covers all that the structs with roots lead to.
func (t *tracer) coverUnderRoots() {
	u := &t.untyped
	queue := u.floodQueue[:0]
	add := func(o *object) {
		// The trace is over, so want is free to mark what has been queued.
		if o != nil && o.mark == t.mark && o.want >= 0 {
			o.want = -1
			o.flags |= covered
			queue = append(queue, o)
		}
	}
	for _, o := range u.withRoots {
		add(o)
	}
	for i := 0; i < len(queue); i++ {
		for _, o := range queue[i].edges() {
			add(o)
		}
	}
	clear(queue)
	u.floodQueue = queue
}
