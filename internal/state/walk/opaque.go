package walk

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// A state that is saved in place may hold what has no encoding: funcs, handles,
// and pointers to what is not the simulation's. Such a value is opaque. A
// checksum shows at most whether it is zero, and a snapshot carries any other in an image.

// fillOpaque makes p opaque if its type is, and reports whether it did.
func (b *builder) fillOpaque(p *plan) bool {
	t, set := p.typ, b.catalog.rules
	p.class = rules.ClassOf(t)
	if t.Kind() == reflect.Pointer && set.IsOutside(t.Elem()) {
		p.class = rules.Outside
	}
	if t.Kind() == reflect.Uintptr && b.catalog.image {
		p.class = rules.Untyped
	}
	switch {
	case p.class == rules.Ordinary:
		return false
	case p.class == rules.Reflected && b.catalog.checked:
		p.fillSlot(kindInterface, opInterface, hasInterface)
	default:
		p.fillSlot(kindOpaque, opOpaque, hasOpaque)
	}
	return true
}

func isZero(p *plan, ptr unsafe.Pointer) bool {
	return !slices.ContainsFunc(bytesAt(ptr, int(p.size)), func(b byte) bool { return b != 0 })
}

// scanOpaque refuses an opaque value where the scan cannot take one.
func (g *graph) scanOpaque(p *plan, slot unsafe.Pointer) {
	switch {
	case p.class != rules.Unsavable && g.lenient, isZero(p, slot):
	case p.class == rules.Unsavable:
		g.refuse(refuse("", "a %s cannot be saved", p.typ))
	case g.mode == scanToImage:
		if err := g.checkOpaque(p, slot); err != nil {
			g.refuse(&refusal{"", err})
		}
	default:
		g.refuse(refuse("", "a %s cannot be encoded", p.typ))
	}
}

func (e *encoder) opaqueValue(p *plan, ptr unsafe.Pointer) {
	if p.class == rules.Outside || isZero(p, ptr) {
		e.uvarint(refNil)
	} else {
		e.uvarint(refWhole)
	}
}

// opaqueValue stands a mark in for a value that was not zero. Only Diff sees it.
func (d *decoder) opaqueValue(p *plan, ptr unsafe.Pointer) {
	form := d.uvarint()
	switch {
	case form == refNil:
	case form == refWhole && d.catalog.checked && int(p.size) == wordSize && p.has(hasPointers):
		*(*unsafe.Pointer)(ptr) = nowhere
	default:
		d.fail(fmt.Errorf("a %s cannot be decoded", p.typ))
	}
}

// addRoots gives a struct a last slot, which stands for what its function names.
func (b *builder) addRoots(p *plan, path string) (err *refusal) {
	p.roots = b.catalog.rules.Roots(p.typ)
	if p.roots == nil {
		return nil
	}
	if !b.catalog.inPlace {
		return refuse(path, "%s has registered roots, which a copy cannot follow; %s", p.typ, inPlaceAdvice)
	}
	o := op{code: opRoots, plan: p}
	p.traits |= hasOpaque
	p.slots++
	p.links = append(p.links, o)
	p.copies = append(p.copies, o)
	p.rootPlan, err = b.build(reflect.TypeFor[any](), path)
	return err
}

// scanRoots returns the node of the roots of the value at ptr.
func (g *graph) scanRoots(p *plan, ptr unsafe.Pointer) int32 {
	var roots []any
	if g.memory != nil {
		roots = slices.Clone(g.memory.Roots(p.typ, ptr))
	} else {
		roots = collectRoots(p.roots, ptr)
	}
	if len(roots) == 0 {
		return noNode
	}
	if !g.lenient {
		g.refuse(refuse("", "what a %s holds out of sight cannot be encoded", p.typ))
	}
	i := g.add(nodeBox, unsafe.Pointer(&roots[0]), p.rootPlan, len(roots), len(roots))
	g.rootNodes = append(g.rootNodes, i)
	return i
}

func collectRoots(of rules.Roots, ptr unsafe.Pointer) (roots []any) {
	of(ptr, func(pointer any) {
		if pointer != nil {
			roots = append(roots, pointer)
		}
	})
	return roots
}
