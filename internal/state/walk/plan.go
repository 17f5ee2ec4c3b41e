package walk

import (
	"reflect"
	"sync"

	"github.com/rollback/rollback/internal/state/rules"
)

// kind is what the walk makes of a type.
type kind uint8

const (
	kindScalar kind = iota // a bool or a number
	kindString
	kindArray
	kindStruct
	kindPointer
	kindSlice
	kindMap
	kindInterface
	kindCodec
	kindOpaque // it has no encoding
	kindNamed  // a shared field that may hold a definition
	kindSelfView
)

// traits says what a value holds in its own memory, without following anything.
type traits uint16

const (
	hasPointers   traits = 1 << iota // the garbage collector must see writes to it
	hasReferences                    // a pointer, slice or map that the walk follows
	hasInterface
	hasCodec     // a value with its own encoding
	hasCodecCopy // a value with its own copy function
	hasShared    // a field tagged "shared"
	hasIgnored   // a field tagged "-"
	hasUnchecked // a field tagged "unchecked"
	hasOpaque    // an opaque value, or registered roots

	// needsWalk marks values that an assignment does not copy correctly.
	needsWalk = hasReferences | hasInterface | hasCodecCopy | hasIgnored | hasOpaque
)

// A plan is everything that the walk needs to know of one type. It does not
// change once its catalog has published it.
type plan struct {
	typ    reflect.Type
	id     int // dense within the catalog
	kind   kind
	traits traits
	size   uintptr

	elem   *plan   // of an array, pointer, slice or map
	key    *plan   // of a map
	length int     // of an array
	fields []field // of a struct: those that the walk enters
	codec  *rules.Codec
	twin   mapTwin // of some maps

	class    rules.Class // in a catalog for saving in place
	roots    rules.Roots
	rootPlan *plan // of what roots names
	isPool   bool  // it is a sync.Pool
	view     selfView
	shared   []sharedField

	// sharable is set if a map of this type, or a value of it, may be a shared definition.
	sharable bool
	// onlyShared, if set, says why no other value of the type can be walked.
	onlyShared *refusal

	// A value is a run of `repeat` values of base, which is never an array.
	// So a *[4]T, a []T and a *T can be parts of one block of T.
	base   *plan
	repeat int
	// layout stands for all the types that a pointer to this one converts to.
	layout *plan

	depth   int    // of nesting: orders types of equal size from the outside in
	leaves  uint64 // positions that a pointer can have in a value, on any platform
	slots   int    // pointers, slices, maps and interfaces in a value
	minSize uint64 // of a value's encoding
	direct  bool   // an interface holds the value itself, not its address

	copies  []op // copy a value
	links   []op // finish the copy of a value that has been assigned
	encodes []op // encode or decode a value

	tagOnce sync.Once
	tagText string

	packOnce sync.Once
	packing  *packing
}

// A field is a struct field that is part of the state.
type field struct {
	name   string
	offset uintptr
	plan   *plan
}

func (p *plan) has(t traits) bool { return p.traits&t != 0 }

// elementSize is the least that one element of a block takes in the encoding.
// It is never zero, so that the input's length bounds what Decode allocates.
func (p *plan) elementSize() uint64 { return max(p.minSize, 1) }

// encloses reports whether p is the outer type where values of p and q overlap.
func (p *plan) encloses(q *plan) bool {
	switch {
	case p == q:
		return false
	case p.size != q.size:
		return p.size > q.size
	case p.depth != q.depth:
		return p.depth > q.depth
	}
	return p.tag() < q.tag()
}

// A position is a place in a block, in this platform's bytes and in leaves.
type position struct {
	offset uintptr
	leaf   uint64
}

// A unit says which half of a position is known.
type unit bool

const (
	inBytes  unit = false
	inLeaves unit = true
)

func (u unit) of(bytes uintptr, leaves uint64) uint64 {
	if u == inLeaves {
		return leaves
	}
	return uint64(bytes)
}

// locate finds n values of want, starting `at` units into count values of p.
// It fails unless the types say that such values lie there.
func locate(p *plan, count int, at uint64, u unit, want *plan, n int) (pos position, ok bool) {
	for {
		stride := u.of(p.size, p.leaves)
		index := at / stride
		if index >= uint64(count) {
			return pos, false
		}
		at -= index * stride
		pos.offset += uintptr(index) * p.size
		pos.leaf += index * p.leaves
		if p.layout == want.layout {
			return pos, at == 0 && uint64(n) <= uint64(count)-index
		}
		f, leaf := p.fieldAt(at, u)
		if f == nil {
			return pos, false
		}
		at -= u.of(f.offset, leaf)
		pos.offset += f.offset
		pos.leaf += leaf
		p, count = f.plan.base, f.plan.repeat
	}
}

// fieldAt returns the field that covers a place in a struct, and its first leaf.
func (p *plan) fieldAt(at uint64, u unit) (*field, uint64) {
	var leaf uint64
	for i := range p.fields {
		f := &p.fields[i]
		if start := u.of(f.offset, leaf); at >= start && at-start < u.of(f.plan.size, f.plan.leaves) {
			return f, leaf
		}
		leaf += f.plan.leaves
	}
	return nil, 0
}
