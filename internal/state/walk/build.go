package walk

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rollback/rollback/internal/state/rules"
)

// A builder makes the plans of a type and of all that it refers to. They join
// the catalog together, or not at all.
type builder struct {
	catalog *catalog
	plans   map[reflect.Type]*plan
	layouts map[string]*plan
	// References are resolved last: by then every type that they could lead
	// back to is complete.
	pending []pendingReference
	// onTrial is set while it finds out whether a definition's type can be copied.
	onTrial bool
}

type pendingReference struct {
	plan *plan
	path string
}

// A refusal says why the value at path, below some type, cannot be walked.
type refusal struct {
	path   string
	reason error
}

func (r *refusal) below(path string) error {
	return fmt.Errorf("%s: %w", rules.Shorten(path+r.path, maxPathLength), r.reason)
}

func refuse(path, format string, args ...any) *refusal {
	return &refusal{path, fmt.Errorf(format, args...)}
}

const (
	inPlaceAdvice = "build the session WithSaveInPlace(true)"
	tagAdvice     = inPlaceAdvice + ", tag the field `rollback:\"shared\"` or `rollback:\"-\"`, or register a codec"
)

var errIgnoredInside = errors.New("a field tagged `rollback:\"-\"` has no identity inside a slice, map, " +
	"interface or pointee; tag it `rollback:\"shared\"`, move it, or " + inPlaceAdvice)

func (b *builder) buildAll(t reflect.Type) (*plan, *refusal) {
	p, err := b.build(t, "")
	if err == nil {
		err = b.resolveAll()
	}
	return p, err
}

