package rules

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"sort"
	"unsafe"
)

// A Target is what a reference leads to: Count values of Type, or with a Count
// of 0 a map of that type.
type Target struct {
	Type  reflect.Type
	Count int
}

// MayHold reports whether a map of type t, or a value of it, can be shared.
func (d *Definitions) MayHold(t reflect.Type) bool {
	t, _ = Flatten(t, 1)
	return d.types[t]
}

// Held returns the types that interfaces hold in the definitions, and those of
// the registered pointers.
func (d *Definitions) Held() []reflect.Type { return d.held }

// HasMap reports whether the map m is shared.
func (d *Definitions) HasMap(m unsafe.Pointer) bool { return d.maps[m] != nil }

// Has reports whether size bytes at ptr are shared.
func (d *Definitions) Has(ptr unsafe.Pointer, size uintptr) bool { return d.around(ptr, size) != nil }

func (d *Definitions) around(ptr unsafe.Pointer, size uintptr) *region {
	start := uintptr(ptr)
	i := sort.Search(len(d.runs), func(i int) bool { return d.runs[i].start() > start })
	if i == 0 || start+size > d.runs[i-1].end() {
		return nil
	}
	return d.runs[i-1]
}

// regionOf returns the region that holds a target, or nil.
func (d *Definitions) regionOf(ptr unsafe.Pointer, to Target) *region {
	if to.Count == 0 {
		return d.maps[ptr]
	}
	return d.around(ptr, uintptr(to.Count)*to.Type.Size())
}

// AppendName appends the name of a shared target: its table's name, its
// region's ID, and the index of each element and field on the way to it. It
// fails if the target is not shared, or the types do not say that it lies there.
func (d *Definitions) AppendName(buf []byte, ptr unsafe.Pointer, to Target) ([]byte, bool) {
	r := d.regionOf(ptr, to)
	if r == nil {
		return buf, false
	}
	buf = append(binary.AppendUvarint(buf, uint64(len(r.table))), r.table...)
	buf = binary.LittleEndian.AppendUint64(buf, r.id)
	if to.Count == 0 {
		return buf, true
	}
	want, _ := Flatten(to.Type, 1)
	offset := uintptr(ptr) - r.start()
	for t := r.typ; ; {
		buf = binary.AppendUvarint(buf, uint64(offset/t.Size()))
		offset %= t.Size()
		if t == want {
			return buf, offset == 0
		}
		f, ok := fieldAt(t, offset)
		if !ok {
			return buf, false
		}
		buf = binary.AppendUvarint(buf, uint64(f.Index[0]))
		offset -= f.Offset
		t, _ = Flatten(f.Type, 1)
	}
}

func fieldAt(t reflect.Type, offset uintptr) (reflect.StructField, bool) {
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if offset >= f.Offset && offset-f.Offset < f.Type.Size() {
				return f, true
			}
		}
	}
	return reflect.StructField{}, false
}

// Describe spells a shared target for people, or returns "".
func (d *Definitions) Describe(ptr unsafe.Pointer, to Target) string {
	r := d.regionOf(ptr, to)
	switch {
	case r == nil:
		return ""
	case r.count > 1:
		return fmt.Sprintf("%s[%d]", r, (uintptr(ptr)-r.start())/r.typ.Size())
	}
	return r.String()
}

// Resolve is the reverse of AppendName, for a name that anyone may have written.
func (d *Definitions) Resolve(name []byte, to Target) (unsafe.Pointer, error) {
	const idSize = 8
	size, width := binary.Uvarint(name)
	if width <= 0 || size > maxName || len(name) < width+int(size)+idSize {
		return nil, fmt.Errorf("the name of a shared %s is malformed", to.Type)
	}
	tableName, rest := name[width:width+int(size)], name[width+int(size):]
	t := d.tables[string(tableName)]
	if t == nil {
		return nil, fmt.Errorf("no shared definition is named %q: call RegisterShared for it, as the sender did", tableName)
	}
	if r := t.byID[binary.LittleEndian.Uint64(rest)]; r != nil {
		if ptr := r.descend(rest[idSize:], to); ptr != nil {
			return ptr, nil
		}
	}
	return nil, fmt.Errorf("the shared definition %q has no such %s here, so it is not the sender's", tableName, to.Type)
}

// descend follows indexes to a target. It returns nil unless they lead to one of its type.
func (r *region) descend(steps []byte, to Target) unsafe.Pointer {
	if to.Count == 0 || r.count == 0 {
		if to.Count == r.count && r.typ.ConvertibleTo(to.Type) {
			return r.ptr
		}
		return nil
	}
	next := func(limit int) (int, bool) {
		index, width := binary.Uvarint(steps)
		steps = steps[max(width, 0):]
		return int(index), width > 0 && index < uint64(limit)
	}
	want, n := Flatten(to.Type, to.Count)
	ptr, t, count := r.ptr, r.typ, r.count
	for {
		index, ok := next(count)
		if !ok || t.Size() == 0 {
			return nil
		}
		ptr = unsafe.Add(ptr, uintptr(index)*t.Size())
		if t == want && n > 0 && n <= count-index {
			return ptr
		}
		if t.Kind() != reflect.Struct {
			return nil
		}
		if index, ok = next(t.NumField()); !ok {
			return nil
		}
		f := t.Field(index)
		ptr = unsafe.Add(ptr, f.Offset)
		t, count = Flatten(f.Type, 1)
	}
}
