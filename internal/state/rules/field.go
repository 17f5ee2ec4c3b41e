package rules

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// A Rule is what a tag says of a field.
type Rule uint8

// The rules, in the order of the public ones.
const (
	None      Rule = iota
	Shared         // assigned, and neither followed nor hashed
	Local          // left alone
	Unchecked      // saved and sent, and neither hashed nor compared
)

const tagKey = "rollback"

// onceTag is for inputs. It means nothing in a state, which may well hold one.
const onceTag = "once"

var tags = map[string]Rule{"shared": Shared, "-": Local, "unchecked": Unchecked, onceTag: None}

// IsOnce reports whether a field of an input is tagged as once.
func IsOnce(f reflect.StructField) bool { return f.Tag.Get(tagKey) == onceTag }

// A Field is a field of a struct, as the state's walks see it.
type Field struct {
	Name   string
	Offset uintptr
	Type   reflect.Type
	Rule   Rule
	// Mistake is set if the field's tag is mistyped.
	Mistake error
}

type fieldKey struct {
	owner reflect.Type
	name  string
}

// Fields returns the fields of a struct, with their rules.
func (s *Set) Fields(t reflect.Type) []Field {
	fields := make([]Field, 0, t.NumField())
	for f := range t.Fields() {
		rule, err := Tag(f)
		if registered, ok := s.fields[fieldKey{t, f.Name}]; ok {
			rule = registered
			err = nil
		}
		fields = append(fields, Field{f.Name, f.Offset, f.Type, rule, err})
	}
	return fields
}

// FieldsInPlace is Fields for a state that is saved in place. The insides of a
// sync.Pool are local, and an atomic.Pointer has the pointer that it stands for.
func (s *Set) FieldsInPlace(t reflect.Type) []Field {
	fields := s.Fields(t)
	// An atomic.Pointer[T] begins with a [0]*T.
	pkg, name := Origin(t)
	isAtomic := pkg == "sync/atomic" && len(fields) > 0 && fields[0].Type.Kind() == reflect.Array
	for i := range fields {
		switch f := &fields[i]; {
		case name == "sync.Pool" && f.Name != "New":
			f.Rule = Local
		case isAtomic && f.Type.Kind() == reflect.UnsafePointer:
			f.Type = fields[0].Type.Elem()
		}
	}
	return fields
}

// Tag returns the rule in a field's tag. It refuses near misses, which package
// reflect would take for no tag at all.
func Tag(f reflect.StructField) (Rule, error) {
	text, tagged := f.Tag.Lookup(tagKey)
	if rule, ok := tags[text]; ok {
		return rule, nil
	}
	if tagged || mentionsTagKey(string(f.Tag)) {
		return None, fmt.Errorf("the tag `%s` is none of `rollback:\"shared\"`, `rollback:\"-\"` and `rollback:\"unchecked\"`", f.Tag)
	}
	return None, nil
}

// mentionsTagKey reports whether our key, in any case, stands outside the quoted values of a tag.
func mentionsTagKey(tag string) bool {
	for tag != "" {
		if quoted, err := strconv.QuotedPrefix(tag); err == nil {
			tag = tag[len(quoted):]
			continue
		}
		end := strings.IndexAny(tag, " \t,;:=\"")
		if end < 0 {
			end = len(tag)
		}
		if strings.EqualFold(tag[:end], tagKey) {
			return true
		}
		tag = tag[max(end, 1):]
	}
	return false
}
