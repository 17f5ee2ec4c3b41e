package inplace

import (
	"reflect"
	"unsafe"
)

// Memory shows a saved version to package walk. It writes nothing of the game's.
type Memory Save

// A view is what the Memories of one history share.
type view struct {
	*history
	lastType   reflect.Type
	lastLayout *layout
}

// Memory returns the memory of s as it was saved.
func (h *history) Memory(s *Save) *Memory {
	s.view = &h.view
	return (*Memory)(s)
}

// find returns a member of the version, with its shadow as it was then.
func (m *Memory) find(kind objectKind, l *layout, start, key uintptr) *object {
	v := m.view
	v.tree.turnTo(m.version)
	v.tracer.markAll(m.version.members)
	return v.objects.find(kind, l, key, func(o *object) bool { return o.mark == v.tracer.mark && extentOf(o).start <= start })
}

func (v *view) layoutOf(t reflect.Type) *layout {
	if t != v.lastType {
		v.lastType = t
		v.lastLayout = v.layouts.of(t)
	}
	return v.lastLayout
}

// Run returns the shadow of the values of type t at ptr, or nil.
func (m *Memory) Run(t reflect.Type, ptr unsafe.Pointer, capacity int) unsafe.Pointer {
	l, start := m.view.layoutOf(t), uintptr(ptr)
	if l.isUnsaved() {
		return ptr // nothing of it is saved, or read
	}
	o := m.find(kindRun, l, start, start+uintptr(capacity)*l.size)
	if o == nil {
		return nil
	}
	return unsafe.Add(o.shadow, start-o.start())
}

// Entries returns the saved contents of a map.
func (m *Memory) Entries(ptr unsafe.Pointer) (keys, values unsafe.Pointer, n int) {
	o := m.find(kindMap, nil, uintptr(ptr), uintptr(ptr))
	if o == nil {
		return nil, nil, 0
	}
	t := o.table()
	return t.keys, t.values, t.len
}

// Roots returns what was named as the roots of the t whose shadow is at ptr.
func (m *Memory) Roots(t reflect.Type, ptr unsafe.Pointer) []any {
	o := m.find(kindRoots, m.view.layoutOf(t), uintptr(ptr), uintptr(ptr))
	if o == nil {
		return nil
	}
	return unsafe.Slice((*any)(o.table().keys), o.table().len)
}
