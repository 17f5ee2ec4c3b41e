package walk

import (
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// maxBlindValues bounds the values that Blind looks at. A state with more is taken to be checked.
const maxBlindValues = 10_000

// Blind reports whether no number or text of v counts in its checksum, or could come
// to: all is tagged, is a shared definition or has no encoding, or there is nothing.
func (w *Walker[T]) Blind(v *T) bool {
	s := blindSearch{env: &w.checked.env, seen: map[typedValue]bool{}}
	return s.blind(w.checked.root, unsafe.Pointer(v))
}

// A typedValue with no address stands for any value of its type.
type typedValue struct {
	plan *plan
	ptr  unsafe.Pointer
}

type blindSearch struct {
	*env
	seen map[typedValue]bool
	// unchecked counts the structs with such a field that have been met.
	unchecked int
}

func (s *blindSearch) blind(p *plan, ptr unsafe.Pointer) bool {
	if p == nil || s.seen[typedValue{p, ptr}] {
		return true
	}
	s.seen[typedValue{p, ptr}] = true
	if len(s.seen) > maxBlindValues {
		return false
	}
	switch p.kind {
	case kindStruct:
		return s.blindStruct(p, ptr)
	case kindArray:
		return s.blind(p.elem, nil)
	case kindPointer, kindSlice, kindMap:
		return s.blindReference(p, ptr)
	case kindInterface:
		return ptr != nil && s.blindInterface(p, ptr)
	case kindOpaque:
		return true
	}
	return false
}

func (s *blindSearch) blindStruct(p *plan, ptr unsafe.Pointer) bool {
	if p.has(hasUnchecked) {
		s.unchecked++
	}
	for _, f := range p.fields {
		var at unsafe.Pointer
		if ptr != nil && f.plan.size > 0 {
			at = unsafe.Add(ptr, f.offset)
		}
		if !s.blind(f.plan, at) {
			return false
		}
	}
	return p.roots == nil
}

func (s *blindSearch) blindReference(p *plan, ptr unsafe.Pointer) bool {
	var target unsafe.Pointer
	if ptr != nil {
		target = *(*unsafe.Pointer)(ptr) // the first word of a slice too
	}
	switch {
	case target == nil:
	case p.kind == kindMap && s.hasSharedMap(p, target), p.kind != kindMap && s.hasShared(p.elem, target, 1):
		return true
	case p.kind == kindPointer:
		return s.blind(p.elem, target)
	}
	return s.blind(p.key, nil) && s.blind(p.elem, nil)
}

// blindInterface goes by what an interface holds now. It may come to hold any other type,
// as one for a scene does, so it counts as blind only if that hides what would change.
func (s *blindSearch) blindInterface(p *plan, ptr unsafe.Pointer) bool {
	held, value, _ := s.held(p, ptr) // a hash finds any refusal
	if held == nil {
		return false
	}
	before := s.unchecked
	isDefinition := held.kind == kindPointer && held.class == rules.Ordinary && s.hasShared(held.elem, *(*unsafe.Pointer)(value), 1)
	return s.blind(held, value) && (s.unchecked > before || isDefinition)
}
