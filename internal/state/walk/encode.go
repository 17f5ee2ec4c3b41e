package walk

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/state/rules"
)

// How a reference begins. docs/formats.md has the whole format.
const (
	refNil   = 0
	refWhole = 1 // a new map, or a new block that is exactly the target
	refPart  = 2 // a new block that is more than the target; a map that is shared or has no order
	refKnown = 3 // plus the number of a block or map
)

// How the type of a block is given after refPart.
const (
	typeOfTarget = 0
	typeByTag    = 1 // with an empty tag: the name of a shared definition follows
	typeByIndex  = 2 // plus its index among the types that the state's type leads to
)

const (
	// maxDepth bounds the values that lie in each other's interfaces, the only nesting that takes stack.
	maxDepth = 10_000
	// maxEncodedSize stops interface values that hold each other twice over from taking for ever.
	maxEncodedSize = 1 << 30
	// flushSize is how much encoding is gathered before it is hashed.
	flushSize = 16 << 10
)

var (
	errTooDeep  = fmt.Errorf("values are nested in interfaces more than %d deep", maxDepth)
	errTooLarge = fmt.Errorf("the encoding is longer than %d bytes", maxEncodedSize)
)

// An encoder writes the root, and then every block and map in the order in
// which the encoding first mentions them.
type encoder struct {
	*graph
	typeIndex map[*plan]int

	buf     []byte
	limit   int // the length of buf at which to flush, or to give up
	hashing bool
	flushed int
	digest  xxhash.Digest

	numbers []int32 // for each block and then each map: its number plus one
	queue   []int32 // by number: a node of each
	current int32   // the node that is being written
	// nextEdge is where the scan probably noted the next reference.
	nextEdge int
	depth    int
	failure  error

	// attached is the shared fields that have been found set. None is looked for unless notes is hasShared.
	attached []string
	notes    traits
	tags     map[*plan]int   // that an image has written
	leftOut  map[*block]bool // of an image, since the reader has their contents

	memo *memo // if it is one's encoder

	keys     keySorter
	digests  digester
	codecBuf []byte
	packed   []byte // a stack of the batches that are being written
}

func (e *encoder) start(buf []byte, hashing bool) {
	e.buf, e.hashing, e.flushed, e.depth, e.failure, e.current = buf, hashing, 0, 0, nil, 0
	e.limit = flushSize
	if !hashing {
		e.limit = len(buf) + min(maxEncodedSize, maxLength-len(buf))
	}
	e.digests.active = false
	e.packed = e.packed[:0]
	e.attached = e.attached[:0]
	if !e.catalog.checked {
		e.notes = hasShared
	}
}

// encode appends the encoding of the value at root to buf. When hashing, it
// moves the front of buf to the digest as it goes.
func (e *encoder) encode(buf []byte, root unsafe.Pointer, hashing bool, work int64) ([]byte, error) {
	e.start(buf, hashing)
	data, err := e.read(e.root.base, root, e.root.repeat)
	if err != nil {
		return buf, err
	}
	if e.root.slots > 0 {
		if err := e.scan(root, scanToEncode, work); err != nil {
			return buf, err
		}
		count := len(e.blocks) + len(e.maps)
		e.numbers = slices.Grow(e.numbers[:0], count)[:count]
		clear(e.numbers)
		e.queue = e.queue[:0]
		e.mention(0)
	}
	e.notePart()
	e.nextEdge = 0
	e.values(e.root, data, 1)
	for i := 1; i < len(e.queue) && e.failure == nil; i++ {
		e.notePart()
		e.part(i)
	}
	e.notePart()
	if e.lenient && e.failure == nil {
		e.unordered()
	}
	if len(e.buf) > e.limit {
		e.overflow()
	}
	encoded := e.buf
	e.buf = nil
	if e.failure != nil {
		return buf, e.failure
	}
	return encoded, nil
}

// part writes the contents of the block or map with a number.
func (e *encoder) part(number int) {
	e.current = e.queue[number]
	n := &e.nodes[e.current]
	e.nextEdge = int(n.edge)
	if n.kind == nodeMap {
		e.mapEntries(n.plan, e.maps[n.part])
	} else if b := &e.blocks[n.part]; b.last-b.first == 1 {
		e.elements(b.plan, e.data(e.current), b.count)
	} else {
		e.elements(b.plan, e.blockData(b), b.count)
	}
}

func (e *encoder) notePart() {
	if e.memo != nil {
		e.memo.begin()
	}
}

