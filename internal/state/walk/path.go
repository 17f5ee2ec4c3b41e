package walk

import (
	"fmt"
	"reflect"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

const (
	maxPathLength  = 256
	maxValueLength = 80
	// maxPathSteps bounds the search for a path, each step of which reads the edges.
	maxPathSteps = 32
)

// describe prints the value at ptr, which holds no references, in a bounded length.
func describe(p *plan, ptr unsafe.Pointer) string {
	v := p.value(ptr)
	var text string
	switch {
	case p.kind == kindString:
		text = strconv.Quote(rules.Shorten(v.String(), maxValueLength))
	case p.kind != kindScalar:
		text = fmt.Sprint(v)
	default:
		text = fmt.Sprint(v.Convert(plainScalars[v.Kind()]))
		if name := stringOf(v); name != "" {
			text = name + " (" + text + ")" // the name alone may be the same for two values
		}
	}
	return rules.Shorten(text, maxValueLength)
}

// describeKey prints a map's key, without following its pointers.
func (e *env) describeKey(p *plan, key unsafe.Pointer) string {
	if p.kind == kindInterface {
		if held, value, _ := e.held(p, key); held != nil && held.slots > 0 {
			return e.describeKey(held, value)
		}
	}
	if p.kind == kindPointer {
		if name := e.catalog.rules.Shared.Describe(targetOf(p.typ, key)); name != "" {
			return rules.Shorten(name, maxValueLength)
		}
	}
	if p.has(hasReferences | hasOpaque | hasShared | hasIgnored | hasUnchecked) {
		return rules.Shorten("a "+p.typ.String(), maxValueLength)
	}
	return describe(p, key)
}

// stringOf returns what v's String method says, or "" if it has none that copes with v.
func stringOf(v reflect.Value) string {
	defer func() { _ = recover() }()
	if s, ok := v.Addr().Interface().(fmt.Stringer); ok {
		return s.String()
	}
	return ""
}

// plainScalars are the types without methods, by kind.
var plainScalars = func() map[reflect.Kind]reflect.Type {
	types := map[reflect.Kind]reflect.Type{}
	for _, t := range standardTypes() {
		if isScalar(t) && t.PkgPath() == "" {
			types[t.Kind()] = t
		}
	}
	return types
}()

// pathToNode spells how the scan first reached a node. Paths are worked out
// only for errors, so that a scan need not keep them.
func (g *graph) pathToNode(i int) string {
	if i == 0 {
		return rules.RootName(g.root.typ)
	}
	return g.pathToEdge(slices.Index(g.edges, int32(i)))
}

// pathToEdge spells the path to the slot of an edge, which may be the next to be added.
func (g *graph) pathToEdge(edge int) string {
	if g.nodes[0].edge < 0 { // the scan has not begun
		return rules.RootName(g.root.typ)
	}
	var steps []string
	for range maxPathSteps {
		// Nodes that have not been scanned yet come last, with a first edge of -1.
		owner := sort.Search(len(g.nodes), func(i int) bool { return uint32(g.nodes[i].edge) > uint32(edge) }) - 1
		steps = append(steps, g.step(&g.nodes[owner], edge-int(g.nodes[owner].edge)))
		if owner == 0 {
			edge = noNode
			break
		}
		edge = slices.Index(g.edges, int32(owner))
	}
	if edge != noNode {
		steps = append(steps, "..")
	}
	slices.Reverse(steps)
	return rules.Shorten(rules.RootName(g.root.typ)+strings.Join(steps, ""), maxPathLength)
}

// step spells the way from a node to one of its slots.
func (g *graph) step(n *node, slot int) string {
	p := n.plan
	switch {
	case n.kind == nodeMap && slot >= g.maps[n.part].len*p.elem.slots:
		return "[key]"
	case n.kind == nodeMap:
		key := p.key.at(g.maps[n.part].keys, slot/p.elem.slots)
		return "[" + g.describeKey(p.key, key) + "]" + p.elem.pathToSlot(slot%p.elem.slots)
	case n.indexed:
		return fmt.Sprintf("[%d]%s", slot/p.slots, p.pathToSlot(slot%p.slots))
	}
	return p.pathToSlot(slot)
}

func (p *plan) pathToSlot(slot int) string {
	if p.kind == kindArray {
		return fmt.Sprintf("[%d]%s", slot/p.elem.slots, p.elem.pathToSlot(slot%p.elem.slots))
	}
	for _, f := range p.fields {
		if slot < f.plan.slots {
			return "." + f.name + f.plan.pathToSlot(slot)
		}
		slot -= f.plan.slots
	}
	return ""
}
