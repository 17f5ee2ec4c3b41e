package rules

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// RegisterConstant is RegisterShared for a table whose contents count towards Constants.
func RegisterConstant(name string, pointer any) error {
	if err := RegisterShared(name, pointer); err != nil {
		return err
	}
	return change(func(s *Set) error {
		constants := map[string]reflect.Value{}
		maps.Copy(constants, s.constants)
		constants[name] = reflect.ValueOf(pointer)
		s.constants = constants
		return nil
	})
}

// Constants returns a hash of what the constant tables hold now, which is the same on every
// platform, or 0 if there are none. Tagged fields are left out, and a func counts as nil or not.
func (s *Set) Constants() uint64 {
	if len(s.constants) == 0 {
		return 0
	}
	h := constantHash{set: s, digest: xxhash.New(), numbers: map[reference]int{}}
	for _, name := range slices.Sorted(maps.Keys(s.constants)) {
		h.text(name)
		h.value(s.constants[name])
	}
	// Hashing what a reference leads to may add to the queue, up to what RegisterShared has taken.
	for i := 0; i < len(h.queue) && i < maxRegions; i++ {
		h.enter(h.queue[i])
	}
	return h.digest.Sum64() | 1
}

type constantHash struct {
	set    *Set
	digest *xxhash.Digest
	// numbers is each reference's place in queue.
	numbers map[reference]int
	queue   []reflect.Value
}

func (h *constantHash) number(n uint64) {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], n)
	_, _ = h.digest.Write(b[:]) // a digest takes everything
}

func (h *constantHash) flag(set bool) {
	if set {
		h.number(1)
	} else {
		h.number(0)
	}
}

func (h *constantHash) text(s string) {
	h.number(uint64(len(s)))
	_, _ = h.digest.WriteString(s)
}

func (h *constantHash) value(v reflect.Value) {
	t := v.Type()
	if !v.CanAddr() {
		addressable := reflect.New(t).Elem()
		addressable.Set(v)
		v = addressable
	}
	switch codec := h.set.Codec(t); {
	case codec != nil:
		encoded, _ := codec.Encode(nil, v.Addr().UnsafePointer()) // what cannot be encoded counts as empty
		h.text(string(encoded))
	case ClassOf(t) == Outside:
	case ClassOf(t) != Ordinary || t.Kind() == reflect.Bool:
		h.flag(v.IsZero())
	case v.CanInt():
		h.number(uint64(v.Int()))
	case v.CanUint():
		h.number(v.Uint())
	case v.CanFloat():
		h.number(math.Float64bits(v.Float()))
	case t.Kind() == reflect.String:
		h.text(v.String())
	case t.Kind() == reflect.Array:
		h.elements(v)
	case t.Kind() == reflect.Struct:
		for _, f := range h.set.Fields(t) {
			if f.Rule == None {
				h.value(reflect.NewAt(f.Type, unsafe.Add(v.Addr().UnsafePointer(), f.Offset)).Elem())
			}
		}
	case v.CanComplex():
		h.text(fmt.Sprint(v.Complex()))
	default:
		h.reference(v)
	}
}

func (h *constantHash) elements(v reflect.Value) {
	for i := range v.Len() {
		h.value(v.Index(i))
	}
}

// reference takes an interface, a pointer, a slice or a map.
func (h *constantHash) reference(v reflect.Value) {
	// Whether two empty things have one address is the compiler's choice.
	empty := v.IsNil() || v.Kind() == reflect.Slice && v.Len() == 0 || v.Kind() == reflect.Pointer && v.Type().Elem().Size() == 0
	h.flag(empty)
	switch {
	case empty:
	case v.Kind() == reflect.Interface:
		h.text(v.Elem().Type().String())
		h.value(v.Elem())
	default:
		number, met := h.numbers[referenceOf(v)]
		if !met {
			number = len(h.queue)
			h.numbers[referenceOf(v)] = number
			h.queue = append(h.queue, v)
		}
		h.number(uint64(number))
	}
}

func (h *constantHash) enter(v reflect.Value) {
	if v.Kind() == reflect.Pointer {
		h.value(v.Elem())
		return
	}
	h.number(uint64(v.Len()))
	if v.Kind() == reflect.Slice {
		h.elements(v)
		return
	}
	// Keys that hold an address have no order, and are only counted.
	entries := map[string]reflect.Value{}
	for key, value := range v.Seq2() {
		if text, ok := keyText(key); ok {
			entries[text] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		h.text(key)
		h.value(entries[key])
	}
}
