package walk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/state/rules"
)

// maxNumberingSteps bounds the walk over frame 0, in which values may hold each other twice over.
const maxNumberingSteps = 1 << 27

// A numberer makes an origin, by a walk whose order is the same in every process: breadth first,
// slices up to their lengths, and maps in the order of their keys.
type numberer struct {
	*env
	table   origin
	lengths []int // of each object
	numbers map[originalKey]int
	indexes map[*plan]int32
	// byPointer is the maps whose keys hold pointers. They wait until all else has its number.
	byPointer []int

	digest xxhash.Digest
	// current, slot and key say where the walk is: an object, how many slots of it have been seen, and in a map the entry.
	current, slot int
	key           []byte
	steps, depth  int
	err           error
}

type originalKey struct {
	ptr    unsafe.Pointer
	plan   *plan
	length int
}

func number(e *env, root unsafe.Pointer) (*origin, error) {
	n := numberer{env: e, numbers: map[originalKey]int{}, indexes: map[*plan]int32{}}
	n.table.empties = map[reflect.Type]unsafe.Pointer{}
	n.table.views = selfViews{}
	n.table.kept = map[unsafe.Pointer][]byte{}
	n.digest.Reset()
	n.object(original{ptr: root, plan: e.root.base, room: e.root.repeat}, e.root.repeat)
	for next := 0; n.err == nil && (next < len(n.table.objects) || len(n.byPointer) > 0); {
		if next < len(n.table.objects) {
			n.enter(next, false)
			next++
		} else {
			n.enter(n.byPointer[0], true)
			n.byPointer = n.byPointer[1:]
		}
	}
	n.table.shape = n.digest.Sum64()
	for _, p := range e.met {
		n.table.held = append(n.table.held, p.typ)
	}
	return new(n.table), n.err
}

// note adds to the shape something that was found in the current slot.
func (n *numberer) note(what string, count int) {
	var text []byte
	for _, v := range [...]int{n.current, n.slot, count, len(n.key)} {
		text = binary.AppendUvarint(text, uint64(v))
	}
	_, _ = n.digest.Write(appendString(append(text, n.key...), what)) // a digest takes everything
}

func (n *numberer) object(o original, length int) {
	key := originalKey{o.ptr, o.plan.layout, length}
	number, met := n.numbers[key]
	// Whether two empty slices have one address is the allocator's choice.
	if !met || length == 0 {
		number = len(n.table.objects)
		n.numbers[key] = number
		n.table.keep(o, length)
		n.table.objects = append(n.table.objects, originalEntry{o.ptr, n.planIndex(o.plan), aMap})
		n.lengths = append(n.lengths, length)
		n.note(o.plan.label(), length)
	}
	n.table.objects[number].room = max(n.table.objects[number].room, int32(o.room))
	n.note("", number)
}

func (n *numberer) planIndex(p *plan) int32 {
	index, met := n.indexes[p]
	if !met {
		index = int32(len(n.table.plans))
		n.indexes[p] = index
		n.table.plans = append(n.table.plans, p)
	}
	return index
}

func (n *numberer) enter(number int, byPointer bool) {
	o := n.table.object(number)
	n.current = number
	n.slot = 0
	n.key = nil
	if o.room != aMap {
		n.values(o.plan, o.ptr, n.lengths[number])
		return
	}
	p := o.plan
	if p.key.slots+p.elem.slots == 0 {
		return
	}
	entries := n.copyEntries(p, o.ptr)
	hasPointers := false
	order := n.orderEntries(p, entries, func(text []byte, to *plan, ptr unsafe.Pointer) []byte {
		hasPointers = true
		return n.appendPointerKey(text, to, ptr)
	})
	if hasPointers && !byPointer {
		n.byPointer = append(n.byPointer, number)
		return
	}
	for i, entry := range order {
		found := len(n.table.objects) + len(n.table.handles)
		n.slot = 0
		n.key = entry.text
		n.values(p.key, p.key.at(entries.keys, entry.index), 1)
		n.values(p.elem, p.elem.at(entries.values, entry.index), 1)
		tied := i+1 < len(order) && bytes.Equal(entry.text, order[i+1].text) || i > 0 && bytes.Equal(entry.text, order[i-1].text)
		if tied && found < len(n.table.objects)+len(n.table.handles) {
			n.err = fmt.Errorf("a %s has keys that only their addresses tell apart, so two peers cannot number them alike; "+
				"give each an ID, or keep them in a slice too", p.typ)
		}
	}
}

// appendPointerKey stands for a pointer in a key: by its number, or else by the numbers and strings that it points to.
func (n *numberer) appendPointerKey(text []byte, to *plan, ptr unsafe.Pointer) []byte {
	if number, ok := n.numbers[originalKey{ptr, to.base.layout, to.repeat}]; ok {
		return binary.BigEndian.AppendUint32(append(text, 1), uint32(number))
	}
	return n.appendKey(append(text, 2), to, ptr, 0, func(text []byte, _ *plan, _ unsafe.Pointer) []byte { return text })
}

func (n *numberer) values(p *plan, ptr unsafe.Pointer, count int) {
	for i := 0; i < count && p.slots > 0 && n.err == nil; i++ {
		n.value(p, p.at(ptr, i))
	}
}

