package rules

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unsafe"
)

// indexes matches the elements and keys in a path that was copied from a report.
var indexes = regexp.MustCompile(`\[(?:"(?:[^"\\]|\\.)*"|[^\]])*\]`)

// RegisterField gives a rule to the field that a dotted path leads to from
// example. The path passes through pointers and elements by their types, and
// through interfaces by what they hold. It enters a map's keys only at a "[key]".
func RegisterField(example reflect.Value, path string, rule Rule) error {
	switch {
	case !example.IsValid():
		return errors.New("the example is nil, so it has no type")
	case rule < Shared || rule > Unchecked:
		return fmt.Errorf("the rule for %q is %d; it must be FieldShared, FieldLocal or FieldUnchecked", path, rule)
	}
	values := []reflect.Value{example}
	var keys []fieldKey
	for _, name := range splitPath(path) {
		var err error
		if name == KeyStep {
			values, err = selectKeys(values)
		} else {
			keys, values, err = selectField(values, name)
		}
		if err != nil {
			return fmt.Errorf("the field %q of %s: %w", path, example.Type(), err)
		}
	}
	return change(func(s *Set) error {
		for _, key := range keys {
			s.fields[key] = rule
		}
		return nil
	})
}

// splitPath returns the names and the KeySteps of a path. It ends with a name.
func splitPath(path string) []string {
	path = indexes.ReplaceAllStringFunc(path, func(index string) string {
		if index == KeyStep {
			return "." + KeyStep
		}
		return ""
	})
	names := strings.Split(strings.Trim(path, ". \t\r\n"), ".")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	for len(names) > 0 && names[len(names)-1] == KeyStep {
		names = names[:len(names)-1]
	}
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

// selectKeys returns the keys of the maps that values lead to, and a zero one for each map.
func selectKeys(values []reflect.Value) (keys []reflect.Value, err error) {
	_, maps, _ := structsIn(values)
	for _, m := range maps {
		keys = append(keys, reflect.Zero(m.Type().Key()))
		keys = append(keys, m.MapKeys()...)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("a %s holds no map, so it has no %s", values[0].Type(), KeyStep)
	}
	return keys, nil
}

// selectField finds the field of that name in the structs that values lead to.
func selectField(values []reflect.Value, name string) (keys []fieldKey, found []reflect.Value, err error) {
	structs, _, blind := structsIn(values)
	for _, v := range structs {
		f, ok := v.Type().FieldByName(name)
		if !ok || name == "_" {
			continue
		}
		for _, embedded := range f.Index[:len(f.Index)-1] {
			v = pointee(v.Field(embedded))
		}
		keys = append(keys, fieldKey{v.Type(), name})
		found = append(found, v.Field(f.Index[len(f.Index)-1]))
	}
	switch {
	case len(found) > 0:
		return keys, found, nil
	case len(structs) > 0:
		t := structs[0].Type()
		return nil, nil, fmt.Errorf("%s has no field %q; it has %s", t, name, fieldNames(t))
	case blind:
		return nil, nil, fmt.Errorf("%q lies behind an interface; give RegisterFieldOf an example in which that is not nil", name)
	}
	return nil, nil, fmt.Errorf("a %s has no fields, so none is called %q", values[0].Type(), name)
}

func fieldNames(t reflect.Type) string {
	var names []string
	for f := range t.Fields() {
		names = append(names, f.Name)
	}
	return strings.Join(names, ", ")
}

// pointee returns what v points to, a zero value if it is nil, or v if it is no pointer.
func pointee(v reflect.Value) reflect.Value {
	switch {
	case v.Kind() != reflect.Pointer:
		return v
	case v.IsNil():
		return reflect.Zero(v.Type().Elem())
	}
	return v.Elem()
}

// A reference identifies a pointer, slice or map, so that a cycle is followed once.
type reference struct {
	typ reflect.Type
	ptr unsafe.Pointer
	len int
}

func referenceOf(v reflect.Value) reference {
	r := reference{typ: v.Type(), ptr: v.UnsafePointer()}
	if v.Kind() == reflect.Slice {
		r.len = v.Len()
	}
	return r
}

func isReference(k reflect.Kind) bool {
	return k == reflect.Pointer || k == reflect.Slice || k == reflect.Map
}

// structsIn returns the first structs that values lead to, and the maps on the way. Where
// there is no value, a zero one stands for the type. blind is set if it met a nil interface.
func structsIn(values []reflect.Value) (structs, maps []reflect.Value, blind bool) {
	queue := slices.Clone(values)
	seen := map[reference]bool{}
	for i := 0; i < len(queue); i++ {
		v := queue[i]
		if isReference(v.Kind()) {
			if seen[referenceOf(v)] {
				continue
			}
			seen[referenceOf(v)] = true
		}
		switch v.Kind() {
		case reflect.Struct:
			structs = append(structs, v)
		case reflect.Pointer:
			queue = append(queue, pointee(v))
		case reflect.Array, reflect.Slice, reflect.Map:
			if v.Kind() == reflect.Map {
				maps = append(maps, v)
			}
			queue = append(queue, reflect.Zero(v.Type().Elem()))
			if leadsOn(v.Type().Elem()) {
				for _, element := range v.Seq2() {
					queue = append(queue, element)
				}
			}
		case reflect.Interface:
			if v.IsNil() {
				blind = true
			} else {
				queue = append(queue, v.Elem())
			}
		}
	}
	return structs, maps, blind
}

// leadsOn reports whether a value of t holds a pointer, slice, map or interface.
func leadsOn(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && leadsOn(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if leadsOn(f.Type) {
				return true
			}
		}
	}
	return isReference(t.Kind()) || t.Kind() == reflect.Interface
}
