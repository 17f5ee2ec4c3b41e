// Package walk copies, encodes, hashes and compares game states of any type,
// and encodes inputs. docs/formats.md describes the format and its limits.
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

	"github.com/rollback/rollback/internal/state/rules"
)

// A Walker handles states of type T. It holds scratch memory, so one goroutine uses it at a time.
type Walker[T any] struct {
	flat bool // an assignment is a deep copy
	// whole covers all that is saved, and checked what is hashed and compared.
	whole, checked engine
}

// A Store holds a saved state, and the memory that the next Save reuses. The
// zero value is ready for use. Anyone may read or set Value between calls, but
// what it refers to after a Save is valid only until the next. Copies of a
// Store would share that memory, so keep it in one place.
type Store[T any] struct {
	Value   T
	storage storage
}

// A View is a state to be read.
type View[T any] struct {
	Root *T
	// Memory, if set, is read in place of the memory that Root leads to.
	Memory Memory
}

var errNil = errors.New("the state is a nil pointer")

// New returns a walker for T, or an error with the path to a field that cannot be walked.
func New[T any]() (*Walker[T], error) { return NewWith[T](rules.Current(), false) }

// NewWith is New under a given set of rules. A walker for states that are saved
// in place hashes and compares what no copy could take, and refuses it only in
// Encode. It copies nothing but what it has decoded.
func NewWith[T any](set *rules.Set, inPlace bool) (*Walker[T], error) {
	w, t := new(Walker[T]), reflect.TypeFor[T]()
	if err := w.whole.initWith(catalogFor(set, mode{inPlace: inPlace}), t); err != nil {
		return nil, err
	}
	if err := w.checked.initWith(catalogFor(set, mode{inPlace: inPlace, checked: true}), t); err != nil {
		return nil, err
	}
	w.flat = !w.whole.root.has(needsWalk)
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
	return w.whole.save(unsafe.Pointer(&dst.Value), &dst.storage, unsafe.Pointer(src))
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
	return w.whole.load(unsafe.Pointer(dst), unsafe.Pointer(&src.Value))
}

// Disown makes the next Load leave alone the memory that earlier ones allocated.
func (w *Walker[T]) Disown() { w.whole.loaded = liveStorage{} }

// Encode appends the canonical encoding of v to buf. On an error it returns buf.
func (w *Walker[T]) Encode(buf []byte, v *T) ([]byte, error) {
	return w.EncodeView(buf, View[T]{Root: v}, Whole)
}

// A Part is how much of a state an encoding holds.
type Part bool

// The parts. For a state that can be copied and has no unchecked field they are the same.
const (
	Whole   Part = false
	Checked Part = true // what is hashed; decoded, it is good for Diff alone
)

func (w *Walker[T]) engine(part Part) *engine {
	if part == Checked {
		return &w.checked
	}
	return &w.whole
}

// EncodeView is Encode for a part of a view.
func (w *Walker[T]) EncodeView(buf []byte, v View[T], part Part) ([]byte, error) {
	if v.Root == nil {
		return buf, errNil
	}
	e := w.engine(part)
	e.source.memory = v.Memory
	defer e.source.forgetMemory()
	return e.encoder.encode(buf, unsafe.Pointer(v.Root), false, maxWork)
}

// Decode sets dst.Value from untrusted data, which must be exactly what Encode
// makes of some value. Shared fields become zero, unless they hold a shared
// definition. On an error dst is untouched.
func (w *Walker[T]) Decode(data []byte, dst *Store[T]) error {
	if dst == nil {
		return errNil
	}
	decoded := new(T)
	if err := w.DecodePart(data, decoded, Whole); err != nil {
		return err
	}
	return w.Save(dst, decoded)
}

// DecodePart is the reverse of EncodeView. It fills a zero value, in part if it fails.
func (w *Walker[T]) DecodePart(data []byte, zero *T, part Part) error {
	if err := w.engine(part).decode(data, unsafe.Pointer(zero)); err != nil {
		return fmt.Errorf("decoding a %s of %d bytes: %w", rules.RootName(w.whole.root.typ), len(data), err)
	}
	return nil
}

// Hash returns the xxHash64 of the encoding of v's checked part.
func (w *Walker[T]) Hash(v *T) (uint64, error) { return w.HashView(View[T]{Root: v}) }

// HashView is Hash for a view.
func (w *Walker[T]) HashView(v View[T]) (uint64, error) {
	if v.Root == nil {
		return 0, errNil
	}
	if v.Memory != nil && w.checked.root.slots > 0 {
		return w.checked.hashView(unsafe.Pointer(v.Root), v.Memory)
	}
	w.checked.source.memory = v.Memory
	defer w.checked.source.forgetMemory()
	return w.checked.hash(unsafe.Pointer(v.Root))
}

// Diff returns up to limit differences between a and b, and none exactly when
// their hashes are made of the same bytes. A limit below 1 counts as 1.
func (w *Walker[T]) Diff(a, b *T, limit int) ([]Difference, error) {
	return w.DiffViews(View[T]{Root: a}, View[T]{Root: b}, limit)
}

// DiffViews is Diff for views.
func (w *Walker[T]) DiffViews(a, b View[T], limit int) ([]Difference, error) {
	if a.Root == nil || b.Root == nil {
		return nil, errNil
	}
	e := &w.checked
	e.source.memory = a.Memory
	e.live.memory = b.Memory
	defer e.source.forgetMemory()
	defer e.live.forgetMemory()
	return e.diff(unsafe.Pointer(a.Root), unsafe.Pointer(b.Root), max(limit, 1))
}

// Shape returns a fingerprint of T's encoded structure. It is the same on every
// platform, and blind to the names of types and fields.
func (w *Walker[T]) Shape() uint64 { return w.ShapeOf(Whole) }

// ShapeOf is Shape for a part.
func (w *Walker[T]) ShapeOf(part Part) uint64 { return w.engine(part).shape() }
