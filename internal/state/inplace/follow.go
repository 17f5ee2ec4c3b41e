package inplace

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// values follows the slots of n values, whose shadows are at saved.
func (t *tracer) values(l *layout, saved, live unsafe.Pointer, n int, edges []*object) {
	switch {
	case n > 1 && l.isOnly(slotPointer):
		t.pointers(&l.slots[0], unsafe.Slice((*unsafe.Pointer)(saved), n), edges)
	case n > 1 && l.isOnly(slotInterface):
		t.interfaces(&l.slots[0], unsafe.Slice((*rules.Interface)(saved), n), edges)
	default:
		t.slots(l, saved, live, n, edges)
	}
}

// isOnly reports whether a value of l is one slot of a kind, and nothing else.
func (l *layout) isOnly(kind slotKind) bool {
	return len(l.slots) == 1 && l.slots[0].kind == kind && l.slots[0].typ.Size() == l.size
}

func (t *tracer) pointers(s *slot, saved []unsafe.Pointer, edges []*object) {
	for i := 0; i < len(saved) && t.err == nil; i++ {
		if i += t.passKnown(s, saved[i:], edges[i:]); i < len(saved) {
			t.reference(s, saved[i], 1, 1, &edges[i])
		}
	}
}

// passKnown follows the first pointers, while they are nil or lead to the old members that they did. It returns how many those are.
func (t *tracer) passKnown(s *slot, saved []unsafe.Pointer, edges []*object) int {
	l, ahead, mark := s.to, t.ahead, t.mark
	if l == nil || l.sharable {
		return 0
	}
	for i, to := range edges[:len(saved)] {
		switch {
		case to == nil && saved[i] == nil:
		case to == nil || to.mark != ahead || !to.isValueAt(l, saved[i]):
			return i
		default:
			to.mark = mark
			to.want = 0
			to.done = 1
		}
	}
	return len(saved)
}

// leadsTo reports whether a pointer in this slot leads to the whole of o, without asking the table of objects.
func (s *slot) leadsTo(o *object, ptr unsafe.Pointer) bool {
	return o.isValueAt(s.to, ptr) && !s.to.sharable
}

func (o *object) isValueAt(l *layout, ptr unsafe.Pointer) bool {
	return o.live == ptr && o.layout == l && o.count == 1 && o.kind == kindRun
}

func (t *tracer) interfaces(s *slot, saved []rules.Interface, edges []*object) {
	saved = saved[:max(usedLength(saved), usedLength(edges[:len(saved)]))]
	for i := range saved {
		if saved[i].Type == nil {
			edges[i] = nil
		} else if t.iface(s, unsafe.Pointer(&saved[i]), &edges[i]); t.err != nil {
			return
		}
	}
}

var zeros [2 << 10]byte

// usedLength leaves out nearly all the zeros at the end of s, of which the stack of a script has thousands.
func usedLength[E any](s []E) int {
	var element E
	n, step := len(s), len(zeros)/int(unsafe.Sizeof(element))
	for n >= step && equal(unsafe.Pointer(&s[n-step]), unsafe.Pointer(&zeros), uintptr(len(zeros))) {
		n -= step
	}
	return n
}

func (t *tracer) slots(l *layout, saved, live unsafe.Pointer, n int, edges []*object) {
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
		if ptr := *(*unsafe.Pointer)(saved); *edge != nil && s.leadsTo(*edge, ptr) {
			t.reach(*edge, 0)
		} else {
			t.reference(s, ptr, 1, 1, edge)
		}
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
		t.unsettle()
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
	if s.kind == slotSlice && *edge != nil {
		(*edge).flags |= indexed
	}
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
	case l.replaced != nil:
		t.refuse(edge, fmt.Errorf("a %s has a codec, and a load cannot replace it where an interface holds it by value; "+
			"put a *%s in the interface", l.replaced, l.typ))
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
		return fmt.Sprintf("a %s cannot be saved, since other goroutines may be using it;", t)
	}
	return fmt.Sprintf("a %s cannot be saved, as a plain map can;", t)
}

// roots asks the game what the struct at live holds out of sight.
func (t *tracer) roots(s *slot, saved, live unsafe.Pointer, edge **object) {
	t.unsettle() // before the game's function, which may panic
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
