package walk

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

var errBadReference = errors.New("a reference does not fit what it points to")

// A decoder builds a state in new memory. It sees to it that the state is well
// typed; that the data was canonical is checked by encoding the result.
type decoder struct {
	*env
	reader
	types []*plan // by their index in the encoding
	parts []decodedPart
	// unclaimed is the data's length less the least that all the values
	// allocated so far take in it. It bounds what may still be allocated.
	unclaimed int
	depth     int
	// unordered is set if the data only sums up a part of the state.
	unordered bool
	image     imageReader
}

// A decodedPart is a block or map that has been allocated.
type decodedPart struct {
	ptr   unsafe.Pointer
	plan  *plan
	count int
	isMap bool
}

// entrySize is the least that one of the part's values or entries takes.
func (p decodedPart) entrySize() uint64 {
	if p.isMap {
		return max(p.plan.key.minSize+p.plan.elem.minSize, 1)
	}
	return p.plan.elementSize()
}

func (d *decoder) decode(root unsafe.Pointer) error {
	d.parts = []decodedPart{{ptr: root, plan: d.root.base, count: d.root.repeat}}
	d.unclaimed = len(d.data)
	d.values(d.root, root, 1)
	for i := 1; i < len(d.parts) && d.err == nil; i++ {
		if part := d.parts[i]; part.isMap {
			d.mapEntries(part)
		} else {
			d.elements(part.plan, part.ptr, part.count)
		}
	}
	const sumSize = 8
	if len(d.data) == sumSize && d.catalog.checked && d.catalog.inPlace {
		d.unordered = true
	} else if len(d.data) > 0 {
		d.fail(errTrailing)
	}
	return d.err
}

// elements reads the values of a block, each of which takes at least one byte.
func (d *decoder) elements(p *plan, ptr unsafe.Pointer, n int) {
	d.values(p, ptr, n)
	if p.minSize == 0 {
		d.take(uint64(n))
	}
}

func (d *decoder) values(p *plan, ptr unsafe.Pointer, n int) {
	if len(p.encodes) == 0 {
		return
	}
	if isDense(p.encodes, p.size) {
		d.scalars(p.encodes[0].code, ptr, n*p.encodes[0].n)
		return
	}
	for i := 0; i < n && d.err == nil; i++ {
		for j := range p.encodes {
			o := &p.encodes[j]
			switch at := unsafe.Add(p.at(ptr, i), o.offset); o.code {
			case opArray:
				d.values(o.plan, at, o.n)
			case opString:
				*(*string)(at) = string(d.take(d.uvarint()))
			case opPointer:
				*(*unsafe.Pointer)(at) = d.pointer(o.plan.elem)
			case opSlice:
				*(*sliceHeader)(at) = d.slice(o.plan.elem)
			case opMap:
				*(*unsafe.Pointer)(at) = d.mapReference(o.plan)
			case opInterface:
				d.heldValue(o.plan, at)
			case opCodec:
				d.codecValue(o.plan, at)
			case opOpaque:
				d.opaqueValue(o.plan, at)
			case opNamed:
				d.namedValue(o.plan, at)
			case opImage:
				d.imageValue(o.plan, at)
			default:
				d.scalars(o.code, at, o.n)
			}
		}
	}
}

func (d *decoder) scalars(code opcode, ptr unsafe.Pointer, n int) {
	if err := decodeScalars(d.take(encodedSize(code, n)), code, ptr); err != nil {
		d.fail(err)
	}
}

func (d *decoder) pointer(elem *plan) unsafe.Pointer {
	switch form := d.uvarint(); {
	case form == refNil:
		return nil
	case elem.size == 0:
		return nowhere
	default:
		return d.reference(form, elem.base, uint64(elem.repeat))
	}
}

func (d *decoder) slice(elem *plan) sliceHeader {
	n := d.uvarint()
	if n == refNil {
		return sliceHeader{}
	}
	n--
	if err := checkLength(n, uint64(elem.repeat)*uint64(min(elem.size, 1)), maxLength); err != nil {
		d.fail(err)
		return sliceHeader{}
	}
	data := nowhere
	if n > 0 && elem.size > 0 {
		data = d.reference(d.uvarint(), elem.base, n*uint64(elem.repeat))
		if data == nil {
			return sliceHeader{}
		}
	}
	return sliceHeader{data, int(n), int(n)}
}

// claim sets aside room in the data for n values of at least size bytes.
func (d *decoder) claim(n, size uint64) bool {
	if err := checkLength(n, size, d.unclaimed); err != nil {
		d.fail(err)
	} else {
		d.unclaimed -= int(n * size)
	}
	return d.err == nil
}

// announce allocates a block or map, whose contents come later. It returns nil on failure.
func (d *decoder) announce(p *plan, count uint64, isMap bool) unsafe.Pointer {
	if p.onlyShared != nil || isMap && p.elem.onlyShared != nil {
		d.fail(errBadReference)
		return nil
	}
	part := decodedPart{plan: p, count: int(count), isMap: isMap}
	if !d.claim(count, part.entrySize()) {
		return nil
	}
	if isMap {
		part.ptr = reflect.MakeMapWithSize(p.typ, part.count).UnsafePointer()
	} else {
		part.ptr = p.allocate(part.count)
	}
	d.parts = append(d.parts, part)
	return part.ptr
}

