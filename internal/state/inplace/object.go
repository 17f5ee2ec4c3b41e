package inplace

import (
	"iter"
	"unsafe"
)

// An objectKind says what a reference leads to.
type objectKind uint8

const (
	kindRun   objectKind = iota // the values behind a pointer, or a slice's up to its capacity
	kindMap                     // its shadow is a table
	kindBox                     // what an interface holds: it cannot change, so it has no shadow
	kindRoots                   // what a registered function named; its shadow is a table
)

// An object is something that a saved version reaches. Runs of one type that
// end at one address are one object, as all the tails of a slice are. Objects
// may overlap otherwise, and their shadows then agree.
//
// A save reads every one, so it is kept to the 64 bytes of a cache line.
type object struct {
	live, shadow unsafe.Pointer
	layout       *layout // of a run's values; of the map, box, or struct that has the roots
	// edge is the first of a run's or a box's edges.
	edge  **object
	next  *object // in its bucket
	count int32   // 0 once no version holds it
	// first is the first value that the shadows' version reaches. It is logged as they are.
	first int32

	// While a trace has marked it, the values from want to done are yet to be visited.
	want, done int32
	mark       uint32
	holders    uint16 // lists of members, of which there are no more than Saves
	kind       objectKind
	flags      objectFlags
}

type objectFlags uint8

const (
	// quick is set if comparing all its bytes at once is the way to see a change.
	quick objectFlags = 1 << iota
	// byWords is set if it is one value, whose layout has masks.
	byWords
	// indexed is set if a slice has led to it, so that a path to its values has an index.
	indexed
	// settled is set while its edges are more than a guess: no reference in the shadow has changed
	// since a trace found that each slot leads to the whole of its edge, or nowhere.
	settled
	// leaf is set if it is settled, and known to lead nowhere.
	leaf
	// covered is set if its unsafe pointers need no checking.
	covered
	// written is set while a watch lists it.
	written
)

func (o *object) has(f objectFlags) bool { return o.flags&f != 0 }

func (o *object) unsettle() { o.flags &^= settled | leaf }

// edges remembers where each slot led last time. It is only a guess, unless o is settled.
func (o *object) edges() []*object {
	switch {
	case o.edge != nil:
		return unsafe.Slice(o.edge, int(o.count)*o.layout.edges)
	case o.kind == kindMap || o.kind == kindRoots:
		return o.table().edges
	}
	return nil
}

// makeEdges gives a run or a box its edges.
func (o *object) makeEdges() {
	if n := int(o.count) * o.layout.edges; n > 0 {
		o.edge = &make([]*object, n)[0]
	}
}

// maxQuick keeps a large object from being compared twice.
const maxQuick = 1 << 10

// size is that of a run.
func (o *object) size() uintptr { return uintptr(o.count) * o.layout.size }

func (o *object) isPlainlyUnchanged() bool { return o.has(quick) && equal(o.live, o.shadow, o.size()) }

func (o *object) start() uintptr { return uintptr(o.live) }

// key is the address by which the object is found.
func (o *object) key() uintptr {
	if o.kind == kindRun {
		return o.start() + o.size()
	}
	return o.start()
}

// is reports whether o has this key. A map is the same whatever type it is seen as.
func (o *object) is(kind objectKind, l *layout, key uintptr) bool {
	return o.count > 0 && o.kind == kind && (o.layout == l || kind == kindMap) && o.key() == key
}

func equal(a, b unsafe.Pointer, size uintptr) bool {
	return unsafe.String((*byte)(a), size) == unsafe.String((*byte)(b), size)
}

func bytesAt(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }

// objects is a hash table of all that any version holds.
type objects struct {
	buckets []*object
	count   int
}

func (x *objects) bucket(key uintptr) **object {
	return &x.buckets[spread(key)&uint64(len(x.buckets)-1)]
}

// spread hashes an address.
func spread(key uintptr) uint64 {
	const golden = 0x9e3779b97f4a7c15
	return uint64(key) * golden >> 32
}

// find returns the first of the objects that have a key for which accept is true, or nil.
func (x *objects) find(kind objectKind, l *layout, key uintptr, accept func(*object) bool) *object {
	if x.count == 0 {
		return nil
	}
	for o := *x.bucket(key); o != nil; o = o.next {
		if o.is(kind, l, key) && accept(o) {
			return o
		}
	}
	return nil
}

func (x *objects) add(o *object) {
	if x.count == len(x.buckets) {
		x.grow()
	}
	x.link(o)
	x.count++
}

func (x *objects) link(o *object) {
	head := x.bucket(o.key())
	o.next = *head
	*head = o
}

func (x *objects) grow() {
	old := x.buckets
	x.buckets = make([]*object, max(2*len(old), 8))
	for _, o := range old {
		for o != nil {
			next := o.next
			x.link(o)
			o = next
		}
	}
}

// remove forgets an object. Stale edges may keep its husk, but nothing of the game's.
func (x *objects) remove(o *object) {
	link := x.bucket(o.key())
	for *link != o {
		link = &(*link).next
	}
	*link = o.next
	x.count--
	*o = object{}
}

func (x *objects) all() iter.Seq[*object] {
	return func(yield func(*object) bool) {
		for _, o := range x.buckets {
			for ; o != nil; o = o.next {
				if !yield(o) {
					return
				}
			}
		}
	}
}
