package walk

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// children returns the plans that p holds or refers to, in order.
func (p *plan) children() []*plan {
	var all []*plan
	for _, f := range p.fields {
		all = append(all, f.plan)
	}
	if p.key != nil {
		all = append(all, p.key)
	}
	if p.elem != nil {
		all = append(all, p.elem)
	}
	return all
}

// closure returns plans and every plan that they lead to, breadth first.
func closure(plans ...*plan) (all []*plan) {
	seen := map[*plan]bool{}
	add := func(plans []*plan) {
		for _, p := range plans {
			if !seen[p] {
				seen[p] = true
				all = append(all, p)
			}
		}
	}
	add(plans)
	for i := 0; i < len(all); i++ {
		add(all[i].children())
	}
	return all
}

// scalarName names a bool or number by its encoding.
func scalarName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "bool"
	case reflect.Int:
		return "i64"
	case reflect.Uint, reflect.Uintptr:
		return "u64"
	}
	return t.Kind().String()[:1] + strconv.Itoa(t.Bits())
}

// label describes p without its children.
func (p *plan) label() string {
	switch p.kind {
	case kindScalar:
		return scalarName(p.typ)
	case kindArray:
		return "[" + strconv.Itoa(p.length) + "]"
	case kindCodec:
		return "codec"
	case kindOpaque:
		return "opaque"
	case kindNamed:
		return "named"
	case kindSelfView:
		return "view"
	}
	return p.typ.Kind().String()
}

// shape fingerprints the structure of p. Types that unfold to the same tree
// are first merged into classes, so neither names nor the way that a recursive
// type is cut into declarations show.
func (p *plan) shape() uint64 {
	plans := closure(p)
	class := map[*plan]int{}
	for count := 0; ; {
		var text strings.Builder
		numbers, next := map[string]int{}, map[*plan]int{}
		for _, q := range plans {
			line := q.label()
			for _, c := range q.children() {
				line += " " + strconv.Itoa(class[c])
			}
			if _, seen := numbers[line]; !seen {
				numbers[line] = len(numbers)
				text.WriteString(line + "\n")
			}
			next[q] = numbers[line]
		}
		if len(numbers) == count {
			return xxhash.Sum64String(text.String())
		}
		class, count = next, len(numbers)
	}
}

// shapeSize is the length of the shape at the end of a tag.
const shapeSize = 8

// tag identifies a type in the encoding: its name, then its shape.
func (p *plan) tag() string {
	p.tagOnce.Do(func() {
		p.tagText = string(binary.LittleEndian.AppendUint64([]byte(typeName(p.typ)), p.shape()))
	})
	return p.tagText
}

// typeName spells a type with full import paths.
func typeName(t reflect.Type) string {
	if t.Name() != "" {
		if t.PkgPath() == "" {
			return t.Name()
		}
		return t.PkgPath() + "." + t.Name()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + typeName(t.Elem())
	case reflect.Slice:
		return "[]" + typeName(t.Elem())
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), typeName(t.Elem()))
	case reflect.Map:
		return "map[" + typeName(t.Key()) + "]" + typeName(t.Elem())
	case reflect.Struct:
		var fields []string
		for f := range t.Fields() {
			fields = append(fields, f.Name+" "+typeName(f.Type))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	}
	return t.String()
}
