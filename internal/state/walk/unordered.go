package walk

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// A map whose keys hold pointers has no order that all peers share, and neither
// have registered roots. So they, and what only they lead to, are not written
// out. Each such part gets a digest instead, in which a reference to a numbered
// block is its number, and any other reference is the digest that its target
// had in the round before. The encoding ends with the sum of the digests.

// digestRounds is how many references away a change of structure shows. Every
// value counts, however deep it lies.
const digestRounds = 3

// A digester holds the digests of the last round and this one, by block and then by map.
type digester struct {
	active     bool
	last, next []uint64
	text       []byte
}

func (g *graph) hasUnordered() bool {
	return len(g.rootNodes) > 0 || slices.ContainsFunc(g.maps, func(m mapEntries) bool { return m.unordered })
}

// unordered writes the sum of the digests, if the state has parts without an order.
func (e *encoder) unordered() {
	if !e.hasUnordered() {
		return
	}
	d := &e.digests
	buf, hashing, limit := e.buf, e.hashing, e.limit
	e.buf = d.text
	e.hashing = false
	e.limit = maxEncodedSize
	d.active = true
	d.last = append(d.last[:0], make([]uint64, len(e.numbers))...)
	d.next = append(d.next[:0], d.last...)
	for round := range digestRounds {
		e.digestParts(round)
		d.last, d.next = d.next, d.last
	}
	var sum uint64
	for part, digest := range d.last {
		sum += digest * (2*uint64(e.numbers[part]) + 1)
	}
	for _, i := range e.rootNodes {
		n := &e.nodes[i]
		for root := range n.len {
			e.buf = e.buf[:0]
			e.values(n.plan, n.plan.at(n.ptr, root), 1)
			sum += xxhash.Sum64(e.buf)
		}
	}
	d.active = false
	d.text = e.buf
	e.buf = binary.LittleEndian.AppendUint64(buf, sum)
	e.hashing = hashing
	e.limit = limit
}

// digestParts makes one round's digests.
func (e *encoder) digestParts(round int) {
	d := &e.digests
	for i := range e.blocks {
		switch b := &e.blocks[i]; {
		case e.numbers[i] != 0:
		case round > 0 && b.plan.slots == 0:
			d.next[i] = d.last[i]
		default:
			e.buf = e.buf[:0]
			e.elements(b.plan, e.blockData(b), b.count)
			d.next[i] = xxhash.Sum64(e.buf)
		}
	}
	for i := range e.nodes {
		n := &e.nodes[i]
		if n.kind == nodeMap && (*e.numberOf(n) == 0 || e.maps[n.part].unordered) {
			d.next[e.partOf(n)] = e.digestEntries(n.plan, e.maps[n.part])
		}
	}
}

func (e *encoder) digestEntries(p *plan, entries mapEntries) (sum uint64) {
	for i := range entries.len {
		e.buf = e.buf[:0]
		e.values(p.key, p.key.at(entries.keys, i), 1)
		e.values(p.elem, p.elem.at(entries.values, i), 1)
		sum += xxhash.Sum64(e.buf)
	}
	return sum
}

// digestReference stands in for a reference while digests are made.
func (e *encoder) digestReference(i int32) {
	n := &e.nodes[i]
	e.uvarint(int(*e.numberOf(n)))
	e.buf = binary.LittleEndian.AppendUint64(e.buf, e.digests.last[e.partOf(n)])
	if n.kind == nodeRun {
		e.buf = binary.AppendUvarint(e.buf, e.leafOf(n))
	}
}

// keyText returns bytes that tell a key of an unordered map from most others,
// and that are the same for the key that matches it in an equal state.
func (e *encoder) keyText(p *plan, key unsafe.Pointer) string {
	e.digests.active = true
	text := string(e.encodeAlone(p, key, 1))
	e.digests.active = false
	return text
}
