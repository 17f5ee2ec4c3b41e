package inplace

import (
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// Package reflect takes ten times as long over a map's entries as comparing them does. So where
// it is known how the runtime keeps them, they are read where they lie: in groups of eight
// slots, each group with a word that says which are in use. Only package reflect adds or removes any.

const (
	groupSlots = 8
	// unusedBits has the bit of each slot that is set while it holds no entry.
	unusedBits = 0x8080808080808080
)

// A groupShape says where the keys and values of a group lie.
type groupShape struct {
	size                 uintptr
	keys, keyStride      uintptr
	values, valuesStride uintptr
}

// runtimeMap, runtimeTable and runtimeMapType are how the runtime's own types begin.
type (
	runtimeMap struct {
		used uint64
		_    uintptr
		// directory points to so many tables, of which neighbours may be the same; or with none, to one group or nothing.
		directory unsafe.Pointer
		tables    int
	}
	runtimeTable struct {
		_      [3]uint16
		_      uint8
		_      int
		groups unsafe.Pointer
		last   uint64 // the index of the last group
	}
	runtimeMapType struct {
		_                 [2]uintptr
		_                 [2]uint32
		_                 [2]unsafe.Pointer
		_                 [2]int32
		key, value, group unsafe.Pointer
	}
)

// groupShapeOf returns nil for a type of map that must be read through package reflect, as one is whose entries are too large for its slots.
func groupShapeOf(t reflect.Type) *groupShape {
	if !rules.MapLayoutIsKnown {
		return nil
	}
	described := (*runtimeMapType)(reflect.ValueOf(t).UnsafePointer())
	if described.key != reflect.ValueOf(t.Key()).UnsafePointer() || described.value != reflect.ValueOf(t.Elem()).UnsafePointer() {
		return nil
	}
	group := reflect.TypeOf(*(*any)(unsafe.Pointer(&rules.Interface{Type: described.group})))
	shape := &groupShape{size: group.Size()}
	var key, value reflect.Type
	switch first := group.Field(1); group.NumField() {
	case 2: // an array of slots
		slot := first.Type.Elem()
		key, value = slot.Field(0).Type, slot.Field(1).Type
		shape.keys, shape.keyStride = first.Offset, slot.Size()
		shape.values, shape.valuesStride = first.Offset+slot.Field(1).Offset, slot.Size()
	case 3: // an array of keys, and one of values
		key, value = first.Type.Elem(), group.Field(2).Type.Elem()
		shape.keys, shape.keyStride = first.Offset, key.Size()
		shape.values, shape.valuesStride = group.Field(2).Offset, value.Size()
	}
	if key != t.Key() || value != t.Elem() {
		return nil
	}
	return shape
}

// groups yields each array of a map's groups, and its length.
func (m *runtimeMap) groups(yield func(first unsafe.Pointer, n int) bool) {
	if m.tables == 0 {
		_ = m.directory != nil && yield(m.directory, 1)
		return
	}
	var previous *runtimeTable
	for _, t := range unsafe.Slice((**runtimeTable)(m.directory), m.tables) {
		if t != previous && !yield(t.groups, int(t.last)+1) {
			return
		}
		previous = t
	}
}
