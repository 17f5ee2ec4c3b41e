// Package rollback has the signatures that the analyzer knows by name.
package rollback

type SessionBuilder[I, S any] struct{}

func (b *SessionBuilder[I, S]) WithSaveInPlace(on bool) *SessionBuilder[I, S] { return b }

type FieldRule uint8

const (
	FieldShared FieldRule = iota + 1
	FieldLocal
	FieldUnchecked
)

func RegisterField[T any](field string, rule FieldRule) error { return nil }

func RegisterFieldOf(example any, field string, rule FieldRule) error { return nil }
