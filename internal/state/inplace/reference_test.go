package inplace_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"unsafe"
)

// A reference is a save made the slow and plain way: for each variable and map
// that a graph reaches, how to read it and what it held.
type reference struct {
	places map[any]place
	nodes  []*node
}

type place struct {
	read func() any
	held any
}

func referenceOf(roots ...*node) *reference {
	r := &reference{places: map[any]place{}}
	for _, n := range roots {
		r.node(n)
	}
	for i := 0; i < len(r.nodes); i++ {
		r.fields(r.nodes[i])
	}
	return r
}

// note reports whether the place is new.
func (r *reference) note(key any, read func() any) bool {
	if _, known := r.places[key]; known {
		return false
	}
	r.places[key] = place{read, read()}
	return true
}

func variable[V comparable](r *reference, v *V) bool { return r.note(v, func() any { return *v }) }

// identity is what makes a slice, map, func or interface the same one.
func identity[V any](v *V) any {
	var words [3]uintptr
	copy(words[:], unsafe.Slice((*uintptr)(unsafe.Pointer(v)), unsafe.Sizeof(*v)/unsafe.Sizeof(words[0])))
	return words
}

func header[V any](r *reference, v *V) { r.note(v, func() any { return identity(v) }) }

func (r *reference) node(n *node) {
	if n != nil && r.note(n, func() any { return n.Big.String() }) {
		r.nodes = append(r.nodes, n)
	}
}

func (r *reference) fields(n *node) {
	variable(r, &n.Small)
	variable(r, &n.Number)
	variable(r, &n.Text)
	variable(r, &n.Odd)
	variable(r, &n.Next)
	variable(r, &n.Inner)
	header(r, &n.Nodes)
	header(r, &n.Values)
	header(r, &n.Bytes)
	header(r, &n.ByName)
	header(r, &n.ByNode)
	header(r, &n.ByReal)
	header(r, &n.Held)
	header(r, &n.Action)
	r.note(&n.Atomic, func() any { return n.Atomic.Load() })

	r.node(n.Next)
	r.node(n.Atomic.Load())
	if n.Inner != nil {
		variable(r, n.Inner)
	}
	r.pointers(n.Links[:])
	r.pointers(n.Nodes)
	for i := range n.Values[:cap(n.Values)] {
		v := &n.Values[:cap(n.Values)][i]
		variable(r, v)
		r.node(v.To)
	}
	r.bytes(n.Bytes)
	variable(r, &n.Leaf)
	if n.Leaf != nil {
		variable(r, &n.Leaf.B)
		variable(r, &n.Leaf.Row)
		variable(r, &n.Leaf.Text)
		header(r, &n.Leaf.Bytes)
		r.bytes(n.Leaf.Bytes)
		r.pointers(n.Leaf.To[:])
	}
	r.names(n.ByName)
	entries(r, n.ByNode, func(k *node, v value) string { return fmt.Sprintf("%p %d %p", k, v.N, v.To) })
	for k, v := range n.ByNode {
		r.node(k)
		r.node(v.To)
	}
	entries(r, n.ByReal, func(k float64, v int8) string { return fmt.Sprint(math.Float64bits(k), v) })
	r.held(n.Held)
}

func (r *reference) bytes(s []byte) {
	s = s[:cap(s)]
	for i := range s {
		variable(r, &s[i])
	}
}

func (r *reference) held(held any) {
	switch held := held.(type) {
	case value:
		r.node(held.To)
	case *node:
		r.node(held)
	case []*node:
		r.pointers(held)
	case map[string]*node:
		r.names(held)
	}
}

func (r *reference) pointers(s []*node) {
	s = s[:cap(s)]
	for i := range s {
		variable(r, &s[i])
		r.node(s[i])
	}
}

func (r *reference) names(m map[string]*node) {
	entries(r, m, func(k string, v *node) string { return fmt.Sprintf("%s %p", k, v) })
	for n := range maps.Values(m) {
		r.node(n)
	}
}

func entries[K comparable, V any](r *reference, m map[K]V, text func(K, V) string) {
	r.note(identity(&m), func() any {
		var all []string
		for k, v := range m {
			all = append(all, text(k, v))
		}
		slices.Sort(all)
		return fmt.Sprint(all)
	})
}

// changed describes a place that holds something else now, unless but has it. It returns "" if there is none.
func (r *reference) changed(but *reference) string {
	for key, p := range r.places {
		if but != nil && but.places[key].read != nil {
			continue
		}
		if now := p.read(); now != p.held {
			return fmt.Sprintf("a %T holds %v, and held %v", key, now, p.held)
		}
	}
	return ""
}
