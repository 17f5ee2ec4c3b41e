package inplace

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

const (
	maxPathLength = 256
	maxKeyLength  = 80
	// maxPathSteps bounds the search for a path, each step of which reads the edges.
	maxPathSteps = 64
)

// refuse ends the trace because of the slot of an edge of the object that is being visited.
func (t *tracer) refuse(edge **object, reason error) {
	if t.err == nil {
		t.err = fmt.Errorf("%s: %w", spell(t.root.typ, t.pathToEdge(edge)), reason)
	}
}

// refuseField is refuse for what a rule on the field would mend. The remedy follows the reason.
func (t *tracer) refuseField(edge **object, reason string, rule rules.Rule) {
	if t.err == nil {
		t.err = fieldError(t.root.typ, t.pathToEdge(edge), reason, rule)
	}
}

func fieldError(root reflect.Type, path rules.Path, reason string, rule rules.Rule) error {
	remedy := "tag the field `rollback:\"-\"`"
	if rule == rules.Shared {
		remedy = "tag the field `rollback:\"shared\"`"
	}
	if line := path.Registration(root, rule); line != "" {
		remedy = "call " + line
	}
	return fmt.Errorf("%s: %s %s", spell(root, path), reason, remedy)
}

func spell(root reflect.Type, path rules.Path) string {
	return rules.Shorten(rules.RootName(root)+path.String(), maxPathLength)
}

// describe spells the path to an object of the last trace, or else its type.
func (t *tracer) describe(o *object) string {
	if o.mark != t.mark {
		return fmt.Sprintf("a %s that the state held a moment ago", o.layout.typ)
	}
	return spell(t.root.typ, t.pathTo(o))
}

// rank orders objects by how soon the last trace met them.
func (t *tracer) rank(o *object) int {
	if i := slices.Index(t.members.list, o); i >= 0 {
		return i
	}
	return len(t.members.list)
}

func (t *tracer) pathToEdge(edge **object) rules.Path {
	o := t.visiting
	if o == nil {
		return nil
	}
	index := (uintptr(unsafe.Pointer(edge)) - uintptr(unsafe.Pointer(&o.edges()[0]))) / wordSize
	return append(t.pathTo(o), o.pathToSlot(int(index))...)
}

// pathTo spells how the last trace first reached an object. Paths are worked out
// only for errors, so that a trace need not keep them.
func (t *tracer) pathTo(o *object) (path rules.Path) {
	earlier := t.members.list
	for range maxPathSteps {
		earlier = earlier[:max(slices.Index(earlier, o), 0)]
		i := slices.IndexFunc(earlier, func(m *object) bool { return slices.Contains(m.edges(), o) })
		if i < 0 {
			return path
		}
		parent := earlier[i]
		path = append(parent.pathToSlot(slices.Index(parent.edges(), o)), path...)
		o = parent
	}
	return append(rules.Path{{Text: "..."}}, path...)
}

// pathToSlot spells the way from an object to the slot of one of its edges.
func (o *object) pathToSlot(edge int) rules.Path {
	l := o.layout
	switch {
	case o.kind == kindMap || o.kind == kindRoots:
		return o.pathToEntry(edge)
	case o.count > 1 || o.has(indexed):
		return append(index(edge/l.edges), l.pathToSlot(edge%l.edges)...)
	}
	return l.pathToSlot(edge)
}

func (o *object) pathToEntry(edge int) rules.Path {
	table, e := o.table(), o.layout.entries
	if o.kind == kindRoots {
		return append(index(edge), rules.Step{})
	}
	if edge >= table.len*e.value.edges {
		return rules.Path{{Text: rules.KeyStep}, {}}
	}
	text := "..."
	if key := reflect.NewAt(e.key.typ, e.key.at(table.keys, edge/e.value.edges)).Elem(); e.key.edges == 0 {
		text = rules.Shorten(fmt.Sprintf("%#v", key), maxKeyLength)
	}
	return append(rules.Path{{Text: "[" + text + "]"}}, e.value.pathToSlot(edge%e.value.edges)...)
}

func index(i int) rules.Path { return rules.Path{{Text: "[" + strconv.Itoa(i) + "]"}} }

func (l *layout) pathToSlot(edge int) rules.Path {
	for _, s := range l.slots {
		switch {
		case s.kind == slotArray && edge < s.count*s.to.edges:
			return slices.Concat(s.path, index(edge/s.to.edges), s.to.pathToSlot(edge%s.to.edges))
		case s.kind == slotArray:
			edge -= s.count * s.to.edges
		case edge > 0:
			edge--
		case s.kind == slotInterface || s.kind == slotReflected:
			return slices.Concat(s.path, rules.Path{{}})
		default:
			return slices.Clone(s.path)
		}
	}
	return nil
}

// checkType refuses a mistyped tag, and a channel or sync.Map in one of the
// game's own types. Another package may never use its own, so those are refused
// only by a save that finds them in use.
func checkType(set *rules.Set, root reflect.Type) error {
	type item struct {
		typ  reflect.Type
		path rules.Path
		own  bool
	}
	queue, seen := []item{{root, nil, true}}, map[reflect.Type]bool{}
	for i := 0; i < len(queue); i++ {
		t, path, own := queue[i].typ, queue[i].path, queue[i].own
		class := rules.ClassOf(t)
		switch kind := t.Kind(); {
		case set.Codec(t) != nil || t.Size() == 0:
		case class == rules.Unsavable && own:
			return fieldError(root, path, unsavableReason(t), rules.Local)
		case class != rules.Ordinary || seen[t]:
		case kind == reflect.Struct:
			for _, f := range set.FieldsInPlace(t) {
				to := slices.Concat(path, rules.Path{{Owner: t, Text: f.Name}})
				if f.Mistake != nil {
					return fmt.Errorf("%s: %w", spell(root, to), f.Mistake)
				}
				if f.Rule == rules.None || f.Rule == rules.Unchecked {
					queue = append(queue, item{f.Type, to, t.PkgPath() == rules.Home(root) || t.PkgPath() == "" && own})
				}
			}
		case set.Shared.MayHold(t) && kind == reflect.Map:
		case (kind == reflect.Pointer || kind == reflect.Slice) && set.Shared.MayHold(t.Elem()):
		case kind == reflect.Pointer:
			queue = append(queue, item{t.Elem(), path, own})
		case kind == reflect.Array || kind == reflect.Slice || kind == reflect.Map:
			queue = append(queue, item{t.Elem(), slices.Concat(path, rules.Path{{Text: "[]"}}), own})
		}
		seen[t] = true
	}
	return nil
}
