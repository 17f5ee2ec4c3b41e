package walk

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// A Difference is one place where two states differ.
type Difference struct {
	// Path leads there from the root, such as "Players[1].Pos.X". It is empty for the root itself.
	Path string
	// A and B are the two values, shortened to a bounded length.
	A, B string
	// Exemption is the line of Go that would leave the field unchecked, if the game cannot tag it.
	Exemption string
}

// A trail is a path, kept as a list from its end so that paths share their beginnings.
type trail struct {
	parent *trail
	text   string
	index  int // used when text is empty
	// owner is the struct, if this step is a field. held marks the way into an interface.
	owner reflect.Type
	held  bool
}

func (t *trail) path() (path rules.Path) {
	for ; t != nil; t = t.parent {
		switch {
		case t.held:
			path = append(path, rules.Step{})
		case t.text == "":
			path = append(path, rules.Step{Text: "[" + strconv.Itoa(t.index) + "]"})
		default:
			path = append(path, rules.Step{Owner: t.owner, Text: t.text})
		}
	}
	slices.Reverse(path)
	return path
}

func (t *trail) String() string {
	return rules.Shorten(strings.TrimPrefix(t.path().String(), "."), maxPathLength)
}

// A pair is a place in both states.
type pair struct {
	a, b unsafe.Pointer
	path *trail
}

// A differ explains why two encodings differ. It goes breadth first through
// references, so a value is named by a shortest path.
type differ struct {
	sides    [2]*encoder
	seen     [2][]*trail // for each node, the path by which it was first compared
	queue    []func()
	reported map[[2]unsafe.Pointer]bool
	boxes    int // how many interfaces the current value is inside; unrelated ones may share its address
	limit    int
	found    []Difference
	// aliasing is the first reference that leads to another place in each
	// encoding. Most differences cause one, so it counts only if there is no other.
	aliasing []Difference
}

// explain compares the states that a and b have just encoded differently.
func explain(a, b *encoder, roots pair, limit int) []Difference {
	d := differ{sides: [2]*encoder{a, b}, limit: limit, reported: map[[2]unsafe.Pointer]bool{}}
	if a.root.slots > 0 {
		for i, side := range d.sides {
			d.seen[i] = make([]*trail, len(side.nodes))
			d.seen[i][0] = &trail{text: "the root"}
		}
	}
	d.value(a.root, roots)
	d.roots()
	for i := 0; i < len(d.queue) && len(d.found) < limit; i++ {
		d.queue[i]()
	}
	switch {
	case len(d.found) > 0:
		return d.found
	case len(d.aliasing) > 0:
		return d.aliasing
	}
	return []Difference{{A: "shares memory in one way", B: "in another"}}
}

// roots compares what was named as roots, in the order in which it was.
func (d *differ) roots() {
	a, b := d.sides[0], d.sides[1]
	path := &trail{text: "(roots)"}
	for i := range min(len(a.rootNodes), len(b.rootNodes)) {
		rootsA, rootsB := &a.nodes[a.rootNodes[i]], &b.nodes[b.rootNodes[i]]
		if rootsA.len != rootsB.len {
			d.report(pair{path: path}, "len "+strconv.Itoa(rootsA.len), "len "+strconv.Itoa(rootsB.len))
		}
		d.elements(rootsA.plan, pair{rootsA.ptr, rootsB.ptr, path}, min(rootsA.len, rootsB.len))
	}
}

func (d *differ) report(at pair, a, b string) {
	key := [2]unsafe.Pointer{at.a, at.b}
	if len(d.found) < d.limit && !d.reported[key] {
		d.reported[key] = at.a != nil && d.boxes == 0
		d.found = append(d.found, Difference{at.path.String(), a, b, at.path.path().Registration(d.sides[0].root.typ, rules.Unchecked)})
	}
}

func (d *differ) value(p *plan, at pair) {
	if len(d.found) >= d.limit || p.size == 0 {
		return
	}
	if p.slots == 0 && d.equal(p, at.a, at.b, 1) {
		return
	}
	switch p.kind {
	case kindStruct:
		for _, f := range p.fields {
			if f.plan.size > 0 {
				path := &trail{parent: at.path, text: f.name, owner: p.typ}
				d.value(f.plan, pair{unsafe.Add(at.a, f.offset), unsafe.Add(at.b, f.offset), path})
			}
		}
	case kindArray:
		d.elements(p.elem, at, p.length)
	case kindPointer, kindSlice, kindMap:
		d.reference(p, at)
	case kindInterface:
		d.heldValue(p, at)
	case kindOpaque:
		if !d.equal(p, at.a, at.b, 1) {
			d.report(at, d.summary(0, p, at.a), d.summary(1, p, at.b))
		}
	default:
		d.report(at, d.summary(0, p, at.a), d.summary(1, p, at.b))
	}
}

