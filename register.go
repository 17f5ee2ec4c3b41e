package rollback

import (
	"reflect"

	"github.com/rollback/rollback/internal/state/rules"
	"github.com/rollback/rollback/internal/state/walk"
)

// Each of these registrations applies to the sessions that start after it. Make
// them once, as from an init function, and the same ones in every process.

// RegisterType lets snapshots and replays decode a T that the state holds in an
// interface. It is not needed for a type that the state's type leads to, or that
// the state holds when the session starts. Copies and checksums never need it.
// Call it before any session starts, as from an init function.
func RegisterType[T any]() error { return stateError(walk.RegisterType[T]()) }

// RegisterTypeOf is [RegisterType] for the type of each example, and for every
// type that an interface inside one holds. It takes types that have no name
// outside their package, and those that can only be saved in place.
func RegisterTypeOf(examples ...any) error {
	for _, example := range examples {
		if err := walk.RegisterTypeOf(example); err != nil {
			return stateError(err)
		}
	}
	return nil
}

// RegisterFunc lets the snapshots of a state that is saved in place carry each of funcs, such as
// the functions that a state machine switches between. It is not needed for a func that the
// state holds when the session starts. A func is sent by the name of its code.
func RegisterFunc(funcs ...any) error {
	for _, f := range funcs {
		if err := rules.RegisterFunc(f); err != nil {
			return stateError(err)
		}
	}
	return nil
}

// Codec is a type's own way of being copied, encoded and decoded.
type Codec[T any] struct {
	// Copy makes dst a deep copy of src.
	Copy func(dst, src *T)
	// Encode appends the same bytes for equal values, on every platform.
	Encode func(buf []byte, v *T) ([]byte, error)
	// Decode is given exactly those bytes or, from the network, any others.
	Decode func(data []byte, v *T) error
}

// RegisterCodec makes every T in a state, at any depth, go through codec instead
// of being walked. Call it before any session starts, as from an init function.
// MarshalBinary is not honoured in its place, because embedding promotes it and
// the outer struct's fields would vanish.
func RegisterCodec[T any](codec Codec[T]) error {
	return stateError(rules.RegisterCodec(codec.Copy, codec.Encode, codec.Decode))
}

// FieldRule says how a field of the state is treated. Each stands for a tag.
type FieldRule uint8

// The rules.
const (
	// FieldShared is `rollback:"shared"`: saved by assignment, and neither followed nor hashed.
	FieldShared = FieldRule(rules.Shared)
	// FieldLocal is `rollback:"-"`: left alone. Inside a slice, map or pointee it needs WithSaveInPlace.
	FieldLocal = FieldRule(rules.Local)
	// FieldUnchecked is `rollback:"unchecked"`: saved, loaded and sent, but neither hashed nor compared.
	FieldUnchecked = FieldRule(rules.Unchecked)
)

// String returns the rule in words.
func (r FieldRule) String() string { return enumName(r, "no rule", "shared", "local", "unchecked") }

// RegisterField does what a tag would, for a field that the game cannot edit,
// exported or not. field is a field of T, or a dotted path from T through
// structs, pointers and elements, and with "[key]" through a map's keys. Like a
// tag, the rule holds for that field in every value of the struct that declares
// it. Call it before any session starts.
func RegisterField[T any](field string, rule FieldRule) error {
	return stateError(rules.RegisterField(reflect.Zero(reflect.TypeFor[T]()), field, rules.Rule(rule)))
}

// RegisterFieldOf is [RegisterField] for the type of example. The path may also
// pass through interfaces, by what they hold in the example.
func RegisterFieldOf(example any, field string, rule FieldRule) error {
	return stateError(rules.RegisterField(reflect.ValueOf(example), field, rules.Rule(rule)))
}

// RegisterShared names a definition, or a table of them, that the state points
// into. pointer is a pointer, slice or map. What it leads to at the time of the
// call is never copied or rolled back, and is hashed and sent by name, so that
// == keeps working after a load, a rejoin or a seek. Call it when the table is
// filled and before any session starts. The same name and pointer again take in
// what has been added.
func RegisterShared(name string, pointer any) error {
	return stateError(rules.RegisterShared(name, pointer))
}

// RegisterConstant is [RegisterShared] for a table that never changes, and is the same at every
// peer. A session hashes what it holds when it starts, and refuses a peer whose tables differ, as
// with a mod, with [ErrIncompatiblePeer]. Tagged fields are left out, and a func counts as nil or not.
func RegisterConstant(name string, pointer any) error {
	return stateError(rules.RegisterConstant(name, pointer))
}

// RegisterRoots names what the struct T holds out of sight, as behind an
// unsafe.Pointer, for sessions that save in place. Each save calls roots for each
// T in the state, and then saves and hashes all that was passed to add: typed
// pointers, slices or maps, in any order. roots must not change the state. Call
// it before any session starts.
func RegisterRoots[T any](roots func(v *T, add func(pointer any))) error {
	return RegisterRootsOf((*T)(nil), roots)
}

// RegisterRootsOf is [RegisterRoots] for the struct that example points to. P is
// that pointer's type, or an interface that holds it.
func RegisterRootsOf[P any](example P, roots func(v P, add func(pointer any))) error {
	return stateError(rules.RegisterRoots(example, roots))
}
