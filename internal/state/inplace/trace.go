package inplace

import (
	"fmt"
	"unsafe"
)

// maxBytes bounds the memory that one version reaches. Overlaps may count twice.
const maxBytes = 1 << 30

var errTooLarge = fmt.Errorf("the state reaches more than %d bytes here; tag what is not the simulation's", maxBytes)

// A tracer finds all that the state reaches, and brings each object's shadow up to date as it comes
// to it. It reads references in the shadows. Most of a state is reached as it was last time, so
// it first goes down that list of members, and visits each that has been reached by then. The rest it visits breadth first.
type tracer struct {
	*history
	// mark is that of the objects in members. During a trace, ahead is that of the old members which it has yet to pass.
	mark, ahead uint32
	members     *members
	// whole is unset if members is of a trace that failed.
	whole bool
	queue []*object
	bytes uint64
	// visiting is the object whose slots are being followed.
	visiting *object
	err      error
	// grown is set once a run has grown at its front, past edges that led to the whole of it.
	grown bool

	lastWord   unsafe.Pointer
	lastLayout *layout
	named      []any // by the roots function that is running
	name       func(pointer any)
	untyped    untypedPointers
}

// trace fills into. The first so many of the old members, if there are any, have just been compared with their shadows.
func (t *tracer) trace(into, old *members, compared int, root unsafe.Pointer) error {
	t.markAll(old)
	t.ahead = t.mark
	t.nextMark()
	t.members = into
	t.whole = false
	t.bytes = 0
	t.visiting = nil
	t.err = nil
	t.grown = false
	defer t.finish()
	var edge *object
	t.run(&edge, t.root, root, 1)
	t.revisit(old.list, compared)
	for i := 0; i < len(t.queue) && t.err == nil; i++ {
		t.visit(t.queue[i])
	}
	if t.err == nil {
		t.checkUntyped()
	}
	if t.grown || t.err != nil {
		for _, o := range into.list {
			o.unsettle()
		}
	}
	t.whole = t.err == nil
	return t.err
}

// markAll gives the tracer's mark to the objects of m, and to no others.
func (t *tracer) markAll(m *members) {
	if t.members == m && t.whole {
		return
	}
	t.nextMark()
	t.members = m
	t.whole = true
	for _, o := range m.list {
		o.mark = t.mark
	}
}

// revisit visits the old members that have been reached when their turn comes.
func (t *tracer) revisit(old []*object, compared int) {
	for i, o := range old {
		if o.mark != t.mark {
			o.mark = 0 // it is queued if it is reached later
			continue
		}
		t.enlist(o)
		size := o.size()
		if o.has(settled) && o.want|o.first == 0 && (i < compared || o.has(quick) && equal(o.live, o.shadow, size)) {
			o.done = 0
			if o.has(leaf) || t.reachEdges(o) {
				t.bytes += uint64(size)
				continue
			}
			o.unsettle()
			o.done = o.count
		}
		if t.visit(o); t.err != nil {
			return
		}
	}
}

func (t *tracer) enlist(o *object) {
	o.holders++
	t.members.list = append(t.members.list, o)
}

// unsettle notes that a slot of the object that is being visited needs more than its edge.
func (t *tracer) unsettle() {
	if t.visiting != nil {
		t.visiting.unsettle()
	}
}

// nextMark skips 0, which is the mark of a new object.
func (t *tracer) nextMark() { t.mark = max(t.mark+1, 1) }

func (t *tracer) finish() {
	clear(t.queue)
	clear(t.named)
	t.queue = t.queue[:0]
	t.named = t.named[:0]
	t.untyped.reset()
}

// run reaches n values of l at ptr.
func (t *tracer) run(edge **object, l *layout, ptr unsafe.Pointer, n int) {
	if l.isUnsaved() || n == 0 {
		*edge = nil
		return
	}
	size := uint64(n) * uint64(l.size)
	if size > maxBytes {
		t.refuse(edge, errTooLarge)
		return
	}
	l = l.base
	start, end := uintptr(ptr), uintptr(ptr)+uintptr(size)
	o := *edge
	if o == nil || !o.is(kindRun, l, end) || o.start() > start {
		o = t.findRun(l, ptr, end)
		*edge = o
	}
	var first int32
	if o.live != ptr {
		first = int32((start - o.start()) / l.size)
		t.unsettle()
	}
	t.reach(o, first)
}