func (e *encoder) fail(err error) {
	if e.failure == nil {
		e.failure = fmt.Errorf("in %s: %w", e.pathToNode(int(e.current)), err)
	}
}

// overflow deals with a buffer that has passed its limit.
func (e *encoder) overflow() {
	if e.hashing {
		e.flush(e.buf)
		e.buf = e.buf[:0]
	} else {
		e.fail(errTooLarge)
	}
}

func (e *encoder) flush(data []byte) {
	if len(data) > maxEncodedSize-e.flushed {
		e.fail(errTooLarge)
		return
	}
	e.flushed += len(data)
	_, _ = e.digest.Write(data) // never fails
}

func (e *encoder) uvarint(v int) { e.buf = binary.AppendUvarint(e.buf, uint64(v)) }

// elements writes the values of a block, each in at least one byte.
func (e *encoder) elements(p *plan, ptr unsafe.Pointer, n int) {
	e.values(p, ptr, n)
	if p.minSize == 0 {
		e.buf = append(e.buf, make([]byte, n)...)
	}
}

func (e *encoder) values(p *plan, ptr unsafe.Pointer, n int) {
	if p.has(e.notes) {
		e.noteAttached(p, ptr, n)
	}
	ops := p.encodes
	switch dense := isDense(ops, p.size); {
	case len(ops) == 0:
	case dense && (ops[0].code == opBytes || ops[0].code == opBool):
		e.bytes(ptr, n*ops[0].n)
	case n >= minPacked && p.packed() != nil:
		e.packedValues(p, p.packing, ptr, n)
	case dense:
		e.buf = appendScalars(e.buf, ops[0].code, ptr, n*ops[0].n)
	default:
		e.run(p, ops, ptr, n, nil)
	}
}

// run carries out ops on n values. If any is an opPacked, packed holds the values' packed forms.
func (e *encoder) run(p *plan, ops []op, ptr unsafe.Pointer, n int, packed []byte) {
	for i := 0; i < n && e.failure == nil; i++ {
		value := p.at(ptr, i)
		for j := range ops {
			o := &ops[j]
			switch at := unsafe.Add(value, o.offset); o.code {
			case opBytes, opBool:
				e.bytes(at, o.n)
			case opPacked:
				e.buf = append(e.buf, packed[:o.n]...)
				packed = packed[o.n:]
			case opString:
				e.buf = appendString(e.buf, *(*string)(at))
			case opArray:
				e.values(o.plan, at, o.n)
			case opPointer:
				e.pointer(o.plan.elem, *(*unsafe.Pointer)(at))
			case opSlice:
				e.slice(o.plan.elem, *(*sliceHeader)(at))
			case opMap:
				e.mapReference(o.plan, *(*unsafe.Pointer)(at))
			case opInterface:
				e.heldValue(o.plan, at)
			case opCodec:
				e.codecValue(o.plan, at)
			case opOpaque:
				e.opaqueValue(o.plan, at)
			case opNamed:
				e.namedValue(o.plan, at)
			case opImage:
				e.imageValue(o.plan, at)
			default:
				e.buf = appendScalars(e.buf, o.code, at, o.n)
			}
		}
		if len(e.buf) > e.limit {
			e.overflow()
		}
	}
}

func (e *encoder) bytes(ptr unsafe.Pointer, n int) {
	switch {
	case n == 4: // too short to be worth a call
		e.buf = append(e.buf, (*[4]byte)(ptr)[:]...)
	case n == 8:
		e.buf = append(e.buf, (*[8]byte)(ptr)[:]...)
	case n > flushSize/8 && e.hashing: // hash them where they lie
		e.overflow()
		e.flush(bytesAt(ptr, n))
	default:
		e.buf = append(e.buf, bytesAt(ptr, n)...)
	}
}

func (e *encoder) pointer(elem *plan, ptr unsafe.Pointer) {
	switch {
	case ptr == nil:
		e.uvarint(refNil)
	case elem.size == 0:
		e.uvarint(refWhole)
	default:
		e.reference(elem.base, ptr, elem.repeat)
	}
}

func (e *encoder) slice(elem *plan, s sliceHeader) {
	switch {
	case s.data == nil:
		e.uvarint(refNil)
	case s.len > maxLength:
		e.fail(fmt.Errorf("a slice has more than %d elements", maxLength))
	default:
		e.buf = binary.AppendUvarint(e.buf, uint64(s.len)+1)
		if s.len > 0 && elem.size > 0 {
			e.reference(elem.base, s.data, s.len*elem.repeat)
		}
	}
}

