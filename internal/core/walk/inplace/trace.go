package inplace

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/core/walk/rules"
)

// maxBytes bounds the memory that one version reaches. Overlaps may count twice.
const maxBytes = 1 << 30

var errTooLarge = fmt.Errorf("the state reaches more than %d bytes here; tag what is not the simulation's", maxBytes)

// A tracer finds all that the state reaches, breadth first, and brings each
// object's shadow up to date as it comes to it. It reads references in the shadows.
type tracer struct {
	*history
	mark    uint32
	members *members
	queue   []*object
	bytes   uint64
	// visiting is the object whose slots are being followed.
	visiting *object
	err      error

	lastWord   unsafe.Pointer
	lastLayout *layout
	named      []any // by the roots function that is running
	name       func(pointer any)
	untyped    untypedPointers
}

func (t *tracer) trace(into *members, root unsafe.Pointer) error {
	t.nextMark()
	t.members = into
	t.bytes = 0
	t.visiting = nil
	t.err = nil
	defer t.finish()
	var edge *object
	t.run(&edge, t.root, root, 1)
	for i := 0; i < len(t.queue) && t.err == nil; i++ {
		t.visit(t.queue[i])
	}
	if t.err == nil {
		t.checkUntyped()
	}
	return t.err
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
		if kind != kindBox {
			t.layouts.prepare(l)
			o.shadow = unsafe.Pointer(new(table))
		}
		t.objects.add(o)
	}
	*edge = o
	t.reach(o, 0)
	return o
}

// reach makes o a member, and queues its values from first on.
func (t *tracer) reach(o *object, first int32) {
	if o.mark != t.mark {
		o.mark = t.mark
		o.want = o.count
		o.done = o.count
		o.holders++
		t.members.list = append(t.members.list, o)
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
		if l.edges > 0 {
			t.values(l, l.at(o.shadow, int(from)), l.at(o.live, int(from)), int(to-from), o.edges[int(from)*l.edges:])
		}
	case kindBox:
		t.values(l, o.live, o.live, 1, o.sizeEdges(l.edges))
	case kindMap:
		t.copier.recordMap(o)
		t.entries(o)
	case kindRoots:
		t.entries(o)
	}
}