// encodeAlone returns the encoding of n values without slots, valid until the next call.
func (e *encoder) encodeAlone(p *plan, ptr unsafe.Pointer, n int) []byte {
	e.buf, e.limit = e.buf[:0], maxEncodedSize
	e.values(p, ptr, n)
	return e.buf
}

func (d *differ) equal(p *plan, a, b unsafe.Pointer, n int) bool {
	return bytes.Equal(d.sides[0].encodeAlone(p, a, n), d.sides[1].encodeAlone(p, b, n))
}

func (d *differ) elements(p *plan, at pair, n int) {
	const batch = 256 // compared in one go, where that is possible
	for i := 0; i < n && p.size > 0 && len(d.found) < d.limit; i++ {
		a, b := p.at(at.a, i), p.at(at.b, i)
		if count := min(batch, n-i); i%batch == 0 && p.slots == 0 && d.equal(p, a, b, count) {
			i += count - 1
			continue
		}
		d.value(p, pair{a, b, &trail{parent: at.path, index: i}})
	}
}

func (d *differ) heldValue(p *plan, at pair) {
	heldA, a, _ := d.sides[0].held(p, at.a)
	heldB, b, _ := d.sides[1].held(p, at.b)
	if heldA != heldB {
		d.report(at, d.summary(0, p, at.a), d.summary(1, p, at.b))
	} else if heldA != nil {
		d.boxes++
		d.value(heldA, pair{a, b, &trail{parent: at.path, held: true}})
		d.boxes--
	}
}

// target returns what a pointer, slice or map refers to, and its node if it has one.
func (g *graph) target(p *plan, slot unsafe.Pointer) (ptr unsafe.Pointer, n int, index int32) {
	ptr, n = *(*unsafe.Pointer)(slot), 1
	if p.kind == kindMap {
		return ptr, n, g.find(nodeMap, ptr, p.layout, 1)
	}
	if p.kind == kindSlice {
		n = (*sliceHeader)(slot).len
	}
	return ptr, n, g.find(nodeRun, ptr, p.elem.base, n*p.elem.repeat)
}

func (d *differ) reference(p *plan, at pair) {
	a, lenA, nodeA := d.sides[0].target(p, at.a)
	b, lenB, nodeB := d.sides[1].target(p, at.b)
	if (a == nil) != (b == nil) || lenA != lenB || a != b && d.definition(p, at.a)+d.definition(p, at.b) != "" {
		d.report(at, d.summary(0, p, at.a), d.summary(1, p, at.b))
	}
	if nodeA == noNode || nodeB == noNode {
		return
	}
	if d.aliasing == nil && d.sides[0].placeOf(nodeA) != d.sides[1].placeOf(nodeB) {
		d.aliasing = []Difference{{Path: at.path.String(), A: d.place(0, nodeA), B: d.place(1, nodeB)}}
	}
	if d.seen[0][nodeA] != nil && d.seen[1][nodeB] != nil {
		return
	}
	for side, i := range [2]int32{nodeA, nodeB} {
		if d.seen[side][i] == nil {
			d.seen[side][i] = &trail{parent: at.path, text: " "}
		}
	}
	d.queue = append(d.queue, func() {
		switch to := (pair{d.sides[0].data(nodeA), d.sides[1].data(nodeB), at.path}); p.kind {
		case kindPointer:
			d.value(p.elem, to)
		case kindSlice:
			d.elements(p.elem, to, min(lenA, lenB))
		default:
			d.mapEntries(p, [2]int32{nodeA, nodeB}, at.path)
		}
	})
}

// definition names the shared definition that a pointer, slice or map leads to, or returns "".
func (d *differ) definition(p *plan, slot unsafe.Pointer) string {
	if p.kind != kindPointer && p.kind != kindSlice && p.kind != kindMap {
		return ""
	}
	return d.sides[0].catalog.rules.Shared.Describe(targetOf(p.typ, slot))
}