// reference reads where n values of p lie. It returns nil on failure.
func (d *decoder) reference(form uint64, p *plan, n uint64) unsafe.Pointer {
	number := form - refKnown
	switch form {
	case refWhole:
		return d.announce(p, n, false)
	case refPart:
		if bytes.HasPrefix(d.data, []byte{typeByTag, 0}) {
			d.take(2)
			return d.sharedTarget(d.take(d.uvarint()), rules.Target{Type: p.typ, Count: int(n)})
		}
		outer := d.blockType(p)
		if outer == nil || d.announce(outer, d.uvarint(), false) == nil {
			return nil
		}
		number = uint64(len(d.parts) - 1)
	}
	if number < uint64(len(d.parts)) && !d.parts[number].isMap {
		b := d.parts[number]
		if pos, ok := locate(b.plan, b.count, d.uvarint(), inLeaves, p, int(n)); ok {
			return unsafe.Add(b.ptr, pos.offset)
		}
	}
	d.fail(errBadReference)
	return nil
}

// blockType reads the type of a block that holds values of target. It returns nil on failure.
func (d *decoder) blockType(target *plan) *plan {
	var p *plan
	switch form := d.uvarint(); {
	case form == typeOfTarget:
		p = target
	case form == typeByTag:
		p = d.taggedType(d.take(d.uvarint()), true)
	case form-typeByIndex < uint64(len(d.types)):
		p = d.types[form-typeByIndex]
	}
	if p == nil || p.base != p || p.size == 0 || p.kind == kindNamed || d.catalog.losesIgnored(p) {
		d.fail(errBadReference)
		return nil
	}
	return p
}

func (d *decoder) taggedType(tag []byte, orReachable bool) *plan {
	p := d.byTag(string(tag), orReachable)
	if p == nil {
		d.failUnknown(tag)
	}
	return p
}

func (d *decoder) failUnknown(tag []byte) {
	name := string(tag[:max(len(tag)-shapeSize, 0)])
	d.fail(fmt.Errorf("the type %q %w, or has other fields here: start from a state that holds one, "+
		"or call RegisterType or RegisterTypeOf for it", rules.Shorten(name, maxPathLength), ErrUnknownType))
}

func (d *decoder) mapReference(p *plan) unsafe.Pointer {
	form := d.uvarint()
	switch number := form - refKnown; {
	case form == refNil:
		return nil
	case form == refWhole:
		return d.announce(p.layout, d.uvarint(), true)
	case form == refPart:
		if name := d.take(d.uvarint()); len(name) > 0 {
			return d.sharedTarget(name, rules.Target{Type: p.typ})
		}
		return d.announce(p.layout, 0, true) // it has no order, so its entries were left out
	case number < uint64(len(d.parts)) && d.parts[number].isMap && d.parts[number].plan == p.layout:
		return d.parts[number].ptr
	}
	d.fail(errBadReference)
	return nil
}

func (d *decoder) mapEntries(part decodedPart) {
	if part.count == 0 {
		return
	}
	p := part.plan
	key, value := reflect.New(p.key.typ), reflect.New(p.elem.typ)
	for range part.count {
		key.Elem().SetZero()
		value.Elem().SetZero()
		d.values(p.key, key.UnsafePointer(), 1)
		d.values(p.elem, value.UnsafePointer(), 1)
		if p.key.minSize+p.elem.minSize == 0 {
			d.take(1)
		}
		if err := d.checkKeys(p.key, key.UnsafePointer(), 1, 0); err != nil {
			d.fail(err.reason)
		}
		if d.err != nil {
			return
		}
		d.mapValue(p, part.ptr).SetMapIndex(key.Elem(), value.Elem())
	}
}

func (d *decoder) heldValue(p *plan, slot unsafe.Pointer) {
	tag := d.take(d.uvarint())
	if len(tag) == 0 {
		return
	}
	if held := d.taggedType(tag, false); held != nil {
		d.fillHeld(p, held, slot)
	}
}

// fillHeld reads the value that an interface holds.
func (d *decoder) fillHeld(p, held *plan, slot unsafe.Pointer) {
	switch {
	case held.typ.Kind() == reflect.Interface || p.class != rules.Reflected && !held.typ.Implements(p.typ):
		d.fail(fmt.Errorf("a %s cannot hold a %s", p.typ, held.typ))
	case d.depth == maxDepth:
		d.fail(errTooDeep)
	case !d.claim(1, held.minSize):
	default:
		value := reflect.New(held.typ)
		d.depth++
		d.values(held, value.UnsafePointer(), 1)
		d.depth--
		if p.class == rules.Reflected {
			*(*reflect.Value)(slot) = reflect.ValueOf(value.Elem().Interface())
		} else {
			p.value(slot).Set(value.Elem())
		}
	}
}

func (d *decoder) codecValue(p *plan, ptr unsafe.Pointer) {
	data := d.take(d.uvarint())
	if d.err != nil {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			d.fail(fmt.Errorf("the codec for %s panicked: %v", p.typ, cause))
		}
	}()
	if err := p.codec.Decode(bytes.Clone(data), ptr); err != nil {
		d.fail(fmt.Errorf("decoding a %s: %w", p.typ, err))
	}
}
