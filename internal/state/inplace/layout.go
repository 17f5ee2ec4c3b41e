package inplace

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

const wordSize = unsafe.Sizeof(uintptr(0))

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// A layout says which bytes of a type are saved, and where it leads.
type layout struct {
	typ  reflect.Type
	size uintptr
	// A value is a run of `repeat` values of base, which is never an array.
	base   *layout
	repeat int

	spans []span
	slots []slot
	edges int // slots, with arrays counted out

	partial   bool // not all of its bytes are saved as they are
	pointers  bool // the collector must see writes to it
	untyped   bool // it holds an unsafe.Pointer
	addresses bool // it holds a uintptr, which may be another view of a pointer
	direct    bool // an interface holds the value itself
	sharable  bool // a map of this type, or a value of it, may be a shared definition

	// replaced is a type in it that has a codec and owns memory, or nil.
	replaced reflect.Type

	words   *wordMasks  // once one such value has been met alone
	entries *entryTools // of a map, once one has been met
}

// A span is a stretch of a value that is saved in one way.
type span struct {
	kind         spanKind
	moves        bool // a change may change what the state reaches
	offset, size uintptr
	elem         *layout // of an array, or the plain layout of a codec's type
	count        int
	codec        *rules.Codec
}

type spanKind uint8

const (
	spanBytes   spanKind = iota
	spanPointer          // one word
	spanArray
	spanCodec // the shadow holds the codec's own copy
	spanPool  // a sync.Pool, which a load empties
)

// A slot is a place in a value that leads somewhere, or that must be checked.
type slot struct {
	kind   slotKind
	offset uintptr
	typ    reflect.Type
	path   rules.Path // from the value
	// to is what a pointer or slice leads to, found on first use; or the map's
	// layout; or that of an array's elements, or of the struct that has roots.
	to    *layout
	count int
}

type slotKind uint8

const (
	slotPointer slotKind = iota
	slotSlice
	slotMap
	slotInterface
	slotReflected
	slotArray
	slotUntyped
	slotUnsavable
	slotRoots
)

// layouts makes and keeps one history's layouts.
type layouts struct {
	rules *rules.Set
	// walked layouts follow the rules. Plain ones save what an assignment copies, and lead nowhere.
	walked, plain map[reflect.Type]*layout
	// held is keyed by the first word of an interface.
	held map[unsafe.Pointer]*layout
}

func newLayouts(set *rules.Set) layouts {
	return layouts{set, map[reflect.Type]*layout{}, map[reflect.Type]*layout{}, map[unsafe.Pointer]*layout{}}
}

func newLayout(t reflect.Type) *layout {
	l := &layout{typ: t, size: t.Size(), repeat: 1, direct: rules.IsDirect(t)}
	l.base = l
	return l
}

func (ls *layouts) of(t reflect.Type) *layout {
	if l := ls.walked[t]; l != nil {
		return l
	}
	l := newLayout(t)
	l.sharable = ls.rules.Shared.MayHold(t)
	ls.walked[t] = l
	codec := ls.rules.Codec(t)
	switch class := rules.ClassOf(t); {
	case codec != nil && codec.Copy != nil:
		l.spans = []span{{kind: spanCodec, size: l.size, elem: ls.plainOf(t), codec: codec}}
		l.partial = true
		if ls.plainOf(t).pointers {
			l.replaced = t
		}
	case codec != nil || class == rules.Handle:
		l.embed(ls.plainOf(t), 0, nil)
	case class == rules.Outside:
		l.partial = l.size > 0
	case class == rules.Untyped:
		ls.fillSlot(l, slotUntyped)
		l.untyped = true
	case class == rules.Reflected:
		ls.fillSlot(l, slotReflected)
	case class == rules.Unsavable:
		ls.fillSlot(l, slotUnsavable)
	default:
		ls.fill(l)
	}
	l.pointers = ls.plainOf(t).pointers
	l.addresses = ls.plainOf(t).addresses
	return l
}

func (ls *layouts) fill(l *layout) {
	switch t := l.typ; t.Kind() {
	case reflect.Struct:
		ls.fillStruct(l)
	case reflect.Array:
		l.fillArray(ls.of(t.Elem()))
	case reflect.Pointer:
		ls.fillSlot(l, slotPointer)
	case reflect.Interface:
		ls.fillSlot(l, slotInterface)
	case reflect.Map:
		ls.fillSlot(l, slotMap)
		l.slots[0].to = l
	case reflect.Slice:
		ls.fillSlot(l, slotSlice)
		// The length decides only whether a slice is a shared definition.
		length := span{offset: wordSize, size: wordSize, moves: ls.rules.Shared.MayHold(t.Elem())}
		l.spans = []span{l.spans[0], length, {offset: 2 * wordSize, size: wordSize, moves: true}}
	default:
		l.embed(ls.plainOf(t), 0, nil)
	}
}

func (ls *layouts) fillSlot(l *layout, kind slotKind) {
	for _, s := range ls.plainOf(l.typ).spans {
		s.moves = true
		l.spans = append(l.spans, s)
	}
	l.slots = []slot{{kind: kind, typ: l.typ}}
	l.edges = 1
}