// A place is where the encoding says that a node is.
type place struct {
	number int32
	leaf   uint64
	count  int
}

func (e *encoder) placeOf(i int32) place {
	n := &e.nodes[i]
	if n.kind == nodeMap {
		return place{number: *e.numberOf(n)}
	}
	return place{*e.numberOf(n), e.leafOf(n), e.blocks[n.part].count}
}

// place says what a node shares its memory with.
func (d *differ) place(side int, i int32) string {
	e := d.sides[side]
	if path := d.seen[side][i]; path != nil {
		return rules.Shorten("the same as "+strings.TrimSpace(path.String()), maxValueLength)
	}
	if n := &e.nodes[i]; n.kind == nodeRun {
		if b := &e.blocks[n.part]; b.count != n.len || b.plan.layout != n.plan.layout {
			index := (uintptr(n.ptr) - b.start()) / b.plan.size
			return rules.Shorten(fmt.Sprintf("in element %d of %d of type %s", index, b.count, b.plan.typ), maxValueLength)
		}
	}
	return "its own memory"
}

// A sortedEntry is an entry of a map, with its key's encoding.
type sortedEntry struct {
	text       string
	key, value unsafe.Pointer
}

func (e *encoder) sortedEntries(p *plan, node int32) []sortedEntry {
	entries := e.maps[e.nodes[node].part]
	var sorted []sortedEntry
	if entries.unordered {
		for i := range entries.len {
			key := p.key.at(entries.keys, i)
			sorted = append(sorted, sortedEntry{e.keyText(p.key, key), key, p.elem.at(entries.values, i)})
		}
		slices.SortFunc(sorted, func(a, b sortedEntry) int { return strings.Compare(a.text, b.text) })
		return sorted
	}
	for _, item := range e.sortEntries(p, entries, p.elem.slots == 0) {
		key := p.key.at(entries.keys, int(item.index))
		sorted = append(sorted, sortedEntry{string(e.encodeAlone(p.key, key, 1)), key, p.elem.at(entries.values, int(item.index))})
	}
	return sorted
}

func (d *differ) mapEntries(p *plan, nodes [2]int32, parent *trail) {
	const absent = "absent"
	a, b := d.sides[0].sortedEntries(p, nodes[0]), d.sides[1].sortedEntries(p, nodes[1])
	path := func(e sortedEntry) *trail {
		return &trail{parent: parent, text: "[" + d.sides[0].describeKey(p.key, e.key) + "]"}
	}
	for len(a)+len(b) > 0 && len(d.found) < d.limit {
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].text < b[0].text:
			d.report(pair{path: path(a[0])}, d.summary(0, p.elem, a[0].value), absent)
			a = a[1:]
		case len(a) == 0 || b[0].text < a[0].text:
			d.report(pair{path: path(b[0])}, absent, d.summary(1, p.elem, b[0].value))
			b = b[1:]
		default:
			d.value(p.elem, pair{a[0].value, b[0].value, path(a[0])})
			a, b = a[1:], b[1:]
		}
	}
}

// summary describes a value without following its references.
func (d *differ) summary(side int, p *plan, ptr unsafe.Pointer) string {
	v := p.value(ptr)
	switch {
	case p.kind == kindCodec:
		if text := stringOf(v); text != "" {
			return rules.Shorten(text, maxValueLength)
		}
		data, _ := p.codec.Encode(nil, ptr) // it has just succeeded
		return rules.Shorten(fmt.Sprintf("%#x", data), maxValueLength)
	case p.kind == kindOpaque && isZero(p, ptr):
		return "nil"
	case d.definition(p, ptr) != "":
		return rules.Shorten("the shared "+d.definition(p, ptr), maxValueLength)
	case !p.has(needsWalk | hasCodec | hasShared | hasUnchecked):
		return describe(p, ptr)
	case p.kind == kindStruct || p.kind == kindArray || p.kind == kindOpaque:
	case p.kind == kindInterface:
		held, value, _ := d.sides[side].held(p, ptr)
		if held == nil {
			return "nil"
		}
		if held.kind == kindScalar || held.kind == kindString {
			return rules.Shorten(held.typ.String()+"("+describe(held, value)+")", maxValueLength)
		}
		p = held
	case v.IsNil():
		return "nil"
	case v.Kind() != reflect.Pointer:
		return "len " + strconv.Itoa(v.Len())
	}
	return rules.Shorten("a "+p.typ.String(), maxValueLength)
}
