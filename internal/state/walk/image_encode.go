package walk

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// How a reference begins in an image, unless it is refNil or refKnown.
const (
	refNamed = 1 // a shared definition, or a registered func
	refNew   = 2 // a block or map that has not been mentioned
)

// How a pointer to something without a size is given, unless it is refNil.
const (
	emptyAnywhere = 1
	emptyOriginal = 2 // where frame 0 had one of its type
)

// How the type that an interface holds is given, unless it is refNil.
const (
	tagNew   = 1
	tagKnown = 2 // plus the number of a tag that has been written
)

// zeroBase is where Go puts what has no size.
var zeroBase = unsafe.Pointer(new(struct{}))

// forImage gives the plan of a reference or an opaque value its encoding in an image.
func (p *plan) forImage() *plan {
	if p.slots == 1 && p.kind != kindStruct && p.kind != kindArray {
		p.encodes = []op{{code: opImage, plan: p}}
	}
	return p
}

// image appends the image of what the graph has scanned.
func (e *encoder) image(buf []byte) ([]byte, error) {
	e.start(buf, false)
	e.numbers = make([]int32, len(e.blocks)+len(e.maps))
	e.queue = e.queue[:0]
	e.tags = map[*plan]int{}
	e.leftOut = map[*block]bool{}
	e.mention(0)
	for i := 0; i < len(e.queue) && e.failure == nil; i++ {
		e.current = e.queue[i]
		if n := &e.nodes[e.current]; n.kind == nodeMap {
			e.imageEntries(n.plan, e.maps[n.part])
		} else if i == 0 {
			e.elements(n.plan, e.data(0), n.len)
		} else if b := &e.blocks[n.part]; !e.leftOut[b] {
			e.elements(b.plan, e.blockData(b), b.count)
		}
	}
	if len(e.buf) > e.limit {
		e.overflow()
	}
	buf = e.buf
	e.buf = nil
	e.leftOut = nil
	return buf, e.failure
}

func (e *encoder) imageValue(p *plan, slot unsafe.Pointer) {
	if p.kind == kindInterface {
		e.heldValue(p, slot)
		return
	}
	if isZero(p, slot) {
		e.uvarint(refNil)
		return
	}
	switch p.kind {
	case kindPointer:
		e.imagePointer(p.elem, *(*unsafe.Pointer)(slot))
	case kindSlice:
		e.imageSlice(p.elem, *(*sliceHeader)(slot))
	case kindMap:
		e.imageMap(p, *(*unsafe.Pointer)(slot))
	case kindSelfView:
		e.uvarint(refNew)
	default:
		e.imageHandle(p, slot)
	}
}

func (e *encoder) imagePointer(elem *plan, ptr unsafe.Pointer) {
	switch {
	case elem.size > 0:
		e.imageReference(elem.base, ptr, elem.repeat)
	case ptr == e.origin.empties[elem.typ]:
		e.uvarint(emptyOriginal)
	case ptr == zeroBase || inHeap(ptr):
		e.uvarint(emptyAnywhere)
	default:
		e.fail(errPackageVariable(elem.typ))
	}
}

// imageSlice keeps the capacity and what lies in it, unless the slice is of a shared definition.
func (e *encoder) imageSlice(elem *plan, s sliceHeader) {
	if elem.onlyShared != nil || s.len > 0 && e.hasShared(elem, s.data, s.len) || s.len == 0 && e.hasShared(elem, s.data, 1) {
		s.cap = s.len
	}
	if s.cap > maxLength {
		e.fail(fmt.Errorf("a slice has room for more than %d elements", maxLength))
		return
	}
	e.buf = binary.AppendUvarint(e.buf, uint64(s.len)+1)
	e.uvarint(s.cap - s.len)
	if s.cap > 0 && elem.size > 0 {
		e.imageReference(elem.base, s.data, s.cap*elem.repeat)
	}
}

func (e *encoder) imageReference(p *plan, ptr unsafe.Pointer, n int) {
	if e.hasShared(p, ptr, n) {
		e.uvarint(refNamed)
		e.sharedName(ptr, rules.Target{Type: p.typ, Count: n})
		return
	}
	i := e.find(nodeRun, ptr, p, n)
	if i == noNode {
		e.fail(errChanged)
		return
	}
	if number, isNew := e.mention(i); isNew {
		e.announce(p, &e.blocks[e.nodes[i].part])
	} else {
		e.uvarint(refKnown + number)
	}
	e.buf = binary.AppendUvarint(e.buf, e.leafOf(&e.nodes[i]))
}

// announce gives the type, size and home of a block that holds values of target.
func (e *encoder) announce(target *plan, b *block) {
	e.uvarint(refNew)
	if b.plan.layout == target.layout {
		e.uvarint(refNil)
	} else {
		e.imageTag(b.plan)
	}
	e.uvarint(b.count)
	at, placed := e.origin.homeOf(b)
	if placed != atHome {
		e.uvarint(refNil)
		return
	}
	e.uvarint(at.number + 1)
	e.buf = binary.AppendUvarint(e.buf, at.leaf)
	if !e.contents(b, at) {
		e.leftOut[b] = true
	}
}

func (e *encoder) imageMap(p *plan, m unsafe.Pointer) {
	if e.hasSharedMap(p, m) {
		e.uvarint(refNamed)
		e.sharedName(m, rules.Target{Type: p.typ})
		return
	}
	i := e.find(nodeMap, m, p.layout, 1)
	if i == noNode {
		e.fail(errChanged)
		return
	}
	if number, isNew := e.mention(i); !isNew {
		e.uvarint(refKnown + number)
		return
	}
	e.uvarint(refNew)
	e.uvarint(e.maps[e.nodes[i].part].len)
	if number, ok := e.origin.maps[m]; ok {
		e.uvarint(number + 1)
	} else {
		e.uvarint(refNil)
	}
}

// imageEntries writes a map in the order of its keys, as far as they have one.
func (e *encoder) imageEntries(p *plan, entries mapEntries) {
	order := e.orderEntries(p, entries, func(text []byte, to *plan, ptr unsafe.Pointer) []byte {
		if i := e.find(nodeRun, ptr, to.base, to.repeat); i != noNode {
			return binary.BigEndian.AppendUint32(text, uint32(*e.numberOf(&e.nodes[i])))
		}
		return text
	})
	for entry := range slices.Values(order) {
		e.elements(p.key, p.key.at(entries.keys, entry.index), 1)
		e.elements(p.elem, p.elem.at(entries.values, entry.index), 1)
	}
}

func (e *encoder) imageTag(p *plan) {
	if number, ok := e.tags[p]; ok {
		e.uvarint(tagKnown + number)
		return
	}
	if e.imageTypes().byTag([]byte(p.tag())) != p {
		e.fail(fmt.Errorf("another type is named %s and has the same shape: rename one", typeName(p.typ)))
	}
	e.tags[p] = len(e.tags)
	e.uvarint(tagNew)
	e.buf = appendString(e.buf, p.tag())
}

func (e *encoder) imageHandle(p *plan, slot unsafe.Pointer) {
	if number, ok := e.origin.handleNumber(p, slot); ok {
		e.uvarint(refKnown + number)
		return
	}
	name, _ := e.travelName(p, slot) // the scan checked it
	e.uvarint(refNamed)
	e.buf = appendString(e.buf, name)
}
