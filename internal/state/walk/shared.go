package walk

import (
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// A reference to a shared definition is copied as it is, and encoded by name.

// mayBeShared reports whether a pointer, slice or map of type t may lead to a definition.
func (b *builder) mayBeShared(t reflect.Type) bool {
	switch shared := b.catalog.rules.Shared; t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return t.Elem().Size() > 0 && shared.MayHold(t.Elem())
	case reflect.Map:
		return shared.MayHold(t)
	}
	return false
}

// resolveShared resolves a reference that may lead to a definition. A definition
// need not be copyable. If its type is not, the reference may lead to nothing else.
func (b *builder) resolveShared(p *plan) {
	trial := builder{catalog: b.catalog, plans: maps.Clone(b.plans), layouts: maps.Clone(b.layouts), onTrial: true}
	trial.pending = []pendingReference{{p, ""}}
	err := trial.resolveAll()
	if err == nil {
		b.plans = trial.plans
		b.layouts = trial.layouts
		return
	}
	t := p.typ.Elem()
	stub := &plan{typ: t, kind: kindOpaque, size: t.Size(), repeat: 1, sharable: true}
	stub.base = stub
	stub.layout = stub
	stub.onlyShared = &refusal{err.path, fmt.Errorf("this is no shared definition, so it must be copied, and %w", err.reason)}
	p.elem = stub
	if p.kind == kindMap {
		p.key = stub
	}
}

// isShared reports whether n values of elem at ptr are shared. It is true too
// after it has refused values that had to be.
func (g *graph) isShared(elem *plan, ptr unsafe.Pointer, n int) bool {
	if n > 0 && g.hasShared(elem, ptr, n) {
		return true
	}
	if elem.onlyShared != nil && n > 0 {
		g.refuse(elem.onlyShared)
	}
	return elem.onlyShared != nil && n > 0
}

func (e *env) hasShared(elem *plan, ptr unsafe.Pointer, n int) bool {
	return elem.sharable && e.catalog.rules.Shared.Has(ptr, uintptr(n)*elem.size)
}

func (e *env) hasSharedMap(p *plan, m unsafe.Pointer) bool {
	return p.sharable && e.catalog.rules.Shared.HasMap(m)
}

// visitMap returns the edge to the map m.
func (g *graph) visitMap(p *plan, m unsafe.Pointer) int32 {
	switch {
	case m == nil:
		return noNode
	case g.hasSharedMap(p, m):
		return sharedTarget
	case p.elem.onlyShared != nil:
		g.refuse(p.elem.onlyShared)
		return noNode
	}
	return g.visit(nodeMap, m, p.layout, 1, 1)
}

// targetOf returns what the pointer, slice or map at slot leads to.
func targetOf(t reflect.Type, slot unsafe.Pointer) (ptr unsafe.Pointer, to rules.Target) {
	ptr = *(*unsafe.Pointer)(slot)
	switch t.Kind() {
	case reflect.Map:
		return ptr, rules.Target{Type: t}
	case reflect.Pointer:
		return ptr, rules.Target{Type: t.Elem(), Count: 1}
	}
	if n := (*sliceHeader)(slot).len; n > 0 {
		return ptr, rules.Target{Type: t.Elem(), Count: n}
	}
	return nil, rules.Target{Type: t}
}

// sharedName writes the name of a shared target.
func (e *encoder) sharedName(ptr unsafe.Pointer, to rules.Target) {
	name, ok := e.catalog.rules.Shared.AppendName(e.codecBuf[:0], ptr, to)
	if !ok {
		e.fail(fmt.Errorf("a %s lies in a shared definition without being a part of it", to.Type))
	}
	e.uvarint(len(name))
	e.buf = append(e.buf, name...)
	e.codecBuf = name
}

func (d *decoder) sharedTarget(name []byte, to rules.Target) unsafe.Pointer {
	ptr, err := d.catalog.rules.Shared.Resolve(name, to)
	if err != nil {
		d.fail(err)
	}
	return ptr
}

// namedPlan returns the plan of a field that is tagged as shared, and that may
// hold a definition. A snapshot carries its name, so that it need not be attached again.
func namedPlan(t reflect.Type) *plan {
	p := &plan{typ: t, kind: kindNamed, traits: hasPointers | hasShared, size: t.Size(), repeat: 1, leaves: 1, minSize: 1}
	p.base = p
	p.layout = p
	p.copies = assignOps(t)
	p.encodes = []op{{code: opNamed, plan: p}}
	return p
}

func (e *encoder) namedValue(p *plan, slot unsafe.Pointer) {
	ptr, to := targetOf(p.typ, slot)
	name, ok := e.catalog.rules.Shared.AppendName(e.codecBuf[:0], ptr, to)
	e.codecBuf = name
	if !ok {
		e.uvarint(refNil)
		return
	}
	e.buf = binary.AppendUvarint(e.buf, uint64(to.Count)+1)
	e.uvarint(len(name))
	e.buf = append(e.buf, name...)
}

func (d *decoder) namedValue(p *plan, slot unsafe.Pointer) {
	form := d.uvarint()
	if form == refNil {
		return
	}
	kind, count := p.typ.Kind(), form-1
	to := rules.Target{Type: p.typ.Elem(), Count: int(count)}
	if kind == reflect.Map {
		to.Type = p.typ
	}
	tooLong := checkLength(count, uint64(p.typ.Elem().Size()), maxLength) != nil
	if tooLong || (kind == reflect.Map) != (count == 0) || kind == reflect.Pointer && count != 1 {
		d.fail(errBadReference)
		return
	}
	ptr := d.sharedTarget(d.take(d.uvarint()), to)
	if kind == reflect.Slice && ptr != nil {
		*(*sliceHeader)(slot) = sliceHeader{ptr, to.Count, to.Count}
	} else {
		*(*unsafe.Pointer)(slot) = ptr
	}
}

// onlySharedInKey reports whether every pointer in a key of this type may lead to a definition.
func (b *builder) onlySharedInKey(key *plan) bool {
	return !slices.ContainsFunc(key.links, func(o op) bool {
		return o.code == opPointer && !b.mayBeShared(o.plan.typ) || o.code == opArray && !b.onlySharedInKey(o.plan)
	})
}
