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
	objects []original
	handles []handle
	// shape is a hash of how they were found, which two tables that number alike share.
	shape uint64
	// held is the types that interfaces held.
	held []reflect.Type
	// empties has an address for each type without a size, as == may tell those apart.
	empties map[reflect.Type]unsafe.Pointer
	views   selfViews

	// outermost is the numbers of the runs that lie in no other, by address.
	outermost []int
	maps      map[unsafe.Pointer]int
	byBytes   map[string][]int // of the handles
}

// An original is a map, or the values behind a pointer or slice.
type original struct {
	ptr  unsafe.Pointer
	plan *plan
	// room is how many values there is room for, which differs between platforms. It is 0 for a map.
	room  int
	isMap bool
}

func (o *original) start() uintptr { return uintptr(o.ptr) }
func (o *original) end() uintptr   { return o.start() + uintptr(o.room)*o.plan.size }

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
	var runs []int
	for number, object := range o.objects {
		if object.isMap {
			o.maps[object.ptr] = number
		} else if object.room > 0 {
			runs = append(runs, number)
		}
	}
	slices.SortStableFunc(runs, func(i, j int) int {
		a, b := &o.objects[i], &o.objects[j]
		return cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(b.end(), a.end()), cmp.Compare(b.plan.depth, a.plan.depth))
	})
	var end uintptr
	for _, number := range runs {
		if object := &o.objects[number]; object.end() > end {
			o.outermost = append(o.outermost, number)
			end = object.end()
		}
	}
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
	after := sort.Search(len(o.outermost), func(i int) bool { return o.objects[o.outermost[i]].start() > b.start() })
	if after > 0 {
		number := o.outermost[after-1]
		if object := &o.objects[number]; object.end() > b.start() {
			pos, ok := locate(object.plan, object.room, uint64(b.start()-object.start()), inBytes, b.plan, b.count)
			if !ok {
				return home{}, astride
			}
			return home{number, pos.leaf}, atHome
		}
	}
	if after < len(o.outermost) && o.objects[o.outermost[after]].start() < b.end() {
		return home{}, astride
	}
	return home{}, madeLater
}