func (n *numberer) value(p *plan, at unsafe.Pointer) {
	n.steps++
	n.slot++
	if n.steps > maxNumberingSteps {
		n.err = errTooMuchWork
		return
	}
	switch p.kind {
	case kindStruct:
		for _, f := range p.fields {
			if !n.table.views.discover(p, f, at) {
				n.values(f.plan, unsafe.Add(at, f.offset), 1)
			}
		}
	case kindArray:
		n.values(p.elem, at, p.length)
	case kindPointer:
		n.pointer(p.elem, *(*unsafe.Pointer)(at))
	case kindSlice:
		n.slice(p.elem, *(*sliceHeader)(at))
	case kindMap:
		if m := *(*unsafe.Pointer)(at); m != nil && !n.hasSharedMap(p, m) && p.elem.onlyShared == nil {
			n.object(original{ptr: m, plan: p, room: aMap}, 1)
		}
	case kindInterface:
		n.heldValue(p, at)
	case kindOpaque:
		n.handle(p, at)
	}
}

func (n *numberer) pointer(elem *plan, ptr unsafe.Pointer) {
	switch {
	case ptr == nil || elem.onlyShared != nil:
	case elem.size == 0:
		if n.table.empties[elem.typ] == nil {
			n.table.empties[elem.typ] = ptr
		}
	case !n.hasShared(elem, ptr, 1):
		n.object(original{ptr: ptr, plan: elem.base, room: elem.repeat}, elem.repeat)
	}
}

func (n *numberer) slice(elem *plan, s sliceHeader) {
	if s.data != nil && elem.size > 0 && elem.onlyShared == nil && (s.len == 0 || !n.hasShared(elem, s.data, s.len)) {
		n.object(original{ptr: s.data, plan: elem.base, room: min(s.cap*elem.repeat, maxLength)}, s.len*elem.repeat)
	}
}

func (n *numberer) heldValue(p *plan, slot unsafe.Pointer) {
	held, value, refused := n.held(p, slot)
	switch {
	case refused != nil:
		n.err = errors.Join(n.err, refused.reason)
	case n.depth == maxDepth:
		n.err = errTooDeep
	case held != nil:
		slot := n.slot // so that what an interface holds does not move the slots after it
		n.depth++
		n.values(held, value, 1)
		n.depth--
		n.slot = slot
	}
}

// handle numbers an opaque value. What is not the simulation's may be nil at one peer only, so it always gets a number.
func (n *numberer) handle(p *plan, at unsafe.Pointer) {
	if p.class != rules.Outside && (p.class != rules.Handle || isZero(p, at)) {
		return
	}
	n.table.handles = append(n.table.handles, handle{n.clone(p, at, 1), p.typ})
	name := ""
	if p.typ.Kind() == reflect.Func {
		name = ownName(p.value(at))
	}
	n.note(name, len(n.table.handles))
}

// copyEntries reads a live map into memory of its own.
func (t *tools) copyEntries(p *plan, m unsafe.Pointer) mapEntries {
	count := t.mapValue(p, m).Len()
	entries := mapEntries{keys: p.key.allocate(count), values: p.elem.allocate(count), len: count}
	t.readMap(p, m, entries)
	return entries
}

// An orderedEntry is the index of a map's entry, and bytes that stand for its key.
type orderedEntry struct {
	text  []byte
	index int
}

// pointerText appends what stands for a pointer that is not nil.
type pointerText func(text []byte, to *plan, ptr unsafe.Pointer) []byte

// orderEntries sorts a map's entries by their keys, which may hold pointers.
func (e *env) orderEntries(p *plan, entries mapEntries, pointer pointerText) []orderedEntry {
	order := make([]orderedEntry, entries.len)
	for i := range order {
		order[i] = orderedEntry{e.appendKey(nil, p.key, p.key.at(entries.keys, i), 0, pointer), i}
	}
	slices.SortFunc(order, func(a, b orderedEntry) int { return bytes.Compare(a.text, b.text) })
	return order
}

// appendKey appends the numbers, strings and pointers in a value.
func (e *env) appendKey(text []byte, p *plan, at unsafe.Pointer, depth int, pointer pointerText) []byte {
	const deepest = 4 // of interfaces
	switch p.kind {
	case kindScalar, kindString:
		return appendScalars(text, p.encodes[0].code, at, p.encodes[0].n)
	case kindStruct:
		for _, f := range p.fields {
			text = e.appendKey(text, f.plan, unsafe.Add(at, f.offset), depth, pointer)
		}
	case kindArray:
		for i := range p.length {
			text = e.appendKey(text, p.elem, p.elem.at(at, i), depth, pointer)
		}
	case kindPointer:
		if to := *(*unsafe.Pointer)(at); to != nil {
			return pointer(text, p.elem, to)
		}
	case kindInterface:
		if held, value, _ := e.held(p, at); held != nil && depth < deepest {
			return e.appendKey(appendString(text, held.typ.String()), held, value, depth+1, pointer)
		}
	case kindOpaque:
		if t, ok := p.value(at).Interface().(reflect.Type); ok && !isZero(p, at) {
			return appendString(text, typeName(t))
		}
	}
	return append(text, 0)
}
