package walk

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// A self view is a struct's pointer to a slice or an interface of its own, as another type. An
// allocator of boxed numbers has one, and gopher-lua makes such an allocator for each coroutine.
// No type explains that pointer, so an image can make one only just as frame 0 had it.

// selfViews are keyed by the field that holds the pointer.
type selfViews map[viewKey]selfView

type viewKey struct {
	owner reflect.Type
	field string
}

type selfView struct {
	target   string
	distance int // from the pointer to its target, in bytes
	// holds is what the target holds, if that is an interface. It must always hold that, since the view may write its data word alone.
	holds reflect.Type
}

// discover reports whether a field of the struct at ptr is a self view, and notes it if so.
func (v selfViews) discover(owner *plan, f field, ptr unsafe.Pointer) bool {
	key := viewKey{owner.typ, f.name}
	if _, known := v[key]; known || f.plan.typ.Kind() != reflect.Pointer || f.plan.slots == 0 {
		return known
	}
	to, seenAs := *(*unsafe.Pointer)(unsafe.Add(ptr, f.offset)), f.plan.typ.Elem()
	i := slices.IndexFunc(owner.fields, func(target field) bool {
		return (target.plan.kind == kindSlice || target.plan.kind == kindInterface) &&
			unsafe.Add(ptr, target.offset) == to && seenAs.Kind() == reflect.Struct && seenAs.Size() == target.plan.size
	})
	if i < 0 || f.plan.kind == kindPointer && f.plan.elem.startsWith(owner.fields[i].plan) {
		return false
	}
	target := owner.fields[i]
	view := selfView{target: target.name, distance: int(target.offset) - int(f.offset)}
	if value := target.plan.value(to); target.plan.kind == kindInterface {
		if value.IsNil() {
			return false
		}
		view.holds = value.Elem().Type()
	}
	v[key] = view
	return true
}

// startsWith reports whether a value of p begins with one of q, so that a pointer to it needs no explaining.
func (p *plan) startsWith(q *plan) bool {
	_, ok := locate(p.base, p.repeat, 0, inBytes, q, 1)
	return ok
}

// String is the same for equal sets, within one process.
func (v selfViews) String() string {
	var lines []string
	for key, view := range v {
		lines = append(lines, fmt.Sprintf("%p.%s %s %p", key.owner, key.field, view.target, view.holds))
	}
	slices.Sort(lines)
	return fmt.Sprint(lines)
}

// plan returns the plan of a field that is a self view or the interface that one sees, or nil.
// It is the field's alone, so no other pointer can lead to that field.
func (v selfViews) plan(owner reflect.Type, name string, usual *plan) *plan {
	p := &plan{typ: usual.typ, id: usual.id, size: usual.size, repeat: 1, leaves: 1}
	p.base = p
	p.layout = p
	if view, ok := v[viewKey{owner, name}]; ok {
		p.fillSlot(kindSelfView, opSelfView, hasOpaque|hasPointers)
		p.view = view
		return p.forImage()
	}
	for key, view := range v {
		if key.owner == owner && view.target == name && view.holds != nil {
			p.fillSlot(kindInterface, opInterface, hasInterface|hasPointers)
			p.view = view
			return p.forImage()
		}
	}
	return nil
}

// scanSelfView refuses a pointer that leads elsewhere than it did at frame 0.
func (g *graph) scanSelfView(p *plan, slot unsafe.Pointer) {
	live := uintptr(g.nodes[g.scanning].ptr) + uintptr(slot) - uintptr(g.data(g.scanning))
	if to := *(*unsafe.Pointer)(slot); to != nil && uintptr(to) != live+uintptr(p.view.distance) {
		g.refuse(refuse("", "this %s no longer points to the field %s beside it, as at frame 0", p.typ, p.view.target))
	}
}
