// Package rules holds what a program has said about its types: tags, codecs,
// shared definitions and hidden roots. The deep copy, the encoding and the
// in-place saver all read it, so that they agree on what the state is.
package rules

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"unsafe"
)

// A Set is the registrations at one moment. It never changes: each
// registration makes a new one, so nothing changes under a running session.
type Set struct {
	codecs map[reflect.Type]*Codec
	fields map[fieldKey]Rule
	roots  map[reflect.Type]Roots
	// Shared is never nil.
	Shared *Definitions
	// constants is the pointers of those that are named as constant.
	constants map[string]reflect.Value
	funcs     map[string]reflect.Value
}

var registry = struct {
	sync.Mutex
	current *Set
}{current: &Set{
	codecs: standardCodecs(),
	fields: map[fieldKey]Rule{},
	roots:  map[reflect.Type]Roots{},
	Shared: new(Definitions),
}}

// Current returns the registrations so far.
func Current() *Set {
	registry.Lock()
	defer registry.Unlock()
	return registry.current
}

// Empty returns a set without registrations, not even the standard codecs.
func Empty() *Set { return &Set{Shared: new(Definitions)} }

// change replaces the current set with an edited copy, unless edit fails.
func change(edit func(*Set) error) error {
	registry.Lock()
	defer registry.Unlock()
	old := registry.current
	next := &Set{maps.Clone(old.codecs), maps.Clone(old.fields), maps.Clone(old.roots), old.Shared, old.constants, old.funcs}
	if err := edit(next); err != nil {
		return err
	}
	registry.current = next
	return nil
}

// A Codec stands in for the walk on one type.
type Codec struct {
	// Copy is nil if an assignment will do.
	Copy   func(dst, src unsafe.Pointer)
	Encode func(buf []byte, v unsafe.Pointer) ([]byte, error)
	Decode func(data []byte, v unsafe.Pointer) error
}

// Codec returns the codec of t, or nil.
func (s *Set) Codec(t reflect.Type) *Codec { return s.codecs[t] }

func newCodec[T any](
	copyFn func(dst, src *T),
	encode func(buf []byte, v *T) ([]byte, error),
	decode func(data []byte, v *T) error,
) *Codec {
	c := &Codec{
		Encode: func(buf []byte, v unsafe.Pointer) ([]byte, error) { return encode(buf, (*T)(v)) },
		Decode: func(data []byte, v unsafe.Pointer) error { return decode(data, (*T)(v)) },
	}
	if copyFn != nil {
		c.Copy = func(dst, src unsafe.Pointer) { copyFn((*T)(dst), (*T)(src)) }
	}
	return c
}

// RegisterCodec gives T, at any depth, its own functions. It replaces an
// earlier codec for T.
//
// copyFn gets a dst that is zero or that an earlier call filled, and may reuse
// its storage. The result is then moved by assignment. encode appends to buf,
// the same bytes for equal values on every platform. decode gets a zero v and
// untrusted data, which it may keep, and must rebuild a value that encodes to
// the same bytes. A panic in decode becomes an error, because a peer can
// provoke it. One in copyFn or encode reaches the caller, and leaves the saver usable.
func RegisterCodec[T any](
	copyFn func(dst, src *T),
	encode func(buf []byte, v *T) ([]byte, error),
	decode func(data []byte, v *T) error,
) error {
	t := reflect.TypeFor[T]()
	if copyFn == nil || encode == nil || decode == nil {
		return fmt.Errorf("the codec for %s needs all three functions: copy, encode and decode", t)
	}
	if t.Size() == 0 {
		return errors.New(t.String() + " has no size, so it needs no codec")
	}
	return change(func(s *Set) error {
		s.codecs[t] = newCodec(copyFn, encode, decode)
		return nil
	})
}

// Roots calls add with each pointer that the value at v holds out of sight.
type Roots func(v unsafe.Pointer, add func(pointer any))

// Roots returns the function that was registered for t, or nil.
func (s *Set) Roots(t reflect.Type) Roots { return s.roots[t] }

// RegisterRoots gives a function to the struct that example points to. P is
// that pointer's type, or an interface that holds it. A later call replaces it.
func RegisterRoots[P any](example P, roots func(v P, add func(pointer any))) error {
	pointer := reflect.TypeOf(example)
	switch {
	case roots == nil:
		return errors.New("the function that names the roots is nil")
	case pointer == nil:
		return errors.New("the example is nil, so it has no type")
	case pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct || pointer.Elem().Size() == 0:
		return fmt.Errorf("roots belong to a struct with fields, and a %s does not point to one", pointer)
	}
	t := pointer.Elem()
	return change(func(s *Set) error {
		s.roots[t] = func(v unsafe.Pointer, add func(pointer any)) {
			typed, _ := reflect.TypeAssert[P](reflect.NewAt(t, v).Convert(pointer)) // the example was one
			roots(typed, add)
		}
		return nil
	})
}