// partOf returns the index of a node's block or map, with the blocks first.
func (g *graph) partOf(n *node) int {
	if n.kind == nodeMap {
		return len(g.blocks) + int(n.part)
	}
	return int(n.part)
}

// numberOf returns the entry for the number of a node's block or map.
func (e *encoder) numberOf(n *node) *int32 { return &e.numbers[e.partOf(n)] }

// mention returns the number of a node's block or map, and queues it if it is new.
func (e *encoder) mention(i int32) (number int, isNew bool) {
	if m := e.memo; m != nil && m.rewriting {
		return m.mentionAgain(i)
	} else if m != nil {
		m.trail = append(m.trail, i)
	}
	entry := e.numberOf(&e.nodes[i])
	isNew = *entry == 0
	if isNew {
		e.queue = append(e.queue, i)
		*entry = int32(len(e.queue))
	}
	return int(*entry - 1), isNew
}

// leafOf returns where a run starts in its block.
func (g *graph) leafOf(n *node) uint64 {
	b := &g.blocks[n.part]
	if n.ptr == b.ptr && n.plan == b.plan {
		return 0
	}
	pos, _ := locate(b.plan, b.count, uint64(uintptr(n.ptr)-b.start()), inBytes, n.plan, n.len) // the scan checked it
	return pos.leaf
}

// reference writes where n values of p lie.
func (e *encoder) reference(p *plan, ptr unsafe.Pointer, n int) {
	if e.hasShared(p, ptr, n) {
		e.buf = append(e.buf, refPart, typeByTag, 0)
		e.sharedName(ptr, rules.Target{Type: p.typ, Count: n})
		return
	}
	i := e.findRun(ptr, p, n)
	if i == noNode {
		e.fail(errChanged)
		return
	}
	if e.digests.active {
		e.digestReference(i)
		return
	}
	b := &e.blocks[e.nodes[i].part]
	number, isNew := e.mention(i)
	ownType := b.plan.layout == p.layout
	switch {
	case !isNew:
		e.uvarint(refKnown + number)
	case ownType && b.count == n:
		e.uvarint(refWhole)
		return
	default:
		e.uvarint(refPart)
		if index, ok := e.typeIndex[b.plan]; ownType {
			e.uvarint(typeOfTarget)
		} else if ok {
			e.uvarint(typeByIndex + index)
		} else {
			e.uvarint(typeByTag)
			e.buf = appendString(e.buf, b.plan.tag())
		}
		e.uvarint(b.count)
	}
	e.buf = binary.AppendUvarint(e.buf, e.leafOf(&e.nodes[i]))
}

// findRun is find, but first tries the scan's next edge, which spares it the index.
func (e *encoder) findRun(ptr unsafe.Pointer, p *plan, n int) int32 {
	const mostNils = 16 // in a row, which are passed over
	for end := min(e.nextEdge+mostNils, len(e.edges)); e.nextEdge < end; {
		i := e.edges[e.nextEdge]
		e.nextEdge++
		if i >= 0 && e.nodes[i].is(nodeRun, ptr, p, n, n) {
			return i
		}
		if i >= 0 && e.nodes[i].kind == nodeRun {
			break
		}
	}
	return e.find(nodeRun, ptr, p, n)
}

func (e *encoder) heldValue(p *plan, slot unsafe.Pointer) {
	held, value, _ := e.held(p, slot) // the scan checked it
	switch {
	case held == nil:
		e.uvarint(refNil)
	case e.depth == maxDepth:
		e.fail(errTooDeep)
	default:
		e.typeTag(held)
		e.depth++
		e.values(held, value, 1)
		e.depth--
	}
}

func (e *encoder) typeTag(p *plan) {
	if e.catalog.image {
		e.imageTag(p)
	} else {
		e.buf = appendString(e.buf, p.tag())
	}
}

func (e *encoder) codecValue(p *plan, ptr unsafe.Pointer) {
	data, err := p.codec.Encode(e.codecBuf[:0], ptr)
	if err != nil {
		e.fail(fmt.Errorf("encoding a %s: %w", p.typ, err))
		return
	}
	e.uvarint(len(data))
	e.buf = append(e.buf, data...)
	// Not data itself: a codec may have returned memory that is the state's.
	e.codecBuf = slices.Grow(e.codecBuf[:0], len(data))
}
