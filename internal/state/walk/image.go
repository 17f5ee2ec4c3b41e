package walk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// An image is the snapshot of a state that has no encoding. It speaks of what frame 0 held by
// number, and is loaded into the reader's own objects of frame 0. docs/formats.md has the format.

// ErrOtherOrigin is matched by the error for an image that cannot be loaded here, although it may be whole.
var ErrOtherOrigin = errors.New("it was made from another frame 0")

var errOtherVariable = errors.New("the state is not in the variable that held frame 0")

// Images makes and reads the images of one session's state. One goroutine uses it at a time.
type Images[T any] struct {
	engine
	// refusal, if set, is why frame 0 rules out every image.
	refusal error
}

// NewImages numbers what the state of frame 0 holds.
func NewImages[T any](set *rules.Set, first *T) *Images[T] {
	m := new(Images[T])
	if err := m.begin(set, reflect.TypeFor[T](), unsafe.Pointer(first)); err != nil {
		m.engine = engine{}
		m.refusal = fmt.Errorf("at frame 0, %w", err)
	}
	return m
}

func (e *engine) begin(set *rules.Set, t reflect.Type, root unsafe.Pointer) error {
	if err := e.initWith(imageCatalog(set, nil), t); err != nil {
		return err
	}
	table, err := number(&e.env, root)
	if err != nil {
		return fmt.Errorf("in %s: %w", rules.RootName(t), err)
	}
	if len(table.views) > 0 {
		*e = engine{}
		if err := e.initWith(imageCatalog(set, table.views), t); err != nil {
			return err
		}
		for i, p := range table.plans {
			table.plans[i], _ = e.catalog.plan(p.typ) // it had one without the views
		}
	}
	table.index()
	e.origin = table
	defer e.source.forget()
	return e.source.scanForImage(root)
}

// Encode appends the image of a state, or says what in it cannot travel, with the path.
func (m *Images[T]) Encode(buf []byte, v View[T]) ([]byte, error) {
	if m.refusal != nil {
		return buf, m.refusal
	}
	if unsafe.Pointer(v.Root) != m.origin.objects[0].ptr {
		return buf, errOtherVariable
	}
	m.source.memory = v.Memory
	defer m.source.forget()
	if err := m.source.scanForImage(unsafe.Pointer(v.Root)); err != nil {
		return buf, err
	}
	encoded, err := m.encoder.image(binary.LittleEndian.AppendUint64(buf, m.origin.shape))
	if err != nil {
		return buf, err
	}
	return encoded, nil
}

// Knows reports whether an image can name a type that an interface holds. m may be nil.
func (m *Images[T]) Knows(t reflect.Type) bool {
	if m == nil || m.refusal != nil {
		return false
	}
	p, err := m.catalog.plan(t)
	return err == nil && m.imageTypes().knows(p)
}

// Attached is [Walker.Attached] for the last image.
func (m *Images[T]) Attached() []string { return m.encoder.attached }

// A Decoded is an image that has been checked and built, and of which nothing has been written to the game's memory.
type Decoded[T any] struct {
	images *Images[T]
	parts  []imagePart
}

// Decode reads untrusted data.
func (m *Images[T]) Decode(data []byte) (*Decoded[T], error) {
	parts, err := m.read(data, false)
	if err != nil {
		return nil, err
	}
	return &Decoded[T]{m, parts}, nil
}

// Detached builds an image wholly in new memory. That state is good for hashing and comparing,
// and not for playing, since its closures still hold the game's objects.
func (m *Images[T]) Detached(data []byte) (*T, error) {
	parts, err := m.read(data, true)
	if err != nil {
		return nil, err
	}
	return (*T)(parts[0].built), nil
}

func (m *Images[T]) read(data []byte, detached bool) ([]imagePart, error) {
	const shapeSize = 8
	switch {
	case len(data) < shapeSize:
		return nil, errTruncated
	case len(data) > maxEncodedSize:
		return nil, errTooLarge
	case m.refusal != nil:
		return nil, fmt.Errorf("%w: %w", ErrOtherOrigin, m.refusal)
	case binary.LittleEndian.Uint64(data) != m.origin.shape:
		return nil, fmt.Errorf("%w: the objects and funcs of a new %s are not the same as its maker's, or not in the same order",
			ErrOtherOrigin, rules.RootName(m.root.typ))
	}
	parts, err := m.decodeImage(data[shapeSize:], detached)
	if err != nil {
		return nil, fmt.Errorf("decoding the image of a %s, of %d bytes: %w", rules.RootName(m.root.typ), len(data), err)
	}
	return parts, nil
}

// Load writes the state into the objects of frame 0, where it differs from what they hold. The
// objects that were made later become the game's, so it must not be called again.
func (d *Decoded[T]) Load(into *T) error {
	if unsafe.Pointer(into) != d.images.origin.objects[0].ptr {
		return errOtherVariable
	}
	return d.images.loadImage(d.parts)
}