func (b *builder) resolveAll() *refusal {
	for i := 0; i < len(b.pending); i++ {
		r := b.pending[i]
		if !b.onTrial && b.mayBeShared(r.plan.typ) {
			b.resolveShared(r.plan)
		} else if err := b.resolve(r.plan, r.path); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) build(t reflect.Type, path string) (*plan, *refusal) {
	if p := b.catalog.plans[t]; p != nil {
		return p, nil
	}
	if p := b.plans[t]; p != nil {
		return p, nil
	}
	p := &plan{typ: t, id: len(b.catalog.plans) + len(b.plans), size: t.Size(), repeat: 1, direct: rules.IsDirect(t)}
	p.sharable = b.catalog.rules.Shared.MayHold(t)
	p.base = p
	b.plans[t] = p
	if err := b.fill(p, path); err != nil {
		return nil, err
	}
	if holdsPointers(t) {
		p.traits |= hasPointers
	}
	if !p.has(hasPointers | needsWalk) {
		p.copies = assignOps(t) // padding too, in one move
	}
	if p.size > 0 {
		p.leaves = max(p.leaves, 1)
	}
	p.layout = b.layoutOf(p)
	if b.catalog.image {
		p.forImage()
	}
	return p, nil
}

func (b *builder) fill(p *plan, path string) *refusal {
	t := p.typ
	if c := b.catalog.rules.Codec(t); c != nil {
		p.fillCodec(c)
		return nil
	}
	if b.catalog.inPlace && b.fillOpaque(p) {
		return nil
	}
	if reason := unwalkable(t); reason != "" && !b.catalog.inPlace {
		return refuse(path, "%s %s; %s", t, reason, tagAdvice)
	}
	switch t.Kind() {
	case reflect.Struct:
		return b.fillStruct(p, path)
	case reflect.Array:
		return b.fillArray(p, path)
	case reflect.String:
		p.kind, p.minSize = kindString, 1
		p.copies, p.encodes = []op{{code: opString}}, []op{{code: opString}}
	case reflect.Interface:
		p.fillSlot(kindInterface, opInterface, hasInterface)
	case reflect.Pointer:
		p.fillSlot(kindPointer, opPointer, hasReferences)
	case reflect.Slice:
		p.fillSlot(kindSlice, opSlice, hasReferences)
	case reflect.Map:
		p.fillSlot(kindMap, opMap, hasReferences)
		p.twin = twinOf(t)
	default:
		o, size := scalarOp(t)
		p.encodes, p.minSize = []op{o}, size
	}
	if p.kind == kindPointer || p.kind == kindSlice || p.kind == kindMap {
		b.pending = append(b.pending, pendingReference{p, path})
	}
	return nil
}

func (p *plan) fillSlot(k kind, code opcode, t traits) {
	ops := []op{{code: code, plan: p}}
	p.kind, p.traits, p.slots, p.minSize = k, t, 1, 1
	p.copies, p.links, p.encodes = ops, ops, ops
}

func (p *plan) fillCodec(c *rules.Codec) {
	ops := []op{{code: opCodec, plan: p}}
	p.kind, p.traits, p.codec, p.minSize = kindCodec, hasCodec, c, 1
	p.copies, p.encodes = assignOps(p.typ), ops
	if c.Copy != nil {
		p.traits |= hasCodecCopy
		p.copies, p.links = ops, ops
	}
}

func (b *builder) fillArray(p *plan, path string) *refusal {
	p.kind, p.length = kindArray, p.typ.Len()
	if p.length == 0 { // holds nothing, whatever its type: [0]func() is an idiom
		return nil
	}
	elem, err := b.build(p.typ.Elem(), path+"[]")
	if err != nil {
		return err
	}
	n := p.length
	p.elem, p.base, p.repeat = elem, elem.base, n*elem.repeat
	p.traits, p.depth, p.slots = elem.traits, elem.depth+1, n*elem.slots
	p.leaves, p.minSize = uint64(n)*elem.leaves, uint64(n)*elem.minSize
	p.copies = repeatOps(elem.copies, elem, n)
	p.links = repeatOps(elem.links, elem, n)
	p.encodes = repeatOps(elem.encodes, elem, n)
	return nil
}

func (b *builder) fields(t reflect.Type) []rules.Field {
	if b.catalog.inPlace {
		return b.catalog.rules.FieldsInPlace(t)
	}
	return b.catalog.rules.Fields(t)
}

func (b *builder) fillStruct(p *plan, path string) *refusal {
	p.kind = kindStruct
	_, name := rules.Origin(p.typ)
	p.isPool = name == "sync.Pool"
	for _, f := range b.fields(p.typ) {
		if err := b.fillField(p, f, path+"."+f.Name); err != nil {
			return err
		}
	}
	return b.addRoots(p, path)
}

func (b *builder) fillField(p *plan, f rules.Field, path string) *refusal {
	c := b.catalog
	if f.Rule == rules.Unchecked {
		p.traits |= hasUnchecked
	}
	if f.Rule == rules.Shared {
		p.traits |= hasShared
		p.shared = append(p.shared, sharedField{rules.FieldName(p.typ, f.Name), f.Offset, &plan{typ: f.Type, size: f.Type.Size()}})
	}
	switch {
	case f.Mistake != nil:
		return &refusal{path, f.Mistake}
	case f.Rule == rules.Local, c.inPlace && c.rules.IsOutside(f.Type):
		p.traits |= hasIgnored
	case f.Rule == rules.Shared && !c.checked && b.mayBeShared(f.Type):
		p.addField(field{f.Name, f.Offset, namedPlan(f.Type)})
	case f.Rule == rules.Shared, f.Rule == rules.Unchecked && c.checked, f.Name == "_":
		p.copies = appendOps(p.copies, f.Offset, assignOps(f.Type)...)
	default:
		child, err := b.build(f.Type, path)
		if err != nil {
			return err
		}
		if len(c.views) > 0 {
			child = cmp.Or(c.views.plan(p.typ, f.Name, child), child)
		}
		p.addField(field{f.Name, f.Offset, child})
	}
	return nil
}

func (p *plan) addField(f field) {
	c := f.plan
	p.fields = append(p.fields, f)
	p.traits |= c.traits
	p.depth = max(p.depth, c.depth+1)
	p.leaves += c.leaves
	p.slots += c.slots
	p.minSize += c.minSize
	p.copies = appendOps(p.copies, f.offset, c.copies...)
	p.links = appendOps(p.links, f.offset, c.links...)
	p.encodes = appendOps(p.encodes, f.offset, c.encodes...)
}

// resolve builds what a pointer, slice or map refers to.
func (b *builder) resolve(p *plan, path string) (err *refusal) {
	if p.kind == kindMap {
		p.key, err = b.build(p.typ.Key(), path+"[key]")
		if err != nil {
			return err
		}
		if !b.catalog.inPlace && (p.key.has(notInKeys) || !b.onlySharedInKey(p.key)) {
			return &refusal{path, keyError(p.key)}
		}
	}
	if p.kind != kindPointer {
		path += "[]"
	}
	p.elem, err = b.build(p.typ.Elem(), path)
	if err != nil {
		return err
	}
	if b.catalog.losesIgnored(p.elem) {
		return &refusal{path + ignoredPath(b.catalog.rules, p.elem), errIgnoredInside}
	}
	return nil
}

// notInKeys marks what makes the equality of keys differ from that of their
// encodings. So does a pointer, unless it leads to a shared definition.
const notInKeys = hasCodec | hasShared | hasIgnored | hasUnchecked | hasOpaque

func keyError(key *plan) error {
	return fmt.Errorf("a map key of type %s holds a pointer, a tagged field or a type with a codec, "+
		"so it has no order that all peers share; use an ID as the key, or %s", key.typ, inPlaceAdvice)
}

// ignoredPath returns the path to the first field tagged "-" in p.
func ignoredPath(set *rules.Set, p *plan) string {
	if p.kind == kindArray {
		return "[]" + ignoredPath(set, p.elem)
	}
	for _, f := range set.Fields(p.typ) {
		if f.Rule == rules.Local {
			return "." + f.Name
		}
	}
	for _, f := range p.fields {
		if f.plan.has(hasIgnored) {
			return "." + f.name + ignoredPath(set, f.plan)
		}
	}
	return ""
}

// layoutOf returns the first plan that was built with p's underlying type.
func (b *builder) layoutOf(p *plan) *plan {
	t := p.typ
	key := t.Kind().String()
	switch p.kind {
	case kindArray, kindInterface, kindCodec, kindOpaque:
		return p
	case kindPointer, kindSlice:
		key += fmt.Sprintf(" %p", t.Elem())
	case kindMap:
		key += fmt.Sprintf(" %p %p", t.Key(), t.Elem())
	case kindStruct:
		if p.roots != nil || slices.ContainsFunc(p.fields, func(f field) bool { return f.plan.kind == kindSelfView }) {
			return p
		}
		for i, f := range b.fields(t) {
			key += fmt.Sprintf(" %s.%s %p %d", t.Field(i).PkgPath, f.Name, f.Type, f.Rule)
		}
	}
	if first := b.catalog.layouts[key]; first != nil {
		return first
	}
	if b.layouts[key] == nil {
		b.layouts[key] = p
	}
	return b.layouts[key]
}
