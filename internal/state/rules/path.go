package rules

import (
	"fmt"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Step is one part of a Path: a field of Owner, an index such as "[3]" if
// there is no owner, or with no text the way into an interface.
type Step struct {
	Owner reflect.Type
	Text  string
}

// KeyStep is the text of the step from a map to one of its keys.
const KeyStep = "[key]"

// A Path leads from the state to a value.
type Path []Step

// String spells the path, with a dot before each field.
func (p Path) String() string {
	var text strings.Builder
	for _, s := range p {
		if s.Owner != nil {
			text.WriteByte('.')
		}
		text.WriteString(s.Text)
	}
	return text.String()
}

var ruleNames = [...]string{Shared: "FieldShared", Local: "FieldLocal", Unchecked: "FieldUnchecked"}

// Registration returns the line of Go that gives the path's last field a rule,
// as the package of the state's type would write it. It returns "" if that
// package could tag the field instead.
func (p Path) Registration(state reflect.Type, rule Rule) string {
	home := Home(state)
	var names []string
	var foreign, hidden bool
	for _, s := range slices.Backward(p) {
		if s.Owner == nil {
			hidden = hidden || s.Text == "" && len(names) > 0
			if s.Text == KeyStep && len(names) > 0 {
				names = slices.Insert(names, 0, KeyStep)
			}
			continue
		}
		names = slices.Insert(names, 0, s.Text)
		if pkg := s.Owner.PkgPath(); !foreign && pkg == home {
			return ""
		} else if pkg != "" {
			foreign = true
		}
		if name, ok := Spell(s.Owner, home); ok && !hidden {
			return fmt.Sprintf("rollback.RegisterField[%s](%q, rollback.%s)", name, joinNames(names), ruleNames[rule])
		}
	}
	if !foreign {
		return ""
	}
	return fmt.Sprintf("rollback.RegisterFieldOf(&state, %q, rollback.%s)", joinNames(names), ruleNames[rule])
}

func joinNames(names []string) string {
	return strings.ReplaceAll(strings.Join(names, "."), "."+KeyStep, KeyStep)
}

// Home returns the package of a state's type.
func Home(state reflect.Type) string {
	for state.Name() == "" && (isReference(state.Kind()) || state.Kind() == reflect.Array) {
		state = state.Elem()
	}
	return state.PkgPath()
}

// Spell returns how the package home writes t, if it can.
func Spell(t reflect.Type, home string) (string, bool) {
	pkg := t.PkgPath()
	switch {
	case t.Name() == "":
		return spellLiteral(t, home)
	case strings.Contains(t.Name(), "["): // its arguments are spelt with whole import paths
		return "", false
	case pkg == "" || pkg == home:
		return t.Name(), true
	}
	parent, _, internal := strings.Cut("/"+pkg+"/", "/internal/")
	inside := parent != "" && strings.HasPrefix("/"+strings.TrimSuffix(home, "_test")+"/", parent+"/")
	return t.String(), token.IsExported(t.Name()) && pkg != "main" && (!internal || inside)
}

func spellLiteral(t reflect.Type, home string) (string, bool) {
	prefix, ok := "", true
	switch t.Kind() {
	case reflect.Pointer:
		prefix = "*"
	case reflect.Slice:
		prefix = "[]"
	case reflect.Array:
		prefix = fmt.Sprintf("[%d]", t.Len())
	case reflect.Map:
		prefix, ok = Spell(t.Key(), home)
		prefix = "map[" + prefix + "]"
	default:
		return "any", t == reflect.TypeFor[any]()
	}
	elem, spelt := Spell(t.Elem(), home)
	return prefix + elem, ok && spelt
}

// RootName is how paths in errors begin.
func RootName(t reflect.Type) string {
	const limit = 80
	if t.Name() != "" {
		return t.Name()
	}
	return "(" + Shorten(t.String(), limit) + ")"
}

// Shorten cuts the middle out of a string of more than limit bytes.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	const gap = "..."
	head := (limit - len(gap)) / 2
	tail := len(s) - head
	for head > 0 && !utf8.RuneStart(s[head]) {
		head--
	}
	for tail < len(s) && !utf8.RuneStart(s[tail]) {
		tail++
	}
	return s[:head] + gap + s[tail:]
}
