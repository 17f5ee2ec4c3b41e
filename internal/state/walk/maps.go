package walk

import (
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// mapEntries is the contents of a map, laid out as two runs.
type mapEntries struct {
	keys, values unsafe.Pointer
	len          int
	// unordered is set if the keys have no order that all peers share.
	unordered bool
}

// A mapHandle shows a map to package reflect without allocating.
type mapHandle struct {
	ptr   unsafe.Pointer
	value reflect.Value
}

// mapValue returns the map m. The result is valid until the next call for p.
func (t *tools) mapValue(p *plan, m unsafe.Pointer) reflect.Value {
	h := t.handles.get(p)
	if !h.value.IsValid() {
		h.value = p.value(unsafe.Pointer(&h.ptr))
	}
	h.ptr = m
	return h.value
}

// readMap fills e, which has room for them, with the entries of m.
func (t *tools) readMap(p *plan, m unsafe.Pointer, e mapEntries) {
	if e.len == 0 { // e then points at nothing that could hold a key
		return
	}
	if p.twin != nil {
		p.twin.read(m, e)
		return
	}
	keys, values := t.window(0, p.key, e.keys, e.len), t.window(1, p.elem, e.values, e.len)
	t.iter.Reset(t.mapValue(p, m))
	for i := 0; i < e.len && t.iter.Next(); i++ {
		keys.Index(i).SetIterKey(&t.iter)
		values.Index(i).SetIterValue(&t.iter)
	}
	t.iter.Reset(reflect.Value{})
}

// writeMap replaces the entries of m.
func (t *tools) writeMap(p *plan, m unsafe.Pointer, e mapEntries) {
	if p.twin != nil && e.len > 0 {
		p.twin.write(m, e)
		return
	}
	v := t.mapValue(p, m)
	v.Clear()
	if e.len == 0 {
		return
	}
	keys, values := t.window(0, p.key, e.keys, e.len), t.window(1, p.elem, e.values, e.len)
	for i := range e.len {
		v.SetMapIndex(keys.Index(i), values.Index(i))
	}
}

// A mapTwin handles a map through a compiled map type with the same layout and
// hash function, such as map[uint32]unsafe.Pointer for a map[ID]*Entity. That
// takes half the time of package reflect.
type mapTwin interface {
	read(m unsafe.Pointer, e mapEntries)
	write(m unsafe.Pointer, e mapEntries)
}

type twin[K comparable, V any] struct{}

func (twin[K, V]) read(m unsafe.Pointer, e mapEntries) {
	keys, values, i := unsafe.Slice((*K)(e.keys), e.len), unsafe.Slice((*V)(e.values), e.len), 0
	for k, v := range *(*map[K]V)(unsafe.Pointer(&m)) {
		keys[i], values[i] = k, v
		i++
	}
}

func (twin[K, V]) write(m unsafe.Pointer, e mapEntries) {
	to, values := *(*map[K]V)(unsafe.Pointer(&m)), unsafe.Slice((*V)(e.values), e.len)
	clear(to)
	for i, k := range unsafe.Slice((*K)(e.keys), e.len) {
		to[k] = values[i]
	}
}

// twinOf returns the twin of a map type, or nil.
func twinOf(t reflect.Type) mapTwin {
	switch key := t.Key(); {
	case !rules.MapLayoutIsKnown:
	case key.Kind() == reflect.String:
		return twinWithKey[string](t.Elem())
	case key.Kind() < reflect.Int || key.Kind() > reflect.Uintptr:
	case key.Size() == 2:
		return twinWithKey[uint16](t.Elem())
	case key.Size() == 4:
		return twinWithKey[uint32](t.Elem())
	case key.Size() == 8:
		return twinWithKey[uint64](t.Elem())
	}
	return nil
}

func twinWithKey[K comparable](value reflect.Type) mapTwin {
	switch {
	case value.Kind() == reflect.Pointer || value.Kind() == reflect.Map:
		return twin[K, unsafe.Pointer]{}
	case !isScalar(value) || value.Kind() == reflect.Complex64: // which is aligned as its halves are
	case value.Size() == 1:
		return twin[K, uint8]{}
	case value.Size() == 4:
		return twin[K, uint32]{}
	case value.Size() == 8:
		return twin[K, uint64]{}
	}
	return nil
}
