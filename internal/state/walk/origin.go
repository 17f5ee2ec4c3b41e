package walk

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"unsafe"
)

// Every peer builds frame 0 itself, and builds it alike. So a joiner already has whatever the
// state held then, and an image needs only a number to speak of it.

// An origin is the table of what a state held at frame 0. It keeps all of that alive, so no
// later object has one of its addresses.
type origin struct {
	// objects and handles are in the order of their numbers. The root is the first object.
	objects []originalEntry
	handles []handle
	plans   []*plan // of the objects
	// shape is a hash of how they were found, which two tables that number alike share.
	shape uint64
	// held is the types that interfaces held.
	held []reflect.Type
	// empties has an address for each type without a size, as == may tell those apart.
	empties map[reflect.Type]unsafe.Pointer
	views   selfViews
	// kept has copies of some objects' bytes at frame 0.
	kept      map[unsafe.Pointer][]byte
	keptBytes int

	// outermost is the numbers of the runs that lie in no other, by address.
	outermost []int32
	maps      map[unsafe.Pointer]int
	byBytes   map[string][]int // of the handles
}

// An original is a map, or the values behind a pointer or slice.
type original struct {
	ptr  unsafe.Pointer
	plan *plan
	// room is how many values there is room for, which differs between platforms, or aMap.
	room int
}

const aMap = -1

func (o original) start() uintptr { return uintptr(o.ptr) }
func (o original) end() uintptr   { return o.start() + uintptr(o.room)*o.plan.size }

// An originalEntry is an original in little room, since the table lasts as long as the match.
type originalEntry struct {
	ptr        unsafe.Pointer
	plan, room int32
}

func (o *origin) object(number int) original {
	entry := o.objects[number]
	return original{entry.ptr, o.plans[entry.plan], int(entry.room)}
}

// A handle is a copy of a value that has no encoding, such as a func or a pointer to a file.
type handle struct {
	value unsafe.Pointer
	typ   reflect.Type
}

func (h handle) fits(t reflect.Type) bool {
	return h.typ == t || t.Kind() == reflect.Func && h.typ.ConvertibleTo(t)
}

// index makes the ways from an address to a number.
func (o *origin) index() {
	o.maps = map[unsafe.Pointer]int{}
	var runs []int32
	for number, object := range o.objects {
		if object.room == aMap {
			o.maps[object.ptr] = number
		} else if object.room > 0 {
			runs = append(runs, int32(number))
		}
	}
	slices.SortStableFunc(runs, func(i, j int32) int {
		a, b := o.object(int(i)), o.object(int(j))
		return cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(b.end(), a.end()), cmp.Compare(b.plan.depth, a.plan.depth))
	})
	var end uintptr
	for _, number := range runs {
		if object := o.object(int(number)); object.end() > end {
			o.outermost = append(o.outermost, number)
			end = object.end()
		}
	}
	o.objects = slices.Clone(o.objects) // without spare room, since they are kept for the whole match
	o.outermost = slices.Clone(o.outermost)
	o.byBytes = map[string][]int{}
	for number, h := range o.handles {
		key := string(bytesAt(h.value, int(h.typ.Size())))
		if !slices.ContainsFunc(o.byBytes[key], func(i int) bool { return o.handles[i].typ == h.typ }) {
			o.byBytes[key] = append(o.byBytes[key], number)
		}
	}
}

// handleNumber finds a value among the handles.
func (o *origin) handleNumber(p *plan, slot unsafe.Pointer) (int, bool) {
	for _, number := range o.byBytes[string(bytesAt(slot, int(p.size)))] {
		if o.handles[number].fits(p.typ) {
			return number, true
		}
	}
	return 0, false
}

// A home is the place of a block in an original.
type home struct {
	number int
	leaf   uint64
}

// A placement says how a block lies to the originals.
type placement uint8

const (
	madeLater placement = iota
	atHome
	astride // it overlaps an original without being a part of it
)

// homeOf finds the original that a block lies in.
func (o *origin) homeOf(b *block) (home, placement) {
	after := sort.Search(len(o.outermost), func(i int) bool { return uintptr(o.objects[o.outermost[i]].ptr) > b.start() })
	if after > 0 {
		number := o.outermost[after-1]
		if object := o.object(int(number)); object.end() > b.start() {
			pos, ok := locate(object.plan, object.room, uint64(b.start()-object.start()), inBytes, b.plan, b.count)
			if !ok {
				return home{}, astride
			}
			return home{int(number), pos.leaf}, atHome
		}
	}
	if after < len(o.outermost) && uintptr(o.objects[o.outermost[after]].ptr) < b.end() {
		return home{}, astride
	}
	return home{}, madeLater
}