func (ls *layouts) fillStruct(l *layout) {
	var end uintptr
	for _, f := range ls.rules.FieldsInPlace(l.typ) {
		l.addSpan(span{offset: end, size: f.Offset - end}) // padding, so that neighbours join
		end = f.Offset + f.Type.Size()
		step := rules.Path{{Owner: l.typ, Text: f.Name}}
		switch {
		case f.Mistake != nil:
			l.partial = true
			l.slots = append(l.slots, slot{kind: slotUnsavable, path: step})
			l.edges++
		case f.Rule == rules.Local:
			l.partial = l.partial || f.Type.Size() > 0
		case f.Rule == rules.Shared || f.Name == "_":
			l.embed(ls.plainOf(f.Type), f.Offset, step)
		default:
			l.embed(ls.of(f.Type), f.Offset, step)
		}
	}
	l.addSpan(span{offset: end, size: l.size - end})
	if _, name := rules.Origin(l.typ); name == "sync.Pool" {
		l.spans = append(l.spans, span{kind: spanPool, size: l.size})
	}
	if ls.rules.Roots(l.typ) != nil {
		l.slots = append(l.slots, slot{kind: slotRoots, typ: l.typ, to: l, path: rules.Path{{Text: "(roots)"}}})
		l.edges++
	}
}

func (l *layout) fillArray(elem *layout) {
	n := l.typ.Len()
	l.base = elem.base
	l.repeat = n * elem.repeat
	if l.size == 0 {
		return
	}
	l.partial = elem.partial
	l.replaced = elem.replaced
	l.pointers = elem.pointers
	l.untyped = elem.untyped
	l.addresses = elem.addresses
	if elem.partial || elem.pointers {
		l.spans = []span{{kind: spanArray, size: l.size, elem: elem, count: n}}
	} else {
		l.spans = []span{{size: l.size}}
	}
	if elem.edges > 0 {
		l.slots = []slot{{kind: slotArray, to: elem, count: n}}
		l.edges = n * elem.edges
	}
}

// embed adds a part that lies at offset.
func (l *layout) embed(part *layout, offset uintptr, path rules.Path) {
	for _, s := range part.spans {
		s.offset += offset
		l.addSpan(s)
	}
	for _, s := range part.slots {
		s.offset += offset
		s.path = slices.Concat(path, s.path)
		l.slots = append(l.slots, s)
	}
	l.edges += part.edges
	l.partial = l.partial || part.partial
	l.replaced = cmp.Or(l.replaced, part.replaced)
	l.pointers = l.pointers || part.pointers
	l.untyped = l.untyped || part.untyped
	l.addresses = l.addresses || part.addresses
}

func (l *layout) addSpan(s span) {
	if s.size == 0 {
		return
	}
	if n := len(l.spans); n > 0 && s.kind == spanBytes {
		if last := &l.spans[n-1]; last.kind == spanBytes && last.moves == s.moves && last.offset+last.size == s.offset {
			last.size += s.size
			return
		}
	}
	l.spans = append(l.spans, s)
}

func (ls *layouts) plainOf(t reflect.Type) *layout {
	if l := ls.plain[t]; l != nil {
		return l
	}
	l := newLayout(t)
	ls.plain[t] = l
	pointerWords := 0
	switch t.Kind() {
	case reflect.Array:
		l.fillArray(ls.plainOf(t.Elem()))
		return l
	case reflect.Struct:
		var end uintptr
		for f := range t.Fields() {
			l.addSpan(span{offset: end, size: f.Offset - end})
			l.embed(ls.plainOf(f.Type), f.Offset, nil)
			end = f.Offset + f.Type.Size()
		}
		l.addSpan(span{offset: end, size: l.size - end})
		return l
	case reflect.Interface:
		pointerWords = 2
	case reflect.Pointer, reflect.UnsafePointer, reflect.Func, reflect.Chan, reflect.Map, reflect.Slice, reflect.String:
		pointerWords = 1
	}
	var end uintptr
	for range pointerWords {
		l.addSpan(span{kind: spanPointer, offset: end, size: wordSize})
		end += wordSize
	}
	l.addSpan(span{offset: end, size: l.size - end})
	l.pointers = pointerWords > 0
	l.addresses = t.Kind() == reflect.Uintptr
	return l
}

// isUnsaved reports whether nothing in a value of l is saved or followed.
func (l *layout) isUnsaved() bool { return l.size == 0 || len(l.spans) == 0 && l.edges == 0 }

// at returns the address of the i'th value in a run that starts at ptr.
func (l *layout) at(ptr unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(ptr, uintptr(i)*l.size)
}

// allocate returns n zero values.
func (l *layout) allocate(n int) unsafe.Pointer {
	if n == 1 {
		return reflect.New(l.typ).UnsafePointer()
	}
	return reflect.MakeSlice(reflect.SliceOf(l.typ), n, n).UnsafePointer()
}
