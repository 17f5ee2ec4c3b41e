package walk

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// An imagePart is a block or map of an image. Its contents are built in new memory, with every
// reference already leading to where its target will be.
type imagePart struct {
	plan  *plan
	count int
	isMap bool
	// built holds its contents, and home is where they belong: in an original, or just there.
	built, home unsafe.Pointer
	// room is how many values fit at home.
	room int
	// isKept is set if the image leaves its contents out.
	isKept bool
}

// An imageReader is what a decoder needs for an image.
type imageReader struct {
	parts   []imagePart
	current int
	tags    []*plan
	work    int64                   // slots that references may still cover
	taken   map[unsafe.Pointer]bool // those whose kept contents have been asked for
	// detached gives no part a home among the originals.
	detached bool
	// outgrown is the parts of which more is in use than their original has room for here, where
	// a slice may have less capacity than at the sender. They move, as an append would have moved them.
	outgrown map[int]bool
}

func (e *engine) decodeImage(data []byte, detached bool) ([]imagePart, error) {
	outgrown := map[int]bool{}
	for {
		moved := len(outgrown)
		d := decoder{env: &e.env, reader: reader{data: data}, unclaimed: len(data)}
		d.image = imageReader{detached: detached, outgrown: outgrown, taken: map[unsafe.Pointer]bool{}}
		d.image.work = decodeWorkBase + decodeWorkPerByte*int64(len(data))
		d.imageParts()
		// The second reading meets the same references, so there is no third.
		if d.err != nil || len(outgrown) == moved {
			return d.image.parts, d.err
		}
	}
}

func (d *decoder) imageParts() {
	r, p := &d.image, d.root
	root := imagePart{plan: p.base, count: p.repeat, room: p.repeat, built: p.allocate(1), home: d.origin.objects[0].ptr}
	if r.detached {
		root.home = root.built
	}
	r.parts = []imagePart{root}
	for ; r.current < len(r.parts) && d.err == nil; r.current++ {
		if part := r.parts[r.current]; part.isMap {
			d.imageEntries(part)
		} else if !part.isKept {
			d.elements(part.plan, part.built, part.count)
		}
	}
	if len(d.data) > 0 {
		d.fail(errTrailing)
	}
}

func (d *decoder) imageValue(p *plan, slot unsafe.Pointer) {
	form := d.uvarint()
	switch {
	case p.kind == kindInterface:
		d.imageHeld(p, slot, form)
	case form == refNil:
	case p.kind == kindPointer:
		*(*unsafe.Pointer)(slot) = d.imagePointer(p.elem, form)
	case p.kind == kindSlice:
		*(*sliceHeader)(slot) = d.imageSlice(p.elem, form-1)
	case p.kind == kindMap:
		*(*unsafe.Pointer)(slot) = d.imageMap(p, form)
	case p.kind == kindSelfView:
		*(*unsafe.Pointer)(slot) = unsafe.Add(d.homeOf(slot), p.view.distance)
	default:
		d.imageHandle(p, slot, form)
	}
}

// homeOf returns where a slot that is being built will be.
func (d *decoder) homeOf(slot unsafe.Pointer) unsafe.Pointer {
	part := &d.image.parts[d.image.current]
	if offset := uintptr(slot) - uintptr(part.built); !part.isMap && offset < uintptr(part.room)*part.plan.size {
		return unsafe.Add(part.home, offset)
	}
	return slot
}

func (d *decoder) imagePointer(elem *plan, form uint64) unsafe.Pointer {
	switch {
	case elem.size > 0:
		ptr, _ := d.imageReference(form, elem.base, elem.repeat, elem.repeat)
		return ptr
	case form == emptyOriginal && d.origin.empties[elem.typ] != nil:
		return d.origin.empties[elem.typ]
	}
	return zeroBase
}

func (d *decoder) imageSlice(elem *plan, length uint64) sliceHeader {
	spare := d.uvarint()
	if err := checkLength(min(length, maxLength+1)+min(spare, maxLength+1), uint64(elem.repeat)*uint64(min(elem.size, 1)), maxLength); err != nil {
		d.fail(err)
		return sliceHeader{}
	}
	s := sliceHeader{nowhere, int(length), int(length + spare)}
	if s.cap == 0 || elem.size == 0 {
		return s
	}
	ptr, room := d.imageReference(d.uvarint(), elem.base, s.len*elem.repeat, s.cap*elem.repeat)
	switch {
	case ptr == nil:
		return sliceHeader{}
	case room < elem.repeat:
		return sliceHeader{data: nowhere}
	}
	return sliceHeader{ptr, s.len, room / elem.repeat}
}

// imageReference reads where n values of p lie, of which the first are in use. It returns how
// many there is room for, or nil on failure.
func (d *decoder) imageReference(form uint64, p *plan, used, n int) (ptr unsafe.Pointer, room int) {
	r, number := &d.image, form-refKnown
	switch form {
	case refNamed:
		return d.sharedTarget(d.take(d.uvarint()), rules.Target{Type: p.typ, Count: n}), n
	case refNew:
		number = uint64(len(r.parts))
		d.announceBlock(p)
	}
	if number >= uint64(len(r.parts)) || r.parts[number].isMap || r.parts[number].plan.size == 0 {
		d.fail(errBadReference)
		return nil, 0
	}
	r.work -= int64(used) * int64(p.slots)
	if r.work < 0 {
		d.fail(errTooMuchWork)
		return nil, 0
	}
	b := &r.parts[number]
	pos, ok := locate(b.plan, b.count, d.uvarint(), inLeaves, p, n)
	if !ok {
		d.fail(errBadReference)
		return nil, 0
	}
	size := uintptr(b.room) * b.plan.size
	room = min(n, int((size-min(size, pos.offset))/p.size))
	switch {
	case room < used:
		r.outgrown[int(number)] = true
		return unsafe.Add(b.built, pos.offset), n
	case room == 0:
		return nowhere, 0
	}
	return unsafe.Add(b.home, pos.offset), room
}

