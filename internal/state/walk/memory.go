package walk

import (
	"reflect"
	"unsafe"
)

const wordSize = int(unsafe.Sizeof(uintptr(0)))

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// nowhere is what empty slices and pointers to zero-size values point to.
var nowhere = unsafe.Pointer(new(uint64))

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// at returns the address of the i'th value in a run that starts at base.
func (p *plan) at(base unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(base, uintptr(i)*p.size)
}

// value returns the value at ptr, settable even if it is an unexported field.
func (p *plan) value(ptr unsafe.Pointer) reflect.Value { return reflect.NewAt(p.typ, ptr).Elem() }

// allocate returns n zero values.
func (p *plan) allocate(n int) unsafe.Pointer {
	if n == 1 {
		return reflect.New(p.typ).UnsafePointer()
	}
	return reflect.MakeSlice(reflect.SliceOf(p.typ), n, n).UnsafePointer()
}

// A window shows a run of values to package reflect without allocating.
type window struct {
	header sliceHeader
	slice  reflect.Value
}

func (w *window) onto(p *plan, ptr unsafe.Pointer, n int) reflect.Value {
	if !w.slice.IsValid() {
		w.slice = reflect.NewAt(reflect.SliceOf(p.typ), unsafe.Pointer(&w.header)).Elem()
	}
	w.header = sliceHeader{ptr, n, n}
	return w.slice
}

// A slab is an array that is handed out piece by piece, and then again.
type slab struct {
	ptr        unsafe.Pointer
	used, size int
}

// take returns room for n values, which may hold old ones. When the slab is
// full a larger one replaces it, and what was handed out stays valid.
func (s *slab) take(p *plan, n int) unsafe.Pointer {
	if p.size == 0 || n == 0 {
		return nowhere
	}
	if s.used+n > s.size {
		s.size = 2 * (s.used + n)
		s.ptr = p.allocate(s.size)
	}
	s.used += n
	return p.at(s.ptr, s.used-n)
}

// perPlan is a table with a lazily made entry for each plan of a catalog.
type perPlan[E any] struct {
	byID []*E
	all  []*E
}

func (t *perPlan[E]) get(p *plan) *E {
	if p.id < len(t.byID) && t.byID[p.id] != nil {
		return t.byID[p.id]
	}
	return t.add(p)
}

func (t *perPlan[E]) add(p *plan) *E {
	if missing := p.id + 1 - len(t.byID); missing > 0 {
		t.byID = append(t.byID, make([]*E, missing)...)
	}
	e := new(E)
	t.byID[p.id] = e
	t.all = append(t.all, e)
	return e
}

// tools are one goroutine's means of moving values whose type is only known
// at run time, in a way that the garbage collector follows.
type tools struct {
	windows perPlan[[2]window]
	handles perPlan[mapHandle]
	iter    reflect.MapIter
}

// window returns one of the two windows for values of p.
func (t *tools) window(which int, p *plan, ptr unsafe.Pointer, n int) reflect.Value {
	return t.windows.get(p)[which].onto(p, ptr, n)
}

// assign assigns n values.
func (t *tools) assign(p *plan, dst, src unsafe.Pointer, n int) {
	if !p.has(hasPointers) {
		size := n * int(p.size)
		copy(bytesAt(dst, size), bytesAt(src, size))
		return
	}
	reflect.Copy(t.window(0, p, dst, n), t.window(1, p, src, n))
}

// zero clears n values.
func (t *tools) zero(p *plan, ptr unsafe.Pointer, n int) {
	if !p.has(hasPointers) {
		clear(bytesAt(ptr, n*int(p.size)))
		return
	}
	t.window(0, p, ptr, n).Clear()
}
