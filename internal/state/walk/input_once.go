package walk

import (
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// A onceField is a field of an input that is tagged as once: it says that something happens, and is not held.
type onceField struct {
	offset uintptr
	typ    reflect.Type
}

func (f onceField) in(input unsafe.Pointer) reflect.Value {
	return reflect.NewAt(f.typ, unsafe.Add(input, f.offset)).Elem()
}

// onceFields finds those in a value that lies at offset.
func onceFields(t reflect.Type, offset uintptr) (found []onceField) {
	switch t.Kind() {
	case reflect.Array:
		inner := onceFields(t.Elem(), offset)
		for i := 0; i < t.Len() && len(inner) > 0; i++ {
			for _, f := range inner {
				found = append(found, onceField{f.offset + uintptr(i)*t.Elem().Size(), f.typ})
			}
		}
	case reflect.Struct:
		for f := range t.Fields() {
			if rules.IsOnce(f) {
				found = append(found, onceField{offset + f.Offset, f.Type})
			} else {
				found = append(found, onceFields(f.Type, offset+f.Offset)...)
			}
		}
	}
	return found
}

// HasOnce reports whether the type has a field that is tagged as once.
func (c *InputCodec[I]) HasOnce() bool { return len(c.once) > 0 }

// ClearOnce makes those fields zero.
func (c *InputCodec[I]) ClearOnce(v *I) {
	for _, f := range c.once {
		f.in(unsafe.Pointer(v)).SetZero()
	}
}

// IsPress reports whether any of them is set. An empty list is not.
func (c *InputCodec[I]) IsPress(v *I) bool {
	for _, f := range c.once {
		if isSet(f.in(unsafe.Pointer(v))) {
			return true
		}
	}
	return false
}

func isSet(v reflect.Value) (set bool) {
	switch v.Kind() {
	case reflect.Slice:
		return v.Len() > 0
	case reflect.Array:
		for i := 0; i < v.Len() && !set; i++ {
			set = isSet(v.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && !set; i++ {
			set = isSet(v.Field(i))
		}
	default:
		return !v.IsZero()
	}
	return set
}