// announceBlock allocates a block that holds values of target.
func (d *decoder) announceBlock(target *plan) {
	r, p := &d.image, target
	if form := d.uvarint(); form != refNil {
		p = d.imageTag(form)
	}
	count := d.uvarint()
	if p == nil || p.base != p || p.size == 0 || p.onlyShared != nil || count == 0 || count > maxLength {
		d.fail(errBadReference)
		return
	}
	part := imagePart{plan: p, count: int(count), room: int(count)}
	var home unsafe.Pointer
	var room int
	var kept []byte
	o := d.original()
	if o != nil {
		home, room = d.place(o, part)
		kept = d.keptContents(o, p, count)
	}
	part.isKept = kept != nil
	if d.err != nil || !part.isKept && !d.claim(count, p.elementSize()) {
		return
	}
	part.built = p.allocate(part.count)
	part.home = part.built
	copy(bytesAt(part.built, len(kept)), kept)
	if o != nil && !r.detached && !r.outgrown[len(r.parts)] {
		part.home = home
		part.room = room
	}
	r.parts = append(r.parts, part)
}

// original reads the number of an original. It returns nil if there is none.
func (d *decoder) original() *original {
	switch number := d.uvarint(); {
	case number > uint64(len(d.origin.objects)):
		d.fail(errBadReference)
	case number != refNil:
		return new(d.origin.object(int(number - 1)))
	}
	return nil
}

// place reads where a block lies in an original, and returns how many of its values fit there.
func (d *decoder) place(o *original, part imagePart) (home unsafe.Pointer, room int) {
	leaf := d.uvarint()
	if o.room == aMap || o.plan.size == 0 {
		d.fail(errBadReference)
		return nil, 0
	}
	if pos, ok := locate(o.plan, o.room, leaf, inLeaves, part.plan, part.count); ok {
		return unsafe.Add(o.ptr, pos.offset), part.count
	}
	// It may lie in capacity that only the sender's original has.
	first := leaf / o.plan.leaves
	switch {
	case first >= uint64(o.room):
		return nil, 0
	case o.plan.layout != part.plan.layout || leaf%o.plan.leaves != 0:
		d.fail(errBadReference)
		return nil, 0
	}
	return o.plan.at(o.ptr, int(first)), o.room - int(first)
}

func (d *decoder) imageMap(p *plan, form uint64) unsafe.Pointer {
	r := &d.image
	switch number := form - refKnown; {
	case form == refNamed:
		return d.sharedTarget(d.take(d.uvarint()), rules.Target{Type: p.typ})
	case form == refNew:
		return d.announceMap(p.layout)
	case number < uint64(len(r.parts)) && r.parts[number].isMap && r.parts[number].plan == p.layout:
		return r.parts[number].home
	}
	d.fail(errBadReference)
	return nil
}

func (d *decoder) announceMap(p *plan) unsafe.Pointer {
	count, o := d.uvarint(), d.original()
	if p.elem.onlyShared != nil || o != nil && (o.room != aMap || o.plan.layout != p) || !d.claim(count, p.key.elementSize()+p.elem.elementSize()) {
		d.fail(errBadReference)
		return nil
	}
	part := imagePart{plan: p, count: int(count), isMap: true, built: reflect.MakeMapWithSize(p.typ, int(count)).UnsafePointer()}
	part.home = part.built
	if o != nil && !d.image.detached {
		part.home = o.ptr
	}
	d.image.parts = append(d.image.parts, part)
	return part.home
}

func (d *decoder) imageEntries(part imagePart) {
	p := part.plan
	for range part.count {
		key, value := p.key.allocate(1), p.elem.allocate(1)
		d.elements(p.key, key, 1)
		d.elements(p.elem, value, 1)
		if err := d.checkKeys(p.key, key, 1, 0); err != nil {
			d.fail(err.reason)
		}
		if d.err != nil {
			return
		}
		d.mapValue(p, part.built).SetMapIndex(p.key.value(key), p.elem.value(value))
	}
}

func (d *decoder) imageHeld(p *plan, slot unsafe.Pointer, form uint64) {
	var held *plan
	if form != refNil {
		held = d.imageTag(form)
	}
	if err := d.checkHeld(p, held); err != nil {
		d.fail(err)
	} else if held != nil {
		d.fillHeld(p, held, slot)
	}
}

// imageTag returns nil on failure.
func (d *decoder) imageTag(form uint64) *plan {
	r := &d.image
	if form != tagNew {
		if form-tagKnown < uint64(len(r.tags)) {
			return r.tags[form-tagKnown]
		}
		d.fail(errBadReference)
		return nil
	}
	tag := d.take(d.uvarint())
	p := d.imageTypes().byTag(tag)
	if p == nil {
		d.failUnknown(tag)
	}
	r.tags = append(r.tags, p)
	return p
}

func (d *decoder) imageHandle(p *plan, slot unsafe.Pointer, form uint64) {
	switch number := form - refKnown; {
	case form == refNamed && p.typ.Kind() == reflect.Func:
		if err := d.setNamedFunc(p, slot, string(d.take(d.uvarint()))); err != nil {
			d.fail(err)
		}
	case number < uint64(len(d.origin.handles)) && d.origin.handles[number].fits(p.typ):
		d.assign(p, slot, d.origin.handles[number].value, 1)
	default:
		d.fail(fmt.Errorf("frame 0 held no such %s", p.typ))
	}
}
