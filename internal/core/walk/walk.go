// Package walk copies, encodes, hashes and compares game states of any type,
// and encodes inputs. docs/state-encoding.md describes the format and its limits.
//
// Each type is compiled once into a plan, a short list of operations on its
// memory. A value without references needs nothing more. Any other is first
// scanned into a graph, which finds every error and merges the pointers and
// slices that overlap into blocks. Copying and encoding then work block by
// block, which is what preserves aliasing of every kind.
package walk

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"
)

// A Walker handles states of type T. It holds scratch memory, so one goroutine uses it at a time.
type Walker[T any] struct {
	flat bool // an assignment is a deep copy
	engine
}

// A Store holds a saved state, and the memory that the next Save reuses. The
// zero value is ready for use. Anyone may read or set Value between calls, but
// what it refers to after a Save is valid only until the next. Copies of a
// Store would share that memory, so keep it in one place.
type Store[T any] struct {
	Value   T
	storage storage
}

var errNil = errors.New("the state is a nil pointer")

// New returns a walker for T, or an error with the path to a field that cannot be walked.
func New[T any]() (*Walker[T], error) {
	w := new(Walker[T])
	if err := w.init(reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	w.flat = !w.root.has(needsWalk)
	return w, nil
}

// Save makes dst.Value a deep copy of src. On an error dst is untouched.
func (w *Walker[T]) Save(dst *Store[T], src *T) error {
	if dst == nil || src == nil {
		return errNil
	}
	if w.flat {
		dst.Value = *src
		return nil
	}
	return w.save(unsafe.Pointer(&dst.Value), &dst.storage, unsafe.Pointer(src))
}

// Load makes dst a deep copy of src.Value. It overwrites only dst itself and
// memory that the last Load allocated and dst still holds. On an error dst is untouched.
func (w *Walker[T]) Load(dst *T, src *Store[T]) error {
	if dst == nil || src == nil {
		return errNil
	}
	if w.flat {
		*dst = src.Value
		return nil
	}
	return w.load(unsafe.Pointer(dst), unsafe.Pointer(&src.Value))
}

// Encode appends the canonical encoding of v to buf. On an error it returns buf.
func (w *Walker[T]) Encode(buf []byte, v *T) ([]byte, error) {
	if v == nil {
		return buf, errNil
	}
	return w.encoder.encode(buf, unsafe.Pointer(v), false, maxWork)
}

// Decode sets dst.Value from untrusted data, which must be exactly what Encode
// makes of some value. Shared fields become zero. On an error dst is untouched.
func (w *Walker[T]) Decode(data []byte, dst *Store[T]) error {
	if dst == nil {
		return errNil
	}
	decoded := new(T)
	if err := w.decode(data, unsafe.Pointer(decoded)); err != nil {
		return fmt.Errorf("decoding a %s of %d bytes: %w", rootName(w.root.typ), len(data), err)
	}
	return w.Save(dst, decoded)
}

// Hash returns the xxHash64 of v's canonical encoding.
func (w *Walker[T]) Hash(v *T) (uint64, error) {
	if v == nil {
		return 0, errNil
	}
	return w.hash(unsafe.Pointer(v))
}

// Diff returns up to limit differences between a and b, and none exactly when
// their encodings are equal. A limit below 1 counts as 1.
func (w *Walker[T]) Diff(a, b *T, limit int) ([]Difference, error) {
	if a == nil || b == nil {
		return nil, errNil
	}
	return w.diff(unsafe.Pointer(a), unsafe.Pointer(b), max(limit, 1))
}

// Shape returns a fingerprint of T's encoded structure. It is the same on every
// platform, and blind to the names of types and fields.
func (w *Walker[T]) Shape() uint64 { return w.shape }