func (t *tracer) findRun(l *layout, ptr unsafe.Pointer, end uintptr) *object {
	start := uintptr(ptr)
	o := t.objects.find(kindRun, l, end, func(o *object) bool { return o.start() <= start || o.shadow == nil })
	if o == nil {
		o = &object{kind: kindRun, layout: l, live: ptr, count: int32((end - start) / l.size)}
		t.objects.add(o)
	} else if o.start() > start { // it is new in this trace, and can still grow
		o.live = ptr
		o.count = int32((end - start) / l.size)
		o.want = 0
		o.done = o.count
		t.grown = true
	}
	return o
}

// single reaches a map, a box, or a struct's roots.
func (t *tracer) single(edge **object, kind objectKind, l *layout, ptr unsafe.Pointer) *object {
	o := *edge
	if o == nil || !o.is(kind, l, uintptr(ptr)) {
		o = t.objects.find(kind, l, uintptr(ptr), func(*object) bool { return true })
	}
	if o == nil {
		o = &object{kind: kind, layout: l, live: ptr, count: 1}
		if kind == kindBox {
			o.makeEdges()
		} else {
			t.layouts.prepare(l)
			o.shadow = unsafe.Pointer(new(table))
		}
		t.objects.add(o)
	}
	*edge = o
	t.reach(o, 0)
	return o
}

// reach makes o a member, and has its values from first on visited.
func (t *tracer) reach(o *object, first int32) {
	switch o.mark {
	case t.mark:
	case t.ahead:
		o.mark = t.mark
		o.want = first
		o.done = o.count
		return
	default:
		o.mark = t.mark
		o.want = o.count
		o.done = o.count
		t.enlist(o)
	}
	if first < o.want {
		if o.want == o.done {
			t.queue = append(t.queue, o)
		}
		o.want = first
	}
}

func (t *tracer) visit(o *object) {
	from, to, l := o.want, o.done, o.layout
	o.done = from
	t.visiting = o
	switch o.kind {
	case kindRun:
		t.bytes += uint64(to-from) * uint64(l.size)
		if t.bytes > maxBytes {
			t.err = fmt.Errorf("%s: %w", t.describe(o), errTooLarge)
			return
		}
		t.recordRun(o, from, to)
		isWhole := from == 0 && to == o.count
		if isWhole && o.has(settled) && t.reachEdges(o) {
			return
		}
		o.unsettle()
		if isWhole {
			o.flags |= settled
		}
		t.values(l, l.at(o.shadow, int(from)), l.at(o.live, int(from)), int(to-from), o.edges()[int(from)*l.edges:])
	case kindBox:
		t.values(l, o.live, o.live, 1, o.edges())
	case kindMap:
		t.copier.recordMap(o)
		if !o.has(settled) || !t.reachEdges(o) {
			o.unsettle()
			o.flags |= settled
			t.entries(o)
		}
	case kindRoots:
		t.entries(o)
	}
}

// manyEdges is the number from which it pays to look for an empty end.
const manyEdges = 256

// reachEdges follows a settled object without reading it. It fails if an edge is gone.
func (t *tracer) reachEdges(o *object) bool {
	isLeaf, edges := leaf, o.edges()
	if len(edges) > manyEdges {
		edges = edges[:usedLength(edges)]
	}
	for _, to := range edges {
		switch {
		case to == nil:
			continue
		case to.mark == t.ahead:
			to.mark = t.mark
			to.want = 0
			to.done = to.count
		case to.count == 0:
			return false
		case to.mark != t.mark || to.want != 0:
			t.reach(to, 0)
		}
		isLeaf = 0
	}
	o.flags |= isLeaf
	return true
}

func (t *tracer) recordRun(o *object, from, to int32) {
	c, l := &t.copier, o.layout
	if o.shadow == nil {
		o.shadow = l.allocate(int(o.count))
		o.makeEdges()
		if !l.partial && o.size() <= maxQuick {
			o.flags |= quick
		}
		if o.has(quick) && o.count == 1 && l.masks() != nil {
			o.flags |= byWords
		}
		c.action = fill
		c.run(o, from, to)
		c.action = record
		return
	}
	if !o.isPlainlyUnchanged() {
		c.run(o, from, to)
	}
	if o.first != from {
		c.log.keepBytes(o, unsafe.Pointer(&o.first), unsafe.Sizeof(o.first))
		o.first = from
	}
}

// entries follows a table: the edges of its values, and then of its keys.
func (t *tracer) entries(o *object) {
	table, e := o.table(), o.layout.entries
	n := table.len * (e.value.edges + e.key.edges)
	clear(table.edges[min(n, len(table.edges)):])
	table.edges = append(table.edges[:min(n, len(table.edges))], make([]*object, max(n-len(table.edges), 0))...)
	edges := table.edges
	t.values(e.value, table.values, table.values, table.len, edges)
	t.values(e.key, table.keys, table.keys, table.len, edges[table.len*e.value.edges:])
}