func (t *tracer) recordRun(o *object, from, to int32) {
	c, l := &t.copier, o.layout
	if o.shadow == nil {
		o.shadow = l.allocate(int(o.count))
		o.sizeEdges(int(o.count) * l.edges)
		if size := uintptr(o.count) * l.size; !l.partial && size <= maxQuick {
			o.quick = size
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

// sizeEdges returns o's edges, of which it makes n.
func (o *object) sizeEdges(n int) []*object {
	if n < len(o.edges) {
		clear(o.edges[n:])
		o.edges = o.edges[:n]
	}
	o.edges = append(o.edges, make([]*object, n-len(o.edges))...)
	return o.edges
}

// entries follows a table: the edges of its values, and then of its keys.
func (t *tracer) entries(o *object) {
	table, e := o.table(), o.layout.entries
	edges := o.sizeEdges(table.len * (e.value.edges + e.key.edges))
	t.values(e.value, table.values, table.values, table.len, edges)
	t.values(e.key, table.keys, table.keys, table.len, edges[table.len*e.value.edges:])
}

// values follows the slots of n values, whose shadows are at saved.
func (t *tracer) values(l *layout, saved, live unsafe.Pointer, n int, edges []*object) {
	for i := 0; i < n && l.edges > 0 && t.err == nil; i++ {
		for j := range l.slots {
			s := &l.slots[j]
			offset := uintptr(i)*l.size + s.offset
			if s.kind == slotArray {
				t.values(s.to, unsafe.Add(saved, offset), unsafe.Add(live, offset), s.count, edges)
				edges = edges[s.count*s.to.edges:]
			} else {
				t.slot(s, unsafe.Add(saved, offset), unsafe.Add(live, offset), &edges[0])
				edges = edges[1:]
			}
		}
	}
}

func (t *tracer) slot(s *slot, saved, live unsafe.Pointer, edge **object) {
	switch s.kind {
	case slotPointer:
		t.reference(s, *(*unsafe.Pointer)(saved), 1, 1, edge)
	case slotSlice:
		header := (*sliceHeader)(saved)
		t.reference(s, header.data, header.len, header.cap, edge)
	case slotMap:
		if m := *(*unsafe.Pointer)(saved); m == nil || s.to.sharable && t.layouts.rules.Shared.HasMap(m) {
			*edge = nil
		} else {
			t.single(edge, kindMap, s.to, m)
		}
	case slotInterface:
		t.iface(s, saved, edge)
	case slotReflected:
		t.reflected(saved, edge)
	case slotUntyped:
		t.untyped.note(t.visiting, *(*unsafe.Pointer)(saved), edge)
	case slotUnsavable:
		t.unsavable(s, saved, edge)
	case slotRoots:
		t.roots(s, saved, live, edge)
	}
}

// reference follows a pointer or a slice.
func (t *tracer) reference(s *slot, ptr unsafe.Pointer, length, capacity int, edge **object) {
	if ptr == nil {
		*edge = nil
		return
	}
	if s.to == nil {
		s.to = t.layouts.of(s.typ.Elem())
	}
	if s.to.sharable && t.layouts.rules.Shared.Has(ptr, uintptr(max(length, 1))*s.to.size) {
		*edge = nil
		return
	}
	t.run(edge, s.to, ptr, capacity)
}

func (t *tracer) iface(s *slot, saved unsafe.Pointer, edge **object) {
	h := (*rules.Interface)(saved)
	if h.Type == nil {
		*edge = nil
		return
	}
	if h.Type != t.lastWord {
		t.lastWord = h.Type
		t.lastLayout = t.layouts.held[h.Type]
	}
	if t.lastLayout == nil {
		t.lastLayout = t.layouts.of(reflect.NewAt(s.typ, saved).Elem().Elem().Type())
		t.layouts.held[h.Type] = t.lastLayout
	}
	if t.lastLayout.typ == typeOfTypes {
		t.untyped.noteType(h.Data)
	}
	t.held(t.lastLayout, &h.Data, t.lastLayout.direct, edge)
}

var typeOfTypes = reflect.TypeOf(reflect.TypeFor[int]())

func (t *tracer) reflected(saved unsafe.Pointer, edge **object) {
	if typ, word, direct := rules.Reflects(saved); typ != nil {
		t.held(t.layouts.of(typ), word, direct, edge)
	} else {
		*edge = nil
	}
}

// held follows the value of l that a data word is, or points to.
func (t *tracer) held(l *layout, word *unsafe.Pointer, direct bool, edge **object) {
	switch {
	case l.edges == 0:
		*edge = nil
	case !direct:
		t.single(edge, kindBox, l, *word)
	case l.edges == 1:
		t.values(l, unsafe.Pointer(word), unsafe.Pointer(word), 1, unsafe.Slice(edge, 1))
	default: // a pointer in a struct with roots
		t.single(edge, kindBox, l, unsafe.Pointer(word))
	}
}

func (t *tracer) unsavable(s *slot, saved unsafe.Pointer, edge **object) {
	if s.typ == nil {
		owner := s.path[len(s.path)-1]
		f, _ := owner.Owner.FieldByName(owner.Text)
		_, mistake := rules.Tag(f)
		t.refuse(edge, mistake)
	} else if !isZero(saved, s.typ.Size()) {
		t.refuseField(edge, unsavableReason(s.typ), rules.Local)
	}
}

func unsavableReason(t reflect.Type) string {
	if t.Kind() == reflect.Chan {
		return fmt.Sprintf("a %s cannot be saved, since other goroutines may be using it", t)
	}
	return fmt.Sprintf("a %s cannot be saved, as a plain map can", t)
}

// roots asks the game what the struct at live holds out of sight.
func (t *tracer) roots(s *slot, saved, live unsafe.Pointer, edge **object) {
	if t.name == nil {
		t.name = func(pointer any) {
			if pointer != nil {
				t.named = append(t.named, pointer)
			}
		}
	}
	t.layouts.rules.Roots(s.typ)(live, t.name)
	for _, pointer := range t.named {
		if _, untyped := pointer.(unsafe.Pointer); untyped {
			t.refuse(edge, errors.New("an unsafe.Pointer was named as a root; convert it to a pointer of its type"))
		}
	}
	t.members.hasRoots = true
	t.untyped.noteRoots(t.visiting)
	t.copier.recordRoots(t.single(edge, kindRoots, s.to, saved), t.named)
	clear(t.named)
	t.named = t.named[:0]
}
