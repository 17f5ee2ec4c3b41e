package walk

import (
	"slices"
	"unsafe"
)

// A snapshot leaves out the fields that are tagged as shared. It says which of them its maker had
// set, so that a reader who has no value for one does not play on with zero.

// A sharedField is a struct's own field with that tag.
type sharedField struct {
	name   string // with the struct's
	offset uintptr
	plan   *plan // only its type and size
}

// Attached names the shared fields that were set, to something other than a shared definition, in
// the state that was last encoded whole. The result is valid until the next encoding.
func (w *Walker[T]) Attached() []string { return w.whole.encoder.attached }

// noteAttached looks for those in n values.
func (e *encoder) noteAttached(p *plan, ptr unsafe.Pointer, n int) {
	if p.kind == kindArray {
		e.noteAttached(p.elem, ptr, n*p.length)
		return
	}
	for _, f := range p.shared {
		for i := 0; i < n && !slices.Contains(e.attached, f.name); i++ {
			if slot := unsafe.Add(p.at(ptr, i), f.offset); !isZero(f.plan, slot) && !e.isDefinition(f.plan, slot) {
				e.attached = append(e.attached, f.name)
			}
		}
	}
	for _, f := range p.fields {
		for i := 0; i < n && f.plan.has(hasShared); i++ {
			e.noteAttached(f.plan, unsafe.Add(p.at(ptr, i), f.offset), 1)
		}
	}
}

func (e *env) isDefinition(p *plan, slot unsafe.Pointer) bool {
	return e.catalog.rules.IsDefinition(p.value(slot))
}
